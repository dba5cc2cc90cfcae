"""The changes that wait for an agent, a ledger or an unlock."""

from collections.abc import Sequence

from PySide6.QtCore import Property, QObject, Slot

from corral.owner.bulk import queue
from corral.owner.bulk.queue import Entry
from corral_desktop.language import tr, trn
from corral_desktop.pages import overview_text
from corral_desktop.rows import Row, Rows
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel


class Queued(ViewModel):
    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(session, parent)
        self._rows = Rows[Entry](
            self,
            lambda entry: (not entry.failed, entry.agent.name.casefold()),
            lambda entry: Row(*overview_text.queued(session, entry)),
        )
        self._selected = ""
        self.refresh()

    def _get_rows(self) -> QObject:
        return self._rows

    rows = Property(QObject, _get_rows, constant=True)

    def present(self, entries: Sequence[Entry]) -> None:
        self._rows.become({entry.key: entry for entry in entries})
        self.refresh()

    def refresh(self) -> None:
        if self._selected not in self._rows:
            self._selected = next(iter(self._rows), "")
        entry = self._rows[self._selected] if self._selected else None
        row = Row(*overview_text.queued(self.session, entry)) if entry else None
        self._rows.reword()
        self.show(
            count=len(self._rows),
            selected=self._selected,
            why=row.subtitle if row else "",
            cancellable=bool(entry and entry.cancellable),
            failed=bool(entry and entry.failed),
        )

    @Slot(str)
    def select(self, key: str) -> None:
        self._selected = key
        self.refresh()

    @Slot()
    def tryNow(self) -> None:
        from corral.owner.bulk import running

        agents = list(self.session.agents.values())

        async def trying() -> None:
            """Not `run`: closing the window must not wait for a whole queue."""
            self.show(progress=tr("Trying the queue"))
            with self.reporting():
                if outcomes := await running.resume(self.owner, agents, now=True):
                    settled = all(each.state == "done" for each in outcomes)
                    self.show(resultTone="ok" if settled else "caution")
                    self.report(running.tally(outcomes, len(outcomes)))
            self.show(progress="")

        self.session.watch(trying())

    @Slot(bool)
    def cancel(self, everything: bool) -> None:
        from corral_desktop.dialogs.base import Answers, Form

        entries = (self._rows[key] for key in (self._rows if everything else [self._selected]))
        chosen = [entry for entry in entries if entry.cancellable]
        freezes = sum(entry.kind == "freeze" for entry in chosen)

        async def work(_answers: Answers) -> None:
            queue.cancel(self.owner, chosen)

        Form(
            self.session,
            work,
            title=trn(
                "Take {n} change off the queue?", "Take {n} changes off the queue?", len(chosen)
            ),
            text=tr("Corral stops trying. {already_sent}", already_sent=queue.ALREADY_SENT)
            + (" " + trn("This calls off {n} freeze.", "This calls off {n} freezes.", freezes))
            * bool(freezes),
            action=tr("Take off the queue"),
            tone="danger",
        ).open()

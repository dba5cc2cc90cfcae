"""The audit log, and how it stands with the ledgers."""

import time
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import Property, QObject, Slot

from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner.audit import standing, tables
from corral.owner.audit.chain import Entry
from corral.owner.audit.standing import Standing
from corral.owner.store.audit import TOPIC
from corral.tasks import imported
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.language import tr
from corral_desktop.rows import Row, Rows
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, ViewModel

_PAGE = 100
_BY = {  # by authority: a word, its symbol, and a sentence
    "owner": (tr("You"), "key-round", tr("You, with the owner's key")),
    "device": (tr("Device"), "laptop", tr("This device, with its own key")),
    "agent": (tr("Agent"), "bot", tr("The agent's daemon, on its own word")),
    "ledger": ("Ledger", "blocks", tr("The ledger, as your node shows it")),
    "app": ("Corral", "shield", tr("Corral, unasked")),
}
_TONES = {"unreported": "danger", "altered": "danger", "gap": "caution", "failed": "caution"}
_LABELS = {
    "tx": tr("Transaction"),
    "to": tr("Payee"),
    "tag": tr("Destination tag"),
    "reason": tr("Its reason, unverified"),
    "denial": tr("Reason for the denial"),
}


def _by(entry: Entry) -> tuple[str, str, str]:
    return _BY.get(entry.authority, (entry.authority, "shield", entry.authority))


def _moment(entry: Entry) -> str:
    try:
        return wording.moment(datetime.fromisoformat(entry.time).timestamp())
    except ValueError:  # an altered log is still shown
        return entry.time


def _mark(each: Standing) -> dict[str, str]:
    symbol, tone = "circle-check", "ok"
    if each.unreported:
        symbol, tone = "siren", "danger"
    elif each.trouble or each.waiting:
        symbol, tone = "triangle-alert", "caution"
    elif not each.checked:
        symbol, tone = "circle-dashed", "muted"
    return {
        "text": visible(f"{each.network.label}: {each.summary}"),
        "symbol": symbol,
        "tone": tone,
    }


async def _load(module: str) -> None:
    await imported(f"corral.owner.audit.{module}")


class Audit(ViewModel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._rows = Rows[Entry](self, lambda entry: -entry.number, self._row)
        self._agent = self._kind = self._selected = ""
        self._on_screen, self._stale, self._shown_at = False, False, 0.0
        self._reload()
        session.touched.connect(self._on_touch)
        session.ticked.connect(self._on_tick)
        session.keysChanged.connect(self.refresh_soon)
        session.lockChanged.connect(self._rows.reword)

    def _get_rows(self) -> QObject:
        return self._rows

    rows = Property(QObject, _get_rows, constant=True)

    def _page(self, before: int = 0) -> dict[str, Entry]:
        found = self.store.entries(
            agent_id=self._agent, kind=self._kind, before=before, limit=_PAGE
        )
        return {str(entry.number): entry for entry in found}

    def _reload(self) -> None:
        self._rows.reset(self._page())
        self._offer()

    def _offer(self) -> None:
        agents = sorted(self.store.audited_agents().items(), key=lambda pair: pair[1].casefold())
        names = {
            key: name if key in self.session.agents else tr("{name} (removed)", name=name)
            for key, name in agents
        }
        kinds = self.store.audited_kinds()
        self.show(
            agents=[
                wording.option("", tr("All agents")),
                *(wording.option(key, visible(name)) for key, name in names.items()),
            ],
            kinds=[
                wording.option("", tr("All kinds")),
                *(wording.option(k, k.title()) for k in kinds),
            ],
        )
        self.refresh()

    def _on_touch(self, topic: str) -> None:
        self._stale |= topic in (TOPIC, tables.TOPIC)

    def _on_tick(self) -> None:
        """At most once a second, however fast the log grows, and only while it is looked at."""
        if not self._on_screen:
            return
        if self._stale:
            self._stale, newest = False, self._page()
            if not any(key in self._rows for key in newest):
                self._rows.reset(newest)
            for key, entry in newest.items():
                if key not in self._rows:
                    self._rows.put(key, entry)
            self._offer()
        elif time.monotonic() > self._shown_at + 30:
            self.refresh()

    def refresh(self) -> None:
        if self._selected not in self._rows:
            self._selected = next(iter(self._rows), "")
        self._shown_at = time.monotonic()
        used = {wallet.network for a in self.session.agents.values() for wallet in a.wallets}
        entry = self._rows[self._selected] if self._selected else None
        self.show(
            agent=self._agent,
            kind=self._kind,
            selected=self._selected,
            canSign=self.session.has_device,
            ledgers=[_mark(standing.of_network(self.owner, name)) for name in sorted(used)],
            title=tr("Entry {number}", number=entry.number) if entry else "",
            words=self._summary(entry) if entry else "",
            facts=list(self._facts(entry)) if entry else [],
        )

    def _summary(self, entry: Entry) -> str:
        return (
            f"{wording.HIDDEN} " + tr("Unlock to read it.")
            if self.session.locked
            else entry.summary
        )

    def _facts(self, entry: Entry) -> tuple[dict[str, str], ...]:
        named = {tr("When"): _moment(entry), tr("Agent"): entry.agent, tr("By"): _by(entry)[2]}
        if not self.session.locked:
            named[tr("Device")] = entry.actor.partition("device ")[2]
            details = entry.facts
            if created := details.pop("created", ""):
                named[tr("Made at, it says")] = wording.moment(int(created))
            named |= {_LABELS.get(name, name.title()): text for name, text in details.items()}
            named[tr("Hash")] = entry.hash
        return wording.facts(named)

    def _row(self, entry: Entry) -> Row:
        title = " · ".join(filter(None, (entry.kind.title(), entry.agent)))
        word, symbol, _ = _by(entry)
        tone = _TONES.get(entry.kind, "muted")
        return Row(title, _moment(entry), self._summary(entry), word, symbol, tone)

    @Slot(bool)
    def setOnScreen(self, on_screen: bool) -> None:
        self._on_screen = on_screen
        self._on_tick()

    @Slot(str, str)
    def filter(self, agent_id: str, kind: str) -> None:
        self._agent, self._kind, self._selected = agent_id, kind, ""
        self._reload()

    @Slot(str)
    def select(self, key: str) -> None:
        self._selected = key
        self.refresh()

    @Slot()
    def older(self) -> None:
        if last := self._rows.neighbour("", len(self._rows)):
            for key, entry in self._page(int(last)).items():
                self._rows.put(key, entry)

    @Slot()
    def verify(self) -> None:
        async def work(_progress: Progress) -> str:
            await _load("sealing")
            from corral.owner.audit import sealing

            if (verdict := await sealing.verify(self.owner)).fault:
                raise CorralError("altered", verdict.summary)
            return visible(verdict.summary)

        self.run(work, tr("Checking every entry"))

    @Slot()
    def reconcile(self) -> None:
        async def work(_progress: Progress) -> None:
            await _load("reconciling")
            from corral.owner.audit import reconciling

            await reconciling.reconcile(self.owner)

        self.run(work, tr("Reading the ledgers"))

    @Slot()
    def export(self) -> None:
        async def work(answers: Answers) -> str | None:
            await _load("exports")
            from corral.owner.audit import exports

            path = Path(answers.texts[0].strip()).expanduser()
            if not await form.may_write(path):
                return None
            answers.progress(tr("Writing"))
            if (verdict := await exports.export(self.owner, path)).fault:
                raise CorralError(
                    "altered", tr("Wrote {path}. {summary}", path=path, summary=verdict.summary)
                )
            return visible(
                tr(
                    "Wrote {path}. {summary} Whoever checks it with `corral audit verify` needs "
                    "your key, {owner}.",
                    path=path,
                    summary=verdict.summary,
                    owner=verdict.owner,
                )
            )

        suggested = Path.home() / f"corral-audit-{time.strftime('%Y-%m-%d')}.csv"
        form = Form(
            self.session,
            work,
            title=tr("Export the audit log"),
            text=tr("All of it, signed by this device. It shows every amount and payee."),
            action=tr("Export"),
            fields=(
                Field(tr("File"), tr("Ending in .csv or .json"), str(suggested), browse="save"),
            ),
            done=tr("The audit log is exported"),
        )
        form.open()

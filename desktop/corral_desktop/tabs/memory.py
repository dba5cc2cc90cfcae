"""An agent's checkpoints: how safe they are, their timeline and the drill."""

from PySide6.QtCore import QObject, Slot

from corral.model.sizes import format_size
from corral.model.text import visible
from corral.owner.memory import checkpoints as memory
from corral.owner.memory import health as memory_health
from corral.owner.memory.records import Received
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs import stores
from corral_desktop.language import later, tr, trn
from corral_desktop.session import Session
from corral_desktop.tabs.base import Tab
from corral_desktop.viewmodel import Progress, ViewModel

_PAGE = 8


def _sentence(text: str) -> str:
    """`capitalize` would lower the nouns of other languages."""
    return text[:1].upper() + text[1:]


class Memory(Tab):
    """It shows what this computer knows, so it needs no daemon."""

    def __init__(self, session: Session, parent: QObject, agent_id: str) -> None:
        super().__init__(session, parent, agent_id)
        self._kept: list[Received] = []
        self._most = _PAGE
        self._drill = ViewModel(session, self)
        self.show(drilling=self._drill.view)
        session.memoryChanged.connect(self._on_memory)
        session.agentChanged.connect(self._on_agent)
        session.ticked.connect(self._show_health)
        self.refresh()

    def _on_memory(self, agent_id: str) -> None:
        if agent_id == self.agent_id and self.on_screen:
            self.refresh_soon()

    def _on_agent(self, agent: Agent) -> None:
        if agent.id == self.agent_id:
            self._show_health()

    def set_on_screen(self, on_screen: bool) -> None:
        if not on_screen:
            self.report()  # the last backup's outcome would soon be out of date
        super().set_on_screen(on_screen)

    def refresh(self) -> None:
        self._kept = memory.timeline(self.owner, self.agent_id)
        self.show(
            checkpoints=[self._entry(each) for each in self._kept[: self._most]],
            count=trn("{n} checkpoint", "{n} checkpoints", len(self._kept)),
            hasOlder=len(self._kept) > self._most,
            canDrill=any(each.copies for each in self._kept),
        )
        self._show_health(anyway=True)

    def _show_health(self, *, anyway: bool = False) -> None:
        agent = self.session.agents.get(self.agent_id)
        if not agent or not (self.on_screen or anyway):
            return
        health, known = memory_health.health(self.owner, agent.id), self.store.memory(agent.id)
        drill, faults = known.drill, (f"{k}: {v}" for k, v in known.faults.items())
        self.show(
            age=_sentence(wording.ago(health.newest.made)) if health.newest else tr("None"),
            health=tr("In: {copies}", copies=visible(", ".join(health.newest.copies)))
            if health.newest
            else "",
            alert=visible(health.alert),
            faults=visible("\n".join(faults), lines=True),
            offline="" if agent.link.up else tr("No new checkpoint until its daemon answers."),
            drill=visible(drill.summary) if drill else "",
            drillOk=bool(drill and drill.ok),
            drillMark=(
                tr("Passed {ago}", ago=wording.ago(drill.time))
                if drill.ok
                else tr("Failed {ago}", ago=wording.ago(drill.time))
            )
            if drill
            else "",
        )

    def _entry(self, kept: Received) -> dict[str, object]:
        size = memory_health.contents_text(kept.files, kept.size)
        where = (
            "\n" + tr("In: {copies}", copies=visible(", ".join(kept.copies))) if kept.copies else ""
        )
        count = len(kept.copies)
        actions = (later("Browse"), *(later("Compare"),) * (len(self._kept) > 1), later("Export"))
        return wording.entry(
            wording.checkpoint(kept),
            f"{size} · " + tr("added {size}", size=format_size(kept.added)) + where,
            key=kept.id,
            badge=trn("{n} copy", "{n} copies", count) if count else tr("No copy"),
            tone="muted" if count else "caution",
            actions=actions if count and not self.session.locked else (),
        )

    @Slot()
    def older(self) -> None:
        self._most += 4 * _PAGE
        self.refresh()

    @Slot()
    def backUp(self) -> None:
        async def work(progress: Progress) -> str:
            done = await memory.backup(self.owner, self.agent_id, progress)
            return wording.lines(done.summary, *done.warnings)

        self.run(work, tr("Calling the daemon"))

    @Slot()
    def drill(self) -> None:
        async def work(progress: Progress) -> None:
            from corral.owner.memory import drill as memory_drill

            await memory_drill.drill(self.owner, self.agent_id, progress)

        self._drill.run(work, tr("Starting the drill"))

    @Slot()
    def addStore(self) -> None:
        stores.AddStore(self.session).open()

    @Slot(str, str)
    def act(self, action: str, checkpoint: str) -> None:
        from corral_desktop.dialogs import checkpoints

        if action == "Export":
            checkpoints.export(self.session, self.agent_id, checkpoint)
        else:
            compare = action == "Compare"
            checkpoints.Files(self.session, self.agent_id, checkpoint, compare=compare).open()

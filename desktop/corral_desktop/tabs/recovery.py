"""What keeps an agent alive: its pulse, its starter and its host."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Slot

from corral.hosts.sandbox import is_sandbox
from corral.model.text import format_duration, visible
from corral.owner.records import Agent
from corral.owner.recovery import pulse as recovery_pulse
from corral.owner.recovery import starter
from corral_desktop import wording
from corral_desktop.dialogs import hosts, life_forms
from corral_desktop.dialogs.recover import Recover
from corral_desktop.session import Session
from corral_desktop.tabs.base import Look, Tab

_FORMS: dict[str, Callable[[Session, Agent], None]] = {
    "pace": life_forms.set_pace,
    "name": life_forms.name_starter,
    "arm": life_forms.arm_starter,
    "remove": life_forms.remove_starter,
    "destroy": life_forms.destroy,
    "move": lambda session, agent: Recover(session, agent.id, move=True).open(),
    "recover": lambda session, agent: Recover(session, agent.id).open(),
}


class Recovery(Tab):
    def __init__(self, session: Session, parent: QObject, agent_id: str) -> None:
        super().__init__(session, parent, agent_id)
        self.show(trust=f"{starter.TRUST}\n{starter.WAITS}", standing="", armed=False)
        self.show(standingKnown=False)
        self.show(cost=wording.UNKNOWN, overBudget=False)
        session.agentChanged.connect(self._on_agent)
        self.refresh()

    def _on_agent(self, agent: Agent) -> None:
        if agent.id == self.agent_id:
            self.refresh_soon()

    def looks(self) -> list[Look]:
        if self.session.locked or not self.session.agents[self.agent_id].pulse_wallet:
            return []
        return [Look(self._read_cost, 60), Look(self._read_starter, 15)]

    async def _read_cost(self) -> None:
        cost = await recovery_pulse.cost(self.owner, self.agent_id)
        self.show(cost=cost.summary, overBudget=cost.over_budget)

    async def _read_starter(self) -> None:
        now = await starter.standing(self.owner, self.agent_id)
        unarmed = "It is not armed, so it would restart nothing."
        self.show(armed=now.armed, standing=visible(now.summary) if now.armed else unarmed)
        self.show(standingKnown=bool(now.starter))

    def refresh(self) -> None:
        if not (agent := self.session.agents.get(self.agent_id)):
            return
        if not agent.starter:
            self.show(standingKnown=False)
        self.show(
            hasPulse=bool(agent.pulse_wallet),
            up=agent.link.up,
            early=not (agent.link.up or agent.recoverable),
            every=format_duration(agent.rhythm.every),
            after=f"{format_duration(agent.rhythm.stopped_after)} without a beat",
            hasStarter=bool(agent.starter),
            host=hosts.label(agent.place.host) if agent.place else "Set up by you, and paired",
            play=bool(agent.place and is_sandbox(agent.place.host)),
        )

    @Slot(str)
    def ask(self, form: str) -> None:
        with self.reporting():
            _FORMS[form](self.session, self.session.agents[self.agent_id])

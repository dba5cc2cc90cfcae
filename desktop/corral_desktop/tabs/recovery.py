"""What keeps an agent alive: its pulse, its starter and its host."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Slot

from corral.hosts.sandbox import is_sandbox
from corral.model.text import visible
from corral.owner.records import Agent
from corral.owner.recovery import pulse as recovery_pulse
from corral.owner.recovery import starter
from corral.owner.xahau import remarks_recovery
from corral_desktop import wording
from corral_desktop.dialogs import enclave_forms, hosts, life_forms
from corral_desktop.dialogs.recover import Recover
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.tabs.base import Look, Tab

_FORMS: dict[str, Callable[[Session, Agent], None]] = {
    "pace": life_forms.set_pace,
    "name": life_forms.name_starter,
    "arm": life_forms.arm_starter,
    "remove": life_forms.remove_starter,
    "compose": enclave_forms.save_compose,
    "enclave": enclave_forms.name_starter,
    "attest": enclave_forms.attest,
    "move": lambda session, agent: Recover(session, agent.id, move=True).open(),
    "recover": lambda session, agent: Recover(session, agent.id).open(),
}


def _is_play(agent: Agent) -> bool:
    return bool(agent.place and is_sandbox(agent.place.host))


class Recovery(Tab):
    def __init__(self, session: Session, parent: QObject, agent_id: str) -> None:
        super().__init__(session, parent, agent_id)
        self.show(trust=f"{starter.TRUST}\n{starter.WAITS}", standing="", armed=False)
        self._on_ledger = False
        self.show(standingKnown=False, onLedger=False)
        self.show(cost=wording.UNKNOWN, overBudget=False)
        session.agentChanged.connect(self._on_agent)
        self.refresh()

    def _on_agent(self, agent: Agent) -> None:
        if agent.id == self.agent_id:
            self.refresh_soon()

    def looks(self) -> list[Look]:
        agent = self.session.agents[self.agent_id]
        if self.session.locked or not agent.pulse_wallet:
            return []
        play = [Look(self._read_ledger, 5)] * _is_play(agent)
        return [Look(self._read_cost, 60), Look(self._read_starter, 15), *play]

    async def _read_ledger(self) -> None:
        self._on_ledger = await remarks_recovery.has_memory(self.owner, self.agent_id)
        self.show(onLedger=self._on_ledger)

    async def _read_cost(self) -> None:
        cost = await recovery_pulse.cost(self.owner, self.agent_id)
        self.show(cost=cost.summary, overBudget=cost.over_budget)

    async def _read_starter(self) -> None:
        now = await starter.standing(self.owner, self.agent_id)
        unarmed = tr("It is not armed, so it would restart nothing.")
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
            every=wording.duration(agent.rhythm.every),
            after=tr("{time} without a beat", time=wording.duration(agent.rhythm.stopped_after)),
            hasStarter=bool(agent.starter),
            inEnclave=bool(agent.starter and agent.starter.enclave),
            host=hosts.label(agent.place.host) if agent.place else tr("Set up by you, and paired"),
            play=_is_play(agent),
        )

    @Slot(str)
    def ask(self, form: str) -> None:
        with self.reporting():
            _FORMS[form](self.session, self.session.agents[self.agent_id])

    @Slot()
    def destroyMachine(self) -> None:
        agent = self.session.agents[self.agent_id]
        life_forms.destroy(self.session, agent, on_ledger=self._on_ledger)

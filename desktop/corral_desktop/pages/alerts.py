"""What needs the owner and is no request: alarms, agents to recover, and old copies."""

from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal, Slot

from corral.model.text import visible
from corral.owner import alarms
from corral.owner.records import Agent, AgentState
from corral.owner.recovery import records as recovery_records
from corral.owner.recovery.records import Kind
from corral_desktop.language import later, tr, trn
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel

_GATHER_MS = 250  # every event changes an agent, and gathering reads every alert
_SHOWN = 2  # more would crowd out the card


class Alert(NamedTuple):
    agent: str
    title: str
    text: str
    tone: str
    symbol: str
    action: str
    news: bool = True  # not the owner's own doing
    alarm: str = ""  # its key
    freezable: bool = False


class Alerts(ViewModel):
    """Each standing alarm, and for each agent the worst of the rest."""

    raised = Signal(str)  # a title, which names no amount
    changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(session, parent)
        self._down = {key for key, agent in session.agents.items() if agent.recoverable}
        self._stale: dict[str, str] = {}
        self._alarms = alarms.standing(self.owner)
        self._gathering = QTimer(self, singleShot=True, interval=_GATHER_MS)
        self._gathering.timeout.connect(self.refresh_soon)
        self.all = self._gather()
        self._present()
        session.touched.connect(self._on_touch)
        session.agentChanged.connect(self._on_agent)
        session.agentRemoved.connect(self._read_alarms)
        session.memoryChanged.connect(self._on_memory)
        session.dialogClosed.connect(self.refresh_soon)
        session.ticked.connect(self._read_memories)

    def _read_memories(self) -> None:
        """Once, and not on the way to the first frame."""
        self.session.ticked.disconnect(self._read_memories)
        self._stale = self.store.memory_alerts()
        self.refresh_soon()

    def _on_touch(self, topic: str) -> None:
        if topic == alarms.TOPIC:
            self._read_alarms()

    def _read_alarms(self) -> None:
        self._alarms = alarms.standing(self.owner)
        self.refresh_soon()

    def _on_memory(self, agent_id: str) -> None:
        if alert := self.store.memory(agent_id).alert:
            self._stale[agent_id] = alert
        elif not self._stale.pop(agent_id, ""):
            return
        self.refresh_soon()

    def _on_agent(self, agent: Agent) -> None:
        (self._down.add if agent.recoverable else self._down.discard)(agent.id)
        self._gather_soon()

    def _gather_soon(self) -> None:
        if not self._gathering.isActive():
            self._gathering.start()

    def _gather(self) -> list[Alert]:
        runs, agents = recovery_records.unfinished(self.owner), self.session.agents
        concerned = (agents[key] for key in {*runs, *self._down, *self._stale} if key in agents)
        idle = (each for each in concerned if not recovery_records.is_running(self.owner, each.id))
        alerts = [self._alert(agent, runs.get(agent.id)) for agent in idle]
        alerts = [*map(self._of_alarm, self._alarms), *sorted(alerts, key=lambda a: a.title)]
        return sorted(alerts, key=lambda alert: alert.tone != "danger")

    def _of_alarm(self, alarm: alarms.Alarm) -> Alert:
        agent = self.session.agents.get(alarm.agent_id)
        return Alert(
            alarm.agent_id,
            visible(alarm.title),
            visible(alarm.text),
            "danger" if alarm.severe else "caution",
            "siren" if alarm.severe else "triangle-alert",
            later("Review"),
            alarm=alarm.key,
            freezable=bool(alarm.freeze and agent and not (agent.frozen or agent.freeze_queued)),
        )

    def _alert(self, agent: Agent, run: recovery_records.Run | None) -> Alert:
        name = visible(agent.name)
        if run and run.kind is Kind.STARTER:
            title, text = (
                tr("{name} was restarted by its starter", name=name),
                tr("A few steps wait for you."),
            )
            return Alert(agent.id, title, text, "caution", "life-buoy", later("Resume"))
        if run:
            title = (
                tr("{name} is not yet moved", name=name)
                if run.kind is Kind.MOVE
                else tr("{name} is not yet recovered", name=name)
            )
            text = visible(run.trouble) or tr(
                "Its next step: {label}.", label=run.step.label.lower()
            )
            return Alert(agent.id, title, text, "caution", "life-buoy", later("Resume"), news=False)
        if agent.life is AgentState.STOPPED:
            title = tr("{name} has stopped", name=name)
            return Alert(agent.id, title, agent.evidence, "danger", "heart-off", later("Recover"))
        if agent.recoverable:
            title = tr("{name} is missing its beats", name=name)
            return Alert(agent.id, title, agent.evidence, "caution", "wifi-off", later("Recover"))
        title, text = (
            tr("{name} has no recent copy", name=name),
            visible(self._stale.get(agent.id, "")),
        )
        return Alert(agent.id, title, text, "caution", "database-backup", later("Back up now"))

    def refresh(self) -> None:
        before, self.all = [alert.title for alert in self.all], self._gather()
        self._present()
        if before != [alert.title for alert in self.all]:
            self.changed.emit()
            for alert in self.all:
                if alert.news and alert.title not in before:
                    self.raised.emit(alert.title)

    def _present(self) -> None:
        more = len(self.all) - _SHOWN
        rest = trn("And {n} more, on the Agents page.", "And {n} more, on the Agents page.", more)
        if any(alert.alarm for alert in self.all[_SHOWN:]):
            rest = trn(
                "And {n} more, on the Overview page.", "And {n} more, on the Overview page.", more
            )
        self.show(
            alerts=[alert._asdict() | {"label": tr(alert.action)} for alert in self.all[:_SHOWN]],
            more=rest if more > 0 else "",
        )

    @Slot(str)
    def freeze(self, agent_id: str) -> None:
        from corral_desktop.dialogs.forms import freeze

        freeze(self.session, [self.session.agents[agent_id]])

    @Slot(str)
    def review(self, key: str) -> None:
        """The strip has room for two lines, so an alarm is read in full before it goes."""
        from corral_desktop.dialogs.base import Answers, Form

        async def dismiss(_answers: Answers) -> None:
            alarms.dismiss(self.owner, key)

        for alert in self.all:
            if alert.alarm == key:
                Form(
                    self.session, dismiss, title=alert.title, text=alert.text, action=tr("Dismiss")
                ).open()

    @Slot(str, str)
    def act(self, action: str, agent_id: str) -> None:
        from corral_desktop.dialogs.recover import Recover, back_up

        if action == "Back up now":
            back_up(self.session, self.session.agents[agent_id])
        else:
            Recover(self.session, agent_id).open()

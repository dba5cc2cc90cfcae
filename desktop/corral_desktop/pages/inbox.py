"""Every agent's requests by deadline, and which of them is on the card."""

import time
from itertools import takewhile

from PySide6.QtCore import Property, QObject, Signal, Slot

from corral.model.spends import State
from corral.model.text import plural, visible
from corral.owner.records import Agent, Request
from corral_desktop import wording
from corral_desktop.pages.alerts import Alerts
from corral_desktop.pages.card import Card
from corral_desktop.rows import Row, Rows
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel


class Inbox(ViewModel):
    """A decided request stays for as long as it is selected, so that its outcome can be read."""

    arrived = Signal(str)
    waitingChanged = Signal(int)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.card = Card(session, self)
        self.alerts = Alerts(session, self)
        self.alerts.changed.connect(self._on_alerts)
        self._rows = Rows[Request](self, lambda request: request.reported.deadline, self._row)
        requests = {wording.key(request): request for request in self.store.inbox()}
        self._rows.reset(requests)
        self._pending = {key for key, request in requests.items() if not request.live}
        self._selected = ""
        self._heard = max((agent.link.seen for agent in session.agents.values()), default=0)
        self._up = {agent.id for agent in session.agents.values() if agent.link.up}
        self._down = {agent.id for agent in session.agents.values() if agent.link.code}
        session.requestChanged.connect(self._on_request)
        session.agentChanged.connect(self._on_agent)
        session.agentRemoved.connect(self._on_removal)
        session.lockChanged.connect(self._rows.reword)
        session.ticked.connect(self._on_tick)
        self.next()

    def _get_rows(self) -> QObject:
        return self._rows

    def _get_card(self) -> QObject:
        return self.card

    def _get_alerts(self) -> QObject:
        return self.alerts

    strip = Property(QObject, _get_alerts, constant=True)
    rows = Property(QObject, _get_rows, constant=True)
    shown = Property(QObject, _get_card, constant=True)

    @property
    def waiting(self) -> int:
        """Requests and alerts."""
        return len(self._pending) + len(self.alerts.all)

    def refresh(self) -> None:
        silent = len(self._down - {alert.agent for alert in self.alerts.all})
        if self._up:
            checked = f"In touch with {plural(len(self._up), 'agent')}. Last checked just now."
        else:
            checked = f"Last checked {wording.ago(self._heard)}." if self._heard else ""
        self.show(
            selected=self._selected,
            summary=f"{len(self._pending)} waiting" if self._pending else "",
            hasAlerts=bool(self.alerts.all),
            hasNext=len(self._pending) > (self._selected in self._pending),
            hasAgents=bool(self.session.agents),
            checked=checked,
            unreachable=f"Not in touch with {plural(silent, 'agent')}. Requests from there will "
            "show once the link is back."
            if silent
            else "",
        )

    def headline(self, keys: list[str]) -> str:
        """For a notification of these arrivals; empty if none of them waits any more."""
        requests = [self._rows[key] for key in keys if key in self._pending]
        if len(requests) != 1:
            return f"{len(requests)} requests need you" if requests else ""
        name = self._name(requests[0])
        if self.session.locked:
            return f"{name} needs you"
        payment, amount = requests[0].reported.payment, wording.amount(self.session, requests[0])
        if kind := wording.kind(payment):
            return f"{name} asks about a {kind}" + (f", for {amount}" if payment.amount else "")
        return f"{name} asks to pay {amount}"

    @Slot(str)
    def select(self, key: str) -> None:
        before, self._selected = self._selected, key
        if before != key and before in self._rows and not self._rows[before].in_inbox:
            self._rows.discard(before)
        self.card.present(self._rows[key] if key else None)
        self.refresh()

    @Slot()
    def next(self) -> None:
        """The most urgent other request that waits, or else any that is still live."""
        wanted = self._pending - {self._selected}
        found = (key for key in self._rows if key in wanted or not wanted)
        self.select(next((key for key in found if self._rows[key].in_inbox), ""))

    @Slot()
    def addAgent(self) -> None:
        from corral_desktop.dialogs.new_agent import NewAgent

        NewAgent(self.session).open()

    def _name(self, request: Request) -> str:
        agent = self.session.agents.get(request.agent_id)
        return visible(agent.name) if agent else ""

    def _row(self, request: Request) -> Row:
        amount, gist = wording.amount(self.session, request), wording.gist(self.session, request)
        return Row(self._name(request), amount, gist, *wording.request_mark(request))

    def _on_request(self, request: Request) -> None:
        key = wording.key(request)
        if request.in_inbox or key == self._selected:
            self._rows.put(key, request)
        else:
            self._rows.discard(key)
        if (request.state is State.PENDING) != (key in self._pending):
            self._pending ^= {key}
            self.waitingChanged.emit(self.waiting)
            if key in self._pending:
                self.arrived.emit(key)
        if not self._selected and request.in_inbox:
            self.select(key)
        self.refresh_soon()

    def _on_alerts(self) -> None:
        self.card.disarm()  # it has moved
        self.waitingChanged.emit(self.waiting)
        self.refresh()

    def _on_agent(self, agent: Agent) -> None:
        self._heard = max(self._heard, agent.link.seen)
        (self._up.add if agent.link.up else self._up.discard)(agent.id)
        (self._down.add if agent.link.code else self._down.discard)(agent.id)
        self.refresh_soon()

    def _on_removal(self, agent_id: str) -> None:
        self._up.discard(agent_id)
        self._down.discard(agent_id)
        for key in [key for key in self._rows if self._rows[key].agent_id == agent_id]:
            self._rows.discard(key)
            self._pending.discard(key)
        self.waitingChanged.emit(self.waiting)
        if self._selected not in self._rows:
            self.next()
        self.refresh()

    def _on_tick(self) -> None:
        # A request runs out whether or not its daemon is there to say so.
        now, requests = time.time(), (self._rows[key] for key in self._rows)
        for request in list(takewhile(lambda each: each.reported.deadline < now, requests)):
            self._on_request(request)
        self._rows.reword()
        self.refresh()

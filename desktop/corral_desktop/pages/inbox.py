"""Every agent's requests by deadline, and which of them is on the card."""

import time
from itertools import chain, takewhile

from PySide6.QtCore import Property, QObject, Signal, Slot

from corral.model.spends import State
from corral.model.text import visible
from corral.owner.records import Agent, Request
from corral_desktop import wording
from corral_desktop.language import tr, trn
from corral_desktop.pages.alerts import Alerts
from corral_desktop.pages.card import Card
from corral_desktop.pages.duplicates import Undecided
from corral_desktop.rows import Row, Rows
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel


class Inbox(ViewModel):
    """A decided request stays for as long as it is selected, so that its outcome can be read.

    Duplicates share one row: that of the selected one, or else of the most urgent.
    """

    arrived = Signal(str)
    waitingChanged = Signal(int)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.card = Card(session, self)
        self.alerts = Alerts(session, self)
        self.alerts.changed.connect(self._on_alerts)
        self._rows = Rows[Request](self, lambda request: request.reported.deadline, self._row)
        requests = {wording.key(request): request for request in self.store.inbox()}
        self._undecided = Undecided()
        self._pending = self._undecided.all
        for key, request in requests.items():
            if not request.live:
                self._undecided.put(key, request)
        hidden = {key for group in self._undecided.groups.values() for key in list(group)[1:]}
        self._rows.reset({key: each for key, each in requests.items() if key not in hidden})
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
            checked = trn(
                "In touch with {n} agent. Last checked just now.",
                "In touch with {n} agents. Last checked just now.",
                len(self._up),
            )
        else:
            checked = tr("Last checked {ago}.", ago=wording.ago(self._heard)) if self._heard else ""
        like, theirs = map(len, self._others())
        times = trn(
            "It has asked for this {n} time. Approving pays one of them.",
            "It has asked for this {n} times. Approving pays one of them.",
            like,
        )
        self.show(
            selected=self._selected,
            duplicates=times if like > 1 else "",
            denyDuplicates=trn("Deny this {n}", "Deny these {n}", like) if like > 1 else "",
            denyAgent=trn("Deny all {n} of this agent", "Deny all {n} of this agent", theirs)
            if theirs > max(like, 1)
            else "",
            summary=trn("{n} waiting", "{n} waiting", len(self._pending)) if self._pending else "",
            hasAlerts=bool(self.alerts.all),
            hasNext=len(self._pending) > (self._selected in self._pending),
            hasAgents=bool(self.session.agents),
            checked=checked,
            unreachable=trn(
                "Not in touch with {n} agent. Requests from there will show once the link is back.",
                "Not in touch with {n} agents. Requests from there will show once the link is "
                "back.",
                silent,
            )
            if silent
            else "",
        )

    def headline(self, keys: list[str]) -> str:
        """For a notification of these arrivals; empty if none of them waits any more."""
        requests = [self._pending[key] for key in keys if key in self._pending]
        if len(requests) != 1:
            return (
                trn("{n} request needs you", "{n} requests need you", len(requests))
                if requests
                else ""
            )
        name = self._name(requests[0])
        if self.session.locked:
            return tr("{name} needs you", name=name)
        payment, amount = requests[0].reported.payment, wording.amount(self.session, requests[0])
        if kind := wording.kind(payment):
            asks = tr("{name} asks: {kind}", name=name, kind=kind)
            return f"{asks}, {amount}" if payment.amount else asks
        return tr("{name} asks to pay {amount}", name=name, amount=amount)

    @Slot(str)
    def select(self, key: str) -> None:
        before, self._selected = self._selected, key
        if before != key and before in self._rows and not self._rows[before].in_inbox:
            self._rows.discard(before)
        for each in (before, key):
            if each in self._pending:
                self._regroup(self._pending[each])
        self.card.present(self._rows[key] if key else None)
        self.refresh()

    @Slot()
    def next(self) -> None:
        """The most urgent other request that waits, or else any that is still live."""
        others = (key for key in self._rows if key in self._pending and key != self._selected)
        like = (wording.key(request) for request in self._others()[0])
        found = chain(others, (key for key in like if key != self._selected))
        waiting = (key for key in found if self._pending[key].in_inbox)
        rest = (key for key in self._rows if self._rows[key].in_inbox)
        self.select(next(chain(waiting, rest), ""))

    def _others(self) -> tuple[list[Request], list[Request]]:
        """What waits on the selected request's terms, and all that its agent waits for."""
        if self._selected not in self._rows:
            return [], []
        request = self._rows[self._selected]
        like = self._undecided.like(request) if self._selected in self._pending else {}
        return list(like.values()), list(self._undecided.agents.get(request.agent_id, {}).values())

    @Slot()
    def denyDuplicates(self) -> None:
        self._deny(self._others()[0], duplicates=True)

    @Slot()
    def denyAgent(self) -> None:
        self._deny(self._others()[1], duplicates=False)

    def _deny(self, requests: list[Request], *, duplicates: bool) -> None:
        from corral_desktop.dialogs.policy import deny_many

        if requests:
            name, count = self._name(requests[0]), len(requests)
            title = trn(
                "Deny {n} request of {name}?", "Deny {n} requests of {name}?", count, name=name
            )
            if duplicates:
                title = trn(
                    "Deny {n} duplicate of {name}?",
                    "Deny {n} duplicates of {name}?",
                    count,
                    name=name,
                )
            deny_many(self.session, requests, title)

    @Slot()
    def addAgent(self) -> None:
        from corral_desktop.dialogs.new_agent import NewAgent

        NewAgent(self.session).open()

    def _name(self, request: Request) -> str:
        agent = self.session.agents.get(request.agent_id)
        return visible(agent.name) if agent else ""

    def _row(self, request: Request) -> Row:
        amount, gist = wording.amount(self.session, request), wording.gist(self.session, request)
        if wording.key(request) in self._pending and (n := len(self._undecided.like(request))) > 1:
            amount = f"{n} \N{MULTIPLICATION SIGN} {amount}"
        return Row(self._name(request), amount, gist, *wording.request_mark(request))

    def _on_request(self, request: Request) -> None:
        key, waits = wording.key(request), request.state is State.PENDING
        waited = key in self._pending
        if waits:
            self._undecided.put(key, request)
        elif request.live or key == self._selected:
            self._rows.put(key, request)
        else:
            self._rows.discard(key)
        if not waits:
            self._undecided.discard(key)
        if waits or waited:
            self._regroup(request)
        if waits != waited:
            self.waitingChanged.emit(self.waiting)
            if key in self._pending:
                self.arrived.emit(key)
        if not self._selected and request.in_inbox:
            self.select(key)
        self.refresh_soon()

    def _regroup(self, request: Request) -> None:
        if not (group := self._undecided.like(request)):
            return
        first = min(group, key=lambda key: (key != self._selected, group[key].reported.deadline))
        for key in group:
            if key != first:
                self._rows.discard(key)
        self._rows.put(first, group[first])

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
        for key in list(self._undecided.agents.get(agent_id, ())):
            self._undecided.discard(key)
        self.waitingChanged.emit(self.waiting)
        if self._selected not in self._rows:
            self.next()
        self.refresh()

    def _on_tick(self) -> None:
        # A request runs out whether or not its daemon is there to say so.
        now, requests = time.time(), (self._rows[key] for key in self._rows)
        # Only behind the selected request can a more urgent duplicate be hidden.
        hidden = [each for each in self._others()[0] if each.reported.deadline < now]
        for request in [*takewhile(lambda each: each.reported.deadline < now, requests), *hidden]:
            self._on_request(request)
        self._rows.reword()
        self.refresh()

"""The fleet at a glance. It is read on a thread, and only while it is on the screen."""

import asyncio
import time
from collections.abc import Callable
from datetime import date
from functools import partial
from heapq import nsmallest
from typing import NamedTuple

from PySide6.QtCore import Property, QObject, Signal, Slot

from corral.model.errors import CorralError
from corral.owner import alarms, tags
from corral.owner.aside import aside
from corral.owner.bulk import orders, queue
from corral.owner.context import Owner
from corral.owner.overview import spending, troubles, vitals
from corral.owner.overview.spending import Purse, Spent
from corral.owner.overview.troubles import Trouble
from corral.owner.overview.vitals import Vitals
from corral.owner.payees import book
from corral.owner.policy import TOPIC as POLICY
from corral.owner.records import Agent
from corral.tasks import nap
from corral_desktop import wording
from corral_desktop.language import number, tr, trn
from corral_desktop.pages import overview_text as text
from corral_desktop.pages.fleet_table import FleetTable
from corral_desktop.pages.queued import Queued
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel

_TOP, _TROUBLES = 5, 4
_SPANS = 7, 30, 90
_AGES = 60  # seconds after which what is said of times is stale
_REST = 20  # it rests this many times as long as a reading took, whatever the fleet is doing
_TOPICS = alarms.TOPIC, orders.TOPIC, book.TOPIC, POLICY
_TABS = {"backup": "Memory", "stopped": "Recovery"}
_ORDERS = {"backup": "backup", "funds": "runway"}


class _Wanted(NamedTuple):
    purse: str = ""
    days: int = 7
    day: date | None = None
    tag: str = ""


class _Reading(NamedTuple):
    vitals: list[Vitals]
    troubles: list[Trouble]
    queue: list[queue.Entry]
    purses: list[Purse]
    spent: Spent | None
    cost: float  # seconds of the processor


def _read(owner: Owner, agents: list[Agent], wanted: _Wanted, spent: Spent | None) -> _Reading:
    """`spent` is the last reading's, if it still holds: it is the dearest part."""
    began = time.thread_time()
    fleet, purses = vitals.read(owner, agents), spending.purses(owner, max(_SPANS))
    purse = max(purses, key=lambda each: each.key == wanted.purse, default=None)
    if purse and not (spent and date.today() in spent.days):
        among = {agent.id for agent in agents if wanted.tag in agent.tags} if wanted.tag else None
        spent = spending.read(owner, purse, wanted.days, _TOP, wanted.day, among)
    queued = queue.entries(owner, agents)
    unwell = troubles.gather(owner, fleet, queued)
    return _Reading(fleet, unwell, queued, purses, spent, time.thread_time() - began)


class Overview(ViewModel):
    pageWanted = Signal(str)
    agentWanted = Signal(str, str)  # its id, and a tab
    alarmWanted = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.table, self._queued = FleetTable(session, self), Queued(session, self)
        self._reading: _Reading | None = None
        self._wanted = self._read_for = _Wanted()
        self._all_troubles, self._spent_holds = False, False
        self._stale, self._asked = asyncio.Event(), asyncio.Event()
        self._following: asyncio.Task[None] | None = None
        self.show(tab="summary", ready=False, hasAgents=bool(session.agents), day="", days="7")
        self.show(
            spans=[wording.option(str(days), trn("{n} day", "{n} days", days)) for days in _SPANS]
        )
        for signal in (session.agentChanged, session.memoryChanged):
            signal.connect(self._changed)
        for signal in (session.agentRemoved, session.requestChanged, session.settingsChanged):
            signal.connect(self._spends_changed)
        session.touched.connect(self._touched)
        session.keysChanged.connect(self.refresh_soon)  # payees have names once a key is at hand
        self.table.opened.connect(self.openAgent)

    def _get_table(self) -> QObject:
        return self.table

    def _get_queued(self) -> QObject:
        return self._queued

    fleet = Property(QObject, _get_table, constant=True)
    queued = Property(QObject, _get_queued, constant=True)

    @Slot(bool)
    def setOnScreen(self, on_screen: bool) -> None:
        if self._following:
            self._following.cancel()
        self._spent_holds = False  # a reading may have been cut off
        follows = on_screen and not self.session.closing
        self._following = self.session.watch(self._follow()) if follows else None

    def _changed(self) -> None:
        self._stale.set()

    def _spends_changed(self) -> None:
        self._spent_holds = False
        self._stale.set()

    def _touched(self, topic: str) -> None:
        if topic in _TOPICS:
            self._stale.set()

    def _want(self, wanted: _Wanted) -> None:
        self._wanted = wanted
        self.show(days=str(wanted.days), day=wanted.day.isoformat() if wanted.day else "")
        self._spends_changed()
        self._asked.set()

    async def _follow(self) -> None:
        while True:
            wanted = self._wanted
            agents = sorted(self.session.agents.values(), key=lambda agent: agent.name.casefold())
            holds = self._spent_holds and not wanted.tag  # who has a tag may have changed
            spent = self._reading.spent if self._reading and holds else None
            read = partial(_read, agents=agents, wanted=wanted, spent=spent)
            self._spent_holds = True
            try:
                reading = await aside(self.owner, read)
            except CorralError as error:
                self._spent_holds = False
                self.report(error)
            else:
                self._reading, self._read_for = reading, wanted
                self.report()
                self.table.present(reading.vitals)
                self._queued.present(reading.queue)
                self.refresh()
            await nap(self._asked, max(0.25, _REST * self._reading.cost if self._reading else 0))
            await nap(self._stale, _AGES)

    def refresh(self) -> None:
        if not (reading := self._reading):
            return
        session, fleet, spent = self.session, reading.vitals, reading.spent
        unwell = reading.troubles if self._all_troubles else reading.troubles[:_TROUBLES]

        def worst(sort: str, known: Callable[[Vitals], object]) -> list[Vitals]:
            return nsmallest(_TOP, filter(known, fleet), key=vitals.SORTS[sort])

        uncalled = sum(not (each.agent.link.up or each.agent.link.code) for each in fleet)
        shown = spent and not session.locked
        used = sorted({*tags.in_use(session.agents.values()), self._wanted.tag} - {""})
        self.show(
            hasAgents=bool(fleet),
            tiles=self._tiles(reading),
            troubles=[text.trouble(session, each) for each in unwell],
            calm=trn(
                "No alarms. {n} agent not checked yet.",
                "No alarms. {n} agents not checked yet.",
                uncalled,
            )
            if uncalled
            else tr("No alarms, and no agent is stopped, unreachable or frozen."),
            moreTroubles=len(reading.troubles) - len(unwell),
            purses=[wording.option(each.key, each.label) for each in reading.purses],
            purse=spent.purse.key if spent else "",
            tags=[wording.option("", tr("Everyone")), *(wording.option(t, f"#{t}") for t in used)],
            tag=self._wanted.tag,
            chart=text.chart(session, spent, self._read_for.day) if spent and shown else None,
            budgets=[text.budget(session, v) for v in worst("budget", lambda v: v.budget)],
            runways=[text.runway(session, v) for v in worst("runway", lambda v: v.runway)],
            backups=[text.backup(session, v) for v in worst("backup", lambda v: v.agent)],
        )
        self.show(ready=True)

    def _tiles(self, reading: _Reading) -> list[dict[str, object]]:
        fleet, spent = reading.vitals, reading.spent
        waiting = [each.waiting for each in fleet if each.waiting]
        alive = sum(each.agent.link.up for each in fleet)
        today = wording.UNKNOWN
        if spent:
            units = spent.days[max(spent.days)].units
            today = wording.HIDDEN if self.session.locked else spent.purse.asset.grouped(units)
        asking = (
            trn("from {n} agent", "from {n} agents", len(waiting))
            if waiting
            else tr("No request waits")
        )
        tone, of = "accent" if waiting else "text", trn("of {n} agent", "of {n} agents", len(fleet))
        purse = spent.purse.label if spent else tr("Nothing yet")
        purse += f" · #{self._read_for.tag}" * bool(self._read_for.tag)
        return [
            text.bar("inbox", tr("Waiting for you"), number(sum(waiting)), 0, tone, asking),
            text.bar("agents", tr("In touch"), number(alive), 0, "text", of),
            text.bar("today", tr("Spent today"), today, 0, "text", purse),
        ]

    @Slot(str)
    def showTab(self, tab: str) -> None:
        self.show(tab=tab)

    @Slot(str, str)
    def showAgents(self, only: str, sort: str) -> None:
        self.table.finding.find("", only, sort)
        self.showTab("agents")

    @Slot()
    def showAllTroubles(self) -> None:
        self._all_troubles = True
        self.refresh()

    @Slot(str)
    def choosePurse(self, key: str) -> None:
        self._want(self._wanted._replace(purse=key))

    @Slot(str)
    def chooseTag(self, tag: str) -> None:
        self._want(self._wanted._replace(tag=tag))

    @Slot(str)
    def chooseSpan(self, days: str) -> None:
        self._want(self._wanted._replace(days=int(days), day=None))

    @Slot(str)
    def chooseDay(self, key: str) -> None:
        """Choosing it again lets go of it."""
        day = date.fromisoformat(key) if key else None
        self._want(self._wanted._replace(day=None if day == self._wanted.day else day))

    @Slot(str)
    def openTile(self, key: str) -> None:
        if key == "inbox":
            self.pageWanted.emit(key)
        elif key == "agents":
            self.showAgents("", "state")
        else:
            self.chooseDay(date.today().isoformat())

    @Slot(str)
    @Slot(str, str)
    def openAgent(self, agent_id: str, tab: str = "Wallet") -> None:
        self.agentWanted.emit(agent_id, tab)

    @Slot(str)
    def openPayee(self, key: str) -> None:
        from corral_desktop.dialogs.request import Inspect

        if self._reading and (spent := self._reading.spent):
            network, asset = spent.purse
            if request := self.store.last_paid(network.name, asset.id, key):
                Inspect(self.session, request).open()

    @Slot(int)
    def openTrouble(self, index: int) -> None:
        trouble = self._reading.troubles[index] if self._reading else None
        if not trouble or (trouble.alarm and self.session.locked):
            return
        if trouble.alarm:
            self.alarmWanted.emit(trouble.alarm)
        elif trouble.kind == "queue":
            self.showTab("queue")
        elif len(trouble.agent_ids) == 1:
            self.openAgent(*trouble.agent_ids, _TABS.get(trouble.kind, "Wallet"))
        elif trouble.kind in _ORDERS:
            self.showAgents("", _ORDERS[trouble.kind])
        else:
            self.showAgents(trouble.kind, "name")

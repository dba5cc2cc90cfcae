"""The list of agents."""

import re

from PySide6.QtCore import Property, QObject, Slot

from corral.model.text import visible
from corral.owner.bulk.queue import is_held
from corral.owner.deploy import records as deploy_records
from corral.owner.overview.finding import SORTS
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs import bulk
from corral_desktop.dialogs.kairence import Watched
from corral_desktop.dialogs.new_agent import NewAgent
from corral_desktop.language import tr, trn
from corral_desktop.pages.agent import AgentDetail
from corral_desktop.pages.finder import Finder, hashtags
from corral_desktop.rows import Row, Rows
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel

_FINE_DIGITS = re.compile(r"(?<=\.\d{6})\d+")  # they would push the symbol out of a row


class Agents(ViewModel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._detail = AgentDetail(session, self)
        self._finder = Finder(session, self, SORTS)
        self._rows = Rows[Agent](self, lambda agent: SORTS[self._finder.sort](agent), self._row)
        self._rows.reset(dict(session.agents))
        self._known = set(session.agents)
        self._finder.changed.connect(self._refind)
        self._frozen = {agent.id for agent in session.agents.values() if is_held(agent)}
        session.agentChanged.connect(self._on_agent)
        session.agentRemoved.connect(self._on_removal)
        session.lockChanged.connect(self._rows.reword)
        session.dialogClosed.connect(self._count_unfinished)
        session.lockChanged.connect(self._count_unfinished)
        self._count_unfinished()
        self.select(next(iter(self._rows), ""))

    def _get_rows(self) -> QObject:
        return self._rows

    def _get_agent(self) -> QObject:
        return self._detail

    def _get_finder(self) -> QObject:
        return self._finder

    finder = Property(QObject, _get_finder, constant=True)
    rows = Property(QObject, _get_rows, constant=True)
    agent = Property(QObject, _get_agent, constant=True)

    def refresh(self) -> None:
        self.show(selected=self._detail.agent_id, frozen=len(self._frozen), shown=len(self._rows))
        self.show(several=len(self._known) > 1)

    def _refind(self) -> None:
        wanted = self._finder.filter.admits
        self._rows.reset(
            {key: agent for key, agent in self.session.agents.items() if wanted(agent)}
        )
        if len(self._rows) and self._detail.agent_id not in self._rows:
            self.select(next(iter(self._rows)))
        self.refresh()

    def reveal(self, agent_id: str, tab: str = "") -> None:
        """Even if the search hides it."""
        self.select(agent_id)
        if agent_id not in self._rows:
            self._finder.find("", "", self._finder.sort)
        if tab:
            self._detail.showTab(tab)

    def _count_unfinished(self) -> None:
        count = len(deploy_records.unfinished(self.owner))
        self.show(
            unfinished=trn("{n} unfinished deployment", "{n} unfinished deployments", count)
            if count
            else ""
        )

    @Slot(str)
    def select(self, agent_id: str) -> None:
        self._detail.present(agent_id)
        self.refresh()

    @Slot()
    def addAgent(self) -> None:
        NewAgent(self.session).open()

    @Slot()
    def showWatched(self) -> None:
        Watched(self.session).open()

    @Slot()
    def unfreezeAll(self) -> None:
        held = [agent for agent in self.session.agents.values() if is_held(agent)]
        bulk.ACTIONS["Unfreeze"](self.session, held)

    def _row(self, agent: Agent) -> Row:
        balance, where = "", tr("No wallet yet")
        if agent.wallets:
            wallet = agent.wallets[0]
            network = self.owner.network(wallet.network)
            holdings = wallet.view.holdings if wallet.view else {}
            assets = wording.assets(network)
            held = (each for each in assets if each.id in holdings and holdings[each.id].balance)
            asset = assets[0] if self.session.locked else next(held, assets[0])
            units = holdings[asset.id].balance if asset.id in holdings else None
            balance, where = wording.balance(self.session, asset, units), network.label
            balance = _FINE_DIGITS.sub("…", balance)
        return Row(
            visible(agent.name), balance, hashtags(agent) or where, *wording.agent_mark(agent)
        )

    def _on_agent(self, agent: Agent) -> None:
        is_new = agent.id not in self._known
        self._known.add(agent.id)
        if self._finder.filter.admits(agent):
            self._rows.put(agent.id, agent)
        else:
            self._rows.discard(agent.id)
        (self._frozen.add if is_held(agent) else self._frozen.discard)(agent.id)
        if is_new:
            self.reveal(agent.id)
        self.refresh()

    def _on_removal(self, agent_id: str) -> None:
        self._rows.discard(agent_id)
        self._frozen.discard(agent_id)
        self._known.discard(agent_id)
        if agent_id == self._detail.agent_id:
            self.select(next(iter(self._rows), "") or min(self._known, default=""))
        self.refresh()

"""One agent: its state, its wallets and its history."""

from contextlib import suppress
from datetime import datetime
from importlib import import_module

from PySide6.QtCore import Property, QObject, Signal, Slot

from corral.hosts.leasing import landlord_of
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.limits import Holding
from corral.model.text import visible
from corral.owner import checking
from corral.owner.audit import log as audit
from corral.owner.audit.chain import Entry
from corral.owner.bulk.queue import is_held
from corral.owner.deploy import records as deploy_records
from corral.owner.records import Agent, Request, Wallet
from corral.owner.recovery import records as recovery_records
from corral.owner.store.audit import TOPIC as AUDIT
from corral_desktop import wording
from corral_desktop.dialogs import forms, setup_forms
from corral_desktop.dialogs.add_agent import AddAgent
from corral_desktop.dialogs.funding import FundWallet
from corral_desktop.dialogs.limits import EditLimit
from corral_desktop.dialogs.request import Inspect
from corral_desktop.dialogs.withdraw import Withdraw
from corral_desktop.language import later, tr
from corral_desktop.pages.policy import AgentPolicy
from corral_desktop.rows import Row, Rows
from corral_desktop.session import Session
from corral_desktop.tabs.base import Tab
from corral_desktop.viewmodel import Progress, ViewModel

# By name. Each is `<Name>Tab.qml`, over the class `<Name>` in this module of
# `corral_desktop.tabs`; with no module, it is over `AgentDetail` itself.
TABS = {
    later("Wallet"): "",
    later("History"): "",
    later("Chat"): "chat",
    later("Mail"): "mail",
    later("Computer"): "computer",
    later("Skills"): "skills",
    later("Soul"): "soul",
    later("Memory"): "memory",
    later("Recovery"): "recovery",
    later("Lease"): "lease",
    later("Identity"): "identity",
    later("Details"): "",
}
_IN_SIGHT = 6  # as many as fit the narrowest window; the rest are under More
_HISTORY_PAGE = 100


class AgentDetail(ViewModel):
    tabChanged = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(session, parent)
        self.agent_id = ""
        self._policy = AgentPolicy(session, self)
        self._tab, self._on_screen = next(iter(TABS)), False
        self._tabs: dict[tuple[str, str], Tab] = {}
        self._current: Tab | None = None
        self._history = Rows[Request | Entry](self, lambda each: -_when(each), self._row)
        self.show(
            tabs=wording.options(TABS)[:_IN_SIGHT],
            moreTabs=[],
            tab=self._tab,
            host="",
            **dict.fromkeys(("name", "status", "symbol", "tone", "offline", "freezing"), ""),
            evidence="",
            recover="",
            wallets=[],
            facts=[],
            canFreeze=False,
            canUnfreeze=False,
            canAddWallet=False,
        )
        session.agentChanged.connect(self._on_agent)
        session.requestChanged.connect(self._on_request)
        session.touched.connect(self._on_touched)
        session.settingsChanged.connect(self.refresh_soon)
        session.ticked.connect(self.refresh_soon)
        session.ticked.connect(self._history.reword)
        session.lockChanged.connect(self._history.reword)

    def _get_history(self) -> QObject:
        return self._history

    def _get_policy(self) -> QObject:
        return self._policy

    history = Property(QObject, _get_history, constant=True)
    policy = Property(QObject, _get_policy, constant=True)

    @property
    def _agent(self) -> Agent:
        return self.session.agents[self.agent_id]

    def present(self, agent_id: str) -> None:
        self.agent_id = agent_id
        recent = self.store.history(agent_id, limit=_HISTORY_PAGE) if agent_id else []
        self._history.reset({request.id: request for request in recent})
        self.report()
        self.refresh()
        self.showTab(self._tab)

    def refresh(self) -> None:
        if self.agent_id not in self.session.agents:
            return
        agent, deployment = self._agent, deploy_records.of_agent(self.owner, self.agent_id)
        self._policy.present(agent)
        facts = {
            tr("Reached at"): agent.route,
            tr("Signer"): agent.info.signer,
            tr("Daemon's key"): agent.daemon_key,
            tr("Version, as it reports"): agent.info.version,
            tr("Data folder, as it reports"): agent.info.home,
            tr("Workspace, as it reports"): agent.info.workspace,
        }
        self.show(
            **wording.agent_mark(agent)._asdict(),
            name=visible(agent.name),
            host=visible(deployment.host) if deployment else "",
            offline=wording.offline(agent),
            evidence=wording.evidence(agent),
            recover=self._way_back(agent),
            freezing=_freezing(agent),
            canFreeze=not (agent.wallets and all(w.view and w.view.frozen for w in agent.wallets)),
            canAddWallet=bool(self.session.networks(free_for=agent)),
            canUnfreeze=is_held(agent),
            wallets=[self._wallet(wallet) for wallet in agent.wallets],
            moreTabs=wording.options(self._offered()[_IN_SIGHT:]),
            facts=[{"label": k, "text": visible(v) or wording.UNKNOWN} for k, v in facts.items()],
        )

    def _way_back(self, agent: Agent) -> str:
        if recovery_records.is_running(self.owner, agent.id):
            return ""
        if agent.id in recovery_records.unfinished(self.owner):
            return tr("Resume")
        return tr("Recover") * agent.recoverable

    def _offered(self) -> list[str]:
        agent = self.session.agents.get(self.agent_id)
        only_with = {
            "Identity": self.session.treasury(self.agent_id),
            "Lease": agent and agent.place and landlord_of(agent.place.host),
        }
        return [tab for tab in TABS if only_with.get(tab, True)]

    def _wallet(self, wallet: Wallet) -> dict[str, object]:
        network = self.owner.network(wallet.network)
        holdings = wallet.view.holdings if wallet.view else {}
        return {
            "network": network.name,
            "label": network.label,
            "testnet": network.testnet,
            "caveat": network.caveat,
            "listable": network.ledger != "lez",
            "listedOnly": bool(wallet.view and wallet.view.allow_list),
            "makesCalls": network.ledger == "evm",
            "address": wording.address(wallet.address),
            "age": _age(wallet),
            "trouble": wallet.trouble,
            "holdings": [
                self._holding(asset, holdings.get(asset.id)) for asset in wording.assets(network)
            ],
        }

    def _holding(self, asset: Asset, holding: Holding | None) -> dict[str, object]:
        limits = wording.HIDDEN if self.session.locked else wording.UNKNOWN
        limit, budget = tr("Limits: {limits}", limits=limits), []
        if holding and not self.session.locked:
            limit = tr("Asks you for every payment")
            if holding.limit.per_payment:
                limit, whole = holding.limit.describe(asset), holding.limit.per_period
                tone = "caution" if holding.left < holding.limit.per_payment else "accent"
                budget = [
                    wording.part(
                        holding.spent,
                        whole,
                        tone,
                        tr("Spent {amount}", amount=asset.show(holding.spent)),
                    ),
                    wording.part(
                        0, whole, "track", tr("Left {amount}", amount=asset.show(holding.left))
                    ),
                ]
        return {
            "id": asset.id,
            "symbol": asset.symbol,
            "balance": wording.balance(self.session, asset, holding.balance if holding else None),
            "limit": limit,
            "budget": budget,
            "known": holding is not None,
        }

    def _row(self, request: Request | Entry) -> Row:
        if isinstance(request, Entry):
            return _movement(self.session, request)
        return Row(
            wording.amount(self.session, request),
            wording.moment(request.reported.created),
            wording.gist_with_payee(self.session, request),
            *wording.request_mark(request),
        )

    @Slot(str)
    def showTab(self, tab: str) -> None:
        tab = self._tab = tab if self.agent_id and tab in self._offered() else next(iter(TABS))
        self._on_touched(AUDIT)
        place, before = (self.agent_id, tab), self._current
        if TABS[tab] and place not in self._tabs:
            kind = getattr(import_module(f"corral_desktop.tabs.{TABS[tab]}"), tab)
            self._tabs[place] = kind(self.session, self, self.agent_id)
        self._current = self._tabs.get(place)
        if before and before is not self._current:
            before.set_on_screen(False)
        self.setOnScreen(self._on_screen)
        changed = before is not self._current or tab != self._shown["tab"]
        self.show(tab=tab)
        if changed:
            self.tabChanged.emit()

    @Slot(result=QObject)
    def tabModel(self) -> ViewModel:
        return self._current or self

    @Slot(bool)
    def setOnScreen(self, on_screen: bool) -> None:
        self._on_screen = on_screen
        if self._current:
            self._current.set_on_screen(on_screen)

    @Slot()
    def recover(self) -> None:
        from corral_desktop.dialogs.recover import Recover

        Recover(self.session, self.agent_id).open()

    @Slot()
    def upgrade(self) -> None:
        from corral_desktop.dialogs import hosts

        hosts.upgrade(self.session, self._agent)

    @Slot()
    def remove(self) -> None:
        from corral_desktop.dialogs import hosts

        hosts.remove(self.session, self._agent)

    @Slot()
    def move(self) -> None:
        with self.reporting():
            setup_forms.move(self.session, [self._agent])

    @Slot(str)
    def collect(self, network: str) -> None:
        setup_forms.collect(self.session, self.agent_id, network)

    @Slot()
    def older(self) -> None:
        if self.agent_id:
            offset = sum(isinstance(self._history[key], Request) for key in self._history)
            for request in self.store.history(self.agent_id, limit=_HISTORY_PAGE, offset=offset):
                self._history.put(request.id, request)

    @Slot(str)
    def inspect(self, spend_id: str) -> None:
        if spend_id in self._history and isinstance(request := self._history[spend_id], Request):
            Inspect(self.session, request).open()

    @Slot()
    def recheck(self) -> None:
        agent = self._agent

        async def work(_progress: Progress) -> None:
            self.owner.links.retry(agent.id)
            with suppress(CorralError):  # each wallet shows its own trouble
                await checking.refresh(self.owner, [agent])

        self.run(work)

    @Slot()
    def freeze(self) -> None:
        forms.freeze(self.session, [self._agent])

    @Slot()
    def unfreeze(self) -> None:
        forms.unfreeze(self.session, [self._agent])

    @Slot()
    def rename(self) -> None:
        forms.rename(self.session, self._agent)

    @Slot()
    def forget(self) -> None:
        forms.forget(self.session, self._agent)

    @Slot()
    def addWallet(self) -> None:
        AddAgent(self.session, self._agent).open()

    @Slot(str)
    def fund(self, network: str) -> None:
        FundWallet(self.session, self.agent_id, network).open()

    @Slot(str)
    def withdraw(self, network: str) -> None:
        Withdraw(self.session, self.agent_id, network).open()

    @Slot(str)
    def allowList(self, network: str) -> None:
        from corral_desktop.dialogs.allow_list import AllowList

        AllowList(self.session, self.agent_id, network).open()

    @Slot(str, str)
    def editLimit(self, network: str, asset: str) -> None:
        EditLimit(self.session, self.agent_id, network, asset).open()

    def _on_agent(self, agent: Agent) -> None:
        if agent.id == self.agent_id:
            self.refresh_soon()

    def _on_request(self, request: Request) -> None:
        if request.agent_id == self.agent_id:
            self._history.put(request.id, request)

    def _on_touched(self, topic: str) -> None:
        if topic == AUDIT and self.agent_id and self._tab == "History":
            for entry in audit.movements(self.owner, self.agent_id, _HISTORY_PAGE):
                if str(entry.number) not in self._history:
                    self._history.put(str(entry.number), entry)


def _when(item: Request | Entry) -> float:
    if isinstance(item, Request):
        return item.reported.created
    return datetime.fromisoformat(item.time).timestamp()


def _movement(session: Session, entry: Entry) -> Row:
    funding = entry.kind == "funding"
    return Row(
        tr("You funded it") if funding else tr("You withdrew"),
        wording.moment(_when(entry)),
        wording.HIDDEN if session.locked else entry.summary,
        tr("Settled"),
        "circle-check",
        "ok",
    )


def _age(wallet: Wallet) -> str:
    if not wallet.checked:
        return tr("Not checked")
    if wallet.trouble:  # the latest check is the one that failed
        return tr("As of {when}", when=wording.moment(wallet.checked))
    return tr("Checked {ago}", ago=wording.ago(wallet.checked))


def _freezing(agent: Agent) -> str:
    if agent.freeze_queued:
        return tr("No ledger confirms the freeze yet. Corral keeps trying while it is open.")
    if agent.frozen:
        return tr("Frozen, as the ledger confirms. It cannot spend; you can still withdraw.")
    return tr("Its daemon says that it has stopped spending.") if agent.info.frozen else ""

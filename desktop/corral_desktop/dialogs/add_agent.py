"""Adding an agent: pair it, create its wallet, fund that, set its limits.

Each step is kept as it is done, so the owner can stop after any and go on from the agent's page.
"""

from typing import NamedTuple

from msgspec.structs import replace
from PySide6.QtCore import Slot

from corral.model.text import visible
from corral.owner import checking, fleet, wallets
from corral.owner.leases import runway
from corral.owner.leases import watch as lease_watch
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs import funding
from corral_desktop.dialogs.base import Dialog
from corral_desktop.dialogs.limits import typed_limit
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress

_COMMANDS = "corral-agent run\ncorral-agent pair"


class Step(NamedTuple):
    done: int
    title: str
    action: str


_STEPS = {
    "pair": Step(0, tr("Pair an agent"), tr("Pair")),
    "network": Step(1, tr("A wallet for {name}"), tr("Create wallet")),
    "fees": Step(1, tr("First, coin for the fees"), tr("Create wallet")),
    "fund": Step(2, tr("Fund {name}"), tr("Continue")),
    "limits": Step(3, tr("Limits for {name}"), tr("Finish")),
}


class AddAgent(Dialog):
    """No node is asked anything until the owner has pressed Create wallet on its network."""

    source = "dialogs/AddAgentDialog.qml"

    def __init__(self, session: Session, agent: Agent | None = None) -> None:
        super().__init__(session)
        self._agent_id = agent.id if agent else ""
        self.show(commands=_COMMANDS, funding=funding.NO_FUNDING, symbols=[])
        self._offer_networks()
        self._enter("network" if agent else "pair")

    def _offer_networks(self) -> None:
        agent = self.session.agents.get(self._agent_id)
        free = {network.name: network for network in self.session.networks(free_for=agent)}
        self.show(networks=list(wording.networks(free.values())))
        usual = self.store.settings.network
        self.choose(usual if usual in free else next(iter(free), usual))

    def _enter(self, name: str) -> None:
        self._step, step = name, _STEPS[name]
        agent = self.session.agents.get(self._agent_id)
        title = step.title.replace("{name}", visible(agent.name) if agent else "")
        self.show(title=title, action=step.action, done=step.done, ready=name != "fees", step=name)
        self.poll({"fees": self._look_at_fees, "fund": self._look_at_wallet}.get(name))

    @Slot(str, str)
    def pair(self, code: str, name: str) -> None:
        async def work(_progress: Progress) -> None:
            agent = await fleet.pair(self.owner, code, name)
            self._agent_id = agent.id
            if agent.wallets:  # a known agent at a new address
                self.close()
            else:
                self._enter("network")

        self.run(work, tr("Calling the daemon"))

    @Slot(str)
    def choose(self, name: str) -> None:
        network = self._network = self.owner.network(name)
        caution = network.caveat if network.testnet else wording.REAL_MONEY
        self.show(network=network.name, caution=caution)

    @Slot()
    def back(self) -> None:
        self.report()
        self._enter("network")

    @Slot()
    def proceed(self) -> None:
        if self._step == "fund":
            self.show(symbols=[asset.symbol for asset in wording.assets(self._network)])
            self._enter("limits")
        else:
            self.poll(None)
            self.run(self._create, tr("Checking {label}", label=self._network.label))

    async def _create(self, progress: Progress) -> None:
        name = self._network.name
        if not await self._look_at_fees():
            self._enter("fees")
            return
        await wallets.create(self.owner, self._agent_id, name, {}, progress)
        agent = self.owner.agent(self._agent_id)
        if agent.place:  # its lease may have waited for this wallet
            await runway.arrange(self.owner, agent.place.slot)
            lease_watch.sound(self.owner)
        if len(agent.wallets) == 1 and self._network.testnet:  # real money is never the default
            self.store.save_settings(replace(self.store.settings, network=name))
        self.show(funding=funding.for_wallet(self.session, self._agent_id, name))
        self._enter("fund")

    async def _look_at_fees(self) -> bool:
        account = await wallets.fee_account(self.owner, self._network.name)
        self.show(funding=funding.for_fees(self._network, account.address, account))
        self.show(ready=account.enough)
        return account.enough

    async def _look_at_wallet(self) -> None:
        await checking.current_view(self.owner, self._agent_id, self._network.name)
        self.show(funding=funding.for_wallet(self.session, self._agent_id, self._network.name))

    @Slot(str, str)
    def transfer(self, amount: str, asset: str) -> None:
        self.run(funding.transfer(self.session, self._agent_id, self._network.name, amount, asset))

    @Slot(list)
    def setLimits(self, typed: list[list[str]]) -> None:
        async def work(progress: Progress) -> None:
            pairs = zip(wording.assets(self._network), typed, strict=True)
            limits = {asset.id: typed_limit(asset, *texts) for asset, texts in pairs}
            await wallets.set_limits(
                self.owner, self._agent_id, self._network.name, limits, progress
            )
            self.close()

        self.run(work, tr("Checking the wallet"))

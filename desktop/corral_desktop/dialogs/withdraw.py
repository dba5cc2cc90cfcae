"""Taking money out of a wallet: say how much and to whom, read it back, send it."""

from PySide6.QtCore import Slot

from corral.ledgers.xahau.addresses import parse_tag
from corral.model.networks import LEZ, XAHAU
from corral.model.text import visible
from corral.owner import lez, wallets
from corral_desktop import wording
from corral_desktop.dialogs.base import Dialog
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress


class Withdraw(Dialog):
    source = "dialogs/WithdrawDialog.qml"

    def __init__(self, session: Session, agent_id: str, network: str) -> None:
        super().__init__(session)
        self._agent_id, self._network = agent_id, self.owner.network(network)
        self._plan: wallets.Withdrawal | None = None
        assets = wording.assets(self._network)
        self._own = wallets.home_address(self.owner, self.owner.wallet(agent_id, network))
        self.show(
            title=tr("Withdraw from {name}", name=visible(session.agents[agent_id].name)),
            assets=[wording.option(asset.id, asset.symbol) for asset in assets],
            own=self._own,
            shielded=self._network.ledger == LEZ,
            underway=False,
            phrase="",
            phraseUse=lez.PHRASE_USE,
            tagged=self._network.ledger == XAHAU,
        )
        self.choose(assets[0].id)

    def refresh(self) -> None:
        if self.session.locked:
            self.show(phrase="")
        plan = self._plan
        network = self._network.label
        payee = tr("To this address on {network}", network=network)
        if plan and plan.name:
            payee = tr("To {name} on {network}", name=visible(plan.name), network=network)
        elif plan and plan.to == self._own:
            payee = tr("To your own address on {network}", network=network)
        tag = (
            tr("No destination tag")
            if not plan or plan.tag is None
            else tr("Destination tag {tag}", tag=plan.tag)
        )
        self.show(
            summary=plan.summary if plan else "",
            payee=payee,
            to=wording.address(plan.to if plan else ""),
            tag=tag if self._network.ledger == XAHAU else "",
        )

    @Slot(str)
    def choose(self, asset_id: str) -> None:
        asset = self._asset = self._network.asset(asset_id)
        view = self.owner.wallet(self._agent_id, self._network.name).view
        holding = view.holdings.get(asset.id) if view else None
        balance = wording.balance(self.session, asset, holding.balance if holding else None)
        self.show(asset=asset.id, holds=tr("The wallet holds {balance}.", balance=balance))

    @Slot(str, str, str)
    def review(self, amount: str, to: str, tag: str) -> None:
        async def work(_progress: Progress) -> None:
            number = parse_tag(tag) if tag.strip() else None
            self._plan = await wallets.plan_withdrawal(
                self.owner, self._agent_id, self._network.name, amount, self._asset.id, to, number
            )

        self.run(work, tr("Checking the wallet"))

    @Slot()
    def showPhrase(self) -> None:
        with self.reporting():
            self.show(phrase=lez.recovery_phrase(self.owner, self._agent_id))

    @Slot()
    def back(self) -> None:
        self._plan = None
        self.report()
        self.refresh()

    @Slot()
    def submit(self) -> None:
        async def work(progress: Progress) -> str:
            assert plan

            def proving(step: str) -> None:
                """A proof must not keep the owner from the rest of the window."""
                progress(tr("{step}. You can close this: its daemon goes on.", step=step))
                self.show(busy=False, underway=True)

            slow = self._network.ledger == LEZ
            tx = await wallets.withdraw(self.owner, plan, proving if slow else progress)
            return tr("Withdrawn, in transaction {tx}", tx=tx)

        if plan := self._plan:
            self.run(work, tr("Withdrawing"))

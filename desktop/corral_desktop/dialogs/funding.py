"""Asking for money at an address, and watching it arrive."""

from PySide6.QtCore import Slot

from corral.model.networks import LEZ, XAHAU, Network, no_lez_account
from corral.model.text import visible
from corral.owner import checking, lez, wallets
from corral_desktop import wording
from corral_desktop.dialogs.base import Dialog
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, Work


def _funding(network: Network, what: str, address: str, text: str, holds: str) -> dict[str, object]:
    """For `Funding.qml`."""
    return {
        "text": text,
        "what": what,
        "address": wording.address(address, link=wallets.funding_link(network, address)),
        "holds": holds,
        "command": "",  # that pays it
        "assets": [],  # those that can come from the owner's own address
        "caution": tr(
            "Send only on {label}. Money sent on another network may be lost.", label=network.label
        ),
    }


NO_FUNDING = {
    **dict.fromkeys(("text", "what", "holds", "caution", "command"), ""),
    "address": wording.address(),
    "assets": [],
}


def for_fees(
    network: Network, address: str, account: wallets.FeeAccount | None
) -> dict[str, object]:
    if network.ledger == LEZ:
        return NO_FUNDING | {"text": wording.message(no_lez_account())}
    coin = network.coin
    text = tr("Your own address pays the network's fees, in {symbol}.", symbol=coin.symbol)
    if not account:
        return _funding(network, tr("Your address"), address, text, wording.UNKNOWN)
    needed = coin.show(account.needed)
    text += " " + (
        tr(
            "A new wallet takes about {needed}, most of it for its Hook and its reserves.",
            needed=needed,
        )
        if network.ledger == XAHAU
        else tr("A new wallet takes about {needed}, most of it kept for later fees.", needed=needed)
    )
    if not account.enough:
        text += " " + tr(
            "Send it at least {amount}.", amount=coin.show(account.needed - account.balance)
        )
    return _funding(network, tr("Your address"), address, text, coin.show(account.balance))


def for_wallet(session: Session, agent_id: str, network_name: str) -> dict[str, object]:
    owner = session.owner
    network, wallet = owner.network(network_name), owner.wallet(agent_id, network_name)
    holdings = wallet.view.holdings if wallet.view else {}
    holds = (
        wording.balance(
            session, asset, holdings[asset.id].balance if asset.id in holdings else None
        )
        for asset in wording.assets(network)
    )
    text = tr(
        "Send what the agent may spend, and a little {symbol} for its fees. You can withdraw it at "
        "any time.",
        symbol=network.coin.symbol,
    )
    if network.ledger == XAHAU:
        text += " " + tr("It needs no destination tag. The ledger's reserve is not counted below.")
    assets = [wording.option(asset.symbol, asset.symbol) for asset in wording.assets(network)]
    shown = _funding(network, tr("Wallet address"), wallet.address, text, "\n".join(holds))
    if network.ledger == LEZ:
        text = tr("Pay it from your own LEZ wallet with the command below. There are no fees.")
        command = lez.funding_command(wallet.address)
        return shown | {"text": text, "command": command, "caution": network.caveat}
    return shown | {"assets": assets}


def transfer(session: Session, agent_id: str, network: str, amount: str, symbol: str) -> Work:
    """From the owner's own address into the wallet."""

    async def work(progress: Progress) -> str:
        asset = session.owner.network(network).asset(symbol)
        await wallets.fund(session.owner, agent_id, network, amount, symbol, progress)
        return tr("Sent {amount} from your address.", amount=asset.show(asset.parse(amount)))

    return work


class FundWallet(Dialog):
    source = "dialogs/FundDialog.qml"

    def __init__(self, session: Session, agent_id: str, network: str) -> None:
        super().__init__(session)
        self._wallet = agent_id, network
        title = tr("Fund {name}", name=visible(session.agents[agent_id].name))
        self.show(title=title, funding=for_wallet(session, agent_id, network))

        async def look() -> None:
            await checking.current_view(self.owner, agent_id, network)
            self.show(funding=for_wallet(session, agent_id, network))

        self.poll(look)

    @Slot(str, str)
    def transfer(self, amount: str, asset: str) -> None:
        self.run(transfer(self.session, *self._wallet, amount, asset))


class FundFees(Dialog):
    source = "dialogs/FundDialog.qml"

    def __init__(self, session: Session, network: Network) -> None:
        super().__init__(session)
        address = wallets.own_address(self.owner, network)
        self.show(
            title=tr("Fees on {label}", label=network.label),
            funding=for_fees(network, address, None),
        )

        async def look() -> None:
            account = await wallets.fee_account(self.owner, network.name)
            self.show(funding=for_fees(network, address, account))

        self.poll(look)

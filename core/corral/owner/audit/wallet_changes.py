"""The owner's changes to a wallet, for the audit log and for reconciliation."""

from collections.abc import Sequence
from typing import Literal

from corral.ledgers.xahau.addresses import parse_payee
from corral.model.addresses import ZERO_ADDRESS
from corral.model.changes import (
    Arm,
    Change,
    Collect,
    RaiseLimit,
    SetAllowList,
    SetDevice,
    SetFeeBudget,
    SetLimit,
    SetPayee,
    SetSigner,
    Thaw,
    Withdraw,
)
from corral.model.networks import XAHAU, Network
from corral.owner.audit import chain, tables
from corral.owner.audit.derived import asset_of, money
from corral.owner.audit.log import record
from corral.owner.context import Owner


def expect(owner: Owner, agent_id: str, network: Network, changes: Sequence[Change]) -> None:
    """Before they are sent, so that a crash cannot leave an outflow of ours unexplained."""
    with owner.store.writing():
        for change in changes:
            match change:
                case Withdraw(asset, to, amount):
                    if network.ledger == XAHAU:
                        to = parse_payee(to, testnet=network.testnet).address
                    tables.expect(owner, agent_id, network.name, asset, to, amount)
                case SetSigner(to, amount) | SetDevice(to, _, amount):
                    if amount and network.ledger == "evm":  # only there it passes the wallet
                        tables.expect(owner, agent_id, network.name, network.coin.id, to, amount)


def done(
    owner: Owner,
    agent_id: str,
    network: Network,
    changes: Sequence[Change],
    tx: str = "",
    *,
    by: Literal["owner", "device"] = "owner",
) -> None:
    with owner.store.writing():
        for change in changes:
            kind, summary = _worded(network, change)
            details = {"network": network.name, "tx": tx}
            if isinstance(change, Withdraw) and change.amount is not None:
                details |= money(network, change.asset, change.amount)
            record(owner, kind, summary, agent_id, by=by, **details)


def _worded(network: Network, change: Change) -> tuple[str, str]:
    coin = network.coin
    match change:
        case SetLimit(asset_id, limit):
            asset = asset_of(network, asset_id)
            return "limits", f"Set its {asset.symbol} limit: {limit.describe(asset)}."
        case RaiseLimit(asset_id, until=0):
            return "limits", f"Ended the raise of its {asset_of(network, asset_id).symbol} limit."
        case RaiseLimit(asset_id, per_payment, per_period, until):
            asset = asset_of(network, asset_id)
            terms = f"{asset.show(per_payment)} a payment, {asset.show(per_period)} a period"
            return "limits", f"Raised its limit until {chain.moment(until)}: {terms}."
        case SetAllowList(on):
            return "limits", f"Turned its allow-list {'on' if on else 'off'}."
        case SetPayee(listed=True):
            return "limits", f"Put {change} on its allow-list."
        case SetPayee():
            return "limits", f"Took {change} off its allow-list."
        case SetFeeBudget(limit):
            return "limits", f"Set its fee budget: {limit.describe(coin)}."
        case SetSigner(signer):
            return "signer", f"Named {signer} as its signer."
        case SetDevice(address, True):
            return "device", f"Let the device {address} freeze and cancel on {network.label}."
        case SetDevice(address):
            return "device", f"Shut the device {address} out on {network.label}."
        case Arm(starter, reserve, bounty) if starter != ZERO_ADDRESS:
            terms = f"{coin.show(reserve)} in reserve and a bounty of {coin.show(bounty)}"
            return "recovery", f"Armed the starter {starter}, with {terms}."
        case Arm():
            return "recovery", "Disarmed its starter."
        case Thaw():
            return "freeze", f"Unfroze its wallet on {network.label}."
        case Withdraw(asset_id, to, amount):
            asset = asset_of(network, asset_id)
            what = f"all {asset.symbol}" if amount is None else asset.show(amount)
            return "withdrawal", f"Withdrew {what} to {to}."
        case Collect(asset_id):
            symbol = asset_of(network, asset_id).symbol
            return "wallet", f"Moved all {symbol} from its side account to its wallet."

"""Typed data in words, from nothing but its signed fields and this computer's own lists."""

from time import time as now

from msgspec import Struct

from corral.keys.typed import Action, Typed
from corral.ledgers.evm.wallet_codec import (
    ACCEPT,
    DEVICE,
    FEES,
    LARGEST,
    PROPOSE,
    WITHDRAW,
    checksummed,
    floats,
)
from corral.model.addresses import ZERO_ADDRESS, in_fours
from corral.model.amounts import Asset
from corral.model.limits import Limit
from corral.model.networks import PRESETS, Network
from corral.model.spends import Payment
from corral.model.text import format_duration, roughly
from corral.owner import cards
from corral.owner.audit.chain import moment
from corral.owner.card_alerts import Alert, Severity, look_alikes
from corral.owner.context import Owner
from corral.owner.payees.book import Book
from corral.owner.records import Wallet

_LATEST = 2**34  # of the times that a calendar takes
_USUAL_FLOATS = 5  # what one request gives for fees, at most, unless the fleet is large


class Reading(Struct, frozen=True):
    headline: str
    rows: tuple[tuple[str, str], ...]
    alerts: tuple[Alert, ...]

    @property
    def severe(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.severity is Severity.SEVERE]


def network_of(owner: Owner, typed: Typed) -> Network | None:
    """One that the owner has set up goes before a preset."""
    known = owner.store.networks().values()
    fitting = [each for each in known if (each.ledger, each.chain_id) == ("evm", typed.chain_id)]
    return min(fitting, key=lambda each: each in PRESETS, default=None)


def payment_of(typed: Typed, network: str) -> Payment:
    message = typed.message
    return Payment(
        id=message["id"][2:],
        network=network,
        asset=checksummed(message["asset"]),
        amount=typed.number("amount"),
        to=checksummed(message.get("payee") or message["target"]),
        call=message.get("data"),
    )


def _spaced(address: str) -> str:
    return " ".join(in_fours(checksummed(address)))


def _when(seconds: int) -> str:
    if seconds >= _LATEST:
        return "for ever"
    left = seconds - now()
    return f"{moment(seconds)} ({f'in {roughly(left)}' if left > 0 else 'past'})"


class _Reader:
    def __init__(self, owner: Owner, network: Network | None) -> None:
        self._owner, self._network = owner, network
        self.alerts: list[Alert] = []

    def asset(self, address: str) -> Asset:
        address = checksummed(address)
        if known := self._network and self._network.asset_by_id(address):
            return known
        what = "This chain's coin" if address == ZERO_ADDRESS else f"The asset {address}"
        text = f"{what} is not on your list, so its amount is in its smallest units."
        self.alerts.append(Alert(Severity.SEVERE, "unknown_asset", text))
        return Asset(address, "units of an unknown asset", 0)

    def coin(self, units: int) -> str:
        return self.asset(ZERO_ADDRESS).show(units)

    def payee(self, address: str) -> str:
        self.alerts += look_alikes(self._owner, checksummed(address), "This payee")
        name = Book(self._owner).name_at(checksummed(address))
        return f"{name}, {_spaced(address)}" if name else _spaced(address)

    def action(self, action: Action) -> tuple[str, str]:
        """The kinds and their fields are listed in wallet.vy."""
        kind, asset, account, amount, cap, time = action
        who, nobody = _spaced(account), account == ZERO_ADDRESS
        budget, limited = ("the fee budget", ZERO_ADDRESS) if asset == FEES else ("a limit", asset)
        match kind:
            case 1 if time:
                terms = Limit(amount, cap, time).describe(self.asset(limited))
                return f"Set {budget}", terms
            case 2:
                show = self.asset(limited).show
                terms = f"{show(amount)} a payment, {show(cap)} a period, until {_when(time)}"
                return f"Raise {budget}", terms
            case 3:
                return "Allow-list", "on" if amount else "off, so that it may pay anyone"
            case 4:
                return "Allow the payee" if amount else "Remove the payee", self.payee(account)
            case 5 | 6:
                return (
                    ("Freeze", "it stops spending") if kind == 5 else ("Unfreeze", "it may spend")
                )
            case 7:
                return "Name a new signer", f"{who}, with {self.coin(amount)} for fees"
            case 8:
                known = self.asset(asset)
                what = f"all {known.symbol}" if amount == LARGEST else known.show(amount)
                return "Withdraw", f"{what} to {self.payee(account)}"
            case 9 if not nobody:
                text = "Whoever has the new owner's key gets everything in the wallet."
                self.alerts.append(Alert(Severity.SEVERE, "new_owner", text))
                return "Hand the wallet to", who
            case 10:
                return "Become its owner", "with the signer and the limits that it has"
            case 11 if nobody:
                return "Disarm its starter", "nobody else can restart it"
            case 11:
                show = self.asset(asset).show
                terms = f"{show(amount)} in reserve and a bounty of {show(cap)}"
                return "Arm a starter", f"{who}, with {terms}, after {format_duration(time or 1)}"
            case 12:
                gift = f", and gets {self.coin(amount)}" if amount else ""
                reach = "may freeze every wallet" if cap else "may freeze no wallet"
                return (
                    "Add a device" if cap else "Shut out a device",
                    f"{who} {reach} of this owner{gift}",
                )
            case 13:
                return "Collect", f"all {self.asset(asset).symbol} from its side account"
        text = "It holds an action that Corral never asks for."
        self.alerts.append(Alert(Severity.SEVERE, "unknown_action", text))
        return f"Action {kind}", ", ".join(map(str, action[1:]))

    def together(self, actions: list[Action]) -> None:
        """Money that leaves, or an owner who changes, under the cover of something else."""
        kinds = {each.kind for each in actions} - {DEVICE}
        if len(kinds) > 1 and kinds & {WITHDRAW, PROPOSE, ACCEPT}:
            text = "It mixes a withdrawal or a handover with other changes. Read every line."
            self.alerts.append(Alert(Severity.SEVERE, "mixed", text))
        if self._network and (given := floats(actions)) > _USUAL_FLOATS * self._network.fee_float:
            text = f"It can take {self.coin(given)} from the wallet for fees: far more than usual."
            self.alerts.append(Alert(Severity.SEVERE, "large_float", text))


def _headline(typed: Typed) -> str:
    if typed.kind == "Create":
        return "Create a wallet"
    kinds = {each.kind for each in typed.actions}
    if WITHDRAW in kinds:
        return "Withdraw from a wallet"
    return "Hand over a wallet" if kinds & {PROPOSE, ACCEPT} else "Change a wallet"


def read(owner: Owner, typed: Typed) -> Reading:
    network = network_of(owner, typed)
    reader, wallet = _Reader(owner, network), checksummed(typed.contract)
    if typed.kind in ("Approval", "Call"):
        payment = payment_of(typed, network.name if network else "")
        amount = reader.asset(typed.message["asset"]).show(payment.amount)
        headline, rows = f"Pay {amount}", [("Amount", amount)]
        if payment.call is None:
            rows.append(("To", reader.payee(payment.to)))
        elif network:
            held = Wallet(network=network.name, address=wallet, factory="")
            call = cards.call_action(owner, payment, network, held)
            headline = call.headline
            rows += [(call.to_label, _spaced(payment.to))] * bool(call.to_label) + [*call.rows]
            reader.alerts += call.alerts
        else:
            headline = "Call a contract"
            rows += [("Contract", _spaced(payment.to)), ("Data", payment.call)]
    else:
        rows = [reader.action(each) for each in typed.actions]
        headline = _headline(typed)
        reader.together(typed.actions)
        if typed.kind == "Create":
            rows.insert(0, ("Owned by", _spaced(typed.message["owner"])))
    where = f"chain {typed.chain_id}, which is not on your list"
    if network:
        where = f"{network.label}{' (test network)' * network.testnet}"
    rows += [
        ("Factory" if typed.kind == "Create" else "Wallet", _spaced(wallet)),
        ("Network", where),
        ("Good until", _when(typed.number("deadline"))),
    ]
    alerts = sorted(dict.fromkeys(reader.alerts), key=lambda alert: -alert.severity)
    return Reading(headline, tuple(rows), tuple(alerts))

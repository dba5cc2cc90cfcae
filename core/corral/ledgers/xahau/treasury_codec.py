"""The treasury Hook's state and requests, as bytes. hooks/treasury.c is the other half."""

import struct
from collections.abc import Mapping, Sequence
from decimal import Decimal
from enum import IntEnum
from typing import Any, NamedTuple, Self

from corral.ledgers.xahau.addresses import account_id, address_of
from corral.ledgers.xahau.hooks import hook_parameters
from corral.ledgers.xahau.ids import currency_id, sha512_half
from corral.ledgers.xahau.outcomes import Outcome
from corral.ledgers.xahau.signing import Key
from corral.model.changes import RaiseLimit, SetPayee
from corral.model.errors import CorralError
from corral.model.limits import DAY, Holding, Limit
from corral.model.networks import ISSUED_DECIMALS, XAH, XAHAU_MAX_UNITS
from corral.model.spends import Approval, Payment

VERSION = 1
NAMESPACE = bytes(32)
LISTING = b"A".rjust(32, b"\0")  # the allow-list's namespace
CONFIG, FEES, COUNT = b"C", b"F", b"N"
PARTS, PART_BYTES = 8, 255  # of a record; one Invoke also changes this many limits, or payees
UNASKED = Limit(1, 500, DAY)  # payments without approval: each locks a reserve for its id
NO_KEY = b"\xff" * 33  # no signature has it; zeros are what an emitted transaction carries

_CONFIG = struct.Struct("<B??5I20s20s20s33s32s33s40s")
_METER = struct.Struct("<27Q")
_PAYEE = struct.Struct("<20s?I")
_EDIT = struct.Struct("<32s3Q?")
_MOST_PARAMETERS = 16
_USE = struct.Struct("<BI32s32s")
_TERMS = struct.Struct("<32s40sQ20s?I32s")
_LAPSE = struct.Struct("<QI")


class Refusal(IntEnum):
    """The Hook's return codes."""

    MALFORMED = 1
    NOT_ALLOWED = 2
    FROZEN = 3
    USED = 4
    OVER_LIMIT = 5
    OVER_FEES = 6
    OVER_COUNT = 7
    VOID = 8
    UNFUNDED = 9
    NOT_EMITTED = 10
    STALE = 11
    NOT_LISTED = 12


class Status(IntEnum):
    SENT = 1  # emitted, and not in a ledger yet
    PAID = 2
    CANCELLED = 3


def _unpack(form: struct.Struct, data: bytes) -> tuple[Any, ...]:
    if len(data) != form.size:
        raise _foreign()
    return form.unpack(data)


def _foreign() -> CorralError:
    return CorralError(
        "data_too_new",
        "That treasury's state is not in a form that this Corral knows. Update Corral, and check "
        "that the node serves the right network.",
    )


class Config(NamedTuple):
    network: int
    number: int  # among the owner's treasuries
    owner: str
    identity: str
    keeper: str  # the owner's first treasury, which lists the devices
    approver: bytes
    name: bytes
    key: bytes = NO_KEY  # the identity's regular key
    signer: bytes = b"0" * 40  # the hex digits of the daemon's signer, which vouched for that key
    frozen: bool = False
    epoch: int = 0
    era: int = 0
    nonce: int = 0
    listed_only: bool = False

    @classmethod
    def read(cls, data: bytes) -> Self:
        version, frozen, only, epoch, era, nonce, network, number, *rest = _unpack(_CONFIG, data)
        if version != VERSION:
            raise _foreign()
        owner, identity, keeper = map(address_of, rest[:3])
        approver, name, key, signer = rest[3:]
        changing = key, signer, frozen, epoch, era, nonce, only
        return cls(network, number, owner, identity, keeper, approver, name, *changing)

    def pack(self) -> bytes:
        return _CONFIG.pack(
            *(VERSION, self.frozen, self.listed_only),
            *(self.epoch, self.era, self.nonce, self.network, self.number),
            *map(account_id, (self.owner, self.identity, self.keeper)),
            *(self.approver, self.name, self.key, self.signer),
        )


class Use(NamedTuple):
    """A used id."""

    status: int
    ledger: int
    terms: bytes  # their hash
    payment: bytes  # the hash of the emitted transaction

    @classmethod
    def read(cls, data: bytes) -> Self:
        return cls(*_unpack(_USE, data))


def read_meter(data: bytes | None, now: int) -> Holding:
    """Without its balance."""
    if data is None:
        return Holding(balance=None, limit=Limit(), spent=0)
    per_payment, per_period, period, _, *slots, up_payment, up_period, end = _unpack(_METER, data)
    spent = sum(n for until, n in zip(slots[::2], slots[1::2], strict=True) if now < until)
    limit = Limit(per_payment, per_period, period)
    if now >= end:
        return Holding(balance=None, limit=limit, spent=spent)
    raised = Limit(max(per_payment, up_payment), max(per_period, up_period), period)
    return Holding(balance=None, limit=raised, spent=spent, raised_until=end, unraised=limit)


def _asset(asset_id: str) -> bytes:
    if asset_id == XAH.id:
        return bytes(40)
    currency, _, issuer = asset_id.rpartition(".")
    return currency_id(currency) + account_id(issuer)


def amount(asset_id: str, units: int) -> str | dict[str, str]:
    """As a transaction's field."""
    if asset_id == XAH.id:
        return str(units)
    currency, _, issuer = asset_id.rpartition(".")
    value = Decimal(units).scaleb(-ISSUED_DECIMALS)
    return {"currency": currency, "issuer": issuer, "value": f"{value:f}"}


def meter_key(asset_id: str) -> bytes:
    return b"M" + sha512_half(_asset(asset_id))[1:]


def use_key(spend_id: str) -> bytes:
    return b"U" + bytes.fromhex(spend_id)[1:]


def device_key(device: str) -> bytes:
    return b"D" + bytes.fromhex(device[2:])


def payee_key(address: str, tag: int | None) -> bytes:
    return _PAYEE.pack(account_id(address), tag is not None, tag or 0)


def read_payee(key: bytes) -> SetPayee:
    account, tagged, tag = _unpack(_PAYEE, key[-_PAYEE.size :])
    return SetPayee(address_of(account), tag if tagged else None)


def record_key(part: int) -> bytes:
    return b"R" + bytes([part])


def terms(payment: Payment) -> bytes:
    """Refuses what no treasury could pay."""
    try:
        if payment.call is not None or not 0 < payment.amount <= XAHAU_MAX_UNITS:
            raise ValueError
        parts = bytes.fromhex(payment.id), _asset(payment.asset), payment.amount
        payee = account_id(payment.to), payment.tag is not None, payment.tag or 0
        return _TERMS.pack(*parts, *payee, bytes.fromhex(payment.lease or ""))
    except ValueError:
        raise CorralError(
            "bad_amount", "That is no payment that Xahau can carry. Check its amount and asset."
        ) from None


def approve(
    approver: Key, network: int, treasury: str, payment: Payment, deadline: int, era: int
) -> Approval:
    head = b"corral/approve/1" + network.to_bytes(4, "little") + account_id(treasury)
    claim = head + terms(payment) + _LAPSE.pack(deadline, era)
    signature = approver.sign_message(claim)
    return Approval(deadline, era, "0x" + signature.hex(), "0x" + sha512_half(claim).hex())


def invoke(treasury: str | None, op: str, parameters: Mapping[bytes, bytes]) -> dict[str, Any]:
    """Without a treasury, the one that sends it."""
    named = {b"op": op.encode(), **parameters}
    if len(named) > _MOST_PARAMETERS:
        raise _too_many()
    return {
        "TransactionType": "Invoke",
        **({"Destination": treasury} if treasury else {}),
        "HookParameters": hook_parameters({name.decode(): value for name, value in named.items()}),
    }


def paying(treasury: str, payment: Payment, approval: Approval | None = None) -> dict[str, Any]:
    parameters = {b"terms": terms(payment)}
    if approval:
        lapse = _LAPSE.pack(approval.deadline, approval.era)
        parameters[b"yes"] = lapse + bytes.fromhex(approval.signature[2:])
    return invoke(treasury, "P", parameters)


def refuelling(treasury: str, identity: str, drops: int) -> dict[str, Any]:
    payment = Payment(id="0" * 64, network="", asset=XAH.id, amount=drops, to=identity)
    return invoke(treasury, "T", {b"terms": terms(payment)})


def _too_many() -> CorralError:
    return CorralError("too_many_changes", "Xahau takes fewer changes at a time. Split them up.")


def list_edits(payees: Sequence[SetPayee], on: bool | None) -> dict[bytes, bytes]:
    """With `on` None, the allow-list stays on or off."""
    if len(payees) > PARTS:
        raise _too_many()
    edits = {
        b"A" + bytes([n]): payee_key(each.address, each.tag) + bytes([each.listed])
        for n, each in enumerate(payees)
    }
    return edits if on is None else edits | {b"only": bytes([on])}


def limit_edits(
    limits: Mapping[bytes, Limit], raises: Sequence[RaiseLimit] = ()
) -> dict[bytes, bytes]:
    """Parameters of the owner's Invoke, from limits by their meter's key. Raises come last."""
    edits = [(key, e.per_payment, e.per_period, e.period, False) for key, e in limits.items()]
    edits += [(meter_key(e.asset), e.per_payment, e.per_period, e.until, True) for e in raises]
    if len(edits) > PARTS:
        raise CorralError(
            "too_many_limits", f"Xahau takes {PARTS} limits at a time. Set the rest afterwards."
        )
    if any(max(edit[1:3]) > XAHAU_MAX_UNITS for edit in edits):
        raise CorralError("bad_limit", "That limit is more than Xahau can count. Lower it.")
    return {
        b"L" + bytes([n]): _EDIT.pack(key.rjust(32, b"\0"), *terms)
        for n, (key, *terms) in enumerate(edits)
    }


def rotation(epoch: int, key: bytes, signer: str) -> dict[bytes, bytes]:
    return {b"signer": epoch.to_bytes(4, "little") + key + signer[2:].encode()}


def record_parts(record: bytes) -> dict[bytes, bytes]:
    if len(record) > PARTS * PART_BYTES:
        raise CorralError(
            "record_too_long", "The agent's route is too long to keep on Xahau. Use a shorter one."
        )
    return {record_key(n): b"\0" + record[n * PART_BYTES :][:PART_BYTES] for n in range(PARTS)}


def new_entries(parameters: Mapping[bytes, bytes]) -> list[bytes]:
    """The keys of the state that the owner's Invoke writes, besides the configuration."""
    keys = [value[:32] for name, value in parameters.items() if name[:1] == b"L"]
    keys += [name for name, value in parameters.items() if name[:1] == b"R" and value[1:]]
    device = parameters.get(b"device", b"")
    return [*keys, b"D" + device[:20]] if device[20:] else keys


def new_payees(parameters: Mapping[bytes, bytes]) -> int:
    """How many entries the owner's Invoke adds to the allow-list, at most."""
    return sum(value[-1] for name, value in parameters.items() if name[:1] == b"A")


def refusal(outcome: Outcome, treasury: str) -> Refusal | None:
    """Why the treasury's Hook turned this transaction down, if it did."""
    codes = [run.code for run in outcome.executions if run.account == treasury and not run.accepted]
    return next((known for known in Refusal if known in codes), None)

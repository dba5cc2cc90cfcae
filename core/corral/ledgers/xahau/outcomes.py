"""What a validated transaction did. A node's answer is checked for its shape on the way in."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from corral.ledgers.evm.rpc import read
from corral.ledgers.xahau import ids
from corral.ledgers.xahau.clock import EPOCH
from corral.ledgers.xahau.rpc import Json

Hex = Annotated[str, Meta(pattern=r"\A(?:[0-9A-Fa-f]{2})*\Z")]
Drops = Annotated[str, Meta(pattern=r"\A[0-9]{1,18}\Z")]
Hash = Annotated[str, Meta(pattern=r"\A[0-9A-F]{64}\Z")]
_PARTIAL = 1 << 17


class Issued(Struct, frozen=True):
    currency: str
    issuer: str
    value: Annotated[str, Meta(pattern=r"\A-?[0-9]{1,20}(\.[0-9]{1,40})?(e-?[0-9]{1,2})?\Z")]


class Execution(Struct, frozen=True):
    account: str = field(name="HookAccount")
    hook: str = field(name="HookHash")
    _result: int = field(name="HookResult")
    _code: Annotated[str, Meta(pattern=r"\A[0-9A-Fa-f]{1,16}\Z")] = field(name="HookReturnCode")
    _words: Hex = field(name="HookReturnString", default="")

    @property
    def accepted(self) -> bool:
        return self._result == 3

    @property
    def code(self) -> int:
        number = int(self._code, 16)
        return 2**63 - number if number >> 63 else number

    @property
    def words(self) -> bytes:
        """The Hook's own, and anybody can write a Hook: never show them in the app's voice."""
        return bytes.fromhex(self._words).rstrip(b"\0")


class _Emission(Struct):
    EmittedTxnID: Hash


class _Meta(Struct):
    TransactionResult: Annotated[str, Meta(pattern=r"\Ate[sc][A-Z_]{1,50}\Z")]
    AffectedNodes: list[dict[str, Json]] = []
    HookExecutions: list[dict[str, Execution]] = []
    HookEmissions: list[dict[str, _Emission]] = []


class _Placed(Struct):
    hash: Hash
    ledger_index: int
    date: int
    TransactionType: str
    Fee: Drops
    Flags: int = 0


class Outcome(Struct, frozen=True):
    hash: str
    result: str  # tesSUCCESS, or a tec code: then the fee was paid and nothing else happened
    ledger: int
    time: int  # Unix
    fee: int
    tx: Json
    meta: Json
    executions: tuple[Execution, ...]
    emitted: tuple[str, ...]  # each lands in a later ledger, and can fail by itself
    delivered: int | Issued | None  # of a Payment, whose Amount is only an upper bound

    @property
    def ok(self) -> bool:
        return self.result == "tesSUCCESS"


def outcome_of(tx: Any, meta: Any) -> Outcome:
    placed, done = read(tx, _Placed), read(meta, _Meta)
    # An emission stays listed when the transaction then fails and takes it back.
    created = [node.get("CreatedNode", {}).get("LedgerIndex") for node in done.AffectedNodes]
    listed = [one.EmittedTxnID for item in done.HookEmissions for one in item.values()]
    delivered: int | Issued | None = None
    if (placed.TransactionType, done.TransactionResult) == ("Payment", "tesSUCCESS"):
        whole = None if placed.Flags & _PARTIAL else tx.get("Amount")
        amount = meta.get("DeliveredAmount", meta.get("delivered_amount", whole))
        if isinstance(amount, dict):
            delivered = read(amount, Issued)
        elif amount not in (None, "unavailable"):
            delivered = int(read({"drops": amount}, _Native).drops)
    return Outcome(
        placed.hash,
        done.TransactionResult,
        placed.ledger_index,
        placed.date + EPOCH,
        int(placed.Fee),
        {name: value for name, value in tx.items() if name[:1].isupper()},
        meta,
        tuple(one for item in done.HookExecutions for one in item.values()),
        tuple(one for one in listed if ids.emitted_id(one) in created),
        delivered,
    )


class _Native(Struct):
    drops: Drops


def validated(answer: Any) -> Outcome | None:
    """From an answer to `tx`."""
    found = read(answer, Json)
    return outcome_of(found, found.get("meta")) if found.get("validated") is True else None

"""A spend, and the one state machine that it moves through."""

import hashlib
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from corral.model.addresses import EVM_FORM, LEZ_FORM, XAHAU_FORM
from corral.model.amounts import MAX_UNITS
from corral.model.limits import Cause
from corral.model.text import MAX_REASON

MAX_WAITING = 100  # for the owner; and as many again on their way to each ledger
MAX_CALL_BYTES = 24576
SpendId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Address = Annotated[str, Meta(pattern=rf"\A({EVM_FORM}|{XAHAU_FORM}|{LEZ_FORM})\Z")]
AssetId = Annotated[str, Meta(pattern=rf"\A({EVM_FORM}|XAH|LEZ|[!-~]{{3,40}}\.{XAHAU_FORM})\Z")]
Hex = Annotated[str, Meta(pattern=r"\A0x([0-9a-f]{2})*\Z", max_length=2 + 2 * MAX_CALL_BYTES)]
Time = Annotated[float, Meta(ge=0, le=2**34)]


class State(StrEnum):
    PENDING = "pending"  # waits for the owner
    APPROVED = "approved"  # cleared to pay, by its limits or by the owner
    SENT = "sent"
    UNKNOWN = "unknown"  # signed, but no node is known to have it
    SETTLED = "settled"
    DENIED = "denied"
    CANCELLED = "cancelled"
    EXPIRED = "expired"
    FAILED = "failed"


class Step(StrEnum):
    APPROVE = "approve"
    DENY = "deny"
    EXPIRE = "expire"
    ASK = "ask"  # the budget that cleared it was gone before it could be sent
    SEND = "send"
    LOSE = "lose"  # a lost reply, or a reorg
    SETTLE = "settle"
    CANCEL = "cancel"
    FAIL = "fail"


_ENDINGS = {Step.SETTLE: State.SETTLED, Step.CANCEL: State.CANCELLED, Step.FAIL: State.FAILED}
_ON_THE_WAY = {Step.SEND: State.SENT, Step.LOSE: State.UNKNOWN, **_ENDINGS}
_UNSENT = {Step.ASK: State.PENDING, Step.EXPIRE: State.EXPIRED, **_ON_THE_WAY}
TRANSITIONS: dict[State, dict[Step, State]] = {
    State.PENDING: {
        Step.APPROVE: State.APPROVED,
        Step.DENY: State.DENIED,
        Step.EXPIRE: State.EXPIRED,
    },
    State.APPROVED: _UNSENT,
    State.SENT: _ON_THE_WAY,
    State.UNKNOWN: _UNSENT,  # a restored daemon may find that it was never sent
    # Until their block is final, a reorg can reopen what the ledger had decided.
    State.SETTLED: {Step.LOSE: State.UNKNOWN},
    State.CANCELLED: {Step.LOSE: State.UNKNOWN},
    State.FAILED: {Step.LOSE: State.UNKNOWN},
    State.DENIED: {},
    State.EXPIRED: {},
}
IN_FLIGHT = frozenset({State.APPROVED, State.SENT, State.UNKNOWN})


def follow(state: State, step: Step) -> State:
    """Where a ledger's news takes a spend. News that overturns a state passes through UNKNOWN."""
    moves = TRANSITIONS[state]
    if step not in moves and Step.LOSE in moves:
        moves = TRANSITIONS[State.UNKNOWN]
    return moves[step]


class Problem(StrEnum):
    """Why a spend failed or is held up. A code, so that each side words it for itself."""

    FROZEN = "frozen"
    REVOKED = "revoked"
    FUNDS = "funds"
    FEES = "fees"
    FEE_CAP = "fee_cap"
    NODE = "node"
    VOID = "void"
    KEY_REUSED = "key_reused"
    REJECTED = "rejected"
    TAG_NEEDED = "tag_needed"
    BELOW_RESERVE = "below_reserve"
    NO_TRUST_LINE = "no_trust_line"
    NOT_OPENED = "not_opened"
    IN_LINE = "in_line"
    GATHERING = "gathering"
    PROVING = "proving"
    IN_DOUBT = "in_doubt"
    UNTRACEABLE = "untraceable"

    @property
    def is_progress(self) -> bool:
        """Nothing is wrong: the payment only takes long."""
        return self in (Problem.IN_LINE, Problem.GATHERING, Problem.PROVING)

    @property
    def text(self) -> str:
        return _PROBLEMS[self]


_PROBLEMS = {
    Problem.FROZEN: "The wallet is frozen. The owner can unfreeze it.",
    Problem.REVOKED: "The wallet no longer accepts this daemon's signer.",
    Problem.FUNDS: "The wallet holds too little. The owner can fund it.",
    Problem.FEES: "The agent has too little for network fees. The owner can fund its wallet "
    "with the network's coin.",
    Problem.FEE_CAP: "Network fees are above the cap. It goes out once they fall.",
    Problem.NODE: "The network's node does not answer. The daemon keeps trying.",
    Problem.VOID: "The approval lapsed, or a freeze or a new signer voided it.",
    Problem.KEY_REUSED: "This key already paid for something else.",
    Problem.REJECTED: "The ledger refused the payment: the token or the payee rejected it.",
    Problem.TAG_NEEDED: "The payee requires a destination tag. Ask it for one, and pay with that.",
    Problem.BELOW_RESERVE: "The payee's account does not exist yet, and this is less than the "
    "reserve in XAH that opens one. Check the address, or send at least the reserve.",
    Problem.NO_TRUST_LINE: "The payee has no trust line with room for this currency. Ask it to "
    "set one.",
    Problem.NOT_OPENED: "The payee's public account is not initialised. Check the address, or "
    "ask it to run `wallet auth-transfer init`.",
    Problem.IN_LINE: "It waits its turn: shielded payments are proved one at a time.",
    Problem.GATHERING: "The money lies in several shielded accounts, which are being joined "
    "first. Each takes a proof, of 11 minutes or so.",
    Problem.PROVING: "Its proof is being made, which may take 11 minutes or more.",
    Problem.IN_DOUBT: "A proof was cut off or got no answer. The daemon is making another from "
    "the same funds, so that at most one can be paid.",
    Problem.UNTRACEABLE: "The shielded account changed in a way that this daemon has no record "
    "of, so it cannot tell whether this was paid. It is never sent again: ask the payee.",
}


class Payment(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The terms. They never change once a spend has an id."""

    id: SpendId
    network: Annotated[str, Meta(max_length=64)]
    asset: AssetId
    amount: int
    to: Address
    tag: Annotated[int, Meta(ge=0, lt=2**32)] | None = None
    call: Hex | None = None  # call data, which makes this a contract call
    lease: Annotated[str, Meta(pattern=r"\A[0-9A-F]{64}\Z")] | None = None  # that it extends

    def __post_init__(self) -> None:
        if not 0 <= self.amount <= MAX_UNITS:
            raise ValueError("amount out of range")
        if self.to.startswith("0x") != (self.asset.startswith("0x") and "." not in self.asset):
            raise ValueError("the asset and the payee are of different ledgers")
        if self.lease and not self.to.startswith("r"):
            raise ValueError("only Xahau has leases")


class Approval(Struct, frozen=True):
    """The owner's yes to one payment. `deadline` is in the ledger's time."""

    deadline: int
    era: int
    signature: Hex
    digest: Hex = "0x"  # of what was signed, for the owner to compare


class Spend(Struct, frozen=True, kw_only=True, omit_defaults=True):
    payment: Payment
    state: State
    created: Time
    deadline: Time  # when it stops waiting
    reason: Annotated[str, Meta(max_length=MAX_REASON)] = ""  # the agent's, unverified
    cause: Cause | None = None
    denial: Annotated[str, Meta(max_length=MAX_REASON)] = ""  # the owner's reason for a no
    problem: Problem | None = None
    tx: Annotated[str, Meta(pattern=r"\A((0x)?[0-9a-f]{64}|[0-9A-F]{64})\Z")] | None = None


class Outcome(StrEnum):
    """What became of an id on the ledger."""

    UNUSED = "unused"
    PAID = "paid"
    CANCELLED = "cancelled"
    OTHER_TERMS = "other_terms"
    UNTRACEABLE = "untraceable"  # it may have been paid, and can never be used again


class Entry(Struct, frozen=True):
    """An id's outcome, and the block that decided it."""

    outcome: Outcome
    block: int = 0


def spend_id(chain_id: int, wallet: str, key: str) -> str:
    """The id that a payment consumes on its ledger. The same key always gives the same id."""
    text = f"corral/spend/1/{chain_id}/{wallet.lower()}/{key}"
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()

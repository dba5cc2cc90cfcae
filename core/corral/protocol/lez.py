"""A shielded account on LEZ. Its daemon keeps its rules, so the owner asks the daemon."""

from typing import Annotated

from msgspec import Meta, Struct

from corral.model.changes import RaiseLimit
from corral.model.limits import Limit, WalletView
from corral.model.networks import Network
from corral.model.spends import Address, Approval, Entry, Payment, Problem, SpendId
from corral.protocol.messages import Authority, Command, Count, Short

Code = Annotated[str, Meta(pattern=r"\A[a-z_]{0,40}\Z")]


class LezCommand(Command, frozen=True):
    """Each is answered with a `LezReport`."""

    network: Network


class Remembered(Struct, frozen=True):
    """A payment that the owner knows of, and a checkpoint may not."""

    payment: Payment
    approval: Approval | None
    paid: bool  # or else it was on its way
    time: float
    tx: str | None = None


class OpenLez(LezCommand, frozen=True):
    """Hand over the account's recovery phrase, with what the owner last knew of the account."""

    phrase: Short
    authority_key: bytes  # that approvals are signed with
    last: WalletView | None = None
    remembered: tuple[Remembered, ...] = ()

    def __repr__(self) -> str:
        return "OpenLez(…)"


class ChangeLez(LezCommand, frozen=True):
    """All or none. `signer` comes with the epoch that ends."""

    limit: Limit | None = None
    signer: tuple[Address, Count] | None = None
    thaw: bool = False
    lift: RaiseLimit | None = None


class WithdrawLez(LezCommand, frozen=True):
    id: SpendId
    to: Address
    amount: Annotated[int, Meta(gt=0)] | None  # None: everything


class ShowLez(LezCommand, frozen=True):
    authority = Authority.DEVICE
    payments: tuple[Payment, ...] = ()
    check: bool = False  # also hold the wallet program against the sequencer


class StopLez(LezCommand, frozen=True):
    """Use up this payment's id, or without one freeze the account."""

    authority = Authority.DEVICE
    payment: Payment | None = None


class Withdrawn(Struct, frozen=True):
    id: SpendId
    over: bool
    paid: bool
    problem: Problem | None
    tx: Annotated[str, Meta(pattern=r"\A([0-9a-f]{64})?\Z")]


class LezReport(Struct, frozen=True, kw_only=True):
    address: Address | None  # None until the wallet program has taken the phrase in
    view: WalletView
    fault: Code  # of the wallet program's last run
    unaccounted: bool  # it froze itself, since the account changed without its record
    entries: list[Entry]  # of the payments asked about
    underway: frozenset[str]
    withdrawal: Withdrawn | None  # the latest

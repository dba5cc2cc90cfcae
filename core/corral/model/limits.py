"""Limits, and a wallet as its ledger reports it."""

import re
from collections import deque
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.text import format_duration, parse_duration, quoted

DAY = 86400
MIN_PERIOD = 8  # the wallet counts in eighths of a period
MAX_PERIOD = 366 * DAY


class Cause(StrEnum):
    """Why a spend needs the owner."""

    NO_LIMIT = "no_limit"
    PER_PAYMENT = "per_payment"
    PER_PERIOD = "per_period"
    PAYEE = "payee"
    CALL = "call"
    COUNT = "count"  # on Xahau, where each payment locks a reserve


class Limit(Struct, frozen=True):
    """What an agent may spend of one asset without asking. Zero means that it always asks."""

    per_payment: int = 0
    per_period: int = 0
    period: int = DAY

    @classmethod
    def parse(cls, asset: Asset, per_payment: str, per_period: str, period: str = "day") -> "Limit":
        if re.fullmatch(r"[0-9]*\s*m", period.strip(), re.IGNORECASE):
            raise CorralError(
                "ambiguous_period",
                f"{quoted(period)} could mean minutes or months. Write it like 1min or 30d.",
            )
        limit = cls(
            asset.parse(per_payment, allow_zero=True),
            asset.parse(per_period, allow_zero=True),
            parse_duration(period),
        )
        if not MIN_PERIOD <= limit.period <= MAX_PERIOD:
            raise CorralError(
                "bad_limit", f"A period lasts from {MIN_PERIOD} seconds to 366 days. Change it."
            )
        if limit.per_payment > limit.per_period:
            raise CorralError(
                "bad_limit",
                f"The limit for one payment ({asset.show(limit.per_payment)}) is above the limit "
                f"for the whole period ({asset.show(limit.per_period)}). Change one of them.",
            )
        return limit

    @property
    def span(self) -> str:
        """`a day`, `an hour`, `every 3 days`."""
        count, unit = format_duration(self.period).split()
        if count != "1":
            return f"every {count} {unit}"
        return "an hour" if unit == "hour" else f"a {unit}"

    def cause(self, amount: int, spent: int) -> Cause | None:
        """Why this amount needs the owner, if it does."""
        if not self.per_payment:
            return Cause.NO_LIMIT
        if amount > self.per_payment:
            return Cause.PER_PAYMENT
        return Cause.PER_PERIOD if amount > max(0, self.per_period - spent) else None

    def looser_than(self, other: "Limit") -> bool:
        return bool(self.per_payment) and (
            self.per_payment > other.per_payment
            or self.per_period > other.per_period
            or self.per_period * other.period > other.per_period * self.period
        )

    def describe(self, asset: Asset) -> str:
        if not self.per_payment:
            return "always asks"
        return (
            f"{asset.show(self.per_payment)} a payment, {asset.show(self.per_period)} {self.span}"
        )


class Window:
    """What counts as spent, as the wallet contract reckons it. Times must not go back.

    A payment counts in its own eighth of the period and in the next eight.
    """

    def __init__(self, period: int) -> None:
        self._period = period
        self._payments: deque[tuple[int, int]] = deque()
        self._spent = 0

    def spent(self, time: int) -> int:
        while self._payments and self._payments[0][0] < time * 8 // self._period - 8:
            self._spent -= self._payments.popleft()[1]
        return self._spent

    def charge(self, time: int, amount: int) -> None:
        self._payments.append((time * 8 // self._period, amount))
        self._spent += amount


class Holding(Struct, frozen=True, kw_only=True):
    """One asset in one wallet."""

    balance: int | None  # None: the token did not answer
    limit: Limit  # as it holds now, a raise included
    spent: int  # within the rolling period, without approval
    reserve: int = 0  # kept for a restart; no payment can touch it
    raised_until: int = 0
    unraised: Limit | None = None  # during a raise: what holds again once it lapses

    @property
    def usual(self) -> Limit:
        """Start every edit from this, or a raise would be made permanent."""
        return self.unraised or self.limit

    def raised(self, per_payment: int, per_period: int, until: int) -> "Holding":
        """A raise never lowers either amount."""
        usual = self.usual
        amounts = max(usual.per_payment, per_payment), max(usual.per_period, per_period)
        limit = Limit(*amounts, usual.period)
        return replace(self, limit=limit, unraised=usual, raised_until=until)

    @property
    def left(self) -> int:
        return max(0, self.limit.per_period - self.spent)

    @property
    def available(self) -> int | None:
        return None if self.balance is None else max(0, self.balance - self.reserve)

    def cause(self, amount: int, in_flight: int = 0) -> Cause | None:
        return self.limit.cause(amount, self.spent + in_flight)

    def to_json(self, asset: Asset) -> dict[str, object]:
        return {
            "asset": asset.symbol,
            "balance": None if self.balance is None else asset.plain(self.balance),
            "per_payment": asset.plain(self.limit.per_payment),
            "per_period": asset.plain(self.limit.per_period),
            "period": self.limit.period,
            "spent": asset.plain(self.spent),
            "left": asset.plain(self.left),
            "raised_until": self.raised_until or None,
        }


class WalletView(Struct, frozen=True, kw_only=True):
    """A wallet at one block."""

    owner: str
    signer: str
    frozen: bool
    allow_list: bool
    epoch: int  # rises with each new signer
    era: int  # rises with each freeze, signer and owner; approvals of an older era are void
    nonce: int  # of the owner's next batch of changes
    signer_float: int
    last_pulse: int
    holdings: dict[str, Holding]  # by asset id
    fees: Holding
    block: int
    time: int  # the ledger's clock, which every on-chain deadline is measured by

"""Brakes: patterns of spending at which an agent is frozen. Both sides reckon them with this."""

import re
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from corral.model.errors import CorralError
from corral.model.spends import IN_FLIGHT, Problem, Spend, State, Time
from corral.model.text import format_duration, parse_duration, plural, quoted

MAX_COUNT = 10_000
MAX_WITHIN = 86400
NEAR_PERCENT = 90
Budget = tuple[str, str]  # a network, and an asset's id


class Brake(StrEnum):
    BURST = "burst"
    FAILURES = "failures"
    NEAR_LIMIT = "near_limit"

    @property
    def label(self) -> str:
        return self.replace("_", "-").capitalize()

    def counted(self, count: int) -> str:
        if self is Brake.FAILURES:
            return plural(count, "failed payment")
        return plural(count, "payment") + " just under its limit" * (self is Brake.NEAR_LIMIT)

    def describe(self, rule: "Rule") -> str:
        if not rule.most:
            return "off"
        return f"more than {self.counted(rule.most)} within {format_duration(rule.within)}"


class Rule(Struct, frozen=True):
    """Trips on more than `most` within so many seconds. Zero is off."""

    most: Annotated[int, Meta(ge=0, le=MAX_COUNT)] = 0
    within: Annotated[int, Meta(ge=0, le=MAX_WITHIN)] = 0

    @classmethod
    def parse(cls, text: str) -> "Rule":
        """`500 in 10 minutes`, `500/10min` or `off`."""
        typed = " ".join(text.lower().split())
        if typed == "off":
            return cls()
        match = re.fullmatch(r"([0-9]{1,9}) ?(?:/|in |within |per |an? ) ?(?:an? )?(.+)", typed)
        if not match:
            raise CorralError(
                "bad_brake", f"{quoted(text)} is not a brake. Write it like 20 in 10min, or off."
            )
        rule = cls(int(match[1]), parse_duration(match[2]))
        if not 0 < rule.most <= MAX_COUNT or rule.within > MAX_WITHIN:
            raise CorralError(
                "bad_brake",
                f"A brake counts from 1 to {MAX_COUNT} payments, over a day at most. Change it, "
                "or write off.",
            )
        return rule

    def __str__(self) -> str:
        return f"{self.most} in {format_duration(self.within)}" if self.most else "off"

    def looser_than(self, other: "Rule") -> bool:
        if not (self.most and other.most):
            return bool(other.most)
        return self.most > other.most or self.most * other.within > other.most * self.within


class Brakes(Struct, frozen=True):
    burst: Rule = Rule(500, 600)
    failures: Rule = Rule(20, 600)
    near_limit: Rule = Rule(10, 3600)

    @property
    def rules(self) -> dict[Brake, Rule]:
        return dict(zip(Brake, (self.burst, self.failures, self.near_limit), strict=True))

    @property
    def reach(self) -> int:
        """How far back any of them looks."""
        return max(rule.within for rule in self.rules.values())


class SignedBrakes(Struct, frozen=True):
    """A daemon repeats these, so each laptop learns them without having to trust it."""

    brakes: Brakes = Brakes()
    revision: Annotated[int, Meta(ge=0, le=2**62)] = 0
    signature: Annotated[bytes, Meta(max_length=64)] = b""


class Trip(Struct, frozen=True):
    brake: Brake
    rule: Rule
    time: Time

    @property
    def why(self) -> str:
        return self.brake.describe(self.rule)


class _Seen(NamedTuple):
    time: float
    budget: Budget
    amount: int


def _near_to(amount: int) -> int:
    """The highest limit that this amount is just under."""
    return amount * 100 // NEAR_PERCENT


class Tally:
    """One agent's recent failures, and its payments that needed no approval."""

    def __init__(self, brakes: Brakes, since: float) -> None:
        """Nothing from before `since` counts, so that an unfreeze starts afresh."""
        self.brakes = brakes
        self._since = since
        self._paid: dict[str, _Seen] = {}
        self._failed: dict[str, float] = {}

    def __len__(self) -> int:
        return len(self._paid) + len(self._failed)

    def recall(self, latest: Callable[[int], list[Spend]], now: float) -> None:
        """`latest(n)` gives the newest n spends, newest first."""
        count = 4
        while len(spends := latest(count)) == count and count < 4 * MAX_COUNT:
            if spends[-1].created < self._start(self.brakes.reach, now):
                break
            count *= 4
        for spend in reversed(spends):
            self.see(spend, min(spend.created, now))

    def see(self, spend: Spend, time: float) -> None:
        """Any number of times for one spend. The first `time` stands."""
        payment = spend.payment
        if spend.cause is None and (spend.state in IN_FLIGHT or spend.state is State.SETTLED):
            seen = _Seen(time, (payment.network, payment.asset), payment.amount)
            self._paid.setdefault(payment.id, seen)
        else:
            self._paid.pop(payment.id, None)
        if spend.state is State.FAILED and spend.problem not in (Problem.FROZEN, Problem.REVOKED):
            self._failed.setdefault(payment.id, time)

    def _start(self, within: int, now: float) -> float:
        return max(self._since, now - within)

    def forget_old(self, limits: Mapping[Budget, int], now: float) -> None:
        """Small payments go once no burst can count them, so that a busy agent's stay few."""
        burst = self._start(self.brakes.burst.within, now)
        near = self._start(self.brakes.near_limit.within, now)
        self._paid = {
            key: seen
            for key, seen in self._paid.items()
            if seen.time > burst
            or (seen.time > near and limits.get(seen.budget, 0) <= _near_to(seen.amount))
        }
        start = self._start(self.brakes.failures.within, now)
        self._failed = {key: time for key, time in self._failed.items() if time > start}

    def trip(
        self, limits: Mapping[Budget, int], now: float, about_to: tuple[Budget, int] | None = None
    ) -> Trip | None:
        """`limits` are those for one payment. `about_to` counts as if it had been paid."""
        paid = [*self._paid.values(), *([_Seen(now, *about_to)] if about_to else [])]
        times: dict[Brake, Iterable[float]] = {
            Brake.BURST: (seen.time for seen in paid),
            Brake.FAILURES: self._failed.values(),
            Brake.NEAR_LIMIT: (
                time
                for time, budget, amount in paid
                if amount <= limits.get(budget, -1) <= _near_to(amount)
            ),
        }
        for brake, rule in self.brakes.rules.items():
            start = self._start(rule.within, now)
            if 0 < rule.most < sum(time > start for time in times[brake]):
                return Trip(brake, rule, now)
        return None

"""Last week's spends, run again under other limits."""

import asyncio
import time
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from corral.model.amounts import Asset
from corral.model.limits import DAY, Cause, Limit, Window
from corral.model.spends import IN_FLIGHT, State
from corral.model.text import plural
from corral.owner.context import Owner

WEEK = 7 * DAY
_LEAD_IN = 35 * DAY  # covers a period of 31 days, and its late eighth
_PAGE = 1000


class Past(NamedTuple):
    """One thing that an agent wanted to pay."""

    time: int
    amount: int
    cause: Cause | None  # why it asked, if it did
    state: State
    id: str
    to: str


class Replay(Struct, frozen=True):
    asset: Asset
    verdicts: list[tuple[Past, Cause | None]]  # with why each would have asked

    @property
    def unasked(self) -> list[Past]:
        return [past for past, cause in self.verdicts if not cause]

    @property
    def asked(self) -> list[Past]:
        return [past for past, cause in self.verdicts if cause]

    def total(self, spends: list[Past]) -> str:
        return self.asset.show(sum(past.amount for past in spends))

    @property
    def summary(self) -> str:
        if not self.verdicts:
            return f"It wanted to pay no {self.asset.symbol} last week."
        unasked, asked = self.unasked, self.asked
        before = sum(bool(past.cause) for past, _ in self.verdicts)
        return (
            f"Of last week's {plural(len(self.verdicts), 'spend')}, {len(unasked)} "
            f"({self.total(unasked)}) would have gone through unasked and {len(asked)} "
            f"({self.total(asked)}) would have asked you. As it was, {before} asked."
        )

    @property
    def warning(self) -> str:
        if denied := [past for past in self.unasked if past.state is State.DENIED]:
            return (
                f"It would have made {plural(len(denied), 'payment')} that you denied "
                f"({self.total(denied)})."
            )
        return ""


async def recall(owner: Owner, agent_id: str, network: str, asset: Asset) -> list[Past]:
    """Oldest first, with the weeks before, whose payments may still have counted last week."""
    start, found, offset = time.time() - WEEK - _LEAD_IN, dict[str, Past](), 0
    while page := owner.store.history(agent_id, limit=_PAGE, offset=offset):
        for request in page:
            spend, payment = request.reported, request.reported.payment
            if (payment.network, payment.asset) == (network, asset.id) and spend.created > start:
                when, state = int(spend.created), request.state
                past = Past(when, payment.amount, spend.cause, state, payment.id, payment.to)
                found[payment.id] = past
        if page[-1].reported.created <= start:
            break
        offset += _PAGE
        await asyncio.sleep(0)  # the window stays live through a long history
    return [past for past in reversed(found.values()) if past.state is not State.FAILED]


def replay(history: Iterable[Past], asset: Asset, limit: Limit, now: float) -> Replay:
    """Calls and unlisted payees ask whatever the limit is. What asks uses up no budget."""
    window, verdicts = Window(limit.period), []
    for past in history:
        if past.time < now - WEEK:
            if not past.cause and past.state in (State.SETTLED, *IN_FLIGHT):
                window.charge(past.time, past.amount)
            continue
        cause = limit.cause(past.amount, window.spent(past.time))
        if past.cause in (Cause.CALL, Cause.PAYEE, Cause.COUNT):
            cause = past.cause
        if not cause:
            window.charge(past.time, past.amount)
        verdicts.append((past, cause))
    return Replay(asset, verdicts)


async def under(owner: Owner, agent_id: str, network: str, asset: Asset, limit: Limit) -> Replay:
    return replay(await recall(owner, agent_id, network, asset), asset, limit, time.time())

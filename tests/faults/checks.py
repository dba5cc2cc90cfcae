"""What must hold after a run. Each check takes plain facts, and yields what is wrong with them."""

import re
from collections import Counter
from dataclasses import dataclass

USDC = 10**6
ENDED = {"settled", "denied", "cancelled", "expired", "failed"}
_BUG = re.compile("^.*(Traceback| ERROR |closed database|never awaited)", re.MULTILINE)


class Hitch(str):
    """A problem with progress or with a log. Any other is about money, or a broken promise."""


@dataclass(frozen=True)
class Limit:
    per_payment: int
    per_period: int
    period: int


LIMIT = Limit(50 * USDC, 400 * USDC, 60)


@dataclass
class Order:
    """One payment that a harness wants. No other has its payee, so the token's log tells of it."""

    agent: str
    key: str
    to: str
    amount: int
    verdict: str = "approve"  # should the owner be asked: or "deny", "cancel", "ignore"
    yes: bool = False  # the owner has pressed Approve
    promise: tuple | None = None  # the id and deadline that the agent has to remember
    kept: bool = False  # an acknowledged checkpoint holds that promise


@dataclass(frozen=True)
class Transfer:
    agent: str
    to: str
    amount: int
    time: int = 0
    approved: bool = False  # it carried a signature of the owner's, and so used no budget
    sender: str = ""
    signer: str = ""  # whom the wallet named at that moment


def paid_once(orders, transfers):
    wanted = {(each.agent, each.to, each.amount) for each in orders}
    for payment, times in Counter((t.agent, t.to, t.amount) for t in transfers).items():
        if payment not in wanted:
            yield f"paid, and never asked for: {payment}"
        elif times > 1:
            yield f"paid {times} times: {payment}"


def within_limits(orders, transfers, limit=LIMIT):
    agreed = {each.to for each in orders if each.yes}
    budgeted = [each for each in transfers if not each.approved]
    for transfer in transfers:
        if transfer.approved and transfer.to not in agreed:
            yield f"approved without a yes: {transfer}"
    for first in budgeted:
        span = range(first.time, first.time + limit.period + 1)
        total = sum(t.amount for t in budgeted if t.agent == first.agent and t.time in span)
        if first.amount > limit.per_payment:
            yield f"over the limit for one payment: {first}"
        if total > limit.per_period:
            yield f"{total} in the period from {first}"


def promise_of(spend):
    return spend["id"], spend["deadline"]


def request_kept(order, spend):
    """`spend` is what its daemon says of it now, if anything."""
    if order.promise and (not spend or promise_of(spend) != order.promise):
        yield f"an acknowledged request was lost: {order}, now {spend}"


def checkpoint_kept(name, written, found):
    """The workspace's diary only grows, so whatever holds a checkpoint's starts with it."""
    if found is None or not found.startswith(written):
        yield f"an acknowledged checkpoint was lost: {name} had {written!r}, now {found!r}"


def one_signer(transfers, accepted, running, current):
    """`accepted`: the daemons whose key the wallet takes now. `current`: the app's."""
    for transfer in transfers:
        if not transfer.approved and transfer.sender != transfer.signer:
            yield f"paid by a key that was not the signer: {transfer}"
    if accepted != [current]:
        yield f"the app has {current}, and the wallet takes the keys of {accepted}"
    if running != [current]:
        yield Hitch(f"the app has {current}, and these run: {running}")


def all_ended(who, states, transfers):
    """`states` is by payee. Each has ended, and is settled exactly if the ledger shows it."""
    paid = {each.to for each in transfers}
    for to, state in states.items():
        if state not in ENDED:
            yield Hitch(f"stuck: {who} has the payment to {to} as {state}")
        elif (state == "settled") != (to in paid):
            yield f"{who} has the payment to {to} as {state}, and the ledger disagrees"


def clean(name, log, crashes):
    if found := _BUG.search(log):
        yield Hitch(f"a bug shows in {name}:\n{log[found.start() : found.start() + 4000]}")
    if crashes:
        yield Hitch(f"the process of {name} ended by itself, with {crashes}")

"""A task from its buyer's side: find a seller, order, pay on acceptance, and follow it."""

import os
import time
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from corral.agent.work import deal
from corral.agent.work.book import Job
from corral.agent.work.deal import Order, Rpc, Standing, Terms
from corral.agent.work.desk import Desk
from corral.hermes.archive import Message
from corral.model.errors import CorralError
from corral.model.spends import IN_FLIGHT, State
from corral.protocol.work import TaskState

_PASSING = ("node_unreachable", "node_error", "too_many_waiting", "storage")


class Purchase(Job, kw_only=True):
    life = deal.TASK_LIFE
    for_good = True

    seller: str
    order: Order
    standing: Standing = Standing()  # on the seller's word
    price: Terms | None = None  # the first that the seller named within the bid
    cancelling: bool = False
    why: str = ""  # our own reason for cancelling
    refunded: bool = False  # our node shows it


def starting(desk: Desk, prefix: str) -> Purchase | None:
    found = desk.book.starting(Purchase, prefix)
    return desk.job(Purchase, found[0].id) if len(found) == 1 else None


def by_key(desk: Desk, key: str) -> Purchase | None:
    return starting(desk, deal.stem(deal.digest(key)))


async def submit(desk: Desk, seller: str, skill: str, text: str, bid: Terms, key: str) -> Purchase:
    await deal.load_a2a()
    from corral.agent.work import a2a_wire

    order = Order(deal.digest(key), skill, text, bid)
    task = deal.task_id(desk.me, seller, order.message_id)
    if not by_key(desk, key):
        await desk.mailbox.peers.current(seller)  # says what a name lacks, before anything is kept
    if known := by_key(desk, key):
        if (known.seller, known.order) != (seller, order):
            raise CorralError(
                "key_reused",
                "This key already stands for another task. Nothing was ordered; use a new key.",
            )
        return known
    desk.need_room()
    job = Purchase(id=task, asker=desk.me, created=time.time(), seller=seller, order=order)
    with desk.book.transaction():
        desk.post(f"order {task}", seller, a2a_wire.submit(task, order))
        desk.save(job)
    return job


def cancel(desk: Desk, job: Purchase, why: str = "") -> None:
    from corral.agent.work import a2a_wire

    if not job.cancelling and not job.standing.state.over:
        job.cancelling, job.why = True, why
        with desk.book.transaction():
            desk.post(f"cancel {job.id}", job.seller, a2a_wire.cancel(job.id))
            desk.save(job)


def subscribe(desk: Desk, job: Purchase) -> None:
    """A seller tells of each change unasked. This mends a lost one, once a minute at most."""
    from corral.agent.work import a2a_wire

    if not job.standing.state.over and (minutes := int(time.time() - job.created) // 60):
        desk.post(f"subscribe {job.id} {minutes}", job.seller, a2a_wire.subscribe(job.id))


async def on_response(desk: Desk, message: Message, rpc: Rpc) -> None:
    if not desk.job(Purchase, str(rpc.id)):
        return
    await deal.load_a2a()
    from corral.agent.work import a2a_wire

    if not (job := desk.job(Purchase, str(rpc.id))) or job.seller != message.sender:
        return
    if rpc.error and job.standing.state is TaskState.SUBMITTED:
        job.standing = Standing(state=TaskState.REJECTED, note=rpc.error.message[:1000])
    else:
        try:
            standing = a2a_wire.read_update(rpc.result or {})
        except ValueError:
            return
        if standing.revision <= job.standing.revision:
            return
        ended = job.standing.state.over  # and then only the refund can change
        job.standing = (
            replace(job.standing, revision=standing.revision, refund=standing.refund)
            if ended
            else standing
        )
    job.open = True
    desk.save(job)


async def buy(desk: Desk, job: Purchase) -> None:
    await deal.load_a2a()
    from corral.agent.work import a2a_wire

    def called_off() -> bool:
        return job.cancelling or job.standing.state.over

    if not job.price:
        left = job.created + deal.PAY_WITHIN - time.time()
        await desk.work.until(lambda: bool(job.standing.price) or called_off(), left)
        if not (price := job.standing.price) or called_off() or left <= 0:
            return cancel(desk, job, "The seller did not accept it in time.")
        if not price.within(job.order.bid):
            return cancel(desk, job, "The seller asked for more than the bid.")
        job.price = price
        desk.save(job)
    key, spending = deal.payment_key(job.id), desk.daemon.spending
    if called_off() and not desk.daemon.journal.by_key(key):
        return None
    reason = f"Task {job.id[:8]}: {job.order.skill}, from {job.seller}"
    try:
        spend = (
            await deal.pay(desk.daemon, key, job.price, job.price.wallet, reason, deal.PAY_WITHIN)
        ).spend
    except CorralError as error:
        if error.code in _PASSING:
            raise
        return cancel(desk, job, error.message)

    def state() -> State:
        record = desk.daemon.journal.by_id(spend.payment.id)
        return (record.spend if record else spend).state

    await desk.work.until(
        lambda: called_off() if state() is State.PENDING else state() not in IN_FLIGHT, None
    )
    if state() is State.PENDING:
        spending.deny(spend.payment.id, "The task was called off before this was decided.")
    if state() is not State.SETTLED:
        return cancel(desk, job, f"Its payment was not made: it is {state()}.")
    # Also after a cancel, for this is what makes the seller look, and pay it back.
    desk.post(f"paid {job.id}", job.seller, a2a_wire.paid(job.id))
    if job.standing.refund is State.SETTLED and not job.refunded:
        refund = deal.refund_key(job.id)
        job.refunded = await deal.await_receipt(desk.daemon, refund, job.price, job.price.wallet)
    return None


async def discover(desk: Desk, names: list[str], seconds: float) -> dict[str, list[Any] | None]:
    """Each agent's listings, from a card that it signed. None for one that gave no such card."""
    await deal.load_a2a()
    from corral.agent.work import a2a_wire

    cards: dict[str, list[Any] | None] = dict.fromkeys(names)

    def hear(event: object) -> None:
        if not isinstance(event, Message) or event.outgoing or event.sender not in cards:
            return
        rpc, pin = deal.read_rpc(event.text), desk.mailbox.pins.pinned(event.sender)
        if rpc and rpc.result and pin:
            with suppress(ValueError):
                cards[event.sender] = a2a_wire.read_card(rpc.result, pin.name, pin.addr)
                desk.work.changed()

    async def ask(name: str) -> None:
        with suppress(CorralError):
            await desk.mailbox.send(name, a2a_wire.ask_card(os.urandom(8).hex()), history=False)

    stop = desk.mailbox.listen(hear)
    try:
        for name in names:
            desk.tasks.spawn(ask(name))
        await desk.work.until(lambda: None not in cards.values(), seconds)
    finally:
        stop()
    return cards

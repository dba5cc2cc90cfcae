"""A task from its seller's side: name the price, see it paid, do it, or else pay it back."""

import asyncio
import time
from typing import Any

from msgspec.structs import replace

from corral.agent.work import deal
from corral.agent.work.book import Job
from corral.agent.work.deal import Order, Rpc, Standing, Terms
from corral.agent.work.desk import Desk
from corral.hermes.archive import Message
from corral.model.errors import CorralError
from corral.model.spends import IN_FLIGHT, Problem, State
from corral.protocol.work import TASK_MOVES, Offer, TaskState, Topic

WORK_SECONDS = 3600
_ASK_TASK = "Another agent has paid for your service {skill}: {description} Reply with the result."
_PASSING = (Problem.FUNDS, Problem.FROZEN, Problem.VOID)
_NO_TASK, _NO_METHOD, _BAD_PARAMS, _TOO_LATE = -32001, -32601, -32602, -32002


class Sale(Job, kw_only=True):
    life = deal.TASK_LIFE
    for_good = True  # or its payment would buy the same order again

    order: Order
    call: str | int  # the id that its updates answer to
    description: str = ""
    standing: Standing = Standing()
    claimed: bool = False  # the buyer says that it has paid
    paid: float = 0  # when our node showed that


def _price(desk: Desk, offer: Offer) -> Terms:
    wallet = desk.daemon.spending.wallet(offer.network)
    return Terms(str(wallet.network.chain_id), offer.asset, str(offer.amount), wallet.address)


def card(desk: Desk) -> dict[str, Any]:
    from corral.agent.work import a2a_wire

    listings = [(o.skill, o.description, _price(desk, o)) for o in desk.work.settings.offers]
    return a2a_wire.card(desk.me, desk.mailbox.me.wallet.secret, listings)


def _tell(desk: Desk, sale: Sale, **changes: Any) -> None:
    """Save a change and tell the buyer, both or neither. A move that A2A forbids does nothing."""
    from corral.agent.work import a2a_wire

    if "state" in changes and changes["state"] not in TASK_MOVES[sale.standing.state]:
        return
    sale.standing = now = replace(sale.standing, revision=sale.standing.revision + 1, **changes)
    with desk.book.transaction():
        desk.post(
            f"task {sale.id} {now.revision}", sale.asker, a2a_wire.update(sale.call, sale.id, now)
        )
        desk.save(sale)


async def on_call(desk: Desk, message: Message, rpc: Rpc) -> None:
    """A buyer who has since lost its seat can still cancel, and be paid back."""
    buyer, sale = message.sender, desk.job(Sale, str(rpc.params.get("id", rpc.id)))
    if not (sale and sale.asker == buyer) and not desk.admits(message):
        return None
    await deal.load_a2a()
    from corral.agent.work import a2a_wire

    def answer(text: str) -> None:
        try:
            desk.answers[buyer].take()  # each costs us a fee
        except CorralError:
            return desk.mailbox.archive.count_drop("too_many_questions")
        return desk.post(f"answer {message.root}", buyer, text)

    def refuse(code: int, why: str) -> None:
        answer(a2a_wire.refusal(rpc.id, code, why))

    match rpc.method:
        case "GetExtendedAgentCard":
            return answer(a2a_wire.card_reply(rpc.id, card(desk)))
        case "SendMessage" | "SendStreamingMessage":
            try:
                about = a2a_wire.read_message(rpc.params)
            except ValueError:
                return refuse(_BAD_PARAMS, f"Send text, with a bid under {a2a_wire.PAYMENT}.")
        case "CancelTask" | "SubscribeToTask":
            about = str(rpc.params.get("id"))
        case _:
            return refuse(_NO_METHOD, "There is no such method.")
    if isinstance(about, Order):
        return _on_order(desk, message, rpc.id, about)
    if not (sale := desk.job(Sale, about)) or sale.asker != buyer:
        return refuse(_NO_TASK, "There is no such task.")
    if rpc.method == "SubscribeToTask":
        answer(a2a_wire.update(rpc.id, sale.id, sale.standing))
    elif rpc.method != "CancelTask":
        if sale.standing.price and not sale.paid:
            sale.claimed = sale.open = True
            desk.save(sale)
    elif sale.standing.state is TaskState.COMPLETED:
        refuse(_TOO_LATE, "The task is done.")
    else:
        _tell(desk, sale, state=TaskState.CANCELED)
    return None


def _on_order(desk: Desk, message: Message, call: str | int, order: Order) -> None:
    task = deal.task_id(message.sender, desk.me, order.message_id)
    if desk.job(Sale, task) or not desk.admits(message):
        return
    sale = Sale(id=task, asker=message.sender, created=time.time(), order=order, call=call)
    offer = next((o for o in desk.work.settings.offers if o.skill == order.skill), None)
    if not offer:
        _tell(desk, sale, state=TaskState.REJECTED, note="That is not on offer. See the card.")
    elif not (price := _price(desk, offer)).within(order.bid):
        _tell(desk, sale, state=TaskState.REJECTED, note="The bid does not meet the card's price.")
    else:
        sale.description = offer.description
        _tell(desk, sale, state=TaskState.INPUT_REQUIRED, price=price)


async def sell(desk: Desk, sale: Sale) -> None:
    await deal.load_a2a()
    if not (price := sale.standing.price):
        return None
    while not sale.paid:
        left = sale.created + 2 * deal.PAY_WITHIN - time.time()
        await desk.work.until(lambda: sale.claimed or sale.standing.state.over, left)
        claimed = sale.claimed
        look = deal.await_receipt if claimed else deal.received
        if await look(desk.daemon, deal.payment_key(sale.id), price, sale.order.bid.wallet):
            sale.paid = time.time()
        elif not claimed:
            if sale.claimed:
                continue
            # Word of a late payment opens it again, for the refund.
            return _tell(desk, sale, state=TaskState.FAILED, note="It was not paid in time.")
        sale.claimed = False
        desk.save(sale)
    _tell(desk, sale, state=TaskState.WORKING)
    if sale.standing.state is TaskState.WORKING:
        await _work(desk, sale)
    if sale.standing.state is not TaskState.COMPLETED:
        await _refund(desk, sale, price)
    return None


async def _work(desk: Desk, sale: Sale) -> None:
    asked = _ASK_TASK.format(skill=sale.order.skill, description=sale.description)
    thinking = asyncio.ensure_future(
        desk.think(sale, Topic.TASK, asked, sale.order.text, sale.paid + WORK_SECONDS)
    )
    thinking.add_done_callback(lambda _: desk.work.changed())
    try:
        await desk.work.until(lambda: thinking.done() or sale.standing.state.over, None)
    finally:
        thinking.cancel()
    if sale.standing.state.over:
        return
    if result := thinking.result():
        _tell(desk, sale, state=TaskState.COMPLETED, result=result)
    else:
        _tell(desk, sale, state=TaskState.FAILED, note="The seller came to no result.")


async def _refund(desk: Desk, sale: Sale, price: Terms) -> None:
    """To the wallet that paid, whatever else the buyer may ask."""
    key, to = deal.refund_key(sale.id), sale.order.bid.wallet
    reason = f"Refund to {sale.asker} for task {sale.id[:8]}, which was paid for and not done"
    try:
        record = await deal.pay(desk.daemon, key, price, to, reason, deal.REFUND_WITHIN)
    except CorralError as error:
        if error.code != "key_reused":
            raise
        return _tell(desk, sale, refund=State.FAILED)
    while True:
        state = record.spend.state
        if state not in IN_FLIGHT and state is not sale.standing.refund:
            _tell(desk, sale, refund=state)
        if record.spend.problem in _PASSING and state is State.FAILED:
            if time.time() > record.spend.deadline:
                return None
            if not await deal.pay_again(desk.daemon, record.id):
                raise CorralError("refund_waits", "The wallet cannot pay the refund yet.")
        elif state not in (State.PENDING, *IN_FLIGHT):
            return None
        record = await desk.daemon.spending.wait(record.id, state.__ne__, deal.REFUND_WITHIN)

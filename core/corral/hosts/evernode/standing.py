"""How far a lease is paid. Only the host keeps that, so it is worked out from its replies."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from decimal import Decimal
from typing import NamedTuple

from corral.hosts.evernode.governor import Governor
from corral.hosts.evernode.messages import ACQUIRE, EXTEND, TERMINATE, Message
from corral.hosts.evernode.tokens import Token, read_token
from corral.ledgers.xahau.outcomes import Outcome
from corral.model.errors import CorralError

REPLY_SECONDS = 300  # a host that has not replied by then never does
_MAX_HOLDERS = 4
_SLACK = 2  # moments: a reply names a whole one, and hosts divide in floating point
_FAR_OFF = 2**33  # whatever a host claims stays a date
_REFUND_ROUNDING = Decimal("0.999999")  # hosts keep amounts in floating point


class Standing(NamedTuple):
    token: Token
    paid_until: int | None  # up to a moment early; None if the node's history does not say
    unconfirmed: int | None  # when rent was paid that is neither confirmed in full nor refunded
    refused: bool  # one has been refunded since the last that was confirmed


def refunded(governor: Governor, reply: Message | None, paid: Decimal) -> bool:
    return bool(reply and not reply.agrees and reply.value(governor.evr) >= paid * _REFUND_ROUNDING)


def expiry(governor: Governor, reply: Message | None) -> int | None:
    """The start of the moment in which the lease ends, if this confirms an extension."""
    if reply and reply.agrees and len(reply.memo) == 4:
        return max(0, min(governor.start_of(int.from_bytes(reply.memo)), _FAR_OFF))
    return None


class _Rent(NamedTuple):
    """The purchase, or an extension, with what the host made of it."""

    time: int
    seconds: int  # that it pays for
    until: int | None
    refunded: bool = False


async def _rents(governor: Governor, token: Token, ledger: int) -> AsyncGenerator[_Rent | None]:
    """Newest first, through each holder's history. None stands for a request to end the lease."""
    holder, lease, moment = token.holder, token.id, governor.moment_seconds
    replies: dict[str, list[Message]] = {}  # by the request that they name
    for _ in range(_MAX_HOLDERS):
        async with aclosing(governor.client.history(holder, last=ledger)) as history:
            async for outcome in history:
                said = Message.of(outcome)
                if said.sender == token.host:
                    replies.setdefault(said.reference, []).append(said)
                elif said.sender != holder:
                    if lease in said.given:
                        holder = said.sender
                        break
                elif (said.event, outcome.tx.get("URITokenID")) == (ACQUIRE, lease):
                    yield _Rent(outcome.time, 0, outcome.time + moment)
                    return
                elif (said.event, said.to, said.reference) == (TERMINATE, token.host, lease):
                    yield None
                elif (said.event, said.to, said.reference) == (EXTEND, token.host, lease):
                    answers = reversed(replies.get(outcome.hash, []))
                    reply = next((one for one in answers if one.answers(said, token.host)), None)
                    paid = said.value(governor.evr)
                    seconds = int(paid / token.price) * moment
                    back = refunded(governor, reply, paid)
                    yield _Rent(outcome.time, seconds, expiry(governor, reply), back)
            else:
                return


async def standing(governor: Governor, lease: str) -> Standing | None:
    """None once the lease has ended, or its holder has asked for that."""
    client = governor.client
    ledger, _ = await client.clock()
    token = read_token(await client.entry(lease, ledger))
    if not token or token.holder == token.host:
        return None
    last: _Rent | None = None  # that was confirmed
    unconfirmed, refused = None, False
    async with aclosing(_rents(governor, token, ledger)) as rents:
        async for rent in rents:
            if last and last.until:
                if rent and rent.until:
                    # Or a host could have a week's rent each hour, by never moving the end.
                    if last.until + _SLACK * governor.moment_seconds < rent.until + last.seconds:
                        unconfirmed = unconfirmed or last.time
                    break
            elif not rent:
                return None
            elif rent.until:
                last = rent
            elif rent.refunded:
                refused = True
            else:
                unconfirmed = unconfirmed or rent.time
    return Standing(token, last.until if last else None, unconfirmed, refused)


async def reply_to(governor: Governor, request: Outcome, host: str) -> Message | None:
    """Waits for the host's reply. None only once the ledger shows that its time is up."""
    client, asked = governor.client, Message.of(request)
    trouble = ""
    give_up = asyncio.get_running_loop().time() + 2 * REPLY_SECONDS
    while asyncio.get_running_loop().time() < give_up:
        try:
            ledger, now = await client.clock()
            outcomes = client.history(asked.sender, request.ledger, ledger, oldest_first=True)
            heard = [Message.of(outcome) async for outcome in outcomes]
            reply = next((one for one in heard if one.answers(asked, host)), None)
            if reply or now > request.time + REPLY_SECONDS:
                return reply
        except CorralError as error:
            trouble = error.message
        await asyncio.sleep(client.network.block_seconds)
    raise CorralError(
        "outcome_unknown",
        f"Transaction {request.hash} paid the host, and the node does not say whether it has "
        "replied. Try again: that looks for the reply, and pays nothing twice.",
        trouble,
    )

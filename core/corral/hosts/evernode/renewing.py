"""What a daemon should pay its host now, judged from the ledger alone."""

from decimal import Decimal
from typing import NamedTuple

from corral.hosts.evernode.governor import Governor
from corral.hosts.evernode.standing import REPLY_SECONDS, standing
from corral.hosts.evernode.tokens import moments_for, rent, units_in
from corral.hosts.leasing import DAY
from corral.ledgers.xahau.reading import Ledger
from corral.model.spends import Payment, spend_id
from corral.protocol.tenancy import HoldUp, SetTenancy

_DUE = 4 * DAY  # before the end
# Each payment locks a reserve for its id, and a host may keep it and give nothing. So it is for a
# week, or for up to four if that comes to little.
_USUAL, _LONGEST = 7 * DAY, 28 * DAY
_LITTLE = units_in(Decimal(2))  # EVR


class Verdict(NamedTuple):
    paid_until: int
    hold_up: HoldUp | None = None
    payment: Payment | None = None
    key: str = ""
    waiting: bool = False  # for the host's reply


async def judge(governor: Governor, treasury: str, terms: SetTenancy, room: int) -> Verdict:
    """`room` is what is left of the allowance.

    The payment's id stands for the lease and the present moment, so the Hook lets through at most
    one a moment. None follows one that the host has neither confirmed in full nor refunded.
    """
    ledger = await Ledger.latest(governor.client)
    if terms.paid_until - ledger.time > _DUE:
        return Verdict(terms.paid_until)
    if not (found := await standing(governor, terms.lease)):
        return Verdict(terms.paid_until, HoldUp.ENDED)
    token, until = found.token, max(found.paid_until or 0, terms.paid_until)
    if token.holder != treasury:
        return Verdict(until, HoldUp.NOT_HELD)
    if found.unconfirmed:
        waiting = ledger.time <= found.unconfirmed + REPLY_SECONDS
        return Verdict(until, None if waiting else HoldUp.UNCONFIRMED, waiting=waiting)
    if until - ledger.time > _DUE:
        return Verdict(until)
    held = await ledger.holding(treasury, governor.evr.id)
    cheap = min(governor.moments_in(_LONGEST), moments_for(token.price, _LITTLE))
    allowed = min(max(governor.moments_in(_USUAL), cheap), moments_for(token.price, room))
    if not (moments := min(allowed, moments_for(token.price, held.balance or 0))):
        return Verdict(until, HoldUp.FUNDS if allowed else HoldUp.ALLOWANCE)
    unasked = moments_for(token.price, min(held.limit.per_payment, held.left))
    if unasked >= governor.moments_in(DAY):  # less than that is worth asking the owner instead
        moments = min(moments, unasked)
    network = governor.client.network
    key = f"evernode/{token.id}/{governor.moment(ledger.time)}"
    payment = Payment(
        id=spend_id(network.chain_id, treasury, key),
        network=network.name,
        asset=governor.evr.id,
        amount=rent(token.price, moments),
        to=token.host,
        lease=token.id,
    )
    return Verdict(until, HoldUp.REFUSED if found.refused else None, payment, key)

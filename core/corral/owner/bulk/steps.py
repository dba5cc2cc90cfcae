"""Carrying out one order. Each can be repeated, and none undoes what the owner has done since."""

import time
from collections.abc import Callable
from contextlib import aclosing
from typing import TYPE_CHECKING

from msgspec import json

from corral.keys.device import verify
from corral.model.errors import CorralError
from corral.model.limits import DAY
from corral.owner import checking, fleet_record, freezing
from corral.owner.bulk import orders
from corral.owner.bulk.orders import Kept, Order, SaveTags, SetLimits, Unfreeze, Upgrade
from corral.owner.context import Owner, finishing
from corral.owner.policy import applying
from corral.owner.records import Place
from corral.tasks import imported

if TYPE_CHECKING:
    from corral.hosts.interface import Host

Reach = Callable[[Place], "aclosing[Host]"]


def withdrawn() -> CorralError:
    return CorralError("withdrawn", "It was cancelled or replaced before its turn came.")


async def perform(owner: Owner, kept: Kept, reach: Reach | None) -> None:
    """Without `reach`, a host that asks for a password or has an unknown key is refused."""
    order, authority = kept.order, owner.keys.need_owner().authority_public
    if not verify(authority, orders.PURPOSE + json.encode(order), kept.signature):
        raise CorralError("unsigned_order", "It does not carry your signature, so it was not run.")
    if time.time() > order.placed + (DAY if isinstance(order.job, Unfreeze) else 7 * DAY):
        raise CorralError(
            "order_lapsed", "It waited too long. Order it again if you still want it."
        )
    match order.job:
        case SetLimits():
            await _set_limits(owner, order.agent_id, order.job)
        case Unfreeze():
            await _unfreeze(owner, order, order.job)
        case Upgrade():
            await _upgrade(owner, order.agent_id, reach)
        case SaveTags():
            await fleet_record.record_tags(owner, order.agent_id)


async def _set_limits(owner: Owner, agent_id: str, job: SetLimits) -> None:
    (plan,) = await applying.plan(owner, [owner.agent(agent_id)], job.template, job.network)
    if plan.looser and not {*plan.lines} <= {*job.shown}:
        raise CorralError(
            "order_overtaken",
            "It would now loosen limits in a way that you were not shown, so nothing was "
            "changed. Order it again if you still want it.",
        )
    (applied,) = await applying.apply(owner, [plan])
    if applied.error:
        raise applied.error


async def _unfreeze(owner: Owner, order: Order, job: Unfreeze) -> None:
    for wallet in owner.agent(order.agent_id).wallets:
        view = await checking.current_view(owner, order.agent_id, wallet.network)
        if view.frozen and view.era != job.eras.get(wallet.network):
            raise CorralError(
                "order_overtaken",
                "It has been frozen again since you confirmed this, so it stays frozen.",
            )
    if not orders.stands(owner, order):  # a freeze came while the ledgers were read
        raise withdrawn()
    await freezing.unfreeze(owner, [owner.agent(order.agent_id)])


@finishing
async def _upgrade(owner: Owner, agent_id: str, reach: Reach | None) -> None:
    await imported("corral.owner.deploy.upkeep")
    await imported("corral.owner.leases.renting")
    from corral.hosts.loader import Prompts
    from corral.owner.deploy import upkeep
    from corral.owner.leases.renting import open_host

    place = upkeep.placement(owner, agent_id)
    opened = reach(place) if reach else open_host(owner, place.host, Prompts(), place.python)
    async with opened as host:
        await upkeep.upgrade(owner, host, agent_id)

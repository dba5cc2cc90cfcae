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
from corral.owner.records import Agent, Place
from corral.tasks import imported

if TYPE_CHECKING:
    from corral.hosts.interface import Host

Reach = Callable[[Place], "aclosing[Host]"]
# Short, since a freeze by another computer is seen only if it reached the daemon.
_UNFREEZE_LASTS = 3600


def withdrawn() -> CorralError:
    return CorralError("withdrawn", "It was cancelled or replaced before its turn came.")


async def perform(owner: Owner, kept: Kept, reach: Reach | None) -> None:
    """Without `reach`, a host that asks for a password or has an unknown key is refused."""
    order, authority = kept.order, owner.keys.need_owner().authority_public
    if not verify(authority, orders.PURPOSE + json.encode(order), kept.signature):
        raise CorralError("unsigned_order", "It does not carry your signature, so it was not run.")
    if time.time() > order.placed + (
        _UNFREEZE_LASTS if isinstance(order.job, Unfreeze) else 7 * DAY
    ):
        raise CorralError(
            "order_lapsed", "It waited too long. Order it again if you still want it."
        )
    match order.job:
        case SetLimits():
            await _set_limits(owner, order, order.job)
        case Unfreeze():
            await _unfreeze(owner, order, order.job)
        case Upgrade():
            await _upgrade(owner, order.agent_id, reach)
        case SaveTags():
            await fleet_record.record_tags(owner, order.agent_id)


def _frozen_since(owner: Owner, agent: Agent, order: Order, eras: dict[str, int]) -> bool:
    return freezing.frozen_since(owner, agent.id, order.placed) or any(
        wallet.view and wallet.view.frozen and wallet.view.era != eras.get(wallet.network)
        for wallet in agent.wallets
    )


async def _set_limits(owner: Owner, order: Order, job: SetLimits) -> None:
    (plan,) = await applying.plan(owner, [owner.agent(order.agent_id)], job.template, job.network)
    if plan.looser and _frozen_since(owner, plan.agent, order, job.eras):
        raise freezing.overtaken(plan.agent)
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
        await checking.current_view(owner, order.agent_id, wallet.network)
    if _frozen_since(owner, agent := owner.agent(order.agent_id), order, job.eras):
        raise freezing.overtaken(agent)
    if not orders.stands(owner, order):  # it was cancelled while the ledgers were read
        raise withdrawn()
    await freezing.unfreeze(owner, [agent], queued_at=order.placed)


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

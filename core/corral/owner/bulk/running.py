"""Running a confirmed plan, counting who acknowledged, and trying the queue again."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Literal, NamedTuple

from corral.model.errors import CorralError
from corral.model.text import plural
from corral.owner import freezing
from corral.owner.abreast import Lanes
from corral.owner.audit.log import record
from corral.owner.bulk import orders, queue, steps
from corral.owner.bulk.orders import Kept
from corral.owner.bulk.plans import Plan
from corral.owner.bulk.steps import Reach
from corral.owner.context import Owner
from corral.owner.deploy.records import exclusively
from corral.owner.records import Agent

_FIRST_RETRY, _LAST_RETRY = 5, 900
# What may pass by itself. Anything else would only fail again, perhaps at a fee.
_PASSING = {
    *("unreachable", "relay_unreachable", "service_unreachable", "closed", "host_lost"),
    *("node_unreachable", "node_error", "nodes_disagree", "outcome_unknown", "rate_limited"),
    *("locked", "busy", "deployment_busy", "no_gas", "not_asked", "device_unlisted"),
}
_HALTED = CorralError("halted", "Left alone, since another agent failed on the new version.")


class Outcome(NamedTuple):
    name: str
    state: Literal["done", "queued", "failed"]
    message: str = ""


Heard = Callable[[Outcome], None]


def tally(outcomes: Sequence[Outcome], of: int) -> str:
    done, queued, failed = (
        sum(each.state == state for each in outcomes) for state in ("done", "queued", "failed")
    )
    rest = f" {queued} queued." * bool(queued) + f" {failed} failed." * bool(failed)
    return f"{done} of {plural(of, 'agent')} acknowledged.{rest}"


def _unheard(_outcome: Outcome) -> None:
    pass


async def apply(
    owner: Owner, plan: Plan, heard: Heard = _unheard, reach: Reach | None = None
) -> list[Outcome]:
    """All of it is stored before any of it runs, so what is cut off stays in the queue."""
    if not plan.jobs:
        return await _freeze(owner, plan.agents, heard)
    batch = secrets.token_hex(8)
    with _running(owner, batch):
        with owner.store.writing():
            jobs = {key: job for key, job in plan.jobs.items() if owner.store.agent_name(key)}
            placed = orders.place(owner, batch, jobs)
            for order in (kept.order for kept in placed):
                summary = f"Ordered: {queue.KINDS[order.kind].lower()}."
                record(owner, "queue", summary, order.agent_id, batch=batch)
        return await _run(owner, placed, heard, reach)


async def resume(
    owner: Owner, agents: Sequence[Agent], *, now: bool = False, reach: Reach | None = None
) -> list[Outcome]:
    """Try what is due, or with `now` all that waits, as far as the keys at hand allow."""
    outcomes = []
    frozen = [agent for agent in agents if agent.freeze_queued]
    if frozen and owner.keys.device and not freezing.under_way(owner):
        outcomes += await _freeze(owner, frozen, _unheard)
    if not owner.keys.unlocked:
        return outcomes
    known, batches = {agent.id: agent for agent in agents}, defaultdict(list)
    for kept in orders.everything(owner):
        agent = known.get(kept.order.agent_id)
        if agent and not kept.failed and (now or _is_due(kept, agent)):
            batches[kept.order.batch].append(kept)
    for batch, due in batches.items():
        with suppress(CorralError), _running(owner, batch):  # or it is being run elsewhere
            standing = [kept for kept in due if orders.stands(owner, kept.order)]
            outcomes += await _run(owner, standing, _unheard, reach)
    if now:  # a link that comes up does this by itself
        for agent in (agent for agent in agents if queue.unheard(owner, agent)):
            await owner.links.update(agent.id)
            outcomes.append(_made(owner, agent.id, "brakes", "unfreeze"))
    return outcomes


def _running(owner: Owner, batch: str) -> AbstractContextManager[None]:
    return exclusively(owner, f"the batch {batch}")


def _is_due(kept: Kept, agent: Agent) -> bool:
    """Ever more seldom, but at once when the agent's daemon is back."""
    returned = agent.link.up and agent.link.seen > kept.tried
    pause = min(_LAST_RETRY, _FIRST_RETRY << min(kept.tries, 10))
    return returned or abs(time.time() - kept.tried) > pause


async def _freeze(owner: Owner, agents: Sequence[Agent], heard: Heard) -> list[Outcome]:
    outcomes = [
        Outcome(each.agent.name, "done" if each.ledger else "queued", each.summary)
        for each in await freezing.freeze(owner, agents)
    ]
    for outcome in outcomes:
        heard(outcome)
    return outcomes


def _made(owner: Owner, agent_id: str, *kinds: str) -> Outcome:
    """Done, unless its daemon has yet to hear of one of these."""
    agent = owner.agent(agent_id)
    if any(each.kind in kinds for each in queue.unheard(owner, agent)):
        told = "The ledger's part is done. Its daemon is told when it can be reached."
        return Outcome(agent.name, "queued", told)
    return Outcome(agent.name, "done")


async def _run(
    owner: Owner, batch: Sequence[Kept], heard: Heard, reach: Reach | None
) -> list[Outcome]:
    lanes, halted = Lanes(owner), False

    async def attempt(kept: Kept) -> Outcome:
        nonlocal halted
        order, name = kept.order, owner.store.agent_name(kept.order.agent_id)
        try:
            if not orders.stands(owner, order):
                raise steps.withdrawn()
            if halted:
                raise _HALTED.bare()
            await steps.perform(owner, kept, reach)
            orders.drop(owner, order)
            return _made(owner, order.agent_id, "brakes" if order.kind == "limits" else order.kind)
        except CorralError as error:
            halted |= error.code == "rolled_back"
            failed = error.code not in _PASSING
            if error.code != "locked":  # the queue says so itself, and an unlock finds it due
                orders.note_try(owner, order, error.message, failed=failed)
            return Outcome(name, "failed" if failed else "queued", error.message)

    async def in_turn(kept: Kept) -> Outcome:
        order = kept.order
        async with lanes.narrow if order.kind == "upgrade" else lanes.of(order.agent_id):
            heard(outcome := await attempt(kept))
        return outcome

    return list(await asyncio.gather(*map(in_turn, batch)))

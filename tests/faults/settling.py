"""After the last fault: let all come to rest, and hold it against the ledger and the record."""

import asyncio
import time
from contextlib import suppress

from corral.model.errors import CorralError
from faults import checks, ledger
from faults.checks import Hitch
from faults.work import DIARY

PATIENCE = 150  # seconds: retries back off to 30, and the machine may be busy


async def _at_last(find, *arguments):
    """What `find` still yields once its time is up."""
    give_up = time.monotonic() + PATIENCE
    while True:
        try:
            problems = [each async for each in find(*arguments)]
        except CorralError as error:
            problems = [Hitch(f"{find.__name__}: {error.message} {error.detail}")]
        if not problems or time.monotonic() > give_up:
            return problems
        await asyncio.sleep(0.5)


async def _spends(agent):
    history = await agent.daemon.call("wallet.history", limit=10_000)
    return {each["to"].lower(): each for each in history}


async def _requests_kept(work, agent):
    spends = await _spends(agent)
    for order in work.orders_of(agent):
        for problem in checks.request_kept(order, spends.get(order.to)):
            yield problem


async def _asked_again(work, agent):
    """Every key once more, so that whatever could be paid twice is."""
    for order in work.orders_of(agent):
        try:
            await work.spend(agent, order, wait=0)
        except CorralError as error:
            yield Hitch(f"asking again for {order}: {error.message}")


async def _at_rest(work, agent):
    stage = work.stage
    at_daemon = {to: each["state"] for to, each in (await _spends(agent)).items()}
    in_app = {each["to"]: each["state"] for each in await stage.app.call("history")}
    transfers, orders = await ledger.transfers(stage, agent), work.orders_of(agent)
    daemons = stage.daemons_of(agent)
    accepted = [d.home.name for d in daemons if await ledger.takes_key(stage, agent, d.signer)]
    running = [each.home.name for each in daemons if each.running]
    for problem in (
        *checks.all_ended(agent.name, {o.to: at_daemon.get(o.to) for o in orders}, transfers),
        *checks.all_ended("the app", {o.to: in_app.get(o.to) for o in orders}, transfers),
        *checks.one_signer(transfers, accepted, running, agent.daemon.home.name),
    ):
        yield problem


async def _still_pays(work, agent):
    """One under the limit and one over it, both asked for after the last fault."""
    paid = {each.to for each in await ledger.transfers(work.stage, agent)}
    for order in work.orders_of(agent)[-2:]:
        if order.to not in paid:
            yield Hitch(f"with all healed, this is not paid: {order}")


async def _checkpoints_kept(work, agent):
    for name, written in work.checkpoints[agent.name].items():
        found = await work.stage.app.call("read_back", agent.id, name, DIARY)
        for problem in checks.checkpoint_kept(name, written, found):
            yield problem


async def _room_heard(work, agent):
    if all(each["text"] != "last words" for each in await agent.daemon.call("mail.read")):
        yield Hitch(f"{agent.name} cannot read its biome after the re-keys")


_IN_ORDER = _requests_kept, _asked_again, _at_rest, _still_pays, _checkpoints_kept, _room_heard


async def settle(work, lanes):
    """Gives what is wrong. `lanes` are the tasks that spend and do chores."""
    stage, problems = work.stage, []
    work.stopping = True
    done, stuck = await asyncio.wait(lanes, timeout=2 * PATIENCE)
    for lane in done:
        lane.result()
    if stuck:
        problems.append(Hitch(f"stuck: {work.unfinished}"))
    else:
        with suppress(TimeoutError):  # the agents then hear nothing, which is reported
            await asyncio.wait_for(
                work.insist(stage.agents[0], "tell_room", "last words"), PATIENCE
            )
        for agent in stage.agents:
            work.order(agent, "last under", 1)
            work.order(agent, "last over", 60)
        for find in _IN_ORDER:
            for agent in stage.agents:
                problems += await _at_last(find, work, agent)
    for agent in stage.agents:
        transfers, orders = await ledger.transfers(stage, agent), work.orders_of(agent)
        problems += [*checks.paid_once(orders, transfers), *checks.within_limits(orders, transfers)]
        work.done["paid within the limits"] += sum(not each.approved for each in transfers)
        work.done["paid on approval"] += sum(each.approved for each in transfers)
    for process in stage.processes:
        problems += checks.clean(process.log.name, process.log.read_text(), process.crashes)
    return [*work.problems, *problems]

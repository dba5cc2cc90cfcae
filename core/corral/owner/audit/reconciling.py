"""Reading every wallet's outflows from the ledgers, and holding them against what is known.

A daemon writes a spend into its journal before it sends it, and its replies never overtake its
events. So once it has answered a call made after an outflow was read, no report is still to come.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing, suppress
from functools import partial

from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.model.outflows import Stretch
from corral.owner import checking
from corral.owner.audit import matching, standing, tables
from corral.owner.audit.standing import PUBLIC_LEDGERS, Standing
from corral.owner.audit.tables import Kept, Verdict
from corral.owner.context import Owner
from corral.owner.records import Agent
from corral.protocol.messages import Recheck
from corral.tasks import imported

Reader = Callable[[Network, Mapping[str, int]], AsyncGenerator[Stretch, None]]
PATIENCE = 600  # seconds for a silent daemon, from when the outflow was first read
_ANSWER_SECONDS = 15
_AT_ONCE = 32


async def reconcile(owner: Owner) -> list[Standing]:
    """One round. A network that fails holds up no other, and shows its trouble."""
    users: dict[str, list[Agent]] = defaultdict(list)
    for agent in owner.store.agents():
        for wallet in agent.wallets:
            users[wallet.network].append(agent)
    public = [name for name in users if owner.network(name).ledger in PUBLIC_LEDGERS]
    await asyncio.gather(*(_round(owner, owner.network(name), users[name]) for name in public))
    return [standing.of_network(owner, name) for name in sorted(users)]


async def _round(owner: Owner, network: Network, agents: Sequence[Agent]) -> None:
    trouble = ""
    for step in (partial(_read, agents=agents), _judge):  # what was read is judged in any case
        try:
            await step(owner, network)
        except CorralError as error:
            trouble = trouble or error.message
    standing.note_round(owner, network.name, trouble)


async def _read(owner: Owner, network: Network, agents: Sequence[Agent]) -> None:
    module = await imported(f"corral.ledgers.{network.ledger}.outflows")
    reader: Reader = module.stretches
    table = tables.database(owner)
    query = "SELECT agent, start FROM outflow_cursors WHERE network = ?"
    with owner.store.writing(durable=False):
        starts = dict(table.run(query, network.name))
        for agent in (each for each in agents if each.id not in starts):
            if (block := owner.store.first_view(agent.id, network.name)) is not None:
                values = agent.id, network.name, block + 1, block
                table.run("INSERT INTO outflow_cursors VALUES (?, ?, ?, ?)", *values)
                starts[agent.id] = block + 1
    whose = {w.address: a.id for a in agents if a.id in starts and (w := a.wallet(network.name))}
    async with aclosing(reader(network, {at: starts[key] for at, key in whose.items()})) as found:
        async for stretch in found:
            matching.take(owner, network, whose, stretch)
    if unseen := [each for each in agents if each.id not in starts]:
        await checking.refresh(owner, unseen)  # the next round starts from this look


def _open(owner: Owner, network: Network, test: str = "1", *values: object) -> list[Kept]:
    """Spends with no report yet, but for those in blocks that the ledger may have dropped."""
    reached = (
        "SELECT reached FROM outflow_cursors AS c "
        "WHERE c.network = outflows.network AND c.agent = outflows.agent"
    )
    where = f"verdict IN (?, ?) AND network = ? AND block <= ({reached}) AND {test}"
    return tables.select(owner, where, Verdict.WAITING, Verdict.UNHEARD, network.name, *values)


async def _judge(owner: Owner, network: Network) -> None:
    room = asyncio.Semaphore(_AT_ONCE)

    async def judge(agent_id: str) -> None:
        async with room:
            await _judge_agent(owner, network, agent_id)

    agent_ids = {kept.agent_id for kept in _open(owner, network)}
    for result in await asyncio.gather(*map(judge, agent_ids), return_exceptions=True):
        if result is not None:
            raise result


async def _judge_agent(owner: Owner, network: Network, agent_id: str) -> None:
    asked_about = {kept.flow.key for kept in await _match(owner, network, agent_id)}
    if not owner.keys.device:  # no daemon can be asked, so the silence is ours
        return
    if asked_about:
        answered = await _answers(owner, agent_id, network)
        left = await _match(owner, network, agent_id)
        if answered:
            denied = [each for each in left if each.flow.key in asked_about]
            matching.sound(owner, denied, Verdict.UNREPORTED)
    waiting = _open(owner, network, "agent = ? AND verdict = ?", agent_id, Verdict.WAITING)
    overdue = [each for each in waiting if abs(time.time() - each.seen) > PATIENCE]
    matching.sound(owner, overdue, Verdict.UNHEARD)


async def _match(owner: Owner, network: Network, agent_id: str) -> list[Kept]:
    """Gives those that still have no report."""
    found = _open(owner, network, "agent = ?", agent_id)
    # First the ledger's word goes on each request, so that its daemon cannot disown it later.
    if unproven := [r for kept in found if (r := matching.reported(owner, kept)) and not r.entry]:
        address, custody = found[0].flow.wallet, await owner.custody(network.name)
        proof = await custody.standing(address, [each.reported.payment for each in unproven])
        checking.keep_standing(owner, network, unproven, proof)
    left = []
    with owner.store.writing(durable=False):
        for kept in _open(owner, network, "agent = ?", agent_id):
            if not (request := matching.reported(owner, kept)):
                left.append(kept)
            elif request.entry:
                matching.settle(owner, kept)
    return left


async def _answers(owner: Owner, agent_id: str, network: Network) -> bool:
    """Whether the daemon that holds the wallet's signer has told all that it has."""
    # This raises while the computer is offline, which is then not held against the daemon.
    view = await checking.current_view(owner, agent_id, network.name)
    with suppress(CorralError, TimeoutError):
        async with asyncio.timeout(_ANSWER_SECONDS):
            signer = owner.agent(agent_id).info.signer
            await (await owner.links.get(agent_id)).call(Recheck())
            return view.signer == signer
    return False

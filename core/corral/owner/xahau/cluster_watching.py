"""Keeping what the store knows of each cluster current, from its ledger and from its nodes."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from corral.model.clusters import Alert, Cluster, Member, Node, Reading, Run
from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.owner.networks import on_loopback
from corral.owner.xahau import accounts, clusters
from corral.protocol.seat import ReadSeat
from corral.tasks import imported

if TYPE_CHECKING:
    from corral.hotpocket.health import Probe
    from corral.ledgers.xahau.client import Client

_IDENTITIES = "cluster_identities/1"
_ROUND_LEDGERS, _QUICKEST_ROUND, _SLOWEST_ROUND = 3, 0.5, 10
_DAEMON_PATIENCE = 2


async def client_for(owner: Owner, network: str | None) -> "Client":
    """Also loads the slow modules that clusters need, off the event loop."""
    for module in ("corral.ledgers.xahau.cluster_hooks", "corral.hotpocket.health"):
        await imported(module)
    return (await accounts.custody(owner, network)).client


async def read(owner: Owner, network: str, address: str) -> Reading:
    """From the ledger alone, with the owner's agents named."""
    client = await client_for(owner, network)
    from corral.ledgers.xahau import cluster_hooks

    return await _with_names(owner, client, await cluster_hooks.read(client, address))


async def _with_names(owner: Owner, client: "Client", reading: Reading) -> Reading:
    """Anyone can declare our treasury as a payout, so the treasury is asked who its agent is."""
    from corral.ledgers.xahau import treasury_codec as treasury

    network = client.network.name
    agents = {w.address: a for a in owner.store.agents() if (w := a.wallet(network))}
    known = owner.store.fact(_IDENTITIES, dict[str, str], {})
    ours = [member for member in reading.members if member.payout in agents]
    if unsure := list({each.payout for each in ours if known.get(each.payout) != each.account}):
        asked = (client.hook_state(each, treasury.NAMESPACE, treasury.CONFIG) for each in unsure)
        for payout, config in zip(unsure, await asyncio.gather(*asked), strict=True):
            known[payout] = treasury.Config.read(config).identity if config else ""
        owner.store.save_fact(_IDENTITIES, known, durable=False)
    members = (
        replace(each, agent_id=agent.id, name=agent.name)
        if (agent := agents.get(each.payout)) and known.get(each.payout) == each.account
        else each
        for each in reading.members
    )
    return replace(reading, members=tuple(members))


def _endpoints(reading: Reading | None) -> list[tuple[str, str]]:
    members = reading.members if reading and not reading.phase.ended else ()
    return [(member.node_key, member.endpoint) for member in members if member.endpoint]


async def _runs(owner: Owner, cluster: Cluster, reading: Reading | None) -> dict[str, Run]:
    """What the owner's members say of their contracts, by account."""

    async def ask(member: Member) -> Run:
        try:
            async with asyncio.timeout(_DAEMON_PATIENCE):
                link = await owner.links.get(member.agent_id)
                return await link.ask(ReadSeat(cluster.network, cluster.address), Run)
        except (CorralError, TimeoutError):
            return Run.UNKNOWN if member.run else Run.NONE

    ours = [each for each in (reading.members if reading else ()) if each.agent_id]
    said = await asyncio.gather(*map(ask, ours))
    return {member.account: run for member, run in zip(ours, said, strict=True)}


def keep(
    owner: Owner,
    cluster: Cluster,
    reading: Reading,
    nodes: dict[str, Node] | None = None,
    runs: dict[str, Run] | None = None,
) -> Cluster:
    """Store a reading. Without `nodes` or `runs`, what was last said stands."""
    with owner.store.writing(durable=False):
        current = clusters.stored(owner, cluster.network, cluster.address)
        before = (current or cluster).reading
        if nodes is None:
            nodes = {m.node_key: m.node for m in (before.members if before else ()) if m.node}
        if runs is None:
            runs = {each.account: each.run for each in (before.members if before else ())}
        if before and before.ledger > reading.ledger:  # someone else has read it meanwhile
            reading = before
        members = tuple(
            replace(each, node=nodes.get(each.node_key), run=runs.get(each.account, Run.NONE))
            for each in reading.members
        )
        pace = owner.network(cluster.network).block_seconds
        reading = replace(reading, members=members)
        updated = clusters.with_reading(current or cluster, reading, time.time(), pace)
        return clusters.save(owner, updated) if current else updated


async def reread(owner: Owner, cluster: Cluster) -> tuple[Cluster, Reading]:
    """From the ledger alone. Raises if that cannot be read."""
    reading = await read(owner, cluster.network, cluster.address)
    return keep(owner, cluster, reading), reading


class Refresher:
    """Keeps its connections to nodes, so that a refresh takes two round trips' time."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._probes: dict[tuple[str, str], Probe] = {}

    async def refresh(self, cluster: Cluster) -> Cluster:
        """A cluster that cannot be read keeps its last reading, and says why in `trouble`."""
        owner = self._owner
        try:
            probe, known = await self._probe(cluster), _endpoints(cluster.reading)
            asking = asyncio.gather(probe.ask(known), _runs(owner, cluster, cluster.reading))
            try:
                reading = await read(owner, cluster.network, cluster.address)
            finally:
                nodes, runs = await asking
            if (present := _endpoints(reading)) != known:
                nodes = await probe.ask(present)
            if any(each.agent_id and each.account not in runs for each in reading.members):
                runs = await _runs(owner, cluster, reading)
            return keep(owner, cluster, reading, nodes, runs)
        except CorralError as error:
            current = clusters.stored(owner, cluster.network, cluster.address)
            troubled = replace(current or cluster, trouble=error.message)
            return clusters.save(owner, troubled, durable=False) if current else troubled

    async def _probe(self, cluster: Cluster) -> "Probe":
        client = await client_for(self._owner, cluster.network)
        from corral.hotpocket.health import Probe

        local = on_loopback(client.network.nodes)
        return self._probes.setdefault((cluster.network, cluster.address), Probe(local=local))

    async def close(self, but: frozenset[tuple[str, str]] = frozenset()) -> None:
        for key in self._probes.keys() - but:
            await self._probes.pop(key).close()


async def refresh(owner: Owner, *wanted: Cluster) -> list[Cluster]:
    refresher = Refresher(owner)
    try:
        return await asyncio.gather(*map(refresher.refresh, wanted))
    finally:
        await refresher.close()


async def watch(
    owner: Owner, address: str, network: str | None = None, name: str | None = None
) -> Cluster:
    """Follow any cluster. Watching one again changes at most its name."""
    client = await client_for(owner, network)
    from corral.ledgers.xahau.addresses import parse_payee

    address = parse_payee(address, testnet=client.network.testnet).address
    cluster = clusters.stored(owner, client.network.name, address)
    if not cluster or (name and name != cluster.name):
        await read(owner, client.network.name, address)
        chosen = clusters.free_name(owner, name or address)
        blank = Cluster(network=client.network.name, address=address, name="")
        cluster = clusters.save(owner, replace(cluster or blank, name=chosen))
    return (await refresh(owner, cluster))[0]


async def keep_watching(
    owner: Owner,
    changed: Callable[[list[Cluster]], None],
    alerted: Callable[[Cluster, Alert], None],
) -> None:
    """Until cancelled. It needs no key, and tells each alert once, whichever process found it."""
    refresher, started = Refresher(owner), time.time()
    told: set[tuple[str, Alert]] = set()
    try:
        while True:
            pause = 1.0
            with suppress(CorralError):  # a store that is busy or full
                known = clusters.listed(owner)
                await refresher.close(frozenset((each.network, each.address) for each in known))
                await asyncio.gather(*map(refresher.refresh, known))
                changed(known := clusters.listed(owner))
                fresh = [(c, a) for c in known for a in c.alerts if a.time >= started]
                for cluster, alert in fresh:
                    if (cluster.address, alert) not in told:
                        alerted(cluster, alert)
                told = {(cluster.address, alert) for cluster, alert in fresh}
                paces = [owner.network(each.network).block_seconds for each in known]
                pause = min(_ROUND_LEDGERS * min(paces, default=1), _SLOWEST_ROUND)
            await asyncio.sleep(max(pause, _QUICKEST_ROUND))
    finally:
        await refresher.close()

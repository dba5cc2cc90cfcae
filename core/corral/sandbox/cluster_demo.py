"""The demo's cluster: three agents earn in a commission, until one diverges and loses its seat."""

import asyncio
import hashlib
from collections.abc import Sequence

from nacl.signing import SigningKey

from corral.ledgers.interface import Progress, quietly
from corral.model.clusters import Cluster, Kind, Terms
from corral.model.errors import CorralError
from corral.model.networks import XAH
from corral.owner.context import Owner
from corral.owner.xahau import cluster_actions, cluster_founding, cluster_watching
from corral.sandbox import hotpocket, hotpocket_server

_ROUND_SECONDS = 2
_LOOK_SECONDS = 0.3


def _echo(_node: hotpocket.Node, content: bytes, _writable: bool) -> list[bytes]:
    return [content]


async def story(
    owner: Owner,
    agent_ids: Sequence[str],
    network: str | None = None,
    *,
    name: str = "survey",
    moment_ledgers: int = 30,
    moments: int = 30,
    diverges_at: int = 2,
    progress: Progress = quietly,
) -> Cluster:
    """Runs until the commission has closed; the last agent is the one that diverges.

    It needs an unlocked owner with about 20 XAH and 1.5 for each moment, and agents whose
    treasuries may spend 1.2 XAH.
    """
    client = await cluster_watching.client_for(owner, network)
    terms = Terms(
        kind=Kind.COMMISSION,
        seats=len(agent_ids),
        moment_ledgers=moment_ledgers,
        rate=XAH.parse("0.5"),
        moments=moments,
        threshold=60,  # at HotPocket's default, three nodes halt when one diverges
        contract=hashlib.sha256(name.encode()).hexdigest(),
    )
    plan = await cluster_founding.plan_for(owner, name, terms, client.network.name)
    cluster = (await cluster_founding.found(owner, plan, progress)).cluster
    mesh = hotpocket.Cluster([SigningKey.generate() for _ in agent_ids], _echo, terms.threshold)
    nodes = dict(zip(agent_ids, mesh.nodes, strict=True))
    async with hotpocket_server.serving(mesh, _ROUND_SECONDS) as endpoints:
        progress("Taking seats")
        bids = zip(agent_ids, (node.public for node in mesh.nodes), endpoints, strict=True)
        await asyncio.gather(*(cluster_actions.join(owner, cluster, *bid) for bid in bids))
        worked = -1
        while not (now := (await cluster_watching.reread(owner, cluster))[1]).phase.ended:
            if now.ledgers_to_rotation is None or now.moment == worked:
                await asyncio.sleep(_LOOK_SECONDS)
                continue
            worked = now.moment
            progress(f"Moment {worked + 1} of {moments}")
            for node in mesh.nodes:
                node.unl = list(now.unl)
                node.state["moment"] = str(worked)
            if worked >= diverges_at:
                mesh.nodes[-1].state["corrupt"] = "yes"
            seated = [member.agent_id for member in now.seated if member.agent_id in nodes]
            await asyncio.gather(
                *(_work(owner, cluster, each, nodes[each].state_hash, worked) for each in seated)
            )
    return (await cluster_actions.wind_up(owner, cluster, progress)).cluster


async def _work(owner: Owner, cluster: Cluster, agent_id: str, state: bytes, moment: int) -> None:
    try:
        given = {"hash": state.hex(), "moment": moment}
        await cluster_actions.run_skill(owner, cluster, agent_id, "cluster.checkpoint", **given)
        if moment % 3 == 1:
            await cluster_actions.claim(owner, cluster, agent_id)
    except CorralError:
        # Its seat is gone, or whoever watches the demo has stopped it. The others go on.
        return

"""A real daemon starts a cluster's contract when it wins a seat, and stops when that is lost."""

import hashlib

import psutil
import pytest
from nacl.signing import SigningKey

from corral.hosts.build import Build
from corral.hotpocket import bundle, wire
from corral.hotpocket.instance import Place
from corral.hotpocket.site import Site, Vote, load
from corral.model.clusters import Run
from corral.model.errors import CorralError
from corral.owner.xahau import cluster_actions, cluster_founding, cluster_watching
from support.instance import Machine, execute
from support.world import playground, until

PROGRAM = b'#!/bin/sh\necho "$$ $CORRAL_CLUSTER" >started\nexec sleep 600\n'
DIGEST = hashlib.sha256(PROGRAM).hexdigest()


async def test_a_seat_starts_and_stops_the_clusters_contract(tmp_path, anvil):
    async with playground(tmp_path, anvil, xahau=True) as world:
        owner, scout, daemon = world.owner, world.agent().id, world.daemon()

        async def found(name, **terms):
            typed = cluster_founding.Typed(seats="1", rate="1", moments="2", **terms)
            plan = await cluster_founding.plan(owner, name, typed)
            return (await cluster_founding.found(owner, plan)).cluster

        async def reaches(cluster, run):
            async def there():
                [now] = await cluster_watching.refresh(owner, cluster)
                return now.reading.members[0].run is run

            await until(there)

        named, plain = await found("named", contract=DIGEST), await found("plain")
        with pytest.raises(CorralError, match="not on an Evernode instance"):
            await cluster_actions.join(owner, plain, scout, "")

        program, started = (daemon.home / "workspace" / n for n in ("contracts", "started"))
        program.mkdir()
        (program / DIGEST).write_bytes(PROGRAM + b"# altered\n")
        (program / DIGEST).chmod(0o755)
        await cluster_actions.join(owner, named, scout, "ed" + "11" * 32)
        await reaches(named, Run.NO_PROGRAM)
        assert not started.exists()

        # From here on the daemon sits beside a node, whose rounds the test runs.
        (program / DIGEST).write_bytes(PROGRAM)
        build, key = Build("0", "", b""), wire.public_key(SigningKey.generate())
        node = Machine(tmp_path / "contract", SigningKey.generate(), key)
        node.preinstall(build)
        node.unpack(bundle.make(build, Place("127.0.0.1", node.public, 1, 2, 3).lease(key), {}))
        (node.site / "keep.sh").write_text("")
        daemon.env["CORRAL_NODE"] = str(node.site)
        await world.restart()

        await reaches(named, Run.RUNNING)
        pid, address = (await until(lambda: started.exists() and started.read_text())).split()
        assert address == named.address
        shown = await world.corral("cluster", "show", "named")
        assert "scout Running" in " ".join(shown.out.split())
        await cluster_actions.leave(owner, named, scout)
        await until(lambda: not psutil.pid_exists(int(pid)))

        # The agent's own bid does not hand its node over. The owner's does.
        site, vote = Site.at(node.site), node.site / "outbox/vote.json"
        execute([node], {}, 1)
        bid = {"key": "own", "node_key": node.public, "endpoint": "127.0.0.1:1"}
        await cluster_actions.run_skill(owner, plain, scout, "cluster.join", **bid)
        await reaches(plain, Run.NOT_LENT)
        assert not vote.exists()
        await cluster_actions.join(owner, plain, scout, "")
        await cluster_actions.run_skill(owner, plain, scout, "cluster.checkpoint", hash=DIGEST)
        await until(lambda: vote.exists() and DIGEST in vote.read_text())
        execute([node], {key: [b"survey the north"]}, 2)
        await reaches(plain, Run.RUNNING)
        assert site.last_round().checkpoint.hash == DIGEST
        seen = (await world.corral("skills", "run", "scout", "cluster.node", "--json", "--yes")).out
        assert "survey the north" in seen

        await cluster_actions.leave(owner, plain, scout)
        await until(lambda: load(vote, Vote) == Vote())

"""Clusters as the owner and real daemons use them."""

import asyncio

import pytest

from corral.model.clusters import Phase, Standing
from corral.model.errors import CorralError
from corral.model.networks import XAH
from corral.owner import approvals
from corral.owner.xahau import (
    accounts,
    cluster_actions,
    cluster_founding,
    cluster_watching,
    clusters,
)
from corral.sandbox import cluster_demo
from support.clusters import RIGHT
from support.world import playground, until

NODE = "ed" + "11" * 32


async def test_the_demo_story(tmp_path, anvil):
    async with playground(tmp_path, anvil, ("scout", "scribe", "courier"), xahau=True) as world:
        owner, alerts, seen = world.owner, [], []
        client = await cluster_watching.client_for(owner, None)
        watching = asyncio.create_task(
            cluster_watching.keep_watching(
                owner, seen.extend, lambda _, alert: alerts.append(alert)
            )
        )
        ids = [world.agent(name).id for name in ("scout", "scribe", "courier")]
        story = asyncio.create_task(
            cluster_demo.story(owner, ids, moment_ledgers=60, moments=3, diverges_at=1)
        )

        def all_reported(moment):
            now = story.result() if story.done() else seen and seen[-1].reading
            seated = now.seated if now else ()
            return seated and all(each.checkpoint_moment == moment for each in seated) and now

        try:
            readings = []
            for moment in range(3):
                readings.append(await until(lambda moment=moment: all_reported(moment)))
                for _ in range(readings[-1].ledgers_to_rotation):
                    await client.call("ledger_accept")
            closed = await story
        finally:
            for task in (story, watching):
                task.cancel()
            await asyncio.wait([story, watching])

        first, second, third = readings
        assert {member.name for member in first.seated} == {"scout", "scribe", "courier"}
        assert (first.can_fail, first.concern) == (1, "")
        assert all(len(member.node.peers) == 2 for member in first.members)
        assert [m.name for m in second.members if m.standing is Standing.DIVERGES] == ["courier"]
        assert {member.name for member in third.seated} == {"scout", "scribe"}
        assert [(alert.kind, alert.text.split()[0]) for alert in alerts] == [
            ("divergence", "courier's"),
            ("seat_lost", "courier"),
        ]
        assert [(each.agreeing, each.diverging) for each in closed.history] == [
            (3, 0),
            (2, 1),
            (2, 0),
        ]
        assert (closed.reading.phase, closed.reading.claimed) == (Phase.CLOSED, XAH.parse("3.5"))
        assert closed.reading.balance < XAH.parse("1.5")
        custody = await owner.custody(world.xahau.name)
        assert await custody.balance(world.treasury("scout")) > XAH.parse("10000.5")


async def test_a_stake_obeys_the_limits_and_the_cli_does_it_all(tmp_path, anvil):
    async with playground(tmp_path, anvil, ("scout", "scribe"), xahau=True) as world:
        owner, scout = world.owner, world.agent("scout")
        custody = await owner.custody(world.xahau.name)
        terms = ["--seats", "1", "--rate", "2", "--moments", "5", "--stake", "60", "--json"]
        before = await custody.balance(accounts.address(owner))
        typed = cluster_founding.Typed(seats="1", rate="2", moments="5", stake="60")
        cost = (await cluster_founding.plan(owner, "Big Job", typed)).cost
        for step in ("Installing", "Funding"):

            def interrupt(doing, step=step):
                if doing.startswith(step):
                    raise InterruptedError

            plan = await cluster_founding.plan(owner, "Big Job", typed)
            with pytest.raises(InterruptedError):
                await cluster_founding.found(owner, plan, interrupt)
        founded = (await world.corral("cluster", "found", "Big Job", *terms, "--yes")).json
        assert (founded["phase"], founded["escrow"]) == ("bidding", "10")
        assert (
            0 <= before - await custody.balance(accounts.address(owner)) - cost < XAH.parse("0.1")
        )
        cluster = clusters.named(owner, " big  job ")

        # Both stakes are over the limit, and the one seat is gone when the second is approved.
        for name, node in (("scout", NODE), ("scribe", "22" * 32), ("scout", NODE.upper())):
            done = await cluster_actions.join(owner, cluster, world.agent(name).id, node)
            assert not done.finished
        await until(lambda: len(owner.store.inbox()) == 2)
        [request] = owner.store.inbox(scout.id)
        assert request.reported.payment.amount == XAH.parse("60.2")
        await approvals.approve(owner, request, acknowledged=True)

        async def joined():
            return (await cluster_watching.reread(owner, cluster))[1].members

        [member] = await until(joined)
        assert (member.name, member.payout) == ("scout", world.treasury("scout"))
        [late] = owner.store.inbox(world.agent("scribe").id)
        await approvals.approve(owner, late, acknowledged=True)

        async def returned():
            history = custody.client.history(world.treasury("scribe"))
            return sum([each.delivered == XAH.parse("60.2") async for each in history]) == 2

        await until(returned)
        await cluster_actions.run_skill(owner, cluster, scout.id, "cluster.checkpoint", hash=RIGHT)
        with pytest.raises(CorralError, match="Nothing is owed"):
            await cluster_actions.claim(owner, cluster, scout.id)
        assert "11 XAH" in (await cluster_actions.fund(owner, cluster, XAH.parse("1"))).summary
        clusters.forget(owner, cluster)
        [found] = (await world.corral("cluster", "find", "--json")).json
        assert (found["name"], found["address"], found["escrow"]) == (
            "cluster-1",
            cluster.address,
            "11",
        )
        assert await cluster_founding.find(owner) == []
        shown = await world.corral("cluster", "watch", cluster.address, "--name", "again")
        assert all(word in shown.out for word in ("executing", "scout", "agrees", NODE, "1 of 5"))
        cancelled = (await world.corral("cluster", "cancel", "again", "--yes", "--json")).json
        assert (cancelled["phase"], cancelled["claimed"]) == ("closed", "2")

        typed = cluster_founding.Typed(kind=" Persistence", seats="2")
        plan = await cluster_founding.plan(owner, "archive", typed)
        archive = (await cluster_founding.found(owner, plan)).cluster
        assert archive.address != cluster.address
        assert "candidate" in (await cluster_actions.join(owner, archive, scout.id, NODE)).summary
        assert "has left" in (await cluster_actions.leave(owner, archive, scout.id)).summary
        assert "archive" in (await world.corral("cluster", "list")).out
        with pytest.raises(CorralError, match="holds no cluster"):
            await cluster_watching.watch(owner, world.treasury("scout"))

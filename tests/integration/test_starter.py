"""A spare daemon restarts a stopped agent while its owner is away."""

from pathlib import Path

import pytest

from corral.model.errors import CorralError
from corral.model.life import Rhythm
from corral.owner.memory import checkpoints
from corral.owner.memory import stores as memory_stores
from corral.owner.recovery import pulse as recovery_pulse
from corral.owner.recovery import records as recovery_records
from corral.owner.recovery import sites as recovery_sites
from corral.owner.recovery import starter
from corral.owner.recovery.starter import Terms
from support.recovery import coin, destroy, pass_time, spare_fixture  # noqa: F401
from support.s3 import running_s3
from support.world import PAYEE, run, until


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with running_s3(tmp_path_factory.mktemp("s3")) as server:
        yield server


async def test_it_restarts_the_agent_and_the_owner_finds_it(world, spare):
    owner, before = world.owner, world.agent()
    await recovery_pulse.set_rhythm(owner, before.id, Rhythm(2, 15))
    command = "starter", "add", "scout", "--host", spare.address, "--json", "--yes"
    named = (await world.corral(*command, "--bounty", "0.5", "--bounty-to", PAYEE)).json
    assert named["armed"] and named["bounty"] == "0.5"
    (daemon,) = spare.daemons
    assert (await run("corral-agent", "starter", "--json", env=daemon.env)).json["agent"] == "scout"
    await recovery_pulse.set_rhythm(owner, before.id, Rhythm(2, 20))
    assert (await recovery_sites.agreed_life(owner, before.id)).stale_after == 20

    (world.daemon().home / "workspace/boot.sh").write_text("echo up >booted")
    waiting = await world.request(await world.spend("60"))
    await checkpoints.backup(owner, before.id)
    lost = await world.request(await world.spend("61"))
    owner.keys.lock()
    destroy(world)
    pass_time(world, 30)
    await until((daemon.home / "workspace/booted").exists)
    assert coin(world, PAYEE) == 5 * 10**17

    await owner.start()
    await until(lambda: world.agent().link.up and world.agent().info.home == str(daemon.home))
    assert world.agent().info.signer == named["starter"] and not world.agent().starter
    assert [each.id for each in owner.store.inbox()] == [waiting.id] != [lost.id]

    assert before.id in recovery_records.unfinished(owner)
    finished = (await world.corral("recover", "scout", "--json", "--yes")).json
    assert finished["state"] == "alive" and Path(finished["home"]) == daemon.home
    assert not recovery_records.unfinished(owner)
    assert not (await starter.standing(owner, before.id)).armed


async def test_one_that_cannot_read_is_not_armed_and_one_can_be_dismissed(world, spare, s3):
    owner, agent_id = world.owner, world.agent().id
    await memory_stores.remove(owner, "sandbox")
    with pytest.raises(CorralError, match="needs a store"):
        await starter.name(owner, agent_id, spare, Terms(), {})
    await memory_stores.add(owner, "cloud", s3.spec, s3.owner, s3.daemon)
    with pytest.raises(CorralError, match="Fund it first"):
        await starter.name(owner, agent_id, spare, Terms(reserve="100"), {})
    assert not spare.daemons

    with pytest.raises(CorralError, match="cannot read"):
        await starter.name(owner, agent_id, spare, Terms(), {})  # with the daemons' add-only login
    assert not (await starter.standing(owner, agent_id)).armed
    standing = await starter.arm(owner, agent_id, Terms(), {"cloud": s3.owner})
    assert standing.armed

    await starter.dismiss(owner, spare, agent_id)
    assert not spare.daemons and not (await recovery_sites.agreed_life(owner, agent_id)).starter
    assert coin(world, standing.starter.site.signer) < world.sandbox.network.fee_cap // 10

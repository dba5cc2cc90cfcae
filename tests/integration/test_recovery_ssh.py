"""Recovery onto a real host, through sshd."""

from corral.hosts.loader import Prompts, open_host
from support.hosts import machine_fixture  # noqa: F401
from support.recovery import lose, recover
from support.world import until


async def test_it_comes_back_under_a_keeper_which_does_not_restart_it_once_revoked(world, machine):
    owner, agent_id = world.owner, world.agent().id
    (world.daemon().home / "workspace/boot.sh").write_text("id -un >>booted")
    await lose(world)
    async with open_host(machine.sshd.target("test-easy"), Prompts()) as host:
        first = (await recover(owner, host, agent_id, force=True)).agent
        booted = f"{first.info.workspace}/booted"
        user = await until(lambda: machine.sh('cat "$1"', booted, check=False))
        assert first.route.startswith("ssh://") and user == f"agent-{first.place.slot}"

        # As if it had been paired by hand, so that the move leaves its service in place.
        owner.store.update_agent(agent_id, place=None)
        second = (await recover(owner, host, agent_id, move=True)).agent
        log = f"/opt/corral/agents/{first.place.slot}/log"
        await until(lambda: machine.sh('cat "$1"', log).count("stops for good") == 2)
        assert "Next start" not in machine.sh('cat "$1"', log)
        assert machine.sh('cat "$1"', booted) == user and second.link.up

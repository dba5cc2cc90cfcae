"""The sandbox's host in a folder of the test's own, and an agent to lose and bring back."""

import asyncio
import shutil
from contextlib import asynccontextmanager

import pytest

from corral.hosts.sandbox import SandboxHost, address_of
from corral.owner.memory import checkpoints
from corral.owner.recovery import recovering
from corral.sandbox import host as sandbox_host


@asynccontextmanager
async def hosting(folder):
    """A host, with the daemons that run on it as `daemons`."""
    folder.mkdir()
    host = SandboxHost(address_of(folder))
    host.daemons = []
    try:
        async with sandbox_host.serving(folder, host.daemons):
            yield host
    finally:
        await asyncio.gather(*(daemon.stop() for daemon in host.daemons))
    for log in folder.glob("agents/*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


def coin(world, address):
    return int(world.anvil.call("eth_getBalance", address, "latest"), 16)


@pytest.fixture(name="spare")
async def spare_fixture(tmp_path, world):
    async with hosting(tmp_path / "spare") as host:
        yield host


async def lose(world):
    """A checkpoint, and then the agent's machine is gone."""
    await checkpoints.backup(world.owner, world.agent().id)
    destroy(world)


def destroy(world):
    world.kill()
    shutil.rmtree(world.daemon().home)


def pass_time(world, seconds):
    world.anvil.call("evm_increaseTime", seconds)
    world.anvil.call("evm_mine")


async def recover(owner, host, agent_id, progress=lambda _step: None, **choices):
    review = await recovering.review(owner, host, agent_id, **choices)
    return await recovering.carry_out(owner, host, review, progress)

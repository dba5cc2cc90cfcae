"""What cannot be undone waits for its confirmations, and a daemon that ends is not hasty."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from msgspec.structs import replace

from corral.agent.pulse import Pulse
from corral.hermes.editing import Change, change_biome, create_biome
from corral.keys.evm import EvmKey
from corral.ledgers.evm import life
from corral.model.changes import SetSigner
from corral.model.errors import CorralError
from corral.owner import wallets
from corral.owner.recovery import sites
from corral.owner.recovery.run import Runner
from support.ens import open_town
from support.world import until

ROOM = "room.example.eth"


def spy(monkeypatch, holder, name):
    monkeypatch.setattr(holder, name, watched := AsyncMock(wraps=getattr(holder, name)))
    return watched


@pytest.mark.parametrize("dropped", [True, False])
async def test_a_resumed_recovery_waits_for_its_signer(world, monkeypatch, dropped):
    owner, agent, network = world.owner, world.agent(), world.sandbox.network
    world.kill()
    new = SimpleNamespace(signer=EvmKey.generate().address)
    epoch = (await sites.agreed_life(owner, agent.id)).epoch
    world.anvil.call("anvil_mine", 3)
    snapshot = world.anvil.call("evm_snapshot")
    await wallets.change(owner, agent.id, network.name, [SetSigner(new.signer, 0, epoch)])
    owner.store.save_network(network.name, replace(network, confirmations=3, block_seconds=0.05))
    looks = spy(monkeypatch, life, "is_confirmed")
    monkeypatch.setattr(sites, "switch", switch := AsyncMock())
    runner = Runner(owner, None, Mock(agent_id=agent.id, new=new, epoch=epoch), None, print)
    monkeypatch.setattr(runner, "_still_needed", AsyncMock(side_effect=InterruptedError))

    step = asyncio.create_task(runner._replace_signer())
    await until(lambda: step.done() or looks.call_count > 1)
    assert not switch.called
    if dropped:
        world.anvil.call("evm_revert", snapshot)
    world.anvil.call("anvil_mine", 2)
    (outcome,) = await asyncio.gather(step, return_exceptions=True)
    assert (switch.called, outcome is not None) == (not dropped, dropped)


async def test_a_member_takes_no_version_that_may_be_dropped(anvil, tmp_path, monkeypatch):
    async with open_town(tmp_path, anvil) as town:
        ann, bob = await town.person("ann"), await town.person("bob")
        await create_biome(ann, town.holder, ROOM, Change(add=[bob.me.name]))
        anvil.call("anvil_mine", 2)
        rpc = bob.office.directory.rpc
        monkeypatch.setattr(rpc, "network", replace(rpc.network, confirmations=3))
        room, _ = await bob.rooms.refresh(ROOM)
        await change_biome(ann, town.holder, ROOM, Change(rotate=True))
        reads = spy(monkeypatch, bob.office.directory, "read")

        refresh = asyncio.create_task(bob.rooms.refresh(ROOM))
        await until(lambda: refresh.done() or reads.call_count > 4)
        assert not refresh.done() and room.current.doc.version == 1  # nor does it use the old key
        anvil.call("anvil_mine", 2)
        await refresh
        assert room.current.doc.version == 2


async def test_a_revoked_daemon_tries_again_to_send_its_float_back():
    down = CorralError("node_unreachable", "The node did not answer.")
    treasury = Mock(give_back=AsyncMock(side_effect=[down, None]), beat=Mock(), restart=Mock())
    daemon = AsyncMock(admission=Mock(retired=True), harness_user=Mock(isolated=True))
    daemon.spending.wallets = {"test": Mock()}
    daemon.spending.payer.return_value = Mock(treasury=treasury, working=asyncio.Lock())
    await Pulse(daemon)._retire()
    assert treasury.give_back.call_count == 2

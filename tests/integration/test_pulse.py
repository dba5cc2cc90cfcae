"""The beat on chain, and the three states that follow from it."""

import pytest
from msgspec.structs import replace

from corral.ledgers.evm.life import BEAT_GAS
from corral.ledgers.evm.wallet_codec import WALLET
from corral.model.errors import CorralError
from corral.model.life import Rhythm
from corral.owner.memory import checkpoints
from corral.owner.records import AgentState
from corral.owner.recovery import pulse as recovery_pulse
from corral.protocol.recovery import Beat
from support.recovery import pass_time
from support.world import until


def pointer_on_chain(world):
    answer = world.anvil.call("eth_call", WALLET.checkpoint(world.wallet()).fields(), "latest")
    return WALLET.checkpoint.result(answer)[0]


async def test_it_beats_at_its_pace_with_the_latest_pointer(world):
    owner, agent_id = world.owner, world.agent().id
    shown = (await world.corral("pulse", "scout", "--json")).json
    assert (shown["state"], shown["every"], shown["stopped_after"]) == ("alive", 600, 10800)
    assert float(shown["monthly_cost"]["amount"]) > 0
    with pytest.raises(CorralError, match="three beats"):
        await recovery_pulse.set_rhythm(owner, agent_id, Rhythm(60, 100))

    connection = await owner.links.get(agent_id)
    for text in "ab":
        (world.daemon().home / "workspace/note").write_text(text)
        await checkpoints.backup(owner, agent_id)
        tx = await connection.ask(Beat(), str, owner.keys.need_owner())
    used = int(world.anvil.call("eth_getTransactionReceipt", tx)["gasUsed"], 16)
    assert used == pytest.approx(BEAT_GAS, rel=0.1)

    (world.daemon().home / "workspace/note").write_text("c")
    await checkpoints.backup(owner, agent_id)
    latest = checkpoints.timeline(owner, agent_id)[0].pointer
    assert pointer_on_chain(world) != latest
    await recovery_pulse.set_rhythm(owner, agent_id, Rhythm(1, 5))
    await until(lambda: pointer_on_chain(world) == latest)


async def test_the_ledgers_clock_tells_unreachable_from_stopped(world):
    owner = world.owner

    async def look():
        await owner.links.visit([world.agent()], 5)
        await recovery_pulse.check(owner, [world.agent()], 20)
        return world.agent().state, world.agent().recoverable

    assert await look() == (AgentState.ALIVE, False)
    world.kill()
    await until(lambda: not world.agent().link.up)
    assert await look() == (AgentState.UNREACHABLE, False)
    pass_time(world, 1250)
    assert await look() == (AgentState.UNREACHABLE, True)
    assert "missed two beats" in world.agent().evidence
    pass_time(world, 10_000)
    (status,) = (await world.corral("status", "--json")).json
    assert status["state"] == "stopped" and "3 h ago" in status["known_by"]

    network = owner.network("sandbox")
    owner.store.save_network("sandbox", replace(network, nodes=("http://127.0.0.1:1",)))
    assert await look() == (AgentState.UNREACHABLE, False)
    assert "node does not answer" in world.agent().evidence

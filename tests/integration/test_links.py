"""The owner's link to a real daemon, with a proxy in between."""

import asyncio
import shutil
import time
from itertools import pairwise

import msgspec
import pytest

from corral.channel import session
from corral.channel.carrier import listen
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.owner import approvals, connection, links
from corral.owner.records import AgentState
from corral.protocol.messages import Welcome
from support.proxy import Proxy, on_signing
from support.world import PAYEE, USDC, until


@pytest.fixture
async def proxy(world):
    async with Proxy(world.agent().route) as proxy:
        world.owner.store.update_agent(world.agent().id, route=proxy.route)
        yield proxy


def stored(world, spend):
    return world.owner.store.request(world.agent().id, spend["id"])


async def test_an_eavesdropper_reads_nothing_and_versions_are_named(world, proxy, monkeypatch):
    spend = await world.spend("60", reason="a confidential purchase")
    approved = await approvals.approve(world.owner, await world.request(spend), acknowledged=True)
    await approvals.outcome(world.owner, approved)
    assert world.balance() == 60 * USDC
    seen = proxy.seen()
    assert b"corral\0\1" in seen and len(seen) > 2000
    for clear in ("confidential", PAYEE[2:], spend["id"], "60000000", "scout", "Approve"):
        assert clear.encode() not in seen

    monkeypatch.setattr(session, "PROTOCOL_VERSION", 2)
    with pytest.raises(CorralError):
        await world.owner.links.renew(world.agent().id)
    link = world.agent().link
    assert (link.up, link.code) == (False, "version_mismatch")
    assert "Upgrade the daemon" in link.message


async def test_a_stall_approves_nothing_and_is_caught_up_with(world, proxy, monkeypatch):
    monkeypatch.setattr(connection, "HEARTBEAT", 1)
    owner = world.owner
    await owner.custody("sandbox", signing=True)
    owner.links.keep(world.agent().id)
    spend = await world.spend("60")
    request = await world.request(spend)

    on_signing(owner, proxy.stall)
    await asyncio.gather(
        approvals.approve(owner, request, acknowledged=True), return_exceptions=True
    )
    await until(lambda: world.agent().state is AgentState.UNREACHABLE)
    assert (stored(world, spend).state, world.balance()) == (State.UNKNOWN, 0)
    missed = await world.spend("70")
    await until(lambda: len(proxy.recordings) > 1)
    assert not stored(world, missed)

    proxy.cut()  # the stalled bytes are lost for good
    proxy.resume()
    await until(lambda: stored(world, missed) and world.agent().state is AgentState.ALIVE)
    await until(lambda: stored(world, spend).reported.state is State.SETTLED)
    assert world.balance() == 60 * USDC


async def test_redialling_backs_off_even_from_a_daemon_that_says_welcome(world, monkeypatch):
    monkeypatch.setattr(links, "FIRST_RETRY", 0.04)
    secret, calls, agent = session.new_secret(), [], world.agent()

    async def welcome_and_hang_up(wire):
        calls.append(time.monotonic())
        accepted, _ = await session.accept(wire, secret)
        await accepted.send(msgspec.json.encode(Welcome(agent.info)))
        await accepted.receive()
        await accepted.close()

    listener = await listen("ws://127.0.0.1:0", welcome_and_hang_up)
    key = session.public_key(secret).hex()
    world.owner.store.update_agent(agent.id, route=listener.route, daemon_key=key)
    world.owner.links.keep(agent.id)
    await until(lambda: len(calls) > 5)
    await listener.close()
    for n, (earlier, later) in enumerate(pairwise(calls)):
        assert later - earlier >= 0.02 * 2**n
    assert not world.agent().link.up


async def test_a_journal_that_was_rolled_back_is_read_again(world, tmp_path):
    daemon, state = world.daemon(), world.daemon().home / "state"
    world.kill()
    shutil.copytree(state, tmp_path / "backup")
    daemon.start()
    await daemon.ready()
    await world.request(await world.spend("60"))
    seen = world.agent().cursor

    await daemon.stop()
    await asyncio.to_thread(shutil.rmtree, state)
    shutil.copytree(tmp_path / "backup", state)
    daemon.start()
    await daemon.ready()
    # It grows back past the owner's cursor, with other events under the same numbers.
    spends = [await world.spend(amount) for amount in ("70", "80")]
    await world.owner.links.get(world.agent().id)
    assert all(stored(world, spend) for spend in spends)
    assert world.agent().cursor.sequence > seen.sequence

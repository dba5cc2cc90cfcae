"""What is particular to the Logos Messaging carrier, against stand-in nodes."""

import asyncio
import os
import random
import time
from contextlib import AsyncExitStack

import pytest

from corral.channel import carrier, waku, waku_link, waku_wire
from corral.channel.relays import address_of, logos_relay, parse_login, parse_relay, route_through
from corral.channel.session import accept, connect, new_secret, public_key
from corral.channel.waku_allowance import allowance_at
from corral.channel.waku_packet import NAME, Flag, Packet, Seal
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.owner import approvals, relays
from corral.owner.doctor import examining
from corral.protocol.relays import LeaveRelay, Login
from support.waku import hurry, running_waku
from support.world import PAYEE, USDC, until

SECRET = new_secret()
KEY = public_key(SECRET)
DOOR = f"/corral/1/{address_of(KEY).hex()}/bin"


async def echo(wire):
    while True:
        await wire.send(await wire.receive())


async def failure(awaitable):
    with pytest.raises(CorralError) as caught:
        await awaitable
    return caught.value


class Ends:
    """The owner's node, the daemon's, and what goes between them."""

    def __init__(self, network, stack):
        self.network, self.stack = network, stack
        self.mine, self.its = network.nodes
        self.route = route_through(self.mine.relay(), KEY)

    async def serve(self, on_wire=echo):
        listener = await carrier.listen(self.route, on_wire, self.its.relay(), SECRET)
        self.stack.push_async_callback(listener.close)
        await self.read_twice()
        return listener

    async def call(self):
        wire = await carrier.dial(self.route, self.mine.relay())
        self.stack.push_async_callback(wire.close)
        return wire

    async def read_twice(self):
        """So that both ends are done with whatever had come."""
        reads = self.its.reads
        await until(lambda: self.its.reads > reads + 2)


@pytest.fixture
async def ends(monkeypatch):
    hurry(monkeypatch)
    with running_waku() as network:
        async with AsyncExitStack() as stack:
            yield Ends(network, stack)


async def echoes(wire, *frames):
    for frame in frames:
        await wire.send(frame)
    assert [await wire.receive() for _ in frames] == list(frames)


async def test_frames_survive_loss_repeats_disorder_and_restarts(ends, monkeypatch):
    monkeypatch.setattr(waku_wire, "TRIES", 30)
    ends.network.loss, ends.network.repeats, ends.network.delay = 1 / 3, 0.3, 0.03
    await ends.serve()
    wire, sizes = await ends.call(), random.Random(1)
    for node in (ends.mine, ends.its):
        await echoes(wire, *(os.urandom(sizes.choice([0, 1, 900, 65535])) for _ in range(24)))
        node.restart()
    await echoes(wire, b"still here")
    assert ends.mine.dropped and ends.its.dropped


async def test_two_processes_share_a_node_and_one_leaves(ends):
    await ends.serve()
    window = await ends.call()
    other = logos_relay(ends.mine.url.replace("127.0.0.1", "localhost"))  # a link of its own
    cli = await carrier.dial(ends.route, other)
    await asyncio.gather(echoes(window, b"window"), echoes(cli, b"cli"))
    await cli.close()
    await echoes(window, b"alone")
    assert len({topic for topic, _ in ends.its.published}) == 2


async def test_junk_forgeries_and_recordings_cost_nothing(ends, monkeypatch):
    monkeypatch.setattr(waku_wire, "RESEND", 30)
    listener = await ends.serve()
    past = await ends.call()
    await echoes(past, b"over")
    await past.close()
    wire = await ends.call()
    await echoes(wire, b"before")
    await until(lambda: not wire.backlog)
    await ends.read_twice()
    recorded, answers = ends.mine.published + ends.its.published, len(ends.its.published)

    name, guess = wire.seal.name, Seal.to_call(public_key(new_secret()))
    stale = Packet(Flag.OPEN, time.time_ns() - 2 * waku.FRESH, bytes(16))
    forged = guess.wrap(Packet(Flag.CLOSE, time.time_ns(), bytes(16), 0, 10**6, 10**9))
    junk = [b"x", bytes(200), name, forged, name + forged[NAME:], Seal.to_call(KEY).wrap(stale)]
    junk += [recorded[0][1][:-1], *(os.urandom(90) for _ in range(10))]
    for batch in (junk, [payload for _, payload in recorded]):
        for topic in (DOOR, ends.its.published[-1][0]):
            for payload in batch:
                ends.network.inject(topic, payload)
            await ends.read_twice()
    assert len(ends.its.published) == answers
    assert list(listener._ended) == [past.seal.name]
    await echoes(wire, b"after")


async def test_a_daemon_that_has_restarted_says_so(ends):
    first = await ends.serve()
    wire = await ends.call()
    ends.network.loss = 1  # its goodbye is lost
    await first.close()
    ends.network.loss = 0
    await ends.serve()
    wire.tries = 1000
    await wire.send(b"anyone?")
    assert (await failure(wire.receive())).code == "unreachable"


async def test_an_absent_daemon_is_called_ever_less(ends, monkeypatch):
    monkeypatch.setattr(waku_wire, "RESEND", 0.005)
    assert "the daemon does not answer" in (await failure(ends.call())).message
    assert len(ends.mine.published) == waku_wire.TRIES
    await failure(ends.call())
    assert len(ends.mine.published) == waku_wire.TRIES + 1
    for _ in range(50):
        await failure(ends.call())
    assert len(ends.mine.published) == 50


async def test_a_session_is_thrifty(ends, monkeypatch):
    monkeypatch.setattr(waku_wire, "RESEND", 30)
    monkeypatch.setattr(waku_wire, "ACK_DELAY", 30)
    monkeypatch.setattr(waku_wire, "GATHER", 0.05)

    async def answer(wire):
        session, _ = await accept(wire, SECRET, heartbeat=0.02)
        ends.stack.push_async_callback(session.close)
        await echo(session)

    await ends.serve(answer)
    session = await connect(await ends.call(), new_secret(), KEY, b"", heartbeat=0.02)
    ends.stack.push_async_callback(session.close)
    await asyncio.gather(*(session.send(b"%d" % n) for n in range(20)))
    assert [await session.receive() for _ in range(20)] == [b"%d" % n for n in range(20)]
    for _ in range(3):
        await ends.read_twice()
    assert len(ends.mine.published) <= 4 >= len(ends.its.published)  # and so no heartbeat


async def test_an_idle_link_reads_seldom(ends, monkeypatch):
    await ends.serve()
    monkeypatch.setattr(waku_link, "IDLE_POLL", 0.2)
    monkeypatch.setattr(waku_link, "_BUSY_FOR", 0)
    ends.network.inject(DOOR, b"junk")
    await until(lambda: not ends.its.cache)
    await ends.read_twice()
    began = time.monotonic()
    await ends.read_twice()
    assert time.monotonic() - began > 0.35


async def test_a_spent_limit_is_told_at_once_and_a_daemon_outwaits_its_own(ends):
    await ends.serve()
    wire = await ends.call()
    ends.its.limit, wire.tries = 0, 1000
    await wire.send(b"held")
    await until(lambda: len(ends.mine.published) > 4)
    ends.its.limit = 100
    assert await wire.receive() == b"held"
    ends.mine.limit = 0
    await wire.send(b"more")
    for error in (await failure(wire.receive()), await failure(ends.call())):
        assert (error.code, "10 minutes" in error.message) == ("rate_limited", True)


@pytest.mark.parametrize(
    ("status", "text", "code", "words"),
    [
        (403, "", "relay_denied", "node of your own"),
        (404, "/relay endpoints are not available.", "relay_refused", "--relay=true"),
        (500, "Subscribe failed:Static sharding is used", "relay_refused", "preset"),
        (429, "", "rate_limited", "limiting"),
        (502, "Bad gateway", "service_failed", "fault"),
        (200, "<html>", "bad_reply", "form"),
        (200, '[{"payload": "not base64!"}]', "bad_reply", "form"),
    ],
)
async def test_a_node_that_refuses_or_babbles(ends, status, text, code, words):
    ends.mine.answer = status, text
    error = await failure(carrier.check(ends.mine.relay()))
    assert (error.code, words in error.message) == (code, True)


async def test_a_node_without_peers_and_one_that_is_gone():
    with running_waku(1) as network:
        relay = network.nodes[0].relay()
        error = await failure(carrier.dial(route_through(relay, KEY), relay))
        assert "has no peers" in error.message
    assert "--rest=true" in (await failure(carrier.check(relay))).message


def test_nodes_as_people_write_them():
    clean = logos_relay("http://node.example:8645")
    assert parse_relay([" HTTP://Node.example:8645/ "], Login()) == clean
    assert logos_relay("node.example:8645", " ") == clean
    for words in ("http://a http://b", "http://me:pw@a", "http://a/relay", "http://a:99999"):
        with pytest.raises(CorralError, match="one node's REST address"):
            parse_relay([words], Login())
    with pytest.raises(CorralError, match="no login"):
        parse_relay(["http://a"], parse_login(token="t"))


@pytest.mark.timeout(300)
async def test_an_approval_with_a_third_of_the_messages_dropped(world):
    """At the real pace, and within the real limit of 100 messages for each node."""
    owner, agent_id = world.owner, world.agent().id
    with running_waku(3, seed=1) as network:
        mine, its, broken = network.nodes
        added = await world.corral("relay", "add", "logos", mine.url, "--agent-node", its.url)
        assert "never run against Logos Messaging" in added.out
        broken.answer = 404, ""
        error = await failure(relays.use(owner, agent_id, "logos", agent_node=broken.url))
        assert f"no working Logos Messaging node at {broken.url}" in error.message
        assert (await relays.use(owner, agent_id, "logos")).agent.route.startswith("waku://")
        (found,) = (each for each in await examining.examine(owner) if each.code == "relay")
        assert "Your node answers" in found.message

        while allowance_at(mine.url).spare():
            allowance_at(mine.url).admit(100_000)
        connection = await owner.links.get(agent_id)
        bulk = LeaveRelay(("x" * 100,) * 1000)
        assert (await failure(connection.call(bulk))).code == "rate_limited"

        network.loss, network.repeats, network.delay = 1 / 3, 0.2, 0.2
        await owner.links.renew(agent_id)
        spend = await world.spend("60", reason="a confidential purchase")
        request = await until(lambda: owner.store.request(agent_id, spend["id"]), 120)
        approved = await approvals.approve(owner, request, acknowledged=True)
        assert (await approvals.outcome(owner, approved)).state is State.SETTLED
        assert world.balance() == 60 * USDC
        assert mine.dropped and its.dropped
        seen = b"".join(topic.encode() + data for topic, data in mine.published + its.published)
        for clear in (b"confidential", PAYEE[2:].encode(), bytes.fromhex(world.agent().daemon_key)):
            assert clear not in seen
        await owner.links.hang_up(agent_id)

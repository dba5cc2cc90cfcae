"""The suite that every carrier must pass. To add one, add it to CARRIERS and `routes`."""

import asyncio
import importlib.util
import os
import random
import time
from contextlib import AsyncExitStack

import pytest

from corral.channel import session as sessions
from corral.channel import unix
from corral.channel.carrier import MAX_FRAME, dial, listen
from corral.channel.relays import route_through
from corral.channel.session import MAX_MESSAGE, accept, connect, new_secret, public_key
from corral.channel.ssh_client import SshTarget
from corral.model.errors import CorralError
from support.nats import running_nats
from support.sshd import ALIAS, running_sshd
from support.waku import hurry, running_waku

CARRIERS = ["websocket", "unix", "ssh", "nats", "waku"]
APP, DAEMON = new_secret(), new_secret()
QUICK = 0.2  # a heartbeat that a busy machine still keeps

pytestmark = pytest.mark.timeout(60)


class Tap:
    """A wire under the control of whoever sits in the middle."""

    def __init__(self, wire):
        self.wire = wire
        self.receive = wire.receive
        self.close = wire.close
        self.sent = []
        self.rewrite = lambda frame: [frame]
        self.flowing = asyncio.Event()
        self.flowing.set()

    async def send(self, frame):
        self.sent.append(frame)
        await self.flowing.wait()
        for rewritten in self.rewrite(frame):
            await self.wire.send(rewritten)


class World:
    def __init__(self, stack):
        self.stack = stack
        self.accepted = asyncio.Queue()

    async def hold(self, wire):
        self.accepted.put_nowait(wire)
        await asyncio.Future()

    async def wires(self):
        near = await self.dial()
        self.stack.push_async_callback(near.close)
        self.near, self.far = Tap(near), Tap(await self.accepted.get())
        return self.near, self.far

    async def handshake(self, near, far, key=None, app=10, daemon=10):
        """Each end's result or error."""
        return await asyncio.gather(
            connect(near, APP, key or public_key(DAEMON), b"hello", heartbeat=app),
            accept(far, DAEMON, heartbeat=daemon),
            return_exceptions=True,
        )

    async def pair(self, **heartbeats):
        app, (daemon, self.hello) = await self.handshake(*await self.wires(), **heartbeats)
        self.stack.push_async_callback(app.close)
        self.stack.push_async_callback(daemon.close)
        return app, daemon


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with running_sshd(tmp_path_factory.mktemp("ssh")) as server:
        yield server


@pytest.fixture(scope="module")
def nats(tmp_path_factory):
    with running_nats(tmp_path_factory.mktemp("nats")) as node:
        yield node


@pytest.fixture
def waku(monkeypatch):
    hurry(monkeypatch)
    with running_waku() as network:
        network.recording, network.nodes[0].limit = False, 10_000
        yield network.nodes[0]


@pytest.fixture(params=CARRIERS)
def routes(request, tmp_path_factory, monkeypatch):
    """Where to listen, where to dial if that is somewhere else, and the relay."""
    path = tmp_path_factory.mktemp("home") / "owner.sock"
    match request.param:
        case "websocket":
            return "ws://127.0.0.1:0", None, None
        case "unix":
            return unix.route_to(path), None, None
        case "ssh":
            request.getfixturevalue("sshd").enter(monkeypatch)
            return unix.route_to(path), SshTarget(ALIAS).route(path), None
        case "nats" | "waku":
            relay = request.getfixturevalue(request.param).relay()
            return route_through(relay, public_key(DAEMON)), None, relay


@pytest.fixture
async def world(routes):
    here, there, relay = routes
    async with AsyncExitStack() as stack:
        world = World(stack)
        world.listener = await listen(here, world.hold, relay, DAEMON)
        world.dial = lambda: dial(there or world.listener.route, relay)
        stack.push_async_callback(world.listener.close)
        yield world


async def failure(awaitable):
    with pytest.raises(CorralError) as caught:
        await awaitable
    return caught.value.code


async def until(condition):
    while not condition():
        await asyncio.sleep(0.001)


def flip(frame, at=-1):
    altered = bytearray(frame)
    altered[at] ^= 1
    return bytes(altered)


async def test_both_ends_learn_who_they_talk_to(world):
    app, daemon = await world.pair()
    assert (app.peer_key, daemon.peer_key) == (public_key(DAEMON), public_key(APP))
    assert world.hello == b"hello"
    other, _ = await world.pair()
    assert app.id == daemon.id != other.id


@pytest.mark.parametrize("size", [0, 1, 65517, 65518, 65519, 2 * 65518, MAX_MESSAGE])
async def test_messages_cross_both_ways_at_once(world, size):
    app, daemon = await world.pair()
    up, down = os.urandom(size), os.urandom(size)
    await asyncio.gather(app.send(up), daemon.send(down))
    assert (await daemon.receive(), await app.receive()) == (up, down)
    assert max(map(len, world.near.sent)) <= MAX_FRAME


async def test_a_daemon_with_another_key(world):
    errors = await world.handshake(*await world.wires(), key=public_key(new_secret()))
    assert [error.code for error in errors] == ["wrong_key", "wrong_key"]
    assert len(world.near.sent) == 1  # the hello never left


async def test_an_impostor_never_gets_the_hello(world):
    near, far = await world.wires()
    await far.send(b"corral\0\1" + os.urandom(52))
    assert await failure(connect(near, APP, public_key(DAEMON), b"hello")) == "bad_frame"
    assert len(near.sent) == 1


def app_of_version(version):
    """A second copy of the module, as another release would be."""
    module = importlib.util.module_from_spec(sessions.__spec__)
    sessions.__spec__.loader.exec_module(module)
    module.PROTOCOL_VERSION = version
    return module


@pytest.mark.parametrize(("version", "older"), [(0, "app"), (2, "daemon")])
async def test_both_ends_name_the_older_one(world, version, older):
    near, far = await world.wires()
    dialling = app_of_version(version).connect(near, APP, public_key(DAEMON), b"")
    for error in await asyncio.gather(dialling, accept(far, DAEMON), return_exceptions=True):
        assert error.code == "version_mismatch"
        assert f"Upgrade the {older}" in error.message
        assert "://" not in error.message


async def test_the_version_cannot_be_rewritten_on_the_way(world):
    near, far = await world.wires()
    near.rewrite = lambda frame: [b"corral\0\1" + frame[8:]]
    far.rewrite = lambda frame: [b"corral\0\2" + frame[8:]]
    dialling = app_of_version(2).connect(near, APP, public_key(DAEMON), b"")
    results = await asyncio.gather(dialling, accept(far, DAEMON), return_exceptions=True)
    assert all(isinstance(result, CorralError) for result in results)


@pytest.mark.parametrize("junk", [b"", b"GET / HTTP/1.1", b"corral\0\1", b"corral\0\1" + bytes(48)])
async def test_junk_in_place_of_a_handshake(world, junk):
    near, far = await world.wires()
    await near.send(junk)
    assert await failure(accept(far, DAEMON)) == "bad_frame"
    assert await failure(near.receive()) == "unreachable"


async def test_handshakes_time_out(world, monkeypatch):
    monkeypatch.setattr(sessions, "HANDSHAKE_TIMEOUT", 0.05)
    near, _ = await world.wires()
    assert await failure(connect(near, APP, public_key(DAEMON), b"")) == "unreachable"
    _, far = await world.wires()
    assert await failure(accept(far, DAEMON)) == "unreachable"


@pytest.mark.parametrize(
    "attack",
    [
        lambda first, second: [first, first],
        lambda first, second: [first, flip(second)],
        lambda first, second: [first, flip(second, 0)],
        lambda first, second: [first, second[:-1]],
        lambda first, second: [first, b""],
        lambda first, second: [first, bytes(MAX_FRAME + 1)],
    ],
    ids=["replayed", "altered tag", "altered text", "shortened", "empty", "oversized"],
)
async def test_a_tampered_frame_ends_the_session(world, attack):
    app, daemon = await world.pair()
    world.near.rewrite = lambda frame: []
    await app.send(b"one")
    await app.send(b"two")
    for frame in attack(*world.near.sent[-2:]):
        await world.near.wire.send(frame)
    assert await daemon.receive() == b"one"
    assert await failure(daemon.receive()) == "bad_frame"
    assert await failure(daemon.send(b"more")) == "bad_frame"
    assert await failure(app.receive()) == "unreachable"


async def test_a_frame_out_of_order(world):
    app, daemon = await world.pair()
    world.near.rewrite = lambda frame: []
    await app.send(b"one")
    world.near.rewrite = lambda frame: [frame]
    await app.send(b"two")
    assert await failure(daemon.receive()) == "bad_frame"


async def test_a_frame_sent_back_to_its_sender(world):
    app, _ = await world.pair()
    await app.send(b"one")
    await world.far.wire.send(world.near.sent[-1])
    assert await failure(app.receive()) == "bad_frame"


async def test_a_whole_session_replayed(world):
    app, _ = await world.pair()
    await app.send(b"approve")
    recorded = world.near.sent
    near, far = await world.wires()
    for frame in recorded:
        await near.send(frame)
    assert await failure(accept(far, DAEMON)) == "bad_frame"


async def test_an_oversized_message_is_not_sent(world):
    app, daemon = await world.pair()
    assert await failure(app.send(bytes(MAX_MESSAGE + 1))) == "bad_frame"
    assert await failure(daemon.receive()) == "unreachable"


async def test_an_oversized_message_is_not_received(world):
    near, far = await world.wires()
    lax = app_of_version(1)
    lax.MAX_MESSAGE *= 2
    app, (daemon, _) = await asyncio.gather(
        lax.connect(near, APP, public_key(DAEMON), b""), accept(far, DAEMON)
    )
    await app.send(bytes(MAX_MESSAGE + 1))
    assert await failure(daemon.receive()) == "bad_frame"
    await asyncio.gather(app.close(), daemon.close())


async def test_concurrent_senders_never_interleave(world):
    app, daemon = await world.pair()
    sizes = random.Random(1)
    messages = [bytes([n]) * sizes.choice([1, 70_000, 200_000]) for n in range(150)]
    sending = asyncio.gather(*map(app.send, messages))
    assert [await daemon.receive() for _ in messages] == messages
    await sending


async def test_a_cancelled_send_goes_whole_or_not_at_all(world):
    app, daemon = await world.pair()
    world.near.flowing.clear()
    before = len(world.near.sent)
    big = os.urandom(200_000)
    begun, queued = asyncio.create_task(app.send(big)), asyncio.create_task(app.send(b"never"))
    await until(lambda: len(world.near.sent) > before)
    begun.cancel()
    queued.cancel()
    world.near.flowing.set()
    await app.send(b"next")
    assert [await daemon.receive(), await daemon.receive()] == [big, b"next"]


async def test_a_cancelled_receive_loses_nothing(world):
    app, daemon = await world.pair()
    world.near.rewrite = lambda frame: [frame] if len(frame) == MAX_FRAME else []
    await app.send(bytes(100_000))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(daemon.receive(), 0.02)
    await world.near.wire.send(world.near.sent[-1])
    assert await daemon.receive() == bytes(100_000)


async def test_last_words_arrive_even_if_the_peer_talks_over_them(world):
    app, daemon = await world.pair()
    words = [bytes([n]) for n in range(66)]  # two more than a session holds unread
    for word in words:
        await daemon.send(word)
    await daemon.close()
    with pytest.raises(CorralError):
        while True:
            await app.send(b"anyone?")
    assert [await app.receive() for _ in words] == words
    assert await failure(app.receive()) == "unreachable"


async def test_closing_wakes_every_caller_and_leaves_no_task(world):
    near, far = await world.wires()
    tasks = asyncio.all_tasks()
    app, (daemon, _) = await world.handshake(near, far)
    near.flowing.clear()
    waiting = asyncio.gather(failure(app.receive()), failure(app.send(b"x")))
    await until(lambda: len(near.sent) == 3)
    await asyncio.gather(app.close(), app.close(), daemon.close())
    assert await waiting == ["unreachable", "unreachable"]
    assert asyncio.all_tasks() <= tasks


async def test_closing_the_listener_ends_its_sessions(world):
    app, _ = await world.pair()
    await world.listener.close()
    assert await failure(app.receive()) == "unreachable"
    assert await failure(world.dial()) == "unreachable"


@pytest.mark.parametrize(("app_beat", "daemon_beat"), [(QUICK, 60), (60, QUICK)])
async def test_an_idle_session_lives_on_whatever_the_intervals(world, app_beat, daemon_beat):
    app, daemon = await world.pair(app=app_beat, daemon=daemon_beat)
    async with asyncio.timeout(20):
        await until(lambda: min(len(world.near.sent), len(world.far.sent)) > 6)
    await app.send(b"still here")
    assert await daemon.receive() == b"still here"


async def test_a_slow_reader_holds_the_sender_back_without_losing_it(world):
    app, daemon = await world.pair(app=QUICK, daemon=QUICK)
    message = bytes(MAX_MESSAGE)
    sending = asyncio.gather(*(app.send(message) for _ in range(16)))
    async with asyncio.timeout(20):
        await until(lambda: len(world.far.sent) > 6)
    assert not sending.done()
    for _ in range(16):
        assert await daemon.receive() == message
    await sending


@pytest.mark.parametrize("unread", [0, 100])
async def test_silence_ends_a_receive_and_a_blocked_send(world, unread):
    app, daemon = await world.pair(app=QUICK, daemon=QUICK)
    for _ in range(unread):
        await daemon.send(b"unread")
    world.near.flowing.clear()
    world.far.flowing.clear()
    world.near.close = world.far.close = lambda: asyncio.sleep(0)
    codes = await asyncio.gather(failure(app.send(b"blocked")), failure(daemon.receive()))
    assert codes == ["unreachable", "unreachable"]


async def test_a_pause_of_this_process_is_not_the_peers_silence(world):
    app, daemon = await world.pair(app=QUICK, daemon=QUICK)
    time.sleep(4 * QUICK)  # the pause under test
    before = len(world.far.sent)
    async with asyncio.timeout(20):
        await until(lambda: len(world.far.sent) > before)
    await daemon.send(b"awake")
    assert await app.receive() == b"awake"

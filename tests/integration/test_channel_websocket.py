"""What is particular to the WebSocket carrier, and what shows on a real TCP connection."""

import asyncio
import logging
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest
from websockets.asyncio.client import connect as websocket_connect
from websockets.exceptions import InvalidStatus

from corral.channel import carrier, lobby
from corral.channel.carrier import dial, listen
from corral.channel.session import MAX_MESSAGE, accept, connect, new_secret, public_key
from corral.model.errors import CorralError
from support.proxy import Proxy, websocket_frames

APP, DAEMON = new_secret(), new_secret()
ANY_PORT = "ws://127.0.0.1:0"

pytestmark = pytest.mark.timeout(60)


async def echo(wire):
    session, _ = await accept(wire, DAEMON)
    try:
        while True:
            await session.send(await session.receive())
    finally:
        await session.close()


@pytest.fixture
async def listener():
    listener = await listen(ANY_PORT, echo)
    yield listener
    await listener.close()


@pytest.fixture
async def proxy(listener):
    async with Proxy(listener.route) as proxy:
        yield proxy


async def open_session(route, hello=b"", **options):
    return await connect(await dial(route), APP, public_key(DAEMON), hello, **options)


async def echoes(session, message=b"ping"):
    await session.send(message)
    return await session.receive() == message


async def open_socket(route):
    return await asyncio.open_connection("127.0.0.1", urlsplit(route).port)


async def failure(awaitable):
    with pytest.raises(CorralError) as caught:
        await awaitable
    return caught.value


async def test_an_eavesdropper_reads_only_the_version(proxy):
    session = await open_session(proxy.route, b"the pairing secret")
    assert await echoes(session, b"pay 500 USDC " * 10_000)
    await session.close()
    # The dialler's header is masked on the wire, so finding it shows that unmasking works.
    assert websocket_frames(proxy.recordings[0].up)[0].startswith(b"corral\0\1")
    seen = proxy.seen()
    for private in (b"pairing secret", b"500 USDC", public_key(APP), public_key(DAEMON)):
        assert private not in seen
    for header in (b"permessage-deflate", b"User-Agent", b"Server:"):
        assert header not in seen


async def test_a_cut(proxy):
    session = await open_session(proxy.route)
    proxy.cut()
    assert (await failure(session.receive())).code == "unreachable"
    await session.close()


async def test_a_stall_ends_a_receive_and_a_send_on_full_buffers(proxy):
    session = await open_session(proxy.route, heartbeat=0.2)
    assert await echoes(session)
    proxy.stall()

    async def flood():
        while True:
            await session.send(bytes(MAX_MESSAGE))

    async with asyncio.timeout(8):
        errors = await asyncio.gather(failure(flood()), failure(session.receive()))
        await session.close()
    assert [error.code for error in errors] == ["unreachable", "unreachable"]


async def test_dialling_times_out(proxy, monkeypatch):
    monkeypatch.setattr(carrier, "DIAL_TIMEOUT", 0.05)
    proxy.stall()
    assert "did not answer" in (await failure(dial(proxy.route))).message


async def test_the_listener_closes_promptly_whatever_its_callers_do(listener, proxy):
    _, silent = await open_socket(listener.route)
    unfinished = await dial(listener.route)
    stalled = await open_session(proxy.route)
    assert await echoes(stalled)
    proxy.stall()
    start = time.monotonic()
    await listener.close()
    assert time.monotonic() - start < 4
    assert (await failure(unfinished.receive())).code == "unreachable"
    silent.close()
    proxy.cut()
    await stalled.close()


@pytest.mark.parametrize("bug", [False, True])
async def test_the_wire_closes_when_its_handler_ends(caplog, bug):
    async def handler(wire):
        await wire.send(b"bye")
        assert not bug

    listener = await listen(ANY_PORT, handler)
    wire = await dial(listener.route)
    assert await wire.receive() == b"bye"
    assert (await failure(wire.receive())).code == "unreachable"
    await listener.close()
    assert ("Serving a connection failed" in caplog.text) == bug


async def test_strangers_cannot_crowd_the_owner_out(listener, monkeypatch):
    monkeypatch.setattr(lobby, "MAX_STRANGERS", 4)
    established = await open_session(listener.route)
    assert await echoes(established)
    sockets = [await open_socket(listener.route) for _ in range(4)]
    wires = [await dial(listener.route) for _ in range(8)]
    async with asyncio.timeout(4):  # sooner than any handshake times out
        assert [await reader.read() for reader, _ in sockets] == [b""] * 4
        for wire in wires[:4]:
            await failure(wire.receive())
        newcomer = await open_session(listener.route)
    assert await echoes(newcomer)
    assert await echoes(established)
    await asyncio.gather(*(each.close() for each in [newcomer, established, *wires]))
    for _, writer in sockets:
        writer.close()


async def test_a_web_page_is_refused(listener):
    with pytest.raises(InvalidStatus, match="403"):
        await websocket_connect(listener.route, origin="http://127.0.0.1", proxy=None)


async def test_junk_is_not_logged(listener, caplog):
    caplog.set_level(logging.INFO)
    for junk in (b"", b"\x16\x03\x01junk\r\n\r\n", b"GET / HTTP/1.1\r\nHost: x\r\n\r\n"):
        reader, writer = await open_socket(listener.route)
        writer.write(junk)
        writer.write_eof()
        await reader.read()
        writer.close()
    wire = await dial(listener.route)
    await wire.send(b"junk")
    await failure(wire.receive())
    await listener.close()
    assert caplog.text == ""


async def test_a_proxy_in_the_environment_is_ignored(listener, proxy, monkeypatch):
    for name in ("ws_proxy", "http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    await (await dial(listener.route)).close()
    assert proxy.recordings == []


@pytest.mark.parametrize("answer", ["HTTP/1.1 302 Found\r\nLocation: {}\r\n\r\n", "SSH-2.0\r\n"])
async def test_another_server_is_named_as_such_and_not_followed(proxy, answer):
    async def respond(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(answer.format(proxy.route).encode())
        writer.close()

    async with await asyncio.start_server(respond, "127.0.0.1", 0) as server:
        error = await failure(dial(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"))
    assert (error.code, "not a Corral daemon" in error.message) == ("unreachable", True)
    assert proxy.recordings == []


async def test_a_route_as_typed(listener):
    session = await open_session(f" {listener.route.upper()}/\n")
    assert await echoes(session)
    await session.close()


@pytest.mark.parametrize(
    "route",
    [
        "",
        "127.0.0.1:1",
        "http://127.0.0.1:1",
        "ws://",
        "ws://127.0.0.1:port",
        "ws://127.0.0.1:70000",
        "ws://127.0.0.1 :1",
        "ws://127..1:1",
        "ws://[::1",
        "ws://owner:hunter2@127.0.0.1:1",
        "ws://127.0.0.1:1/" + "a" * 255,
    ],
)
async def test_a_bad_route(route):
    for error in (await failure(dial(route)), await failure(listen(route, echo))):
        assert error.code == "bad_route"
        assert "hunter2" not in error.message


async def test_routes_that_work_only_one_way():
    assert (await failure(dial(ANY_PORT))).code == "bad_route"
    assert (await failure(listen("ws://127.0.0.1", echo))).code == "bad_route"
    assert (await failure(listen("wss://127.0.0.1:0", echo))).code == "bad_route"


async def test_a_port_in_use(listener):
    assert (await failure(listen(listener.route, echo))).code == "port_in_use"


def test_dialling_does_not_import_the_server():
    script = "import sys, corral.channel.session, corral.channel.websocket; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "websockets.asyncio.client" in modules
    assert "websockets.asyncio.server" not in modules

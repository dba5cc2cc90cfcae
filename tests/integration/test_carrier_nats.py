"""What is particular to the NATS carrier, against real servers."""

import asyncio
import base64
import binascii
import json
import os
import time
from contextlib import AsyncExitStack

import nkeys
import pytest

from corral.channel import nats, nats_link, nats_wire
from corral.channel.carrier import dial, listen
from corral.channel.relays import parse_login, parse_relay, route_through
from corral.model.errors import CorralError
from corral.protocol.relays import Login
from support.nats import PASSWORD, running_cluster, running_nats
from support.proxy import Proxy
from support.world import until

KEY = bytes(32)


async def echo(wire):
    while True:
        await wire.send(await wire.receive())


async def failure(awaitable):
    with pytest.raises(CorralError) as caught:
        await awaitable
    return caught.value


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def node(tmp_path):
    with running_nats(tmp_path) as node:
        yield node


async def serve(stack, relay, key=KEY):
    listener = await listen(route_through(relay, key), echo, relay)
    stack.push_async_callback(listener.close)


async def call(stack, relay, key=KEY):
    wire = await dial(route_through(relay, key), relay)
    stack.push_async_callback(wire.close)
    await wire.send(b"hello")
    assert await wire.receive() == b"hello"
    return wire


async def answers(stack, relay):
    try:
        return await call(stack, relay)
    except CorralError:
        return None


async def by_proxy(stack, node):
    proxy = await stack.enter_async_context(Proxy(f"nats://{node.server}"))
    return proxy, parse_relay([proxy.route], Login())


def new_nkey(prefix):
    seed = bytes([nkeys.PREFIX_BYTE_SEED | prefix >> 5, (prefix & 31) << 3]) + os.urandom(32)
    seed += binascii.crc_hqx(seed, 0).to_bytes(2, "little")
    return nkeys.from_seed(bytearray(base64.b32encode(seed).rstrip(b"=")))


def jwt(issuer, subject, **claims):
    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    body = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode(), "iat": 1}
    parts = {"typ": "JWT", "alg": "ed25519-nkey"}, body | {"nats": claims | {"version": 2}}
    signed = b".".join(encode(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + encode(issuer.sign(signed))).decode()


def logins(kind):
    """A server's configuration, a login that it takes and one that it does not."""
    user, other = new_nkey(nkeys.PREFIX_BYTE_USER), new_nkey(nkeys.PREFIX_BYTE_USER)
    seeds = [each.seed.decode() for each in (user, other)]
    if kind == "token":
        return 'authorization { token: "s3cret" }', {"token": "s3cret\n"}, {"token": "guess"}
    if kind == "nkey":
        config = f"authorization {{ users: [{{nkey: {user.public_key.decode()}}}] }}"
        return config, *({"creds": seed} for seed in seeds)
    operator, account = new_nkey(nkeys.PREFIX_BYTE_OPERATOR), new_nkey(nkeys.PREFIX_BYTE_ACCOUNT)
    free = {"subs": -1, "data": -1, "payload": -1}
    known = jwt(operator, account, type="account", limits=free | {"conn": -1})
    config = (
        f'operator: "{jwt(operator, operator, type="operator")}"\nresolver: MEMORY\n'
        f'resolver_preload: {{ {account.public_key.decode()}: "{known}" }}'
    )
    start = f"-----BEGIN NATS USER JWT-----\r\n{jwt(account, user, type='user', **free)}\r\n"
    return config, *({"creds": f"{start}-----BEGIN USER NKEY SEED-----\r\n{s}"} for s in seeds)


@pytest.mark.parametrize("kind", ["token", "nkey", "creds"])
async def test_each_kind_of_login(tmp_path, kind):
    config, right, wrong = logins(kind)
    with running_nats(tmp_path, config) as node:
        relay = node.relay(**right)
        async with AsyncExitStack() as stack:
            await serve(stack, relay)
            await call(stack, relay)
        assert repr(relay.login) == f"Login({kind})"
        for refused in (node.relay(**wrong), node.relay()):
            assert (await failure(nats.check(refused))).code == "relay_denied"


async def test_tls_and_a_password(tmp_path, stack):
    with running_cluster(tmp_path) as cluster:
        await serve(stack, cluster.relay(servers=cluster.servers[:1]))
        await until(lambda: answers(stack, cluster.relay(servers=cluster.servers[1:])))
        assert (await failure(nats.check(cluster.relay("guess")))).code == "relay_denied"
        no_authority = parse_relay(cluster.servers, cluster.relay().login)
        other_name = cluster.relay(servers=[f"localhost:{cluster.nodes[0].port}"])
        for relay in (no_authority, other_name):
            assert (await failure(nats.check(relay))).code == "relay_untrusted"


async def test_a_server_without_tls_never_gets_the_password(node, stack):
    proxy, plain = await by_proxy(stack, node)
    relay = parse_relay(plain.servers, parse_login(user="corral", password=PASSWORD))
    assert (await failure(nats.check(relay))).code == "relay_untrusted"
    assert PASSWORD.encode() not in b"".join(proxy.streams())


@pytest.mark.parametrize(
    ("config", "code"),
    [
        ("max_payload: 4KB", "bad_relay"),
        (
            "no_auth_user: a\n"
            "authorization { users: [{user: a, password: b, permissions: {subscribe: x}}] }",
            "relay_denied",
        ),
    ],
)
async def test_a_server_that_could_not_carry_a_session(tmp_path, config, code):
    with running_nats(tmp_path, config) as node:
        assert (await failure(nats.check(node.relay()))).code == code


def test_relays_as_people_write_them():
    token = parse_login(token="t")
    relay = parse_relay([" TLS://A.example/, a.example:4222 [::1]:1"], Login())
    assert (relay.servers, relay.tls) == (("a.example:4222", "[::1]:1"), True)
    assert parse_relay(["nats://a.example"], token).tls
    assert not parse_relay(["nats://localhost"], token).tls
    for servers in ([], ["me:hunter2@a"], ["ftp://a"], ["a:0"], [f"a{n}" for n in range(17)]):
        with pytest.raises(CorralError) as caught:
            parse_relay(servers, Login())
        assert caught.value.code == "bad_relay" and "hunter2" not in caught.value.message
    for login in ({"user": "a"}, {"token": "t", "creds": "x"}, {"creds": "no seed"}):
        with pytest.raises(CorralError):
            parse_login(**login)


async def test_a_damaged_certificate(node):
    pem = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"
    assert (await failure(nats.check(parse_relay([node.server], Login(), pem)))).code == "bad_relay"


async def test_a_missing_daemon_is_noticed_at_once(node):
    error = await failure(dial(route_through(node.relay(), KEY), node.relay()))
    assert "the daemon is not connected" in error.message  # not the words of a timeout


async def test_a_thousand_wires_share_one_connection(node, stack):
    await serve(stack, node.relay())
    proxy, relay = await by_proxy(stack, node)
    for _ in range(10):  # one daemon takes only so many handshakes at once
        wires = await asyncio.gather(*(call(stack, relay) for _ in range(100)))
        await asyncio.gather(*(wire.send(b"second frame") for wire in wires))
        await asyncio.gather(*(wire.receive() for wire in wires))
    assert len(proxy.recordings) == 1


async def test_a_dead_relay_is_not_stampeded_and_is_found_again(node, stack):
    await serve(stack, node.relay())
    wire = await call(stack, node.relay())
    proxy, relay = await by_proxy(stack, node)
    node.kill()
    assert (await failure(wire.receive())).code == "unreachable"
    assert (await failure(nats.check(node.relay()))).code == "relay_unreachable"
    began = time.monotonic()
    for _ in range(300):
        assert (await failure(call(stack, relay))).code == "relay_unreachable"
    assert len(proxy.recordings) <= 1 + 2 * (time.monotonic() - began)
    await asyncio.to_thread(node.start)
    await until(lambda: answers(stack, relay))


async def test_a_daemon_that_lost_the_relay_tells_its_idle_callers(node, stack, monkeypatch):
    monkeypatch.setattr(nats_wire, "_TAIL_CHECK", 60)  # the caller says nothing more
    proxy, relay = await by_proxy(stack, node)
    await serve(stack, relay)
    wire = await call(stack, node.relay())
    proxy.cut()
    assert (await failure(asyncio.wait_for(wire.receive(), 20))).code == "unreachable"
    await call(stack, node.relay())


async def test_a_relay_that_stalls_is_given_up(node, stack, monkeypatch):
    await serve(stack, node.relay())
    monkeypatch.setattr(nats_link, "PING_INTERVAL", 0.5)
    proxy, relay = await by_proxy(stack, node)
    wire = await call(stack, relay)
    proxy.stall()
    assert "relay was lost" in (await failure(wire.receive())).message
    proxy.resume()
    await call(stack, relay)


@pytest.mark.parametrize("fault", ["last lost", "reordered", "repeated"])
async def test_a_fault_in_delivery_ends_the_wire(node, stack, monkeypatch, fault):
    monkeypatch.setattr(nats_wire, "_TAIL_CHECK", 0.05)
    await serve(stack, node.relay())
    wire, held = await call(stack, node.relay()), []
    post, wire._post = wire._post, held.append
    await wire.send(b"one")
    await wire.send(b"two")
    wire._post = post
    for message in {"last lost": held[:1], "reordered": held[::-1], "repeated": held * 2}[fault]:
        post(message)
    async with asyncio.timeout(20):
        with pytest.raises(CorralError):
            while True:
                await wire.receive()
    await call(stack, node.relay())

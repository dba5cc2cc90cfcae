"""An owner and a real daemon over every carrier, from pairing to payment."""

import asyncio
import os
import signal
from contextlib import AsyncExitStack

import nats
import psutil
import pytest

from corral.channel.nats_link import links
from corral.channel.pairing import PairingCode
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.owner import approvals, fleet, fleet_record, relays
from corral.sandbox.daemons import DaemonProcess
from support.nats import PASSWORD, running_cluster, running_nats
from support.proxy import Proxy, on_signing
from support.sshd import running_sshd
from support.waku import running_waku
from support.world import PAYEE, USDC, playground, run, until


@pytest.fixture
async def world(tmp_path_factory, anvil):
    """In a folder whose path is short enough for sshd."""
    async with playground(tmp_path_factory.mktemp("w"), anvil) as played:
        yield played


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


def sockets(daemon):
    return psutil.Process(daemon.process.pid).net_connections("inet")


def ports(daemon):
    return [each for each in sockets(daemon) if each.status == psutil.CONN_LISTEN]


async def pushed(world, spend):
    """Without asking the daemon."""
    return await until(lambda: world.owner.store.request(world.agent().id, spend["id"]))


async def pay(world, request):
    approved = await approvals.approve(world.owner, request, acknowledged=True)
    assert (await approvals.outcome(world.owner, approved)).state is State.SETTLED


async def restart(world, *options):
    await world.daemon().stop()
    world.daemon().start(*options)
    await world.daemon().ready()


@pytest.mark.parametrize("carrier", ["ws", "unix", "ssh", "nats", "waku"])
async def test_pair_ask_approve_and_catch_up(stack, world, carrier, tmp_path, monkeypatch):
    owner, options = world.owner, []
    if carrier == "ws":
        proxy = await stack.enter_async_context(Proxy(world.agent().route))
        options = ["--route", proxy.route]
    else:
        await restart(world, "--listen", "none")
    if carrier == "ssh":
        sshd = stack.enter_context(running_sshd(tmp_path))
        sshd.enter(monkeypatch)
        options = ["--route", f"ssh://{sshd.target()}"]
    code = await world.corral_agent("pair", "--json", *options)
    agent = await fleet.pair(owner, code.json["code"], "scout")
    if carrier == "nats":
        await relays.add(owner, "home", stack.enter_context(running_nats(tmp_path)).relay())
    if carrier == "waku":
        mine, its = stack.enter_context(running_waku()).nodes
        await relays.add(owner, "home", mine.relay(its))
    if carrier in ("nats", "waku"):
        agent = (await relays.use(owner, agent.id, "home")).agent
    assert agent.route.startswith(f"{carrier}://")
    assert bool(ports(world.daemon())) == (carrier == "ws")

    owner.links.keep(agent.id)
    await pay(world, await pushed(world, await world.spend("60")))

    # Locked: the device's keys alone must be enough to redial.
    keys = owner.keys.owner
    owner.keys.lock()
    owner.links.drop(agent.id)
    await until(lambda: not world.agent().link.up)
    missed = await world.spend("70")
    await world.restart()
    owner.links.keep(agent.id)
    request = await pushed(world, missed)
    owner.keys.owner = keys
    await pay(world, request)
    assert world.balance() == 130 * USDC


async def test_a_new_daemon_has_no_port_and_joins_a_relay_while_it_runs(stack, world, tmp_path):
    daemon = DaemonProcess("hidden", tmp_path / "hidden", listen=None)
    stack.push_async_callback(daemon.stop)
    node = stack.enter_context(running_nats(tmp_path, f'authorization {{ token: "{PASSWORD}" }}'))
    await daemon.ready()
    assert sockets(daemon) == []

    (tmp_path / "token").write_text(PASSWORD + "\n")
    login = f"nats://{node.server}", "--token-file", tmp_path / "token", "--json"
    joined = await run("corral-agent", "relay", "join", *login, env=daemon.env)
    code = PairingCode.parse(joined.json["code"])
    assert PASSWORD not in code.route
    with pytest.raises(CorralError, match="corral relay add"):
        await fleet.pair(world.owner, code.encode(), "hidden")
    await relays.add(world.owner, "home", node.relay(token=PASSWORD))
    await until(lambda: "nats://" in daemon.log.read_text())
    assert (await fleet.pair(world.owner, code.encode(), "hidden")).link.up
    assert not ports(daemon)

    listed = await run("corral-agent", "relay", "list", env=daemon.env)
    assert node.server in listed.out and PASSWORD not in listed.out + daemon.log.read_text()
    await run("corral-agent", "relay", "leave", node.server, "--yes", env=daemon.env)
    await until(lambda: not sockets(daemon))


async def test_the_relay_verbs_and_what_a_relay_gets_to_see(stack, world, tmp_path):
    owner, direct = world.owner, world.agent().route
    config = f'authorization {{ user: corral, password: "{PASSWORD}" }}'
    node = stack.enter_context(running_nats(tmp_path, config))
    (tmp_path / "password").write_text(PASSWORD + "\r\n")
    login = f"nats://{node.server}", "--user", "corral", "--password-file", tmp_path / "password"
    assert (await world.corral("relay", "add", "Home", *login)).status == 0
    route = (await world.corral("relay", "use", "scout", "home", "--json")).json["route"]
    (listed,) = (await world.corral("relay", "list", "--json")).json
    assert (listed["login"], listed["agents"]) == ("password", ["scout"])
    assert (await world.corral("relay", "remove", "home", "-y", "--json")).code == "relay_in_use"
    keys, custody = owner.keys.need_owner(), await owner.custody("sandbox", signing=True)
    (found,) = await custody.discover(keys)
    assert fleet_record.unseal(keys, found).route == route == world.agent().route

    seen = []

    async def overhear(message):
        seen.append(message.subject.encode() + message.data)

    listener = await nats.connect(node.server, user="corral", password=PASSWORD)
    await listener.subscribe(">", cb=overhear)
    await listener.flush()
    spend = await world.spend("60", reason="a confidential purchase")
    await pay(world, await world.request(spend))
    await listener.drain()
    assert len(seen) > 8
    for clear in ("confidential", PAYEE[2:], spend["id"], "scout", "Approve", world.agent().id):
        assert clear.encode() not in b"".join(seen)

    stored = b"".join(file.read_bytes() for file in owner.home.rglob("*") if file.is_file())
    assert PASSWORD.encode() not in stored + world.daemon().log.read_bytes() + route.encode()

    node.kill()
    with pytest.raises(CorralError) as caught:
        await relays.use(owner, world.agent().id, "home")
    assert caught.value.code == "relay_unreachable"
    assert (await relays.use(owner, world.agent().id, None)).agent.route == direct
    assert (await world.corral_agent("relay", "list", "--json")).json == []
    relays.remove(owner, "HOME")
    assert relays.listed(owner) == []


async def test_a_route_changes_only_once_the_daemon_is_there(stack, world, tmp_path):
    """The owner takes the relay's only connection, so the daemon is turned away."""
    owner, before = world.owner, world.agent()
    node = stack.enter_context(running_nats(tmp_path, "max_connections: 1"))
    _, release = await links.take(node.relay())
    stack.push_async_callback(release)
    await relays.add(owner, "home", node.relay())
    with pytest.raises(CorralError, match=r"scout's machine cannot reach .* route is unchanged"):
        await relays.use(owner, before.id, "home")
    assert world.agent().route == before.route
    assert (await world.corral_agent("relay", "list", "--json")).json == []


async def test_a_cluster_loses_a_node_in_mid_approval(stack, world, tmp_path):
    owner, agent_id = world.owner, world.agent().id
    cluster = stack.enter_context(running_cluster(tmp_path))
    await relays.add(owner, "home", cluster.relay())
    await relays.use(owner, agent_id, "home")
    # Other settings for the relay in use end the very session that delivers them.
    await relays.add(owner, "home", cluster.relay(servers=cluster.servers[::-1]))
    await relays.use(owner, agent_id, "home")
    owner.links.keep(agent_id)
    request = await pushed(world, await world.spend("60"))

    connected = {each.raddr.port for each in sockets(world.daemon()) if each.raddr}
    (node,) = (node for node in cluster.nodes if node.port in connected)

    # Stopped at the moment of signing, so that the approval is caught inside it.
    def freeze_node():
        node.process.send_signal(signal.SIGSTOP)
        os.waitpid(node.process.pid, os.WUNTRACED)  # the signal alone takes hold a moment later

    on_signing(owner, freeze_node)
    approving = asyncio.create_task(approvals.approve(owner, request, acknowledged=True))
    await until(lambda: owner.store.request(agent_id, request.id).approval)
    assert world.balance() == 0
    node.kill()
    await asyncio.gather(approving, return_exceptions=True)

    await until(lambda: owner.store.request(agent_id, request.id).reported.state is State.SETTLED)
    assert (await approvals.outcome(owner, request)).state is State.SETTLED
    assert world.balance() == 60 * USDC

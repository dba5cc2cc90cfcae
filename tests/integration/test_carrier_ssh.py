"""Logging in to a real sshd, and what is particular to the SSH and Unix carriers."""

import asyncio
import os
import subprocess

import asyncssh
import pytest

from corral.channel import lobby, unix
from corral.channel.carrier import dial, listen
from corral.channel.ssh_client import SshTarget, connect
from corral.model.errors import CorralError
from support.sshd import ALIAS, free_port, running_sshd
from support.world import until


@pytest.fixture
def sshd(request, tmp_path, monkeypatch):
    with running_sshd(tmp_path, *getattr(request, "param", ())) as server:
        server.enter(monkeypatch)
        yield server


async def echo(wire):
    while True:
        await wire.send(await wire.receive())


async def echoes(wire):
    await wire.send(b"hello")
    return await wire.receive() == b"hello"


@pytest.fixture
async def socket_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("a b") / "owner.sock"
    listener = await listen(unix.route_to(path), echo)
    yield path
    await listener.close()


async def failure(awaitable):
    with pytest.raises(CorralError) as caught:
        await awaitable
    return caught.value


def answering(answer, asked):
    async def ask(*question):
        asked.append(question)
        return answer

    return ask


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (" box ", SshTarget("box")),
        ("me@box.example:2222", SshTarget("box.example", "me", 2222)),
        ("SSH://me@[::1]:22/", SshTarget("::1", "me", 22)),
        ("me@corp.example@box", SshTarget("box", "me@corp.example")),
    ],
)
def test_targets_as_people_write_them(text, target):
    assert SshTarget.parse(text) == target == SshTarget.parse(str(target))


@pytest.mark.parametrize(
    "text",
    ["", "-oProxyCommand=x", "-l@box", "a b", "$(id)", "%h", "a;b@box", "me:pw@box", "box:0", "é"],
)
def test_a_target_holds_nothing_that_a_command_line_would_read(text):
    with pytest.raises(CorralError) as caught:
        SshTarget.parse(text)
    assert caught.value.code == "bad_host"


@pytest.mark.parametrize(
    "route",
    ["ssh://-x/owner.sock", "ssh://{ssh}", "ssh://{ssh}{tmp}/x.sock", "unix://{tmp}/x.sock"],
)
async def test_a_route_leads_only_to_a_daemons_socket(route, tmp_path):
    route = route.format(ssh=f"127.0.0.1:{free_port()}", tmp=tmp_path)
    assert (await failure(dial(route))).code == "bad_route"


async def test_an_alias_is_honoured_and_the_agent_is_used_but_not_forwarded(
    sshd, tmp_path_factory, monkeypatch
):
    path = tmp_path_factory.mktemp("agent") / "socket"
    with subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.PIPE) as process:
        try:
            await asyncio.to_thread(process.stdout.readline)
            async with asyncssh.connect_agent(str(path)) as agent:
                await agent.add_keys([str(sshd.client_key)])
            sshd.client_key.unlink()
            assert (await failure(connect(SshTarget(ALIAS)))).code == "ssh_denied"
            monkeypatch.setenv("SSH_AUTH_SOCK", str(path))
            with (sshd.home / ".ssh" / "config").open("a") as config:
                config.write(" ForwardAgent yes\n")
            async with await connect(SshTarget(ALIAS)) as connection:
                ran = await connection.run('echo "[$SSH_AUTH_SOCK]"; test -t 1 || echo plain')
            assert ran.stdout == "[]\nplain\n"
        finally:
            process.terminate()


async def test_a_jump_host(sshd):
    with (sshd.home / ".ssh" / "config").open("a") as config:
        config.write(f"Host inner\n HostName 127.0.0.1\n Port {sshd.port}\n ProxyJump {ALIAS}\n")
    async with await connect(SshTarget("inner")) as connection:
        assert (await connection.run("echo in")).stdout == "in\n"
    assert sshd.logins() == 2


async def test_an_unknown_host_key_needs_a_yes(sshd):
    sshd.known_hosts.write_text("# no newline")
    target, asked = SshTarget.parse(sshd.target()), []
    assert (await failure(connect(target))).code == "unknown_host_key"
    assert (await failure(connect(target, trust=answering(False, [])))).code == "unknown_host_key"
    assert (sshd.known_hosts.read_text(), sshd.logins()) == ("# no newline", 0)
    (await connect(target, trust=answering(True, asked))).close()
    assert asked == [(f"[127.0.0.1]:{sshd.port}", sshd.host_key.get_fingerprint())]
    (await connect(target)).close()


@pytest.mark.parametrize("algorithm", ["ssh-ed25519", "ecdsa-sha2-nistp256"])
async def test_a_changed_host_key_is_always_refused(sshd, socket_path, algorithm):
    sshd.change_host_key(algorithm)
    target, asked, before = SshTarget(ALIAS), [], sshd.known_hosts.read_text()
    assert (await failure(connect(target, trust=answering(True, asked)))).code == "host_key_changed"
    assert (await failure(dial(target.route(socket_path)))).code == "host_key_changed"
    assert (asked, sshd.logins(), sshd.known_hosts.read_text()) == ([], 0, before)


async def test_a_key_with_a_passphrase(sshd):
    command = ["ssh-keygen", "-p", "-N", "open sesame", "-f", sshd.client_key]
    subprocess.run(command, check=True, capture_output=True)
    target = SshTarget(ALIAS)
    assert (await failure(connect(target))).code == "ssh_denied"


async def test_a_host_that_is_off_and_a_broken_config(sshd):
    sshd.stop()
    assert (await failure(connect(SshTarget(ALIAS)))).code == "unreachable"
    (sshd.home / ".ssh" / "config").write_text("Port many\n")
    assert (await failure(connect(SshTarget("127.0.0.1", port=sshd.port)))).code == "ssh_config"


async def test_all_wires_to_a_host_share_one_login(sshd, socket_path):
    wires = await asyncio.gather(*(dial(SshTarget(ALIAS).route(socket_path)) for _ in range(30)))
    await wires.pop().close()
    assert all(await asyncio.gather(*map(echoes, wires)))
    assert sshd.logins() == 1
    await asyncio.gather(*(wire.close() for wire in wires))
    await until(lambda: "Disconnected from user" in sshd.log.read_text())


@pytest.mark.parametrize(
    "sshd", [["AllowStreamLocalForwarding no"], ["AllowTcpForwarding no"]], indirect=True
)
async def test_an_sshd_that_forbids_forwarding(sshd, socket_path):
    error = await failure(dial(SshTarget(ALIAS).route(socket_path)))
    assert "forbids forwarding" in error.message


async def test_a_socket_at_a_long_path(tmp_path):
    path = tmp_path / ("long " * 25) / "owner.sock"
    path.parent.mkdir()
    listener = await listen(unix.route_to(path), echo)
    wire, real = await dial(listener.route), path.resolve()
    assert await echoes(wire)
    assert real.stat().st_mode & 0o777 == 0o666
    await asyncio.gather(wire.close(), listener.close())
    assert not os.path.lexists(path) and not real.parent.exists()
    with pytest.raises(CorralError, match="shorter path"):
        SshTarget("box").route(path)


async def test_idle_callers_do_not_lock_the_owner_out(socket_path, monkeypatch):
    monkeypatch.setattr(lobby, "MAX_STRANGERS", 3)
    wires = [await dial(unix.route_to(socket_path)) for _ in range(4)]
    assert await echoes(wires[-1])
    assert (await failure(wires[0].receive())).code == "unreachable"
    await asyncio.gather(*(wire.close() for wire in wires))

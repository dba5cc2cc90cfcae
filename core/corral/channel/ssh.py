"""The SSH carrier: sshd forwards each wire to the daemon's Unix socket."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from corral.channel.carrier import CLOSE_TIMEOUT, Listener, OnWire, Wire, bad_route
from corral.channel.pool import Pool
from corral.channel.ssh_client import SshTarget, connect
from corral.channel.stream import StreamWire
from corral.channel.unix import socket_path
from corral.model.errors import CorralError

if TYPE_CHECKING:
    from asyncssh import SSHClientConnection


async def _disconnect(connection: "SSHClientConnection") -> None:
    connection.close()


_hosts: "Pool[SshTarget, SSHClientConnection]" = Pool(
    connect, lambda connection: connection.is_closed(), _disconnect
)


def split_route(route: str) -> tuple[SshTarget, str]:
    """The host, and the socket's path if the route has one."""
    host, _, path = route.partition("://")[2].partition("/")
    try:
        target = SshTarget.parse(host)
    except CorralError:
        raise bad_route("has a malformed user, host or port") from None
    return target, path and socket_path("/" + path)


async def dial(route: str) -> Wire:
    target, path = split_route(route)
    if not path:
        raise bad_route("lacks the path of the daemon's socket, which `corral-agent pair` adds")
    connection, release = await _hosts.take(target)
    import asyncssh

    try:
        reader, writer = await connection.open_unix_connection(path)
    except BaseException as error:
        await release()
        if not isinstance(error, OSError | asyncssh.Error):
            raise
        # OpenSSH answers alike whether forwarding is forbidden or nothing listens.
        raise CorralError(
            "unreachable",
            f"Logged in to {target}, but its sshd did not connect us to the daemon. Check that "
            "the daemon runs and that this user may enter its home. If so, sshd forbids "
            "forwarding: it needs AllowStreamLocalForwarding and AllowTcpForwarding, and no "
            "DisableForwarding or `restrict` on your key. Or use a relay.",
            str(error)[:200],
        ) from None

    async def hang_up() -> None:
        try:
            writer.close()
            with suppress(TimeoutError):
                async with asyncio.timeout(CLOSE_TIMEOUT):
                    await writer.wait_closed()
        finally:
            writer.channel.abort()
            await release()

    return StreamWire(reader, writer, hang_up, asyncssh.Error)


async def listen(route: str, on_wire: OnWire) -> Listener:
    raise bad_route("is for dialling: sshd reaches the socket on which every daemon listens")

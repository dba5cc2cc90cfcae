"""The Unix socket carrier: the daemon's default, and where the SSH carrier ends."""

import asyncio
import os
import re
import socket
import struct
import sys
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

from corral.channel.carrier import CLOSE_TIMEOUT, Listener, OnWire, Wire, bad_route
from corral.channel.lobby import Lobby, Newcomer
from corral.channel.socket_file import bound_socket
from corral.channel.stream import StreamWire
from corral.model.errors import CorralError
from corral.tasks import Tasks

OWNER_SOCKET = "owner.sock"


def route_to(path: Path) -> str:
    return "unix://" + quote(os.fsencode(path.absolute()))


def socket_path(quoted: str) -> str:
    """Only a daemon's socket: a pairing code must not aim the owner at another service's."""
    path = unquote(quoted)
    if not re.fullmatch(rf"/([^\x00-\x1f\x7f]*/)?{re.escape(OWNER_SOCKET)}", path):
        raise bad_route(f"does not end in the whole path of a daemon's {OWNER_SOCKET}")
    return path


def _path(route: str) -> Path:
    if sys.platform == "win32":
        raise bad_route("is for the daemon's own computer; make the code with --route ssh://…")
    return Path(socket_path(route.partition("://")[2]))


class _Reader(asyncio.StreamReader):
    def set_exception(self, exc: Exception) -> None:
        """asyncio would raise it ahead of the bytes that have already arrived."""
        self.feed_eof()


def _wire(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Wire:
    return StreamWire(reader, writer, partial(_hang_up, writer))


async def _hang_up(writer: asyncio.StreamWriter) -> None:
    writer.close()
    try:
        with suppress(OSError):  # TimeoutError is one
            async with asyncio.timeout(CLOSE_TIMEOUT):
                await writer.wait_closed()
    finally:
        if writer.transport.get_write_buffer_size():
            writer.transport.abort()


async def dial(route: str) -> Wire:
    path, loop, reader = _path(route), asyncio.get_running_loop(), _Reader()
    try:
        transport, protocol = await loop.create_unix_connection(
            lambda: asyncio.StreamReaderProtocol(reader), os.path.realpath(path)
        )
    except OSError as error:
        raise CorralError(
            "unreachable",
            "No daemon answers at its socket on this computer. Start it with `corral-agent run`. "
            "If it runs elsewhere, its pairing code needs --route ssh://USER@HOST.",
            f"{path}: {error.strerror}",
        ) from None
    return _wire(reader, asyncio.StreamWriter(transport, protocol, reader, loop))


async def listen(route: str, on_wire: OnWire) -> Listener:
    listener = _Listener(route, on_wire)
    await listener.start()
    return listener


class _Listener:
    def __init__(self, route: str, on_wire: OnWire) -> None:
        self.route = route
        self._on_wire = on_wire
        self._lobby = Lobby()
        self._handlers = Tasks()
        self._cleanup = ExitStack()

    async def start(self) -> None:
        path = _path(self.route)
        try:
            # Open to all who can reach it, as a port is: the handshake does the admitting.
            bound = self._cleanup.enter_context(bound_socket(path, 0o666))
        except OSError as error:
            raise CorralError(
                "bad_route",
                f"Cannot make the socket {path}: {error.strerror}. Check that its folder exists "
                "and that this user can write to it.",
            ) from None
        server = await asyncio.get_running_loop().create_unix_server(
            lambda: asyncio.StreamReaderProtocol(_Reader(), self._accept), sock=bound
        )
        self._cleanup.callback(server.close)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._lobby.enter(writer, _user(writer), writer.transport.abort)
        serving = self._on_wire(Newcomer(_wire(reader, writer), self._lobby, writer))
        self._handlers.spawn(serving).add_done_callback(lambda _task: writer.close())

    async def close(self) -> None:
        self._cleanup.close()
        await self._handlers.close()


def _user(writer: asyncio.StreamWriter) -> object:
    """Who calls, where the system tells, so that a harness's flood pushes out only its own."""
    if sys.platform != "linux":
        return None
    credentials = writer.get_extra_info("socket").getsockopt(
        socket.SOL_SOCKET, socket.SO_PEERCRED, 12
    )
    return struct.unpack("3i", credentials)[1]

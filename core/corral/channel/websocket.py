"""The WebSocket carrier: one binary message for each frame."""

import asyncio
import logging
import re
from typing import Any
from urllib.parse import SplitResult, urlsplit

from websockets.asyncio.client import connect
from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.frames import CloseCode

from corral.channel.carrier import (
    CLOSE_TIMEOUT,
    MAX_FRAME,
    MAX_ROUTE,
    Listener,
    OnWire,
    Wire,
    bad_frame,
    bad_route,
    lost,
)
from corral.model.errors import CorralError

# The library logs a traceback for every port scan; whatever matters is raised instead.
_silent = logging.Logger("corral.channel.websockets", logging.CRITICAL + 1)

OPTIONS: dict[str, Any] = {
    "compression": None,  # ciphertext does not compress
    "ping_interval": None,  # the session has its own heartbeat, which a relay cannot forge
    "max_size": MAX_FRAME,
    "max_queue": 4,
    "close_timeout": CLOSE_TIMEOUT,
    "logger": _silent,
}


class WebSocketWire:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def send(self, frame: bytes) -> None:
        try:
            await self._connection.send(frame)
        except ConnectionClosed as closed:
            raise _explain(closed) from None

    async def receive(self) -> bytes:
        try:
            return await self._connection.recv(decode=False)
        except ConnectionClosed as closed:
            raise _explain(closed) from None

    async def close(self) -> None:
        # The library's own timeout does not cover waiting for a full send buffer to drain.
        try:
            async with asyncio.timeout(CLOSE_TIMEOUT):
                await self._connection.close()
        except TimeoutError:
            pass
        finally:
            self._connection.transport.abort()


class _DirectConnect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """Follow none: a daemon must not be able to point the owner's machine at other hosts."""
        return exc


async def dial(route: str) -> Wire:
    parts = split_route(route)
    if parts.port == 0:
        raise bad_route("has port 0, which cannot be dialled")
    try:
        connection = await _DirectConnect(
            route, proxy=None, open_timeout=None, user_agent_header=None, **OPTIONS
        )
    except OSError as error:
        raise CorralError(
            "unreachable",
            f"Could not connect to {parts.netloc}. Check the address, and that the daemon runs.",
            str(error),
        ) from None
    except WebSocketException as error:
        raise CorralError(
            "unreachable",
            f"What answers at {parts.netloc} is not a Corral daemon. Check the address and port.",
            str(error)[:200],
        ) from None
    return WebSocketWire(connection)


async def listen(route: str, on_wire: OnWire) -> Listener:
    from corral.channel.websocket_listener import WebSocketListener

    return await WebSocketListener.start(route, on_wire)


def split_route(route: str) -> SplitResult:
    if len(route) > MAX_ROUTE:
        raise bad_route(f"is longer than {MAX_ROUTE} characters")
    if not re.fullmatch(r"[!-~]+", route) or "@" in route or "#" in route:
        raise bad_route("holds a space, a user name or a character that a route cannot have")
    try:
        parts = urlsplit(route)
        _ = parts.port
        host = (parts.hostname or "").encode("idna")
    except ValueError:
        raise bad_route("has a malformed host or port") from None
    if not host:
        raise bad_route("names no host")
    return parts


def _explain(closed: ConnectionClosed) -> CorralError:
    ours = closed.sent if not closed.rcvd_then_sent else None
    if ours and ours.code in (CloseCode.MESSAGE_TOO_BIG, CloseCode.PROTOCOL_ERROR):
        return bad_frame()
    return lost()

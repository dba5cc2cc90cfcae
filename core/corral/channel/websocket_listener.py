"""The listening half of the WebSocket carrier, apart so that diallers never import it."""

import asyncio
import errno
import socket
from functools import partial
from typing import Any, Self

from websockets.asyncio.server import Server, ServerConnection, serve

from corral.channel.carrier import OnWire, bad_route
from corral.channel.lobby import Lobby, Newcomer
from corral.channel.websocket import OPTIONS, WebSocketWire, split_route
from corral.model.errors import CorralError

UPGRADE_TIMEOUT = 5.0


class _Caller(ServerConnection):
    """In the lobby from the TCP accept on, so that silent sockets count too."""

    def __init__(self, lobby: Lobby, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._lobby = lobby

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        peer = self.remote_address  # None if it was reset before it was accepted
        self._lobby.enter(self, peer and peer[0], self.transport.abort)

    def connection_lost(self, exc: Exception | None) -> None:
        self._lobby.leave(self)
        super().connection_lost(exc)


class WebSocketListener:
    route: str
    _server: Server

    def __init__(self, on_wire: OnWire) -> None:
        self._on_wire = on_wire
        self._lobby = Lobby()
        self._handlers: set[asyncio.Task[Any]] = set()

    @classmethod
    async def start(cls, route: str, on_wire: OnWire) -> Self:
        parts = split_route(route)
        if parts.scheme != "ws":
            raise bad_route("needs a certificate: listen on ws:// behind your own TLS proxy")
        if parts.port is None:
            raise bad_route("names no port")
        self = cls(on_wire)
        create_connection: Any = partial(_Caller, self._lobby)
        try:
            self._server = await serve(
                self._handle,
                parts.hostname,
                parts.port,
                # One family, or port 0 would become a different port in each.
                family=socket.AF_INET6 if "[" in parts.netloc else socket.AF_INET,
                origins=[None],  # a browser always sends one, so no web page can reach the daemon
                server_header=None,
                open_timeout=UPGRADE_TIMEOUT,
                create_connection=create_connection,
                **OPTIONS,
            )
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise CorralError(
                    "port_in_use",
                    f"Another program already listens on {parts.netloc}. "
                    "Stop it, or choose another port.",
                ) from None
            raise CorralError(
                "bad_route",
                f"Cannot listen on {parts.netloc}. "
                "Choose an address of this machine and a port above 1023.",
                str(error),
            ) from None
        host = parts.netloc.rpartition(":")[0]
        port = next(iter(self._server.sockets)).getsockname()[1]
        self.route = parts._replace(netloc=f"{host}:{port}").geturl()
        return self

    async def close(self) -> None:
        self._server.close(close_connections=False)
        await asyncio.sleep(0)  # the library stops accepting in a task of its own
        self._lobby.clear()
        for handler in self._handlers:
            handler.cancel()
        await self._server.wait_closed()

    async def _handle(self, connection: ServerConnection) -> None:
        if not self._server.is_serving():
            return
        handler = asyncio.current_task()
        assert handler
        self._handlers.add(handler)
        try:
            await self._on_wire(Newcomer(WebSocketWire(connection), self._lobby, connection))
        finally:
            self._handlers.discard(handler)

"""What a session needs from a network, and the choice of carrier by route.

A carrier is anything with `dial` and `listen`. It is trusted with nothing: the session above it
encrypts, authenticates and notices silence.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple, Protocol

from corral.model.errors import CorralError
from corral.protocol.relays import Relay

MAX_FRAME = 65535
MAX_ROUTE = 255
DIAL_TIMEOUT = 10.0
CLOSE_TIMEOUT = 1.0
# A name, an IPv4 address, or an IPv6 address in brackets.
HOST = r"(?:[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}|\[[0-9A-Fa-f:.]{2,45}\])"

log = logging.getLogger(__name__)


class Wire(Protocol):
    """Ordered frames of at most MAX_FRAME bytes, for one sender and one receiver at a time.

    Any loss of the connection raises CorralError("unreachable"), though only after `receive` has
    returned the frames that came before it. A frame past the limit raises "bad_frame".
    """

    async def send(self, frame: bytes) -> None: ...

    async def receive(self) -> bytes: ...

    async def close(self) -> None:
        """Deliver what was sent if that can be done promptly. Never raises; can be repeated."""


class Terms(NamedTuple):
    """What a wire whose messages are slow and scarce asks of its users, as its `terms`."""

    heartbeat: float = 0  # the shortest interval, in seconds
    delay: float = 0  # seconds to add to any wait for the other end
    admit: Callable[[int], None] = lambda _size: None  # raises unless so many bytes may go now


def terms_of(wire: Wire) -> Terms:
    return getattr(wire, "terms", Terms())


class Listener(Protocol):
    @property
    def route(self) -> str:
        """The route listened on, with the real port where 0 was asked for."""

    async def close(self) -> None:
        """Stop listening, cancel every running `on_wire` and close its wire."""


OnWire = Callable[[Wire], Coroutine[Any, Any, None]]


class Carrier(Protocol):
    async def dial(self, route: str) -> Wire: ...

    async def listen(self, route: str, on_wire: OnWire) -> Listener: ...


async def dial(route: str, relay: Relay | None = None) -> Wire:
    """A route holds no secret, so one that leads through a relay needs `relay` as well."""
    route = route.strip()
    carrier = _carrier(route, relay)
    try:
        # A call over Logos Messaging is repeated for longer, and gives up by itself.
        async with asyncio.timeout(None if relay and relay.node else DIAL_TIMEOUT):
            return await carrier.dial(route)
    except TimeoutError:
        raise CorralError(
            "unreachable",
            f"The daemon did not answer within {DIAL_TIMEOUT:g} seconds. "
            "Check that its machine is on and that no firewall is in the way.",
        ) from None


async def listen(
    route: str, on_wire: OnWire, relay: Relay | None = None, secret: bytes = b""
) -> Listener:
    """Run `on_wire` in its own task for each caller. Logos Messaging needs the daemon's secret."""
    route = route.strip()
    return await _carrier(route, relay, secret).listen(route, serving(on_wire))


def stay(route: str, on_wire: OnWire, relay: Relay, secret: bytes) -> Listener:
    """Like `listen`, but it waits for a relay that is down."""
    if relay.node:
        from corral.channel.waku import WakuListener

        return WakuListener(route, relay, serving(on_wire), secret)
    from corral.channel.nats import RelayListener

    return RelayListener(route, relay, serving(on_wire))


async def check(relay: Relay) -> None:
    """Raise unless this machine can use that relay now."""
    from corral.channel import nats, waku

    await (waku if relay.node else nats).check(relay)


def serving(on_wire: OnWire) -> OnWire:
    """`on_wire`, made to raise nothing and to close the wire when it ends."""

    async def serve(wire: Wire) -> None:
        try:
            await on_wire(wire)
        except CorralError as error:
            # Any stranger can cause one of these, so they must not be able to fill the log.
            log.debug("A connection ended: %s", error.code)
        except Exception:
            log.exception("Serving a connection failed")
        finally:
            await wire.close()

    return serve


def bad_route(problem: str) -> CorralError:
    """Never quotes the route, which may hold a password."""
    return CorralError(
        "bad_route", f"That route {problem}. A route looks like ssh://USER@HOST or ws://HOST:PORT."
    )


def lost() -> CorralError:
    return CorralError(
        "unreachable", "The connection was lost. Check the network, and that the daemon runs."
    )


def bad_frame() -> CorralError:
    return CorralError(
        "bad_frame",
        "A frame was oversized, malformed or missing, so the connection was closed. "
        "If this repeats, check what lies between the app and the daemon.",
    )


def _carrier(route: str, relay: Relay | None, secret: bytes = b"") -> Carrier:
    # Plain import statements, so that a bundler finds them; late, so that only one is paid for.
    match route.partition("://")[0].lower():
        case "ws" | "wss":
            from corral.channel import websocket

            return websocket
        case "unix":
            from corral.channel import unix

            return unix
        case "ssh":
            from corral.channel import ssh

            return ssh
        case "nats" if relay:
            from corral.channel.nats import NatsCarrier

            return NatsCarrier(relay)
        case "waku" if relay:
            from corral.channel.waku import WakuCarrier

            return WakuCarrier(relay, secret)
        case "nats" | "waku":
            raise bad_route("leads through a relay, which `corral-agent relay join` sets up")
    raise bad_route("does not start with ssh://, unix://, nats://, waku://, ws:// or wss://")

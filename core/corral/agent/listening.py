"""Where the owner's devices reach this daemon, and the code that tells them."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from corral.agent import relaying
from corral.agent.admission import CODE_LIFETIME, Admission
from corral.agent.home import Home
from corral.agent.journal import Journal
from corral.agent.owner_session import serve_owner
from corral.channel import carrier, ssh, unix
from corral.channel.pairing import PairingCode
from corral.channel.relays import parse_relay, route_through, shares_server
from corral.channel.session import public_key
from corral.model.errors import CorralError
from corral.protocol.relays import Login, Relay
from corral.tasks import Tasks

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

log = logging.getLogger(__name__)


def _socket(home: Home) -> Path:
    return home.path.absolute() / unix.OWNER_SOCKET


@asynccontextmanager
async def listening(daemon: "Daemon", route: str | None) -> AsyncIterator[None]:
    """On its Unix socket and its relays, and on the port that it was last given, if any."""
    journal, serve = daemon.journal, partial(serve_owner, daemon)
    last = journal.fact("route", str, "")
    route = last if route is None else route.strip()
    changed, tasks = asyncio.Event(), Tasks()

    async def serve_local(wire: carrier.Wire) -> None:
        changed.set()  # it may be `_knock`
        await serve(wire)

    async with AsyncExitStack() as stack:
        local = await carrier.listen(unix.route_to(_socket(daemon.home)), serve_local)
        stack.push_async_callback(local.close)
        if route.lower() in ("", "none"):
            route = ""
        else:
            listener = await carrier.listen(route, serve)
            stack.push_async_callback(listener.close)
            route = listener.route
        if route != last:
            journal.save_fact("route", route)
        log.info("Owners reach it at %s", route or local.route)
        journal.listeners.add(changed.set)
        stack.callback(journal.listeners.discard, changed.set)
        stack.push_async_callback(tasks.close)
        tasks.spawn(relaying.follow(journal, changed, daemon.identity.noise_secret, serve))
        yield


async def join_relay(home: Home, relay: Relay) -> str:
    """From outside the daemon, whether or not it runs. Gives the route through that relay."""
    journal = Journal(home.state)
    with closing(journal.database):
        await relaying.join(journal, relay)
    await _knock(home)
    return route_through(relay, public_key(home.identity().noise_secret))


async def leave_relay(home: Home, server: str) -> None:
    servers, journal = parse_relay([server], Login()).servers, Journal(home.state)
    with closing(journal.database):
        if not any(shares_server(relay, servers) for relay in relaying.joined(journal)):
            raise CorralError(
                "unknown_relay", "No joined relay has that server. See `corral-agent relay list`."
            )
        relaying.leave(journal, servers)
    await _knock(home)


async def _knock(home: Home) -> None:
    """Make a running daemon read its relays again. One that is stopped does so as it starts."""
    with suppress(CorralError):
        await (await carrier.dial(unix.route_to(_socket(home)))).close()


def pairing_code(home: Home, route: str | None, lifetime: float = CODE_LIFETIME) -> str:
    """It takes the daemon's own files, so the harness can never make one."""
    home.prepare()
    journal = Journal(home.state)
    with closing(journal.database):
        route = _complete(home, (route or journal.fact("route", str, "")).strip())
        key = public_key(home.identity().noise_secret)
        return PairingCode(key, Admission(journal).new_secret(lifetime), route).encode()


def _complete(home: Home, route: str) -> str:
    if not route:
        return unix.route_to(_socket(home))
    if "://" not in route or route.lower().startswith("ssh://"):
        target, path = ssh.split_route(route if "://" in route else f"ssh://{route}")
        return target.route(path or _socket(home))
    if "//0.0.0.0" in route or "//[::]" in route:
        raise CorralError(
            "bad_route",
            "The daemon listens on every address. Say which one the owner should dial, with "
            "--route ws://HOST:PORT.",
        )
    return route

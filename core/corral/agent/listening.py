"""Where the owner's devices reach this daemon, and the code that tells them."""

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from corral.agent.admission import CODE_LIFETIME, Admission
from corral.agent.home import Home
from corral.agent.journal import Journal
from corral.agent.owner_session import serve_owner
from corral.channel import carrier, ssh, unix
from corral.channel.pairing import PairingCode
from corral.channel.session import public_key
from corral.model.errors import CorralError

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

log = logging.getLogger(__name__)


def _socket(home: Home) -> Path:
    return home.path.absolute() / unix.OWNER_SOCKET


@asynccontextmanager
async def listening(daemon: "Daemon", route: str | None) -> AsyncIterator[None]:
    """Always on its Unix socket. On a port only if given one, now or the last time."""
    journal, serve = daemon.journal, partial(serve_owner, daemon)
    last = journal.fact("route", str, "")
    route = last if route is None else route.strip()
    async with AsyncExitStack() as stack:
        local = await carrier.listen(unix.route_to(_socket(daemon.home)), serve)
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
        yield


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

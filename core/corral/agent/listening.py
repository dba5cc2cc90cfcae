"""Where the owner's devices reach this daemon, and the code that tells them."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import TYPE_CHECKING

from corral.agent.admission import CODE_LIFETIME, Admission
from corral.agent.home import Home
from corral.agent.journal import Journal
from corral.agent.owner_session import serve_owner
from corral.channel import carrier
from corral.channel.pairing import PairingCode
from corral.channel.session import public_key
from corral.model.errors import CorralError

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

DEFAULT_ROUTE = "ws://127.0.0.1:7420"
log = logging.getLogger(__name__)


@asynccontextmanager
async def listening(daemon: "Daemon", route: str | None) -> AsyncIterator[None]:
    """Without a route, it listens where it did the last time."""
    journal = daemon.journal
    route = route or journal.fact("route", str, DEFAULT_ROUTE)
    listener = await carrier.listen(route, partial(serve_owner, daemon))
    try:
        if listener.route != journal.fact("route", str, ""):
            journal.save_fact("route", listener.route)
        log.info("Owners reach it at %s", listener.route)
        yield
    finally:
        await listener.close()


def pairing_code(home: Home, route: str | None, lifetime: float = CODE_LIFETIME) -> str:
    """It takes the daemon's own files, so the harness can never make one."""
    home.prepare()
    journal = Journal(home.state)
    with closing(journal.database):
        route = route or journal.fact("route", str, "")
        if not route:
            raise CorralError(
                "no_daemon", "This daemon has never run. Start it with `corral-agent run` first."
            )
        if "//0.0.0.0" in route or "//[::]" in route:
            raise CorralError(
                "bad_route",
                "The daemon listens on every address. Say which one the owner should dial, with "
                "--route ws://HOST:PORT.",
            )
        key = public_key(home.identity().noise_secret)
        return PairingCode(key, Admission(journal).new_secret(lifetime), route).encode()

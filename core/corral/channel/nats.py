"""The NATS carrier: both ends dial out to a relay, which is trusted with nothing."""

import asyncio
import logging
import random
import time
from functools import partial

from corral.channel.carrier import Listener, OnWire, Wire, lost
from corral.channel.lobby import Lobby, Newcomer
from corral.channel.nats_link import Link, links
from corral.channel.nats_wire import CLOSE, NatsWire
from corral.channel.relays import split_route
from corral.model.errors import CorralError
from corral.protocol.relays import Relay
from corral.tasks import Tasks

FIRST_RETRY = 2.0  # a thousand daemons that lose a server return at about 600 a second
LAST_RETRY = 15.0
log = logging.getLogger(__name__)


class NatsCarrier:
    def __init__(self, relay: Relay) -> None:
        self._relay = relay

    async def dial(self, route: str) -> Wire:
        _, address = split_route(route)
        link, release = await links.take(self._relay)
        wire = link.call(address, release)
        try:
            await wire.opened()
        except BaseException as error:
            absent = isinstance(error, CorralError) and not link.error
            await wire.close()
            if absent:
                raise CorralError(
                    "unreachable",
                    "The relay answers, but the daemon is not connected to it. Check that the "
                    "daemon runs, and that its machine can reach the relay.",
                ) from None
            raise
        return wire

    async def listen(self, route: str, on_wire: OnWire) -> Listener:
        listener = RelayListener(route, self._relay, on_wire)
        try:
            if error := await asyncio.shield(listener.first_attempt):
                raise error
        except BaseException:
            await listener.close()
            raise
        return listener


async def check(relay: Relay) -> None:
    """Raise unless this machine can log in there now."""
    _, release = await links.take(relay)
    await release()


class RelayListener:
    """Stays at the relay until closed, through any outage, starting with one at its birth."""

    def __init__(self, route: str, relay: Relay, on_wire: OnWire) -> None:
        self.route = route
        self.first_attempt: asyncio.Future[CorralError | None] = asyncio.Future()
        _, self._address = split_route(route)
        self._relay = relay
        self._on_wire = on_wire
        self._lobby = Lobby()
        self._handlers = Tasks()
        self._callers: set[str] = set()  # the subjects of those who think that they are connected
        self._keeper = asyncio.create_task(self._keep())

    async def close(self) -> None:
        self._keeper.cancel()
        await asyncio.gather(self._keeper, return_exceptions=True)

    async def _keep(self) -> None:
        pause = FIRST_RETRY
        while True:
            since = time.monotonic()
            try:
                await self._stay()
            except CorralError as error:
                self._report(error)
                if pause < LAST_RETRY:  # so that a long outage does not fill the log
                    log.warning("%s: %s", self._relay.servers[0], error.message)
            else:
                if time.monotonic() - since > pause:  # one that drops at once has not recovered
                    pause = FIRST_RETRY
            # At random, so that daemons which lost a server together do not return together.
            await asyncio.sleep(pause * random.uniform(0.2, 1))
            pause = min(2 * pause, LAST_RETRY)

    async def _stay(self) -> None:
        link, release = await links.take(self._relay)
        try:
            stranded = list(self._callers)
            await link.open_door(self._address, partial(self._admit, link))
            # Those on other servers noticed nothing, and would wait for their next heartbeat.
            for caller in stranded:
                link.post(caller, "", CLOSE)
            self._callers.difference_update(stranded)
            self._report(None)
            log.info("Owners reach it at %s", self.route)
            await link.ended.wait()
        finally:
            link.close_door(self._address)
            await self._handlers.close()
            await release()

    def _report(self, error: CorralError | None) -> None:
        if not self.first_attempt.done():
            self.first_attempt.set_result(error)

    def _admit(self, link: Link, wire: NatsWire, caller: str) -> None:
        def ended(_task: object) -> None:
            wire.end(lost())
            if not link.error:
                self._callers.discard(caller)

        self._callers.add(caller)
        self._lobby.enter(wire, caller.rpartition(".")[0], partial(wire.end, lost()))
        serving = self._on_wire(Newcomer(wire, self._lobby, wire))
        self._handlers.spawn(serving).add_done_callback(ended)

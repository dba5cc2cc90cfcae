"""The Logos Messaging (Waku) carrier: each end talks to a node of its own, on one network."""

import asyncio
import logging
import os
import time
from functools import partial

from corral.channel.carrier import Listener, OnWire, Wire, bad_route, lost
from corral.channel.lobby import Lobby, Newcomer
from corral.channel.pool import Pool
from corral.channel.relays import address_of, split_route
from corral.channel.session import public_key
from corral.channel.waku_link import Link
from corral.channel.waku_packet import NAME, Flag, Seal
from corral.channel.waku_wire import WakuWire
from corral.model.errors import CorralError
from corral.protocol.relays import Relay
from corral.tasks import Tasks

FRESH = 600 * 10**9  # how far a caller's stamp may be from our clock
_REMEMBERED = 1024  # ended wires
log = logging.getLogger(__name__)


async def _connect(url: str) -> Link:
    # A read empties a topic, so the window and the CLI must never share one.
    link = await Link.at(url, os.urandom(16))
    try:
        await link.check()
    except BaseException:
        await link.close()
        raise
    link.start()
    return link


links: Pool[str, Link] = Pool(_connect, lambda _link: False, Link.close)


async def check(relay: Relay) -> None:
    """Raise unless this machine can read through its node now."""
    await (await _connect(relay.node)).close()


class WakuCarrier:
    def __init__(self, relay: Relay, secret: bytes) -> None:
        self._relay = relay
        self._secret = secret

    async def dial(self, route: str) -> Wire:
        key = bytes.fromhex(split_route(route)[1])
        try:
            seal, address = Seal.to_call(key), address_of(key)
        except ValueError:
            raise bad_route("holds no daemon's key") from None
        link, release = await links.take(self._relay.node)
        wire, absent = link.wire(seal, address), link.allowance.absent
        wire.release = release
        if address in absent:  # redialling it must not use up the others' messages
            wire.tries = 1
            if not link.allowance.spare():
                wire.end(lost())
        try:
            await wire.opened()
        except BaseException as error:
            await wire.close()
            if not isinstance(error, CorralError) or error.code != "unreachable":
                raise
            if link.trouble:
                raise link.trouble.bare() from None
            absent.add(address)
            raise CorralError(
                "unreachable",
                "Your Logos Messaging node works, but the daemon does not answer. Check that it "
                "and its node run, on the same network as yours, and that its clock is right.",
            ) from None
        absent.discard(address)
        return wire

    async def listen(self, route: str, on_wire: OnWire) -> Listener:
        await check(self._relay)
        return WakuListener(route, self._relay, on_wire, self._secret)


class WakuListener:
    """Stays until closed, through any outage of its node.

    It answers only those who know the daemon's key, which the topic does not reveal, and only
    once for each packet. So neither junk nor a recording can use up its messages.
    """

    def __init__(self, route: str, relay: Relay, on_wire: OnWire, secret: bytes) -> None:
        self.route = route
        self._on_wire = on_wire
        self._secret = secret
        self._lobby = Lobby()
        self._handlers = Tasks()
        self._ended: dict[bytes, int] = {}  # each wire's last stamp, by name
        self._keeper = asyncio.create_task(self._keep(relay.node))

    async def close(self) -> None:
        self._keeper.cancel()
        await asyncio.gather(self._keeper, return_exceptions=True)

    async def _keep(self, url: str) -> None:
        link = await Link.at(url, address_of(public_key(self._secret)))
        try:
            link.start(partial(self._meet, link))
            log.info("Owners reach it at %s", self.route)
            await asyncio.Future()
        finally:
            await self._handlers.close()
            await link.close()

    def _meet(self, link: Link, payload: bytes) -> None:
        seal = Seal.to_answer(payload[:NAME], self._secret)
        if not seal or not (packet := seal.unwrap(payload)) or packet.flags & Flag.CLOSE:
            return
        last = self._ended.get(seal.name, 0)
        if packet.stamp <= last or abs(packet.stamp - time.time_ns()) > FRESH:
            return
        wire = link.wire(seal, packet.sender)
        if last or not packet.flags & Flag.OPEN:  # a wire of the past: its caller should redial
            wire.heard = packet.stamp
            self._part(wire)
            return
        wire.deliver(packet)
        self._lobby.enter(wire, packet.sender, partial(wire.end, lost(), tell=False))
        serving = self._on_wire(Newcomer(wire, self._lobby, wire))
        self._handlers.spawn(serving).add_done_callback(lambda _task: self._part(wire))

    def _part(self, wire: WakuWire) -> None:
        wire.end(lost())
        self._ended[wire.seal.name] = wire.heard
        if len(self._ended) > _REMEMBERED:
            del self._ended[next(iter(self._ended))]

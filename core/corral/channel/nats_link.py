"""This process's one connection to a relay, which carries all of its wires."""

import asyncio
import itertools
import re
import secrets
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from corral.channel.carrier import CLOSE_TIMEOUT
from corral.channel.nats_wire import CLOSE, OPEN, NatsWire
from corral.channel.pool import Pool, Release
from corral.model.errors import CorralError
from corral.protocol.relays import Relay
from corral.tasks import Tasks, imported

if TYPE_CHECKING:
    from nats.aio.client import Client
    from nats.aio.msg import Msg

PING_INTERVAL = 5  # seconds between pings, and for the answer to one
_SUBJECT = re.compile(r"corral\.([0-9a-f]{32})\.[0-9a-f]{1,64}")
_MAX_BACKLOG = 1024  # messages waiting to leave, past which strangers get no answer

Door = Callable[[NatsWire, str], None]  # a new wire, and its caller's subject


class Link:
    """It never reconnects: what was in flight is lost, so its wires end with it."""

    def __init__(self) -> None:
        self.error: CorralError | None = None
        self.ended = asyncio.Event()
        self._client: Client | None = None
        self._address = secrets.token_hex(16)
        self._numbers = itertools.count()
        self._wires: dict[str, NatsWire] = {}  # by the subject on which each hears
        self._doors: dict[str, Door | None] = {}  # by address; None once closed
        self._outbox: asyncio.Queue[tuple[str, str, bytes]] = asyncio.Queue()
        self._tasks = Tasks()

    @classmethod
    async def connect(cls, relay: Relay) -> "Link":
        await imported("corral.channel.nats_login")
        from corral.channel.nats_login import log_in

        self = cls()
        self._client = client = await log_in(relay, self._trouble)
        self._tasks.spawn(self._guarded(self._publish(client)))
        self._tasks.spawn(self._guarded(self._ping(client)))
        try:
            await self._subscribe(self._address)
        except BaseException:
            await self.close()
            raise
        return self

    async def close(self) -> None:
        from corral.channel.nats_login import log_out

        if not self.error:
            with suppress(TimeoutError):
                async with asyncio.timeout(CLOSE_TIMEOUT):
                    await self._outbox.join()
        assert self._client
        await log_out(self._client)
        await self._tasks.close()

    def call(self, address: str, release: Release) -> NatsWire:
        name = f"{self._address}{next(self._numbers):x}"
        return self._wire(f"corral.{self._address}.{name}", f"corral.{address}.{name}", release)

    async def open_door(self, address: str, door: Door) -> None:
        """Whoever calls that address from now on is given to `door`."""
        subscribed = address in self._doors  # twice would deliver each message twice
        self._doors[address] = door
        if not subscribed:
            await self._subscribe(address)

    def close_door(self, address: str) -> None:
        self._doors[address] = None

    def post(self, subject: str, reply: str, message: bytes) -> None:
        self._outbox.put_nowait((subject, reply, message))

    def _wire(self, here: str, there: str, release: Release | None = None) -> NatsWire:
        forget = partial(self._wires.pop, here, None)
        wire = self._wires[here] = NatsWire(partial(self.post, there, here), forget, release)
        wire.open()
        if self.error:
            wire.end(self.error)
        return wire

    async def _subscribe(self, address: str) -> None:
        async def subscribe(client: "Client") -> None:
            await client.subscribe(f"corral.{address}.*", cb=self._hear)
            await asyncio.sleep(0)  # or the library's ping overtakes the subscription
            await client.flush(PING_INTERVAL)

        assert self._client
        await self._guarded(subscribe(self._client))
        if self.error:
            raise self.error

    async def _hear(self, message: "Msg") -> None:
        if wire := self._wires.get(message.subject):
            return wire.deliver(message.data)
        called = _SUBJECT.fullmatch(message.subject)
        if not called or not _SUBJECT.fullmatch(message.reply) or message.data == CLOSE:
            return None
        if self._outbox.qsize() > _MAX_BACKLOG:
            return None
        if message.data == OPEN and (door := self._doors.get(called[1])):
            wire = self._wire(message.subject, message.reply)
            wire.deliver(OPEN)
            return door(wire, message.reply)
        return self.post(message.reply, "", CLOSE)

    async def _publish(self, client: "Client") -> None:
        while not self.error:
            subject, reply, message = await self._outbox.get()
            await client.publish(subject, message, reply)
            self._outbox.task_done()

    async def _ping(self, client: "Client") -> None:
        while not self.error:
            await asyncio.sleep(PING_INTERVAL)
            await client.flush(PING_INTERVAL)

    async def _guarded(self, work: Coroutine[Any, Any, None]) -> None:
        from corral.channel.nats_login import FAILURES, explain

        try:
            await work
        except FAILURES as error:
            self._end(explain(error))

    def _trouble(self, client: "Client", error: CorralError) -> None:
        if client is self._client:
            self._end(error)

    def _end(self, error: CorralError) -> None:
        if not self.error:
            self.error = error
            self.ended.set()
            gone = CorralError(
                "unreachable", "The connection to the relay was lost. Check your network and it."
            )
            for wire in list(self._wires.values()):
                wire.end(error if error.code == "relay_denied" else gone, tell=False)


links: Pool[Relay, Link] = Pool(Link.connect, lambda link: link.error is not None, Link.close)

"""One address at a node: the only reader of its topic, and the sender for all of its wires."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from corral.channel.carrier import Terms
from corral.channel.waku_allowance import allowance_at
from corral.channel.waku_packet import NAME, Seal
from corral.channel.waku_wire import WakuWire
from corral.model.errors import CorralError
from corral.tasks import Tasks, imported, nap

if TYPE_CHECKING:
    from corral.channel.waku_node import Node

IDLE_POLL, BUSY_POLL = 1.0, 0.1
HEARTBEAT = 300.0
_BUSY_FOR = 5.0  # seconds after a message, in which another is likely
_DELAY = 70.0  # a wire has given up by then
log = logging.getLogger(__name__)


class Link:
    """It lasts through any outage of the node, which to its wires is only more loss."""

    def __init__(self, url: str, node: "Node", address: bytes) -> None:
        self.allowance = allowance_at(url)
        self.wires: dict[bytes, WakuWire] = {}  # by name
        self.trouble: CorralError | None = None  # of the last read
        self._node = node
        self._address = address
        self._busy_until = 0.0
        self._stirred, self._expecting = asyncio.Event(), asyncio.Event()
        self._tasks = Tasks()

    @classmethod
    async def at(cls, url: str, address: bytes) -> "Link":
        await imported("corral.channel.waku_node")
        from corral.channel.waku_node import Node

        return cls(url, Node(url), address)

    async def check(self) -> None:
        """Spends no message."""
        await self._node.subscribe(self._address)
        await self._node.read(self._address)

    def start(self, on_stranger: Callable[[bytes], None] | None = None) -> None:
        """`on_stranger` gets the messages that name no wire of ours."""
        self._tasks.persist(lambda: self._listen(on_stranger))
        self._tasks.persist(self._speak)

    async def close(self) -> None:
        await self._tasks.close()
        await self._node.close()

    def wire(self, seal: Seal, there: bytes) -> WakuWire:
        terms = Terms(HEARTBEAT, _DELAY, self.allowance.admit)
        wire = self.wires[seal.name] = WakuWire(
            seal, self._address, there, terms, self._stirred.set
        )
        self._stirred.set()
        return wire

    async def _listen(self, on_stranger: Callable[[bytes], None] | None) -> None:
        while True:
            arrived = []
            for payload in await self._read():
                self._busy_until = time.monotonic() + _BUSY_FOR
                if wire := self.wires.get(payload[:NAME]):
                    if packet := wire.seal.unwrap(payload):
                        arrived.append((wire, packet))
                elif on_stranger:
                    on_stranger(payload)
            # A read comes in any order, and a goodbye must not overtake the last words.
            for wire, packet in sorted(arrived, key=lambda each: each[1].stamp):
                wire.deliver(packet)
            await asyncio.sleep(BUSY_POLL)
            if time.monotonic() > self._busy_until:
                self._expecting.clear()
                await nap(self._expecting, IDLE_POLL - BUSY_POLL)

    async def _read(self) -> list[bytes]:
        try:
            payloads, self.trouble = await self._node.read(self._address), None
        except CorralError as error:
            if not self.trouble:
                log.info("%s", error.message)
            payloads, self.trouble = [], error.bare()
        return payloads

    async def _speak(self) -> None:
        while True:
            self.wires = {name: wire for name, wire in self.wires.items() if not wire.finished}
            now, wires = time.monotonic(), self.wires.values()
            if ready := [wire for wire in wires if wire.due <= now]:
                # The shortest first, so that one agent's upload holds up no other's approval.
                await self._publish(min(ready, key=lambda wire: wire.backlog))
            else:
                soonest = min((wire.due for wire in wires), default=math.inf)
                await nap(self._stirred, None if soonest == math.inf else soonest - now)

    async def _publish(self, wire: WakuWire) -> None:
        if payload := wire.take():
            try:
                await self._node.publish(wire.there, payload)
            except CorralError as error:
                return wire.published(error.bare())
            wire.published(None)
            self.allowance.spend()
            self._busy_until = time.monotonic() + _BUSY_FOR
            self._expecting.set()
        return None

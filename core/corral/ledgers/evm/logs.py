"""Reading logs: over any span of blocks, and as they come."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
from msgspec import Struct

from corral.ledgers.evm.rpc import Fault, Quantity, Request, Rpc, read
from corral.model.errors import CorralError
from corral.tasks import Tasks, nap

REORG_DEPTH = 64
_SPAN = 9000  # most public nodes serve no more blocks at once
_LONGEST_PAUSE = 15
_EAGER_PAUSE = 0.15
_SUBSCRIBE = {"jsonrpc": "2.0", "id": 1, "method": "eth_subscribe", "params": ["newHeads"]}
Position = tuple[int, int]  # a block, and a transaction's place in it


class Log(Struct, frozen=True, rename="camel"):
    address: str
    topics: list[str]
    data: str
    block_number: Quantity
    transaction_index: Quantity
    transaction_hash: str

    @property
    def position(self) -> Position:
        return int(self.block_number), int(self.transaction_index)


class _Block(Struct):
    hash: str


def _ask_logs(query: dict[str, Any], first: int, last: int) -> Request:
    return "eth_getLogs", [query | {"fromBlock": hex(first), "toBlock": hex(last)}]


def _ask_block(number: int) -> Request:
    return "eth_getBlockByNumber", [hex(number), False]


async def head_of(rpc: Rpc) -> int:
    return int(read(await rpc.one(("eth_blockNumber", [])), Quantity))


async def scan(
    rpc: Rpc, query: dict[str, Any], first: int, last: int
) -> AsyncIterator[tuple[list[Log], int]]:
    """Logs, each time with the last block covered. A span that a node refuses is halved."""
    span = _SPAN
    while first <= last:
        end = min(last, first + span - 1)
        try:
            logs = read(await rpc.one(_ask_logs(query, first, end)), list[Log])
        except CorralError:
            if end == first:
                raise
            span = (end - first + 1) // 2
            continue
        yield logs, end
        first, span = end + 1, min(_SPAN, span + span // 4 + 1)


@dataclass(eq=False)
class Watch:
    """Logs of `addresses` whose first indexed argument is `topic`, from `next_block` on.

    `deliver` gets them with the last block covered. After a reorg it gets some again.
    """

    addresses: Collection[str]  # in lower case
    topic: str
    next_block: int
    deliver: Callable[[list[Log], int], None]

    def take(self, logs: list[Log], last: int) -> None:
        mine = [log for log in logs if log.topics[1:2] == [self.topic]]
        self.deliver([log for log in mine if log.address.lower() in self.addresses], last)
        self.next_block = last + 1


def _query(watches: Collection[Watch]) -> dict[str, Any]:
    return {
        "address": sorted({address for watch in watches for address in watch.addresses}),
        "topics": [None, sorted({watch.topic for watch in watches})],
    }


def poll_pause(block_seconds: float, since_block: float) -> float:
    """Short while a block is due. Before that, or if the chain stands still, it spares a node."""
    calm = max(0.05, block_seconds / 20)
    due = 2 / 3 <= since_block / block_seconds <= 3
    return min(calm, _EAGER_PAUSE) if due else calm


class Follower:
    """One cursor for every watch in a process, moved by a subscription or else by polling."""

    def __init__(self, rpc: Rpc, *, subscribe: bool = True) -> None:
        self._rpc = rpc
        self._subscribe = subscribe
        self._tasks = Tasks()
        self._wake = asyncio.Event()
        self._live: set[Watch] = set()
        self._joining: dict[Watch, asyncio.Task[None]] = {}
        self._started = False
        self._tip: tuple[int, str] | None = None
        self._announced = 0
        self._tip_seen = time.monotonic()
        self.subscribed = False
        self.trouble: CorralError | None = None  # why it is behind, while it is

    @property
    def _poll(self) -> float:
        return poll_pause(self._rpc.network.block_seconds, time.monotonic() - self._tip_seen)

    def add(self, watch: Watch) -> None:
        self._joining[watch] = self._tasks.spawn(self._catch_up(watch))
        if not self._started:
            self._started = True
            self._tasks.spawn(self._follow())
            if self._subscribe:
                self._tasks.spawn(self._listen())

    def remove(self, watch: Watch) -> None:
        self._live.discard(watch)
        if task := self._joining.pop(watch, None):
            task.cancel()

    async def close(self) -> None:
        await self._tasks.close()

    async def _catch_up(self, watch: Watch) -> None:
        """On its own, so that one name's long past delays no other's new mail."""
        pause = self._poll
        while True:
            try:
                head = await head_of(self._rpc)
                async for logs, last in scan(self._rpc, _query([watch]), watch.next_block, head):
                    watch.take(logs, last)
                break
            except CorralError as error:
                self.trouble = error
                await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))
        # What it has just read is not covered by the cursor's check for reorgs.
        watch.next_block = max(0, head - REORG_DEPTH)
        del self._joining[watch]
        self._live.add(watch)
        self._wake.set()

    async def _follow(self) -> None:
        pause: float = self._poll
        while True:
            await nap(self._wake, pause)
            try:
                if self._live:
                    await self._advance(list(self._live))
                    self.trouble = None
                level = self._tip is not None and self._tip[0] >= self._announced
                pause = _LONGEST_PAUSE if self.subscribed and level else self._poll
            except CorralError as error:
                self.trouble = error
                pause = min(2 * pause, _LONGEST_PAUSE) if pause < _LONGEST_PAUSE else 1

    async def _advance(self, watches: list[Watch]) -> None:
        head = await head_of(self._rpc)
        first = min(watch.next_block for watch in watches)
        if first > head:
            return
        tip, tip_hash = self._tip or (head, None)
        query = _query(watches)
        # The hash is read before the logs, so a reorg between the two shows next time.
        new, old, found = await self._rpc.batch(
            [_ask_block(head), _ask_block(tip), _ask_logs(query, first, head)]
        )
        new_hash = read(new, _Block).hash
        if tip_hash and (old is None or read(old, _Block).hash != tip_hash):
            self._tip = None
            for watch in self._live:
                watch.next_block = max(0, min(watch.next_block, tip - REORG_DEPTH))
            await self._advance(watches)
            return
        if isinstance(found, Fault):
            async for logs, last in scan(self._rpc, query, first, head):
                self._hand_out(watches, logs, last)
        else:
            self._hand_out(watches, read(found, list[Log]), head)
        self._tip, self._tip_seen = (head, new_hash), time.monotonic()

    def _hand_out(self, watches: list[Watch], logs: list[Log], last: int) -> None:
        for watch in watches:
            if watch in self._live and watch.next_block <= last:
                watch.take([log for log in logs if log.block_number >= watch.next_block], last)

    async def _listen(self) -> None:
        """A new head only wakes the cursor, so nothing is lost while the socket is down."""
        pause = 1
        async with aiohttp.ClientSession() as http:
            while True:
                for node in self._rpc.network.nodes:
                    with suppress(aiohttp.ClientError, OSError, ValueError, TypeError, LookupError):
                        async with http.ws_connect(node, heartbeat=20) as socket:
                            await socket.send_json(_SUBSCRIBE)
                            self.subscribed = "result" in await socket.receive_json(timeout=10)
                            while self.subscribed:
                                self._wake.set()
                                head = (await socket.receive_json())["params"]["result"]
                                self._announced, pause = int(head["number"], 16), 1
                    self.subscribed = False
                    self._wake.set()
                await asyncio.sleep(pause := min(2 * pause, 600))

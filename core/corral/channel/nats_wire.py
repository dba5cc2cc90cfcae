"""Order, loss and back-pressure for one wire on NATS, which promises none of them."""

import asyncio
import struct
from collections import deque
from collections.abc import Callable
from enum import IntEnum

from corral.channel.carrier import MAX_FRAME, bad_frame, lost
from corral.channel.pool import Release
from corral.model.errors import CorralError

HEADER = struct.Struct(">BBQ")  # version, kind, number
VERSION = 1
WINDOW = 2**20
_FRAME_COST = 256  # on top of its bytes, so that empty frames fill the window too
_TAIL_CHECK = 1.0


class Kind(IntEnum):
    OPEN = 0
    DATA = 1
    CREDIT = 2
    CLOSE = 3


OPEN = HEADER.pack(VERSION, Kind.OPEN, 0)
CLOSE = HEADER.pack(VERSION, Kind.CLOSE, 0)


class NatsWire:
    """`post` publishes to the other end. `forget` runs when it ends, `release` when closed."""

    def __init__(
        self,
        post: Callable[[bytes], None],
        forget: Callable[[], object],
        release: Release | None = None,
    ) -> None:
        self._post = post
        self._forget = forget
        self._release = release
        self._sent = self._heard = 0  # messages
        self._room = WINDOW  # what may still be sent
        self._granted = WINDOW  # what may still arrive
        self._owed = 0  # read, and not yet granted again
        self._inbox: deque[bytes] = deque()
        self._changed = asyncio.Event()
        self._tail_check: asyncio.TimerHandle | None = None
        self._error: CorralError | None = None

    def open(self) -> None:
        self._say(Kind.OPEN)

    async def opened(self) -> None:
        await self._until(lambda: self._heard)

    async def send(self, frame: bytes) -> None:
        cost = len(frame) + _FRAME_COST
        await self._until(lambda: not self._error and self._room >= cost)
        self._room -= cost
        self._say(Kind.DATA, frame)
        # A gap shows only when something follows it, so something always does.
        if not self._tail_check:
            self._tail_check = asyncio.get_running_loop().call_later(_TAIL_CHECK, self._check_tail)
        await asyncio.sleep(0)  # lets the frame leave, and bad news arrive

    async def receive(self) -> bytes:
        await self._until(lambda: self._inbox)
        frame = self._inbox.popleft()
        self._owed += len(frame) + _FRAME_COST
        if self._owed >= WINDOW // 4:
            self._grant()
        return frame

    async def close(self) -> None:
        self.end(lost())
        release, self._release = self._release, None
        if release:
            await release()

    def deliver(self, message: bytes) -> None:
        # An empty message is the server's own word that nobody listens at the other end.
        if not message or message == CLOSE:
            return self.end(lost(), tell=False)
        body = message[HEADER.size :]
        if len(message) < HEADER.size or len(body) > MAX_FRAME:
            return self.end(bad_frame())
        version, kind, number = HEADER.unpack_from(message)
        if (version, number) != (VERSION, self._heard) or (kind == Kind.OPEN) != (number == 0):
            return self.end(bad_frame())
        self._heard += 1
        if kind == Kind.CREDIT:
            self._room = min(self._room + int.from_bytes(body), WINDOW)
        elif kind == Kind.DATA:
            self._granted -= len(body) + _FRAME_COST
            if self._granted < 0:
                return self.end(bad_frame())
            self._inbox.append(body)
        return self._changed.set()

    def end(self, error: CorralError, *, tell: bool = True) -> None:
        if self._error:
            return
        self._error = error
        if tell:
            self._post(CLOSE)
        if self._tail_check:
            self._tail_check.cancel()
        self._forget()
        self._changed.set()

    async def _until(self, condition: Callable[[], object]) -> None:
        while not condition():
            if error := self._error:
                raise CorralError(error.code, error.message, error.detail)
            self._changed.clear()
            await self._changed.wait()

    def _say(self, kind: Kind, body: bytes = b"") -> None:
        if not self._error:
            self._post(HEADER.pack(VERSION, kind, self._sent) + body)
            self._sent += 1

    def _grant(self) -> None:
        self._say(Kind.CREDIT, self._owed.to_bytes(4))
        self._granted += self._owed
        self._owed = 0

    def _check_tail(self) -> None:
        self._tail_check = None
        self._grant()

"""Ordered frames over messages that are few, and may be lost, repeated or out of turn.

The frames form a stream of bytes, which is cut into packets only as they leave. So whatever is
waiting, re-sends and acknowledgements included, shares one message.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress

from corral.channel.carrier import CLOSE_TIMEOUT, MAX_FRAME, Terms, bad_frame, lost
from corral.channel.lobby import HANDSHAKE_FRAMES
from corral.channel.pool import Release
from corral.channel.waku_packet import MAX_DATA, Flag, Packet, Seal
from corral.model.errors import CorralError

WINDOW = 2**20
_FIRST_WINDOW = 2**17  # until a handshake has been read
GATHER = 0.02  # seconds for which a frame waits for others
ACK_DELAY = 1.0  # seconds for which an acknowledgement waits for a reply to carry it
RESEND = 3.0  # seconds, and a fifth longer each time
TRIES = 9  # without an answer; they take about a minute
_REPEATED = 2**14  # a backlog up to this size goes whole in every packet
_MAX_EARLY = 16  # packets kept from beyond a gap
_LENGTH = 4


class WakuWire:
    """Its link calls `take` once `due` has come, then `published`. `stir` says that `due` moved."""

    def __init__(
        self, seal: Seal, here: bytes, there: bytes, terms: Terms, stir: Callable[[], None]
    ) -> None:
        self.seal = seal
        self.there = there
        self.terms = terms
        self.tries = TRIES
        self.heard = 0  # the other end's highest stamp
        self.release: Release | None = None
        self._here = here
        self._stir = stir
        self._stamp = 0

        self._backlog = bytearray()  # everything from `_acked` on
        self._acked = self._sent = self._limit = 0
        self._unanswered = 0
        self._send_at = 0.0 if seal.calling else math.inf
        self._resend_at = math.inf
        self._trouble: CorralError | None = None  # why our own node took no packet

        self._inbox = bytearray()  # everything up to `_received` that is unread
        self._early: dict[int, bytes] = {}
        self._received = self._granted = self._frames_read = 0

        self._error: CorralError | None = None
        self._farewell = self._publishing = False
        self._changed = asyncio.Event()

    async def opened(self) -> None:
        await self._until(lambda: self.heard)

    async def send(self, frame: bytes) -> None:
        await self._until(lambda: not self._error and len(self._backlog) < WINDOW)
        self._backlog += len(frame).to_bytes(_LENGTH) + frame
        self._send_in(GATHER)
        await asyncio.sleep(0)  # lets bad news arrive

    async def receive(self) -> bytes:
        await self._until(lambda: len(self._inbox) >= _LENGTH)
        end = _LENGTH + int.from_bytes(self._inbox[:_LENGTH])
        if end > _LENGTH + MAX_FRAME:
            self.end(bad_frame())
            raise bad_frame()
        await self._until(lambda: len(self._inbox) >= end)
        frame = bytes(self._inbox[_LENGTH:end])
        del self._inbox[:end]
        self._frames_read += 1
        if self._room() - self._granted >= WINDOW // 2:
            self._send_in(GATHER)
        return frame

    async def close(self) -> None:
        self.end(lost())
        release, self.release = self.release, None
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(CLOSE_TIMEOUT):
                    while not self.finished:
                        self._changed.clear()
                        await self._changed.wait()
        finally:
            if release:
                await release()

    def end(self, error: CorralError, *, tell: bool = True) -> None:
        if not self._error:
            self._error, self._farewell = error, tell and bool(self.heard)
            self._changed.set()
            self._stir()

    @property
    def finished(self) -> bool:
        return bool(self._error) and not self._farewell and not self._publishing

    @property
    def backlog(self) -> int:
        return len(self._backlog)

    @property
    def due(self) -> float:
        if self._error:
            return 0 if self._farewell else math.inf
        return min(self._send_at, self._resend_at)

    def deliver(self, packet: Packet) -> None:
        """A copy of an earlier packet changes nothing, and draws no answer."""
        fresh, first = packet.stamp > self.heard, not self.heard
        self.heard = max(self.heard, packet.stamp)
        end = packet.offset + len(packet.data)
        if self._error:
            return None
        if packet.received > self._sent or end > self._room() or len(packet.data) > MAX_DATA:
            return self.end(bad_frame())
        if end > self._received:
            self._absorb(packet.offset, packet.data)
        if packet.flags & Flag.CLOSE:
            return self.end(lost(), tell=False)
        if fresh:
            self._unanswered = 0
            if packet.flags & Flag.ASK:
                self._send_in(0 if packet.flags & Flag.OPEN else ACK_DELAY)
        if first or packet.received > self._acked:
            del self._backlog[: packet.received - self._acked]
            self._acked = packet.received
            self._resend_at = time.monotonic() + RESEND if self._backlog else math.inf
        self._limit = max(self._limit, packet.limit)
        if self._sent < self._sendable():
            self._send_in(GATHER)
        return self._changed.set()

    def take(self) -> bytes | None:
        """The next message. None if the other end has been asked often enough."""
        now, start, top = time.monotonic(), self._sent, self._sendable()
        overdue = now >= self._resend_at and not self._error
        if overdue and self._unanswered >= self.tries:
            self.end(self._trouble or lost(), tell=False)
            return None
        if overdue or len(self._backlog) <= _REPEATED:
            start = self._acked
        end = min(start + MAX_DATA, top)
        self._sent = max(self._sent, end)
        self._send_at = now if self._sent < top else math.inf
        flags = 0 if self.heard else Flag.OPEN | Flag.ASK
        if self._error and self._sent == top:
            flags, self._farewell = Flag.CLOSE, False
        elif self._backlog or not self.heard:
            flags |= Flag.ASK
            if overdue or self._resend_at == math.inf:
                self._resend_at = now + RESEND * 1.2**self._unanswered
                self._unanswered += 1
        self._stamp = max(self._stamp + 1, time.time_ns())
        self._granted, self._publishing = self._room(), True
        data = bytes(self._backlog[start - self._acked : end - self._acked])
        packet = Packet(flags, self._stamp, self._here, start, self._received, self._granted, data)
        return self.seal.wrap(packet)

    def published(self, trouble: CorralError | None) -> None:
        """A refusal counts as a loss. A person is told at once of one that will not pass soon."""
        self._publishing, self._trouble = False, trouble
        if trouble and not self.seal.calling:
            self._unanswered = 0  # so that a waiting request leaves as soon as the node lets it
        elif trouble and (not self.heard or trouble.code == "rate_limited"):
            self.end(trouble, tell=False)
        self._changed.set()

    def _absorb(self, offset: int, data: bytes) -> None:
        self._early[offset] = max(data, self._early.get(offset, b""), key=len)
        for start in sorted(self._early):
            if start <= self._received:
                new = self._early.pop(start)[self._received - start :]
                self._inbox += new
                self._received += len(new)
        while len(self._early) > _MAX_EARLY or sum(map(len, self._early.values())) > self._window:
            del self._early[max(self._early)]

    @property
    def _window(self) -> int:
        return WINDOW if self._frames_read >= HANDSHAKE_FRAMES else _FIRST_WINDOW

    def _room(self) -> int:
        return self._received - len(self._inbox) + self._window

    def _sendable(self) -> int:
        return min(self._acked + len(self._backlog), self._limit)

    def _send_in(self, seconds: float) -> None:
        self._send_at = min(self._send_at, time.monotonic() + seconds)
        self._stir()

    async def _until(self, condition: Callable[[], object]) -> None:
        while not condition():
            if error := self._error:
                raise error.bare()
            self._changed.clear()
            await self._changed.wait()

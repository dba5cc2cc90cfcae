"""Frames on a byte stream, each after its length in four bytes."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Protocol

from corral.channel.carrier import MAX_FRAME, bad_frame, lost


class Reader(Protocol):
    async def readexactly(self, n: int, /) -> bytes: ...


class Writer(Protocol):
    def write(self, data: bytes, /) -> None: ...

    async def drain(self) -> None: ...


class StreamWire:
    """`hang_up` runs once. `losses` are what that kind of stream raises besides OSError."""

    def __init__(
        self,
        reader: Reader,
        writer: Writer,
        hang_up: Callable[[], Awaitable[None]],
        *losses: type[Exception],
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._hang_up = hang_up
        self._losses: tuple[type[Exception], ...] = (OSError, asyncio.IncompleteReadError, *losses)
        self._size: int | None = None  # kept here, so that a cancelled `receive` loses nothing
        self._closed = False

    async def send(self, frame: bytes) -> None:
        if self._closed:
            raise lost()
        try:
            self._writer.write(len(frame).to_bytes(4) + frame)
            await self._writer.drain()
        except self._losses:
            raise lost() from None

    async def receive(self) -> bytes:
        try:
            if self._size is None:
                self._size = int.from_bytes(await self._reader.readexactly(4))
            if self._size > MAX_FRAME:
                raise bad_frame()
            frame = await self._reader.readexactly(self._size)
        except self._losses:
            raise lost() from None
        self._size = None
        return frame

    async def close(self) -> None:
        if not self._closed:
            self._closed = True
            await self._hang_up()

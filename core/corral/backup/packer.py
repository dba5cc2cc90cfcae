"""Cutting data into chunks, and gathering the new ones into compressed packs."""

import struct
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO, NamedTuple

import zstandard
from blake3 import blake3
from pyfastcdc import FastCDC

from corral.backup.tree import PACK_SIZE, Extent

SMALL = 32 << 10  # up to here a file is one chunk
BLOCK = 64 << 10  # a whole number of pages in any SQLite database
_CHUNK = struct.Struct(">16sQII")  # hash, pack, offset, length
_THREADS = 2

Data = bytes | memoryview


class Packed(NamedTuple):
    size: int
    digest: bytes
    extents: list[Extent]
    chunks: bytes  # lets the next version of the same file reuse these


def by_content(file: BinaryIO) -> Iterator[Data]:
    """Cuts that follow the data, so an insertion changes only the chunks around it."""
    return (chunk.data for chunk in FastCDC(SMALL).cut_stream(file))


def by_block(file: BinaryIO) -> Iterator[Data]:
    """For databases, which change in place."""
    return iter(lambda: file.read(BLOCK), b"")


class Packer:
    """Calls `emit` with each pack's zstd frame, in order of number from `first`."""

    def __init__(self, first: int, emit: Callable[[bytes], None]) -> None:
        self._number = first
        self._emit = emit
        self._filling = bytearray()
        self._pool = ThreadPoolExecutor(_THREADS)
        self._compressing: deque[Future[bytes]] = deque()

    def add(self, pieces: Iterable[Data], earlier: bytes, retired: Container[int]) -> Packed:
        """Store what is not among the `earlier` chunks, or lies in a `retired` pack."""
        known = {c[0]: c[1:] for c in _CHUNK.iter_unpack(earlier) if c[1] not in retired}
        extents: list[Extent] = []
        chunks = bytearray()
        whole = blake3()
        size = 0
        for data in pieces:
            digest = blake3(data).digest(16)
            pack, offset, length = known.get(digest) or self._place(data)
            chunks += _CHUNK.pack(digest, pack, offset, length)
            whole.update(digest)
            size += length
            if extents and extents[-1][0] == pack and sum(extents[-1][1:]) == offset:
                _, offset, before = extents.pop()
                length += before
            extents.append((pack, offset, length))
        return Packed(size, whole.digest(16), extents, bytes(chunks))

    def finish(self) -> None:
        if self._filling:
            self._close_pack()
        while self._compressing:
            self._emit(self._compressing.popleft().result())

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _place(self, data: Data) -> Extent:
        if len(self._filling) + len(data) > PACK_SIZE:
            self._close_pack()
        offset = len(self._filling)
        self._filling += data
        return self._number, offset, len(data)

    def _close_pack(self) -> None:
        self._compressing.append(self._pool.submit(zstandard.compress, self._filling, 1))
        self._filling = bytearray()
        self._number += 1
        if len(self._compressing) > 2 * _THREADS:
            self._emit(self._compressing.popleft().result())

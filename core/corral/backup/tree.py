"""The listing of a checkpoint's files. Whoever wrote one may be hostile, so reading checks all."""

import zlib
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Annotated

import zstandard
from msgspec import DecodeError, Meta, Struct, msgpack

from corral.model.errors import CorralError
from corral.stores.interface import MAX_BLOB

PACK_SIZE = MAX_BLOB - 4096  # of plain data; the rest is room for zstd's and the cipher's frames
MAX_PACKS = 12_000  # as many as one head can name
MAX_SIZE = 64 << 30
MAX_ENTRIES = 1_000_000
MAX_LISTING = 128 << 20
MAX_PAGE = 16 << 20
_MAX_EXTENTS = 4_000_000

Count = Annotated[int, Meta(ge=0, le=2**62)]
Within = Annotated[int, Meta(ge=0, le=PACK_SIZE)]
Extent = tuple[Count, Within, Within]  # pack number, offset, length


class Kind(IntEnum):
    FILE = 0
    FOLDER = 1
    LINK = 2


class Entry(Struct, array_like=True, gc=False):
    path: Annotated[bytes, Meta(max_length=4096)]
    kind: Kind
    mode: Annotated[int, Meta(ge=0, le=0o7777)]
    mtime: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]  # nanoseconds
    size: Count = 0
    content: Annotated[bytes, Meta(max_length=4096)] = b""  # a file's digest, a link's target
    extents: Sequence[Extent] = ()

    @property
    def name(self) -> str:
        return self.path.decode(errors="surrogateescape")

    @property
    def essence(self) -> tuple[object, ...]:
        """What counts as a change. A folder's time does not: every lock file moves it."""
        mtime = 0 if self.kind == Kind.FOLDER else self.mtime
        return self.path, self.kind, self.mode, mtime, self.content


class Note(Struct, array_like=True, frozen=True):
    """A path that is not in a checkpoint as it is on disk, and why. Remote text, both."""

    path: Annotated[str, Meta(max_length=200)]
    reason: Annotated[str, Meta(max_length=100)]


def malformed(reason: str) -> CorralError:
    return CorralError(
        "checkpoint_malformed",
        f"This checkpoint is not safe to use: {reason}. Choose an older checkpoint.",
    )


def too_large() -> CorralError:
    return CorralError(
        "checkpoint_too_large",
        "A checkpoint holds at most about 12 GB and a million files. The last one still stands. "
        "Move bulk data out of the workspace, or mark its folder with a CACHEDIR.TAG file.",
    )


def inflate(frame: bytes) -> bytes:
    try:
        if 0 <= zstandard.frame_content_size(frame) <= PACK_SIZE:
            return zstandard.ZstdDecompressor().decompress(frame, allow_extra_data=False)
    except zstandard.ZstdError:
        raise malformed("a pack cannot be unpacked") from None
    raise malformed("a pack unpacks to more than a pack can hold")


def piece(plain: bytes, offset: int, length: int) -> memoryview:
    if offset + length > len(plain):
        raise malformed("a file reaches past the end of a pack")
    return memoryview(plain)[offset : offset + length]


def page_spans(entries: Sequence[Entry]) -> Iterator[slice]:
    """Pages end at paths chosen by hash, so a new file changes one page and shifts no other."""
    start = 0
    for end, entry in enumerate(entries, 1):
        if not zlib.crc32(entry.path) % 128 or end - start == 1024 or end == len(entries):
            yield slice(start, end)
            start = end


def encode_page(entries: Sequence[Entry]) -> bytes:
    page = msgpack.encode(entries)
    return len(page).to_bytes(4) + page


def decode_listing(listing: bytes, stated_size: int) -> list[Entry]:
    """Entries with unique paths, each straight under the root or an earlier folder entry.

    So no path leads out of the root, and none leads through a link.
    """
    entries: list[Entry] = []
    kinds = {b"": Kind.FOLDER}
    size = extents = 0
    for page in _pages(memoryview(listing)):
        for entry in page:
            path = entry.path
            parent, slash, name = path.rpartition(b"/")
            if name in (b"", b".", b"..") or b"\0" in path or (slash and not parent):
                raise malformed("a path leads out of its folder")
            if kinds.get(parent) != Kind.FOLDER or path in kinds:
                raise malformed("a path is repeated, or lies under something that is no folder")
            if entry.kind == Kind.LINK and (not entry.content or b"\0" in entry.content):
                raise malformed("a link has no valid target")
            held = sum([length for _, _, length in entry.extents])
            if entry.size != held or (entry.extents and entry.kind != Kind.FILE):
                raise malformed("a file's size is wrong")
            kinds[path] = entry.kind
            size += held
            extents += len(entry.extents)
        entries += page
        if (
            size > min(stated_size, MAX_SIZE)
            or len(entries) > MAX_ENTRIES
            or extents > _MAX_EXTENTS
        ):
            raise malformed("it unpacks to more than it says, or than a checkpoint can hold")
    return entries


def _pages(listing: memoryview) -> Iterator[list[Entry]]:
    decoder = msgpack.Decoder(list[Entry])
    while listing:
        length = int.from_bytes(listing[:4])
        try:
            yield decoder.decode(listing[4 : 4 + min(length, MAX_PAGE)])
        except (DecodeError, RecursionError):
            raise malformed("its list of files cannot be read") from None
        listing = listing[4 + length :]

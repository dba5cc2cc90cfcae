"""Turning what is on disk into new packs, a listing, and the index for the next time."""

import io
import os
import sqlite3
import stat
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, BinaryIO

from blake3 import blake3
from msgspec import DecodeError, Meta, Struct, msgpack

from corral.backup import databases, tree
from corral.backup.packer import SMALL, Data, Packer, by_block, by_content
from corral.backup.tree import Count, Entry, Extent, Kind, Note
from corral.backup.walking import Found, Stamp

MAX_NOTES = 50
# Packs that are mostly dead or small are rewritten once there are this many, which bounds both
# the space that they hold on to and the number of packs that a checkpoint names.
_THIN_PACK = tree.PACK_SIZE // 3
_THIN_PACKS = 16
_LISTING = b""  # the index keeps the listing as a file with this path
_UNREADABLE = (OSError, sqlite3.Error)


class Scanned(Struct, frozen=True):
    changed: bool
    listing: Annotated[list[Extent], Meta(max_length=20_000)]
    packs: Annotated[list[Count], Meta(max_length=tree.MAX_PACKS)]
    files: Annotated[int, Meta(ge=0, le=tree.MAX_ENTRIES)]
    size: Annotated[int, Meta(ge=0, le=tree.MAX_SIZE)]
    notes: Annotated[list[Note], Meta(max_length=MAX_NOTES)]


class _Known(Struct, array_like=True, gc=False):
    entry: Entry
    inode: int = 0
    stamp: Stamp = ()
    chunks: bytes = b""
    database: bool = False


def scan(
    found: Iterable[Found],
    index: Iterable[bytes],
    first_pack: int,
    emit: Callable[[bytes], None],
    own_scratch: Path | None = None,
) -> tuple[Scanned, list[bytes]]:
    """What changed since `index`, and the new index. `emit` takes each new pack's frame.

    `own_scratch` says that this process may itself have the databases open, and where to copy
    them. Only top-level files then count as databases, and one that cannot be read raises.
    """
    with closing(Packer(first_pack, emit)) as packer:
        return _Scan(index, packer, own_scratch).run(list(found))


class _Scan:
    def __init__(self, index: Iterable[bytes], packer: Packer, own_scratch: Path | None) -> None:
        decode = msgpack.Decoder(list[_Known]).decode
        try:
            self._before = {known.entry.path: known for page in index for known in decode(page)}
        except DecodeError:  # an index only saves work
            self._before = {}
        self._by_inode = {known.inode: known for known in self._before.values() if known.inode}
        self._packer = packer
        self._own_scratch = own_scratch
        self._retired: set[int] = set()
        self._notes: list[Note] = []

    def run(self, found: list[Found]) -> tuple[Scanned, list[bytes]]:
        if len(found) > tree.MAX_ENTRIES:
            raise tree.too_large()
        if any(stat.S_ISREG(item.mode) and not self._unchanged(item) for item in found):
            self._retire_thin_packs()
        kept: list[_Known] = []
        sidecars: set[bytes] = set()
        for item in found:
            if item.path not in sidecars and (known := self._keep(item)):
                kept.append(known)
                if known.database:
                    sidecars.update(item.path + suffix for suffix in databases.SIDECARS)
        entries = [known.entry for known in kept]
        spans = list(tree.page_spans(entries))
        essence = blake3()
        for span in spans:
            essence.update(msgpack.encode([entry.essence for entry in entries[span]]))
        listing = self._before.get(_LISTING)
        changed = listing is None or listing.entry.content != essence.digest()
        if changed or listing is None:
            pages = (io.BytesIO(tree.encode_page(entries[span])) for span in spans)
            pieces = (block for page in pages for block in by_block(page))
            listing = self._pack(Found(_LISTING, b"", 0), pieces, listing)
            listing.entry.content = essence.digest()
        self._packer.finish()
        packs = {extent[0] for entry in (*entries, listing.entry) for extent in entry.extents}
        size = sum(entry.size for entry in entries)
        if len(packs) > tree.MAX_PACKS or size > tree.MAX_SIZE:
            raise tree.too_large()
        files = sum(entry.kind != Kind.FOLDER for entry in entries)
        extents = list(listing.entry.extents)
        scanned = Scanned(changed, extents, sorted(packs), files, size, self._notes[:MAX_NOTES])
        return scanned, [msgpack.encode(page) for page in (*(kept[s] for s in spans), [listing])]

    def _retire_thin_packs(self) -> None:
        live: Counter[int] = Counter()
        for known in self._before.values():
            for pack, _, length in known.entry.extents:
                live[pack] += length
        thin = sorted((size, pack) for pack, size in live.items() if size < _THIN_PACK)
        if len(thin) > _THIN_PACKS:
            self._retired = {pack for _, pack in thin[: 2 * _THIN_PACKS]}

    def _unchanged(self, item: Found) -> _Known | None:
        known = self._before.get(item.path)
        if known and item.stamp and known.stamp == item.stamp and known.inode == item.inode:
            return known
        return None

    def _keep(self, item: Found) -> _Known | None:
        known = self._unchanged(item)
        if known and not (
            self._retired and any(e[0] in self._retired for e in known.entry.extents)
        ):
            return known
        if item.failure:
            self._note(item, item.failure)
        try:
            if stat.S_ISREG(item.mode):
                return self._read(item)
            if stat.S_ISDIR(item.mode):
                return _Known(_entry(item, Kind.FOLDER))
            if stat.S_ISLNK(item.mode):
                return _Known(_entry(item, Kind.LINK, 0, os.readlink(item.source)))  # noqa: PTH115
        except FileNotFoundError:
            pass
        except _UNREADABLE as error:
            if self._own_scratch:  # a checkpoint with a stale journal is worse than none
                raise
            known = self._before.get(item.path)
            reason = getattr(error, "strerror", None) or str(error)
            self._note(item, f"{reason}; the earlier copy was kept" if known else reason)
            return known
        return None  # sockets, pipes and devices hold nothing

    def _read(self, item: Found) -> _Known:
        earlier = self._before.get(item.path) or self._by_inode.get(item.inode)
        if item.data is not None:
            return self._pack(item, by_content(io.BytesIO(item.data)), earlier)
        with ExitStack() as stack:
            # Merely opening and closing one of our own databases would drop its locks.
            if self._own_scratch and b"/" not in item.path and os.lstat(item.source).st_size > 1:
                try:
                    path = Path(os.fsdecode(item.source))
                    image = stack.enter_context(databases.copied(path, self._own_scratch))
                    return self._pack_database(item, image, earlier)
                except sqlite3.DatabaseError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
                        raise
            file = stack.enter_context(open(item.source, "rb", 0, opener=_open_plainly))
            start = file.read(SMALL)
            if start.startswith(databases.MAGIC) and not self._own_scratch:
                try:
                    steady = databases.steady(Path(os.fsdecode(item.source)), file)
                    return self._pack_database(item, stack.enter_context(steady), earlier)
                except sqlite3.DatabaseError as error:
                    # Locked, or no room for a copy: an older whole database beats a torn one.
                    passing = isinstance(error, sqlite3.OperationalError)
                    if passing and earlier and earlier.database:
                        raise
                    self._note(item, f"copied as a plain file: {error}")
            if len(start) < SMALL and not file.read(1):
                return self._pack(item, [start] if start else [], earlier)
            file.seek(0)
            return self._pack(item, by_content(file), earlier)

    def _pack_database(self, item: Found, image: BinaryIO, earlier: _Known | None) -> _Known:
        image.seek(0)
        known = self._pack(item, by_block(image), earlier)
        known.database = True
        if earlier and earlier.entry.content == known.entry.content:
            known.entry.mtime = earlier.entry.mtime  # SQLite only moved its log into the file
        return known

    def _pack(self, item: Found, pieces: Iterable[Data], earlier: _Known | None) -> _Known:
        packed = self._packer.add(pieces, earlier.chunks if earlier else b"", self._retired)
        entry = _entry(item, Kind.FILE, packed.size, packed.digest)
        entry.extents = packed.extents
        return _Known(entry, item.inode, item.stamp, packed.chunks)

    def _note(self, item: Found, reason: str) -> None:
        self._notes.append(Note(item.path.decode(errors="replace")[-200:], reason[:100]))


def _entry(item: Found, kind: Kind, size: int = 0, content: bytes = b"") -> Entry:
    mtime = max(-(2**63), min(item.mtime, 2**63 - 1))
    return Entry(item.path, kind, stat.S_IMODE(item.mode), mtime, size, content)


def _open_plainly(path: str, flags: int) -> int:
    """The file may have become a link or a pipe since it was found."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)

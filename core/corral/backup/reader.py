"""Looking into a checkpoint, and restoring it."""

import asyncio
import itertools
from collections import OrderedDict
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Literal, NamedTuple

from corral.backup import catalog, tree
from corral.backup.format import Manifest, Part, decrypt_pack, pack_name
from corral.backup.frames import Tag
from corral.backup.remote import Spawn, running
from corral.backup.tree import Entry, Extent, Kind
from corral.backup.unpacking import Unpacker
from corral.model.errors import CorralError
from corral.stores.interface import Store

Progress = Callable[[int, int], None]  # packs done, packs in all
_CACHED_PACKS = 24


class Change(NamedTuple):
    what: Literal["added", "removed", "changed"]
    entry: Entry  # the newer one, unless it was removed


class Files:
    """One part of a checkpoint. Every byte that comes out has been checked against its head."""

    def __init__(self, sources: catalog.Sources, agent: str, part: Part) -> None:
        self.notes = part.notes
        self._sources, self._agent, self._part = sources, agent, part
        self._packs = {pack.number: pack for pack in part.packs}
        self._cache: OrderedDict[int, bytes] = OrderedDict()
        self._entries: list[Entry] | None = None

    @property
    def packs(self) -> dict[str, bytes]:
        """The blobs that this part needs: the digest of each, by its name in a store."""
        return {pack_name(self._agent, pack.digest): pack.digest for pack in self._part.packs}

    async def entries(self) -> list[Entry]:
        if self._entries is None:
            listing = await self._listing()
            self._entries = await asyncio.to_thread(tree.decode_listing, listing, self._part.size)
        return self._entries

    async def stream(self, extents: Iterable[Extent]) -> AsyncGenerator[memoryview, None]:
        for number, offset, length in extents:
            if (plain := self._cache.pop(number, None)) is None:
                plain = await asyncio.to_thread(tree.inflate, await self._frame(number))
            self._cache[number] = plain
            if len(self._cache) > _CACHED_PACKS:
                self._cache.popitem(last=False)
            yield tree.piece(plain, offset, length)

    async def read(self, path: str, limit: int) -> bytes:
        """A file's first `limit` bytes. For a whole large one, `stream` its entry's extents."""
        entry = (await self._selected(path))[-1]
        if entry.kind != Kind.FILE or entry.name != path.strip("/"):
            raise _no_such_file()
        data = bytearray()
        async with aclosing(self.stream(entry.extents)) as pieces:
            async for piece in pieces:
                data += piece[: limit - len(data)]
                if len(data) == limit:
                    break
        return bytes(data)

    async def changes_since(self, older: "Files") -> list[Change]:
        before = {entry.path: entry for entry in await older.entries()}
        changes = []
        for entry in await self.entries():
            if (old := before.pop(entry.path, None)) is None:
                changes.append(Change("added", entry))
            elif old.essence != entry.essence:
                changes.append(Change("changed", entry))
        changes += (Change("removed", entry) for entry in before.values())
        return sorted(changes, key=lambda change: change.entry.path)

    async def restore(
        self,
        into: Path,
        *,
        only: str | None = None,
        spawn: Spawn | None = None,
        progress: Progress = lambda done, total: None,
    ) -> None:
        """Write all, or `only` one file or folder, into a folder that is empty or not there yet.

        With `spawn` a worker does the writing, as it must for a workspace. A failure leaves the
        folder empty.
        """
        if spawn is None:
            entries = await (self.entries() if only is None else self._selected(only))
            await self._restore_here(await asyncio.to_thread(Unpacker, into, entries), progress)
        elif only is None:
            await self._restore_by(spawn, into, await self._listing(), self._packs, progress)
        else:
            entries = await self._selected(only)
            listing = b"".join(tree.encode_page(entries[s]) for s in tree.page_spans(entries))
            packs = {extent[0] for entry in entries for extent in entry.extents}
            await self._restore_by(spawn, into, listing, packs, progress)

    async def _restore_here(self, unpacker: Unpacker, progress: Progress) -> None:
        async def unpack() -> None:
            await asyncio.to_thread(unpacker.lay_out)
            await self._feed(unpacker.packs, write, progress)
            await asyncio.to_thread(unpacker.finish)

        async def write(number: int, frame: bytes) -> None:
            if cancelled:
                raise InterruptedError
            await asyncio.to_thread(unpacker.write, number, frame)

        await asyncio.to_thread(unpacker.begin)
        cancelled = False
        work = asyncio.create_task(unpack())
        try:
            await asyncio.shield(work)  # threads must have ended before `undo` starts
        except BaseException:
            cancelled = True
            await asyncio.gather(work, return_exceptions=True)
            await asyncio.to_thread(unpacker.undo)
            raise

    async def _restore_by(
        self, spawn: Spawn, into: Path, listing: bytes, packs: Iterable[int], progress: Progress
    ) -> None:
        async with running(spawn, "restore", into) as worker:
            turn = asyncio.Lock()

            async def write(number: int, frame: bytes) -> None:
                async with turn:
                    await worker.send(Tag.PACK, number.to_bytes(8) + frame)

            await worker.send(Tag.PAGE, b"%d" % self._part.size)
            await worker.send(Tag.PAGE, listing)
            await worker.send(Tag.DONE)
            await worker.receive()
            await self._feed(packs, write, progress)
            await worker.send(Tag.DONE)
            await worker.receive()

    async def _feed(
        self,
        packs: Iterable[int],
        write: Callable[[int, bytes], Awaitable[None]],
        progress: Progress,
    ) -> None:
        numbers = sorted(packs)
        done = itertools.count(1)

        async def feed(number: int) -> None:
            await write(number, await self._frame(number))
            progress(next(done), len(numbers))

        await catalog.each(numbers, feed)

    async def _frame(self, number: int) -> bytes:
        if (pack := self._packs.get(number)) is None:
            raise tree.malformed("a file lies in a pack that it does not have")
        blob = await self._sources.fetch(pack_name(self._agent, pack.digest), pack.digest)
        return decrypt_pack(self._agent, pack, blob)

    async def _listing(self) -> bytes:
        if sum(length for _, _, length in self._part.listing) > tree.MAX_LISTING:
            raise tree.malformed("its list of files is too long")
        listing = bytearray()
        async for piece in self.stream(self._part.listing):
            listing += piece
        return bytes(listing)

    async def _selected(self, name: str) -> list[Entry]:
        """The entry with this name, the folders above it and all below it."""
        path = name.strip("/").encode(errors="surrogateescape") + b"/"
        entries = [
            entry
            for entry in await self.entries()
            if path.startswith(entry.path + b"/") or entry.path.startswith(path)
        ]
        if not any(entry.path == path[:-1] for entry in entries):
            raise _no_such_file()
        return entries


class Opened:
    """All that a new host needs is `manifest.encode()`, and any stores that hold the packs."""

    def __init__(self, stores: Sequence[Store], manifest: Manifest) -> None:
        self.manifest = manifest
        sources = catalog.Sources(stores)
        self.faults = sources.faults
        self.workspace = Files(sources, manifest.agent, manifest.workspace)
        self.private = Files(sources, manifest.agent, manifest.private)


def _no_such_file() -> CorralError:
    return CorralError("no_such_file", "This checkpoint has no such file. Pick one from its list.")

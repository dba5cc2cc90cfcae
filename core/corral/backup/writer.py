"""The daemon's side: making checkpoints, and getting them into stores."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from corral.backup import catalog, sealing, tree
from corral.backup.feeds import Feed, Private
from corral.backup.format import (
    Checkpoint,
    Head,
    Manifest,
    Pack,
    Part,
    encrypt_pack,
    pack_name,
    sign,
)
from corral.backup.index import Index, State
from corral.backup.remote import Spawn, worker_failed
from corral.keys.evm import EvmKey
from corral.model.errors import CorralError
from corral.stores.folder import FolderStore
from corral.stores.interface import MAX_BLOB, Store, checked

_WRITING_AT_ONCE = 4


class _Draft(NamedTuple):
    part: Part
    changed: bool
    pages: list[bytes] | None  # None if the saved ones should stay
    next_pack: int


class Writer:
    """`folder` is the daemon's own: it holds the index, pack keys and the latest checkpoints.

    `recipients` may be changed at any time. `after` is the highest sequence known to have been
    used in this epoch, in case `folder` was lost.
    """

    def __init__(
        self,
        folder: Path,
        workspace: Path,
        spawn: Spawn,
        *,
        agent: str,
        epoch: int,
        signer: EvmKey,
        recipients: Sequence[str],
        after: int = 0,
    ) -> None:
        self.recipients = recipients
        self._folder, self._workspace, self._spawn = folder, workspace, spawn
        self._agent, self._epoch, self._signer, self._after = checked(agent), epoch, signer, after
        self._index = Index(folder / "index.db")
        self.local = FolderStore(folder / "store")
        state = self._index.state()
        if state and (state.manifest.agent, state.checkpoint.head.epoch) != (agent, epoch):
            state = None  # epochs share no packs
        self._state = state
        self._previous: Checkpoint | None = None  # a mirror may still be fetching it
        self._sending: dict[str, Checkpoint] = {}
        self._writing = asyncio.Lock()
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def current(self) -> Checkpoint | None:
        return self._state.checkpoint if self._state else None

    async def checkpoint(self, private: Private) -> Checkpoint | None:
        """A new checkpoint, safe on this disk, or None if nothing has changed.

        If this fails or is interrupted, `current` stays as it was.
        """
        async with self._writing:
            try:
                return await self._write(private)
            finally:
                with suppress(CorralError):  # the next one tries again
                    await self._sweep()

    async def send(self, key: str, store: Store) -> Checkpoint | None:
        """Bring a store up to `current`, using only `put`. `key` tells stores apart for good."""
        async with self._turns[key]:
            if (checkpoint := self.current) is None:
                return None
            self._sending[key] = checkpoint
            held = self._index.sent(key)
            try:
                await catalog.copy(
                    checkpoint, [self.local], store, held, lambda n: self._index.mark_sent(key, n)
                )
            except CorralError as error:
                if error.code == "checkpoint_damaged":  # our own copy: write all afresh next time
                    async with self._writing:
                        self._index.save(None, {"workspace": [], "private": []})
                raise
            finally:
                del self._sending[key]
            self._index.forget_sent(key, held - {checkpoint.name, *checkpoint.packs})
            return checkpoint

    def close(self) -> None:
        self._index.close()

    async def _write(self, private: Private) -> Checkpoint | None:
        state, recipients = self._state, list(self.recipients)
        sealing.parse_recipients(recipients)
        before = state.manifest if state else Manifest(self._agent, Part(), Part())
        first = state.next_pack if state else 0
        workspace = await self._draft("workspace", before.workspace, first, None)
        own = await self._draft("private", before.private, workspace.next_pack, private)
        drafts = {"workspace": workspace, "private": own}
        pages = {name: draft.pages for name, draft in drafts.items() if draft.pages is not None}
        if state and state.recipients == recipients and not (workspace.changed or own.changed):
            self._index.save(None, pages)
            return None
        manifest = Manifest(self._agent, workspace.part, own.part)
        checkpoint = await asyncio.to_thread(self._sign, manifest, recipients, first)
        await catalog.add(self.local, checkpoint.name, checkpoint.blob)
        state = State(checkpoint, manifest, recipients, own.next_pack)
        self._index.save(state, pages)
        self._previous, self._state = self.current, state
        return checkpoint

    def _sign(self, manifest: Manifest, recipients: list[str], first_new: int) -> Checkpoint:
        packs = manifest.workspace.packs + manifest.private.packs
        head = Head(
            agent=self._agent,
            epoch=self._epoch,
            sequence=max(self._after, self.current.head.sequence if self.current else 0) + 1,
            time=int(time.time()),
            files=manifest.workspace.files,
            size=manifest.workspace.size + manifest.private.size,
            added=sum(pack.size for pack in packs if pack.number >= first_new),
            stored=sum(pack.size for pack in packs),
            packs=[pack.digest for pack in packs],
            sealed=sealing.seal(manifest, recipients),
            missed=len(manifest.workspace.notes),
        )
        checkpoint = sign(head, self._signer)
        if len(packs) > tree.MAX_PACKS or len(checkpoint.blob) > MAX_BLOB:
            raise tree.too_large()
        return checkpoint

    async def _draft(self, name: str, before: Part, first: int, private: Private | None) -> _Draft:
        index = self._index.pages(name) if self._state else []
        feed = Feed(index, first)
        frames = (
            feed.workspace(self._spawn, self._workspace)
            if private is None
            else feed.private(private, self._folder)
        )
        async with aclosing(frames):
            new = await self._keep(frames, first)
        result = feed.result
        if not result.changed and index:
            # Packs that a scan made in vain are swept, so an index that names them must not stay.
            pages = None if new else feed.pages
            if set(result.notes) - set(before.notes):  # or a stale copy would pass for current
                return _Draft(replace(before, notes=result.notes), True, pages, first)
            return _Draft(before, False, pages, first)
        # Only this part's own packs are on offer: the worker cannot claim a private one.
        offered = {pack.number: pack for pack in (*before.packs, *new)}
        if not offered.keys() >= set(result.packs):
            self._index.save(None, {name: []})
            raise worker_failed("It named a pack that is not its own.")
        packs = [offered[number] for number in sorted(set(result.packs))]
        part = Part(packs, result.listing, result.files, result.size, result.notes)
        return _Draft(part, True, feed.pages, first + len(new))

    async def _keep(self, frames: AsyncIterator[bytes], first: int) -> list[Pack]:
        packs: list[Pack] = []
        puts: list[asyncio.Task[str]] = []
        try:
            async for frame in frames:
                if len(packs) == tree.MAX_PACKS:
                    raise tree.too_large()
                pack, blob = encrypt_pack(self._agent, first + len(packs), frame)
                packs.append(pack)
                name = pack_name(self._agent, pack.digest)
                puts.append(asyncio.create_task(self.local.put(name, blob)))
                if len(puts) > _WRITING_AT_ONCE:
                    await puts.pop(0)
            await asyncio.gather(*puts)
        finally:
            await asyncio.gather(*puts, return_exceptions=True)
        return packs

    async def _sweep(self) -> None:
        blobs = await self.local.list(self._agent)
        kept = filter(None, (self.current, self._previous, *self._sending.values()))
        needed = {name for checkpoint in kept for name in (checkpoint.name, *checkpoint.packs)}
        await catalog.each((b.address for b in blobs if b.name not in needed), self.local.delete)

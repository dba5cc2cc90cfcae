"""Finding, checking and copying checkpoints. None of this needs a key."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Container, Iterable, Mapping, Sequence
from typing import TypeVar

from corral.backup.format import Checkpoint, Pointer, Trust, head_name, pointer_in, verify
from corral.model.errors import CorralError
from corral.stores.interface import Store

T = TypeVar("T")
_AT_ONCE = 4
_UNSOUND = ("checkpoint_damaged", "checkpoint_forged", "store_lagging")
_LOST = ("blob_missing", "blob_too_large", "checkpoint_damaged")


async def each(items: Iterable[T], work: Callable[[T], Awaitable[object]]) -> None:
    """A few at a time. After a failure no more start, and it is raised once the rest have ended."""
    waiting = iter(items)
    failures: list[Exception] = []

    async def lane() -> None:
        for item in waiting:
            try:
                await work(item)
            except Exception as error:
                failures.append(error)
            if failures:
                return

    await asyncio.gather(*(lane() for _ in range(_AT_ONCE)))
    if failures:
        raise failures[0]


class Sources:
    """Stores that stand in for each other. One that fails is tried last from then on."""

    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores = list(stores)
        self._sound: set[str] = set()
        self.faults: dict[str, CorralError] = {}  # the latest of each store, by label

    async def fetch(self, name: str, digest: bytes) -> bytes:
        faults = []
        for store in list(self._stores):
            try:
                blob = await store.get(await store.locate(name, digest))
                if hashlib.sha256(blob).digest() == digest:
                    return blob
                raise CorralError(
                    "checkpoint_damaged",
                    f"The store {store.label} gave data that is cut short, altered or from "
                    "another checkpoint. Try another store.",
                )
            except CorralError as error:
                faults.append(error)
                self.faults[store.label] = error
                self._stores.sort(key=lambda other: other is store)
        if faults and not any(fault.code in _LOST for fault in faults):
            raise faults[0]
        raise CorralError(
            "checkpoint_damaged",
            "Part of this checkpoint is missing or damaged in every store that answers. Add "
            "another store, or choose an older checkpoint.",
            " ".join(fault.message for fault in faults),
        )

    async def check(self, packs: Mapping[str, bytes]) -> None:
        """Raises unless each can be had. One that was sound before is not read again."""

        async def read(name: str) -> None:
            await self.fetch(name, packs[name])
            self._sound.add(name)

        await each([name for name in packs if name not in self._sound], read)

    async def checkpoint(self, trust: Trust, pointer: Pointer) -> Checkpoint:
        blob = await self.fetch(head_name(trust.agent, pointer), pointer.digest)
        found = await asyncio.to_thread(verify, blob, trust)
        if found.pointer != pointer:
            raise CorralError(
                "checkpoint_forged",
                "An older checkpoint was offered under a newer number. Choose another checkpoint.",
            )
        return found


async def find(stores: Sequence[Store], trust: Trust, pointer: Pointer) -> Checkpoint:
    """Exactly the checkpoint that `pointer` names."""
    return await Sources(stores).checkpoint(trust, pointer)


async def list_pointers(store: Store, agent: str) -> list[Pointer]:
    """What a store claims to hold, newest first."""
    pointers = (pointer_in(blob.name) for blob in await store.list(f"{agent}/heads"))
    return sorted(filter(None, pointers), reverse=True)


async def list_checkpoints(
    stores: Sequence[Store], trust: Trust, known: Container[Pointer] = (), *, strict: bool = False
) -> list[Checkpoint]:
    """The genuine ones not yet `known`, newest first. Raises only if no store answers.

    A store can withhold the newest, so compare with the pointer on chain. Any daemon can add
    what claims to be from a newer Corral, so that is passed over, unless `strict`.
    """
    pointers: set[Pointer] = set()
    answering, faults = [], []
    for store in stores:
        try:
            pointers.update(await list_pointers(store, trust.agent))
            answering.append(store)
        except CorralError as error:
            faults.append(error)
    if faults and not answering:
        raise faults[0]
    sources = Sources(answering)
    found = []

    async def check(pointer: Pointer) -> None:
        try:
            found.append(await sources.checkpoint(trust, pointer))
        except CorralError as error:
            if error.code not in _UNSOUND and (strict or error.code != "checkpoint_too_new"):
                raise

    await each((pointer for pointer in pointers if pointer not in known), check)
    return sorted(found, key=lambda checkpoint: checkpoint.pointer, reverse=True)


async def newest_whole(stores: Sequence[Store], trust: Trust, pointer: Pointer) -> Checkpoint:
    """The checkpoint at `pointer` if every pack of it can be had, or else the newest such before.

    The caller must say so when the result is not the one that it asked for.
    """
    sources = Sources(stores)
    try:
        wanted = await sources.checkpoint(trust, pointer)
        await sources.check(wanted.packs)
        return wanted
    except CorralError as error:
        if error.code not in _UNSOUND:
            raise
        for older in await list_checkpoints(stores, trust):
            if older.pointer[:2] < pointer[:2]:
                try:
                    await sources.check(older.packs)
                    return older
                except CorralError:
                    continue
        raise


async def add(store: Store, name: str, blob: bytes) -> None:
    """A name ends in its blob's hash, so one that is taken means that an earlier try arrived."""
    try:
        await store.put(name, blob)
    except CorralError as error:
        if error.code != "blob_exists":
            raise


async def copy(
    checkpoint: Checkpoint,
    stores: Sequence[Store],
    target: Store,
    held: Container[str] | None = None,
    copied: Callable[[str], None] = lambda name: None,
) -> None:
    """Packs first, head last, so that a head in a store stands for a whole checkpoint.

    `held` are names that `target` has already; without it, `target` is asked.
    """
    if held is None:
        held = {blob.name for blob in await target.list(checkpoint.head.agent)}
    sources = Sources(stores)

    async def move(pack: tuple[str, bytes]) -> None:
        await add(target, pack[0], await sources.fetch(*pack))
        copied(pack[0])

    await each([pack for pack in checkpoint.packs.items() if pack[0] not in held], move)
    if checkpoint.name not in held:
        await add(target, checkpoint.name, checkpoint.blob)
        copied(checkpoint.name)

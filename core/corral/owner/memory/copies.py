"""Copies off the agent's machine: making them, reading them back, and thinning them.

A copy counts only once this computer has read every pack of it there.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from filelock import AsyncFileLock

from corral.backup import catalog, thinning
from corral.backup.format import Checkpoint, Pointer
from corral.hosts.sandbox import is_sandbox
from corral.model.errors import CorralError
from corral.owner.connection import Connection
from corral.owner.context import Owner
from corral.owner.memory import archive, book, health, intake, nearness
from corral.owner.memory import places as memory_places
from corral.owner.memory.places import DaemonStore
from corral.owner.memory.records import MIRROR
from corral.stores.folder import FolderStore
from corral.stores.interface import Store

_NOT_WHOLE = ("checkpoint_damaged", "store_lagging")


def turn(owner: Owner, agent_id: str) -> AsyncFileLock:
    """The window and the CLI must not thin what the other is copying."""
    return AsyncFileLock(owner.home / "locks" / f"memory-{agent_id}", run_in_executor=False)


async def follow(
    owner: Owner, agent_id: str, connection: Connection, *, mirror: bool = True
) -> Checkpoint | None:
    """Receive the daemon's latest checkpoint, and see to its copies.

    Without `mirror`, it crosses the channel only if it would otherwise have no copy.
    """
    if not (pointer := memory_places.pointer_from(connection.info.checkpoint)):
        return None
    daemon = DaemonStore(connection)
    try:
        async with turn(owner, agent_id), memory_places.opened(owner, permanent=False) as places:
            checkpoint = await _receive(owner, agent_id, daemon, pointer)
            await _leave_out_beside(owner, agent_id, places)
            direct = {each.name for each in book.in_use(owner.store) if each.direct}
            sources, copied = [*places.values(), daemon], False
            for name in direct & places.keys():
                copied |= await _tend(owner, checkpoint, name, places[name], sources, fill=False)
            for name, store in places.items():
                if name not in direct and (name != MIRROR or mirror or not copied):
                    await _tend(owner, checkpoint, name, store, [places[MIRROR], daemon], fill=True)
            return checkpoint
    finally:
        health.review(owner, agent_id)


async def _receive(owner: Owner, agent_id: str, daemon: Store, pointer: Pointer) -> Checkpoint:
    if checkpoint := memory_places.recall(owner, agent_id, pointer.encode()):
        return checkpoint
    try:
        checkpoint = await catalog.find([daemon], memory_places.trust(owner, agent_id), pointer)
    except CorralError as error:
        if error.code != "checkpoint_forged":
            raise
        await memory_places.ask_chain(owner, agent_id)  # it may have a new signer
        checkpoint = await catalog.find([daemon], memory_places.trust(owner, agent_id), pointer)
    try:
        intake.admit(owner, agent_id, len(checkpoint.blob))
    except CorralError as error:
        _note_fault(owner, agent_id, MIRROR, error.message)
        raise
    memory_places.receive(owner, checkpoint)
    return checkpoint


async def _leave_out_beside(owner: Owner, agent_id: str, places: dict[str, Store]) -> None:
    """A node on the agent's own machine is neither filled nor counted for that agent."""
    for entry in book.in_use(owner.store):
        if entry.spec and await nearness.is_beside(entry.spec, owner.agent(agent_id)):
            places.pop(entry.name, None)
            for each in owner.store.checkpoints(agent_id):
                if entry.name in each.copies:
                    owner.store.mark_copy(agent_id, each.pointer, entry.name, whole=False)
            message = (
                f"The store {entry.name} is on this agent's own machine and would be lost with "
                "it, so it counts as no copy. Add a store on another machine."
            )
            _note_fault(owner, agent_id, entry.name, message)


async def send_permanent(owner: Owner, agent_id: str, *, at_once: bool = False) -> None:
    """Pay for what is due, if the words are at hand. What goes wrong is kept as a fault."""
    if owner.keys.unlocked and any(each.permanent for each in book.in_use(owner.store)):
        async with turn(owner, agent_id), memory_places.opened(owner) as places:
            await _send_permanent(owner, agent_id, places, at_once=at_once)
        health.review(owner, agent_id)


async def _send_permanent(
    owner: Owner, agent_id: str, places: dict[str, Store], *, at_once: bool = False
) -> None:
    for entry in book.in_use(owner.store):
        if entry.permanent and (name := entry.name) in places:
            try:
                if sent := await archive.send(owner, agent_id, entry, places, at_once=at_once):
                    await _tend(owner, sent, name, places[name], [], fill=False)
                else:
                    _note_fault(owner, agent_id, name, "")
            except CorralError as error:
                _note_fault(owner, agent_id, name, error.message)


def _note_fault(owner: Owner, agent_id: str, name: str, message: str) -> None:
    before = owner.store.memory(agent_id).faults
    faults = {place: text for place, text in (before | {name: message}).items() if text}
    if faults != before:
        owner.store.update_memory(agent_id, faults=faults)


async def _tend(
    owner: Owner,
    checkpoint: Checkpoint,
    name: str,
    store: Store,
    sources: Sequence[Store],
    *,
    fill: bool,
) -> bool:
    """Whether that place has it whole. Without `fill`, it is the daemon's to send."""
    agent_id, whole = checkpoint.head.agent, False
    try:
        listed = {blob.name for blob in await store.list(agent_id)}
        if fill or checkpoint.name in listed:
            sound = _read_before(owner, agent_id, name) & listed
            await complete(owner, checkpoint, store, sources, listed, sound)
            whole = True
        _note_fault(owner, agent_id, name, "")
    except CorralError as error:
        _note_fault(owner, agent_id, name, error.message)
    owner.store.mark_copy(agent_id, checkpoint.pointer.encode(), name, whole=whole)
    return whole


def _read_before(owner: Owner, agent_id: str, name: str) -> set[str]:
    """A checkpoint shares packs with the one before it, and those need no second reading."""
    last = next((each for each in owner.store.checkpoints(agent_id) if name in each.copies), None)
    found = memory_places.recall(owner, agent_id, last.pointer) if last else None
    return {found.name, *found.packs} if found else set()


async def complete(
    owner: Owner,
    checkpoint: Checkpoint,
    store: Store,
    sources: Sequence[Store],
    listed: set[str],
    sound: set[str],
) -> int:
    """Read what is not yet `sound`, and put right from `sources` what is missing or damaged.

    Gives how many blobs had to be written. `listed` and `sound` are kept up to date. A
    permanent store is only read, so that no check ever pays.
    """
    there = catalog.Sources([store])
    others = catalog.Sources([each for each in sources if each is not store])
    written = []

    async def mend(name: str, digest: bytes, blob: bytes | None = None) -> None:
        if name in sound:
            return
        if name in listed or store.permanent:
            try:
                await there.fetch(name, digest)
                sound.add(name)
                return
            except CorralError as error:
                if error.code != "checkpoint_damaged" or store.permanent:
                    raise
        blob = blob or await others.fetch(name, digest)
        if isinstance(store, FolderStore):
            place = MIRROR if store.label == memory_places.mirror(owner).label else store.label
            intake.admit(owner, checkpoint.head.agent, len(blob), place)
        if name in listed:
            await store.delete(await store.locate(name, digest))
        await catalog.add(store, name, blob)
        written.append(name)
        listed.add(name)
        sound.add(name)

    await catalog.each(checkpoint.packs.items(), lambda pack: mend(*pack))
    await mend(checkpoint.name, checkpoint.pointer.digest, checkpoint.blob)
    return len(written)


async def tidy(owner: Owner, agent_id: str, now: float | None = None) -> int:
    """Take stock of every place, send what is due, then thin. Gives how many were let go.

    It needs no daemon, but it needs the words: while locked, some stores cannot be opened.
    """
    async with _surveyed(owner, agent_id) as answering:
        await _send_permanent(owner, agent_id, answering)
        return await _thin(owner, agent_id, answering, time.time() if now is None else now)


async def take_stock(owner: Owner, agent_id: str) -> None:
    """As `tidy`, but nothing is paid for or let go."""
    async with _surveyed(owner, agent_id):
        pass


@asynccontextmanager
async def _surveyed(owner: Owner, agent_id: str) -> AsyncIterator[dict[str, Store]]:
    """The places that answer, once what each holds is on record."""
    owner.keys.need_owner()
    with suppress(CorralError):
        await memory_places.ask_chain(owner, agent_id)
    async with turn(owner, agent_id), memory_places.opened(owner) as places:
        await _leave_out_beside(owner, agent_id, places)
        answering = {}
        for name, store in places.items():
            try:
                await _take_stock(owner, agent_id, name, store, list(places.values()))
                answering[name] = store
            except CorralError as error:
                _note_fault(owner, agent_id, name, error.message)
        yield answering
    health.review(owner, agent_id)


async def discount_missing(owner: Owner, agent_id: str, name: str, store: Store) -> None:
    """Stop counting each copy of which that place no longer lists every part."""
    counted = [each.pointer for each in owner.store.checkpoints(agent_id) if name in each.copies]
    listed = {blob.name for blob in await store.list(agent_id)}
    for pointer in counted:
        found = memory_places.recall(owner, agent_id, pointer)
        if found and not listed >= {found.name, *found.packs}:
            owner.store.mark_copy(agent_id, pointer, name, whole=False)
        await asyncio.sleep(0)  # each recall checks a signature


async def erase(owner: Owner, agent_id: str) -> None:
    """Delete every checkpoint of an agent in a sandbox, to play the loss of its backups."""
    place = owner.agent(agent_id).place
    if not (place and is_sandbox(place.host)):
        raise CorralError("not_play", "Only a sandbox's agent can lose its backups. All are kept.")
    async with turn(owner, agent_id), memory_places.opened(owner, permanent=False) as places:
        for store in places.values():
            await catalog.each([blob.address for blob in await store.list(agent_id)], store.delete)
        pointers = [each.pointer for each in owner.store.checkpoints(agent_id)]
        owner.store.remove_checkpoints(agent_id, pointers)
    health.review(owner, agent_id)


async def _take_stock(
    owner: Owner, agent_id: str, name: str, store: Store, sources: Sequence[Store]
) -> None:
    held = {
        each.encode() for each in await memory_places.survey(owner, agent_id, store, paced=True)
    }
    listed = {blob.name for blob in await store.list(agent_id)}
    sound = _read_before(owner, agent_id, name) & listed
    for each in owner.store.checkpoints(agent_id):
        if each.pointer not in held:
            owner.store.mark_copy(agent_id, each.pointer, name, whole=False)
        elif name not in each.copies and (
            checkpoint := memory_places.recall(owner, agent_id, each.pointer)
        ):
            try:
                await complete(owner, checkpoint, store, sources, listed, sound)
                owner.store.mark_copy(agent_id, each.pointer, name, whole=True)
            except CorralError as error:
                if error.code not in _NOT_WHOLE:
                    raise
    _note_fault(owner, agent_id, name, "")


async def _thin(owner: Owner, agent_id: str, places: dict[str, Store], now: float) -> int:
    """Only whole ones take a step's place, so that a broken one never pushes a good one out.

    One that only a permanent store still has takes no place either, and stays on record.
    """
    permanent = {each.name for each in book.in_use(owner.store) if each.permanent}
    received = list(owner.store.checkpoints(agent_id))
    whole = {
        Pointer.decode(each.pointer): each.received
        for each in received
        if set(each.copies) - permanent
    }
    doomed = {pointer.encode() for pointer in thinning.expired(whole, now)}
    if len(places) > len(book.in_use(owner.store)):  # every place has answered
        old, newest = now - thinning.Retention().minimum_age, max(whole, default=None)
        doomed |= {
            each.pointer
            for each in received
            if newest and not each.copies and each.received < old and each.pointer < newest.encode()
        }
    if not doomed:
        return 0
    doomed |= {each.pointer for each in received if each.copies and {*each.copies} <= permanent}
    found = {each.pointer: memory_places.recall(owner, agent_id, each.pointer) for each in received}
    drop = [each for pointer, each in found.items() if each and pointer in doomed]
    keep = [each for pointer, each in found.items() if each and pointer not in doomed]
    trust = memory_places.trust(owner, agent_id)
    for name, store in places.items():
        if store.permanent:
            continue
        try:
            await thinning.thin(store, trust, keep=keep, drop=drop)
            left = {each.encode() for each in await catalog.list_pointers(store, agent_id)}
        except CorralError as error:
            _note_fault(owner, agent_id, name, error.message)
            return 0  # all stay on record, so that the next round finishes the work
        for pointer in doomed - left:
            owner.store.mark_copy(agent_id, pointer, name, whole=False)
    in_use = {MIRROR, *(each.name for each in book.in_use(owner.store))}
    gone = [
        each.pointer
        for each in owner.store.checkpoints(agent_id)
        if each.pointer in doomed and not in_use.intersection(each.copies)
    ]
    owner.store.remove_checkpoints(agent_id, gone)
    return len(gone)

"""The drill: proof that an agent could come back, made without touching the agent."""

import asyncio
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from datetime import date
from pathlib import Path

from corral.backup import catalog, databases
from corral.backup.format import Checkpoint
from corral.backup.reader import Files, Opened
from corral.backup.tree import Entry, Kind
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.text import plural, quoted
from corral.owner.context import Owner
from corral.owner.memory import copies, health, restore
from corral.owner.memory import places as memory_places
from corral.owner.memory.records import Drill
from corral.stores.interface import Store


def is_due(owner: Owner, agent_id: str) -> bool:
    """Whether it has a copy to try, and no drill yet in this calendar week."""
    last = owner.store.memory(agent_id).drill
    if last and date.fromtimestamp(last.time).isocalendar()[:2] == date.today().isocalendar()[:2]:
        return False
    return any(each.copies for each in owner.store.checkpoints(agent_id))


async def drill(owner: Owner, agent_id: str, progress: Progress = quietly) -> Drill:
    """Read every copy of the newest checkpoint, mend what is damaged, and restore it to scratch.

    A failure is a result too: it is kept, and shown until the next drill.
    """
    owner.keys.need_owner()
    began, name, scratch = time.monotonic(), "", owner.home / "drills" / agent_id
    try:
        async with copies.turn(owner, agent_id), memory_places.opened(owner) as places:
            progress("Reading every copy")
            checkpoint, ok, notes = await _read_copies(owner, agent_id, places)
            name = memory_places.name_of(checkpoint.pointer)
            progress("Restoring into a scratch folder")
            opened = Opened(list(places.values()), restore.manifest(owner, checkpoint))
            broken = await _try(scratch, opened.workspace) + await _try(scratch, opened.private)
        head, ok = checkpoint.head, ok and not broken
        notes += (f"The database {quoted(path)} is damaged in it." for path in broken[:5])
        if missed := opened.workspace.notes:
            first = quoted(missed[0].path)
            notes.append(f"{plural(len(missed), 'path')} could not be kept as is, such as {first}.")
        size = health.contents_text(head.files, head.size)
        summary = " ".join([f"Checkpoint {name} was restored and checked ({size}).", *notes])
    except CorralError as error:
        if error.code in ("locked", "no_checkpoint"):
            raise
        ok, summary = False, f"The drill failed. {error.message}"
    seconds = round(time.monotonic() - began, 3)
    result = Drill(time=time.time(), ok=ok, summary=summary, checkpoint=name, seconds=seconds)
    owner.store.update_memory(agent_id, drill=result)
    health.review(owner, agent_id)
    return result


async def _read_copies(
    owner: Owner, agent_id: str, places: dict[str, Store]
) -> tuple[Checkpoint, bool, list[str]]:
    newest = health.health(owner, agent_id).newest
    checkpoint = memory_places.recall(owner, agent_id, newest.pointer) if newest else None
    if not newest or not checkpoint:
        raise CorralError(
            "no_checkpoint", "There is no copy to try yet. Make one with `corral backup`."
        )
    whole, notes = [], []
    for name in (each for each in newest.copies if each in places):
        store, sources = places[name], list(places.values())
        try:
            listed = {blob.name for blob in await store.list(agent_id)}
            if await copies.complete(owner, checkpoint, store, sources, listed, set()):
                notes.append(f"The copy in {name} was damaged, and was mended from another.")
            whole.append(name)
            if store.expires:
                await catalog.copy(checkpoint, sources, store, held=())
        except CorralError as error:
            notes.append(f"The copy in {name} cannot be used. {error.message}")
            if error.code == "checkpoint_damaged":
                owner.store.mark_copy(agent_id, newest.pointer, name, whole=False)
    for name, store in places.items():
        with suppress(CorralError):  # one that does not answer may still have them
            await copies.discount_missing(owner, agent_id, name, store)
    if not whole:
        checkpoint = await restore.newest_whole(owner, agent_id, places)
        notes.append(f"It is the newest whole one: {newest.id} is not.")
    return checkpoint, len(whole) == len(newest.copies), notes


async def _try(folder: Path, files: Files) -> list[str]:
    """The databases that do not open whole. The scratch folder is gone when this returns."""
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)  # what a crash left
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    scratch = tempfile.TemporaryDirectory(dir=folder)
    try:
        await files.restore(Path(scratch.name))
        return await asyncio.to_thread(_check, Path(scratch.name), await files.entries())
    finally:
        await asyncio.to_thread(scratch.cleanup)


def _check(folder: Path, entries: list[Entry]) -> list[str]:
    broken = []
    for entry in (each for each in entries if each.kind == Kind.FILE):
        path = folder / entry.name
        with suppress(PermissionError), path.open("rb") as file:  # it has the agent's mode
            if path.stat().st_size != entry.size:
                raise CorralError("restore_failed", "A file came back short. Check this disk.")
            if file.read(len(databases.MAGIC)) == databases.MAGIC and not _opens_whole(path):
                broken.append(entry.name)
    return broken


def _opens_whole(path: Path) -> bool:
    give_up = time.monotonic() + 120  # the agent wrote its schema, and so what a check may run
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as db:
            db.set_progress_handler(lambda: time.monotonic() > give_up, 100_000)
            db.execute("PRAGMA trusted_schema = OFF")
            return bool(db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    except sqlite3.OperationalError:
        return True  # it needs an extension that only the agent has
    except sqlite3.DatabaseError:
        return False

"""Looking into checkpoints, and getting files back out.

`checkpoint` is an id, or None for the newest with a copy. Names and contents are the agent's text.
"""

import asyncio
import codecs
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct

from corral.backup import export as archives
from corral.backup import sealing
from corral.backup.reader import Files, Opened
from corral.backup.tree import Entry, Kind
from corral.model.errors import CorralError
from corral.owner.context import Owner, finishing
from corral.owner.memory import checkpoints, restore
from corral.owner.memory import places as memory_places
from corral.owner.memory.places import BLOB_TIMEOUT
from corral.protocol.memory import WriteFile
from corral.stores.interface import MAX_BLOB

PREVIEW = 64 * 1024


class Item(Struct, frozen=True):
    path: str  # bytes that are not UTF-8 are lone surrogates: give it back as it is
    kind: str  # `file`, `folder` or `link`
    size: int
    mode: int
    modified: float
    target: str = ""  # of a link


class Difference(Struct, frozen=True):
    what: str  # `added`, `removed` or `changed`
    item: Item


class Preview(Struct, frozen=True):
    item: Item
    text: str | None  # None: it is not text
    cut: bool


def _item(entry: Entry) -> Item:
    target = entry.content.decode(errors="replace") if entry.kind == Kind.LINK else ""
    kind = entry.kind.name.lower()
    return Item(entry.name, kind, entry.size, entry.mode, entry.mtime / 1e9, target)


@asynccontextmanager
async def _opened(owner: Owner, agent_id: str, checkpoint: str | None) -> AsyncIterator[Opened]:
    owner.keys.need_owner()
    if checkpoint:
        pointer = restore.pick(owner, agent_id, checkpoint).encode()
    else:
        copied = (each.pointer for each in owner.store.checkpoints(agent_id) if each.copies)
        pointer = next(copied, b"")
    if not (found := memory_places.recall(owner, agent_id, pointer)):
        raise CorralError(
            "no_checkpoint",
            f"No checkpoint of {owner.agent(agent_id).name} is known here. Make one with `corral "
            "backup`, or look in your stores with `corral memory sync`.",
        )
    manifest = await asyncio.to_thread(restore.manifest, owner, found)
    async with memory_places.opened(owner) as places:
        yield Opened(list(places.values()), manifest)


def _clean(path: str) -> str:
    return "/".join(part for part in path.split("/") if part not in ("", "."))


async def _entry(files: Files, path: str, kind: Kind) -> Entry:
    wanted = _clean(path)
    for entry in await files.entries():
        if entry.kind == kind and entry.name == wanted:
            return entry
    raise CorralError(
        "no_such_file",
        f"This checkpoint has no such {kind.name.lower()}. Pick one from `corral memory files`.",
    )


async def browse(
    owner: Owner, agent_id: str, checkpoint: str | None = None, folder: str = ""
) -> list[Item]:
    """What lies straight in one folder of the workspace, folders first."""
    async with _opened(owner, agent_id, checkpoint) as opened:
        files = opened.workspace
        parent = (await _entry(files, folder, Kind.FOLDER)).path if _clean(folder) else b""
        inside = [each for each in await files.entries() if each.path.rpartition(b"/")[0] == parent]
    return sorted(map(_item, inside), key=lambda item: (item.kind != "folder", item.path))


async def preview(owner: Owner, agent_id: str, checkpoint: str | None, path: str) -> Preview:
    async with _opened(owner, agent_id, checkpoint) as opened:
        entry = await _entry(opened.workspace, path, Kind.FILE)
        data = await opened.workspace.read(entry.name, PREVIEW)
    cut = entry.size > len(data)
    try:
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(data, final=not cut)
    except UnicodeDecodeError:
        text = "\0"
    return Preview(_item(entry), None if "\0" in text else text, cut)


async def compare(
    owner: Owner, agent_id: str, before: str, after: str | None = None
) -> list[Difference]:
    async with _opened(owner, agent_id, before) as old, _opened(owner, agent_id, after) as new:
        changes = await new.workspace.changes_since(old.workspace)
    return [Difference(change.what, _item(change.entry)) for change in changes]


@finishing
async def save_file(
    owner: Owner, agent_id: str, checkpoint: str | None, path: str, to: Path
) -> Path:
    """To a new file on this computer, or into a folder under its own name. Never over a file."""
    async with _opened(owner, agent_id, checkpoint) as opened:
        entry = await _entry(opened.workspace, path, Kind.FILE)
        try:
            folder = to if to.is_dir() else to.parent
            with tempfile.TemporaryDirectory(dir=folder, prefix=".corral-") as scratch:
                await opened.workspace.restore(Path(scratch), only=entry.name)
                draft = Path(scratch, entry.name)
                to = to / draft.name if to.is_dir() else to
                to.touch(exist_ok=False)
                for parent in reversed(Path(entry.name).parents):  # they may be read-only
                    Path(scratch, parent).chmod(0o700)
                return draft.replace(to)
        except OSError as error:
            raise CorralError(
                "restore_failed",
                f"Nothing was written to {to}: {error.strerror}. Choose a name that is not taken, "
                "in a folder that exists.",
            ) from None


@finishing
async def put_back(owner: Owner, agent_id: str, checkpoint: str | None, path: str) -> str:
    """Replace one file in the agent's workspace. Gives the outcome in words.

    A checkpoint is taken first, so that what is replaced is not lost.
    """
    keys = owner.keys.need_owner()
    async with _opened(owner, agent_id, checkpoint) as opened:
        entry = await _entry(opened.workspace, path, Kind.FILE)
        before = await checkpoints.backup(owner, agent_id)
        connection, offset, batch = await owner.links.get(agent_id), 0, bytearray()

        async def send(*, last: bool) -> None:
            nonlocal offset
            data = bytes(batch[:MAX_BLOB])
            command = WriteFile(entry.path, offset, data, last, entry.mode & 0o777, entry.mtime)
            try:
                await connection.call(command, keys, timeout=BLOB_TIMEOUT)
            except CorralError as error:
                if error.code != "daemon_refused":
                    raise
                raise CorralError(
                    "restore_failed",
                    "The file could not be put back, and the workspace's is as it was. Check that "
                    "the disk has room, that no folder or link is in its way, and that it is not "
                    "a database in use.",
                    error.detail,
                ) from None
            offset += len(data)
            del batch[:MAX_BLOB]

        async for piece in opened.workspace.stream(entry.extents):
            batch += piece
            if len(batch) > MAX_BLOB:
                await send(last=False)
        await send(last=True)
    return f"The file is back in the workspace. Checkpoint {before.id} has what was there before."


@finishing
async def export(
    owner: Owner, agent_id: str, checkpoint: str | None, path: Path, recipient: str | None = None
) -> None:
    """One archive for stock `age`, `zstd` and `tar`. Without `recipient`, `identity` opens it."""
    own = sealing.recipient_of(_export_secret(owner))
    async with _opened(owner, agent_id, checkpoint) as opened:
        await archives.export(opened, path, [recipient or own])


def identity(owner: Owner) -> str:
    """The age key of exports. The words give it, and it opens nothing in any store."""
    return sealing.identity_of(_export_secret(owner))


def _export_secret(owner: Owner) -> bytes:
    return owner.keys.need_owner().derive("memory-export")

"""Storing files and sharing them. Only a worker ever touches a path that the agent names."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import PurePath
from secrets import token_hex
from typing import IO, TYPE_CHECKING, Annotated

from msgspec import Meta, to_builtins

from corral.agent.skills.messages import tell_owner
from corral.agent.skills.registry import Arguments, Skill
from corral.agent.skills.worker import working
from corral.model.errors import CorralError
from corral.protocol.skills import MAX_LABEL, PIECE, StoredFile

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

WorkspacePath = Annotated[str, Meta(max_length=4096, description="A path in the workspace.")]


class Upload(Arguments, frozen=True):
    path: WorkspacePath
    label: Annotated[
        str, Meta(max_length=MAX_LABEL, description="What to list it as, if not its name.")
    ] = ""


class Stored(Arguments, frozen=True):
    address: Annotated[str, Meta(description="The stored file's address, or its start.")]


class Download(Stored, frozen=True):
    path: WorkspacePath
    overwrite: Annotated[bool, Meta(description="Replace a file that is there.")] = False


class Share(Stored, frozen=True):
    recipient: Annotated[str, Meta(description='"owner", or an age public key (age1…).')]
    path: Annotated[str, Meta(description="Where in the workspace to put a key's copy.")] = ""


@asynccontextmanager
async def _reading(daemon: "Daemon", path: str) -> AsyncIterator[AsyncIterator[bytes]]:
    most = daemon.skills.shelf.quota
    job = working(daemon, "files", "read", path=path, most=most)
    async with daemon.skills.shelf.transfers, job as worker:
        yield worker.pieces()


async def _write(
    daemon: "Daemon", file: StoredFile, path: str, overwrite: bool, recipient: str | None = None
) -> object:
    job = {"path": path, "address": file.address, "overwrite": overwrite, "recipient": recipient}
    async with daemon.skills.shelf.transfers, working(daemon, "files", "write", **job) as worker:
        async for piece in daemon.skills.shelf.pieces(file):
            if not await worker.send(piece):
                break
        await worker.finish()
    return to_builtins(file) | {"path": str(daemon.home.workspace / path)}


def _label(label: str, path: str) -> str:
    return label.strip() or PurePath(path).name[:MAX_LABEL]


async def upload(daemon: "Daemon", asked: Upload) -> object:
    """Store a file from the workspace, encrypted. Its address is the SHA-256 of its content."""
    async with _reading(daemon, asked.path) as pieces:
        return await daemon.skills.shelf.add(pieces, _label(asked.label, asked.path))


async def download(daemon: "Daemon", asked: Download) -> object:
    """Write a stored file into the workspace."""
    file = daemon.skills.shelf.find(asked.address)
    return await _write(daemon, file, asked.path, asked.overwrite)


async def listed(daemon: "Daemon", _: Arguments) -> object:
    """The stored files, newest first, with the bytes used and the quota."""
    return daemon.skills.shelf.files()


async def delete(daemon: "Daemon", asked: Stored) -> object:
    """Delete a stored file for good, to make room."""
    file = daemon.skills.shelf.find(asked.address)
    await daemon.skills.shelf.remove(file)
    return file


async def share(daemon: "Daemon", asked: Share) -> object:
    """Let someone open one stored file. The owner is sent a message that names it. For an age
    public key, a copy that only that key opens is written to the workspace, for you to pass on.
    """
    file, recipient = daemon.skills.shelf.find(asked.address), asked.recipient.strip()
    if recipient.lower() == "owner":
        tell_owner(daemon, f"I have shared a file with you: {file.label} ({file.address[:12]})")
        return file
    path = asked.path or f"shared/{file.address[:12]}-{token_hex(4)}.age"
    return await _write(daemon, file, path, False, recipient)


async def _pieces_of(file: IO[bytes]) -> AsyncIterator[bytes]:
    file.seek(0)
    while piece := file.read(PIECE):
        yield piece


async def receive(daemon: "Daemon", asked: Upload) -> object:
    """Open an .age file in the workspace that was shared with your key, and store its content."""
    shelf, state = daemon.skills.shelf, daemon.home.state
    # age reads and writes files. These two have no names, so nothing outlasts a crash.
    async with _reading(daemon, asked.path) as pieces:
        with (
            tempfile.TemporaryFile(dir=state) as sealed,
            tempfile.TemporaryFile(dir=state) as plain,
        ):
            async for piece in pieces:
                sealed.write(piece)
                if sealed.tell() > shelf.quota:
                    raise CorralError("quota", "That file is larger than the whole quota.")
            sealed.seek(0)
            await shelf.unseal(sealed, plain)
            label = _label(asked.label, asked.path.removesuffix(".age"))
            return await shelf.add(_pieces_of(plain), label)


SKILLS = [
    Skill("storage.upload", Upload, upload),
    Skill("storage.download", Download, download),
    Skill("storage.list", Arguments, listed, read_only=True),
    Skill("storage.share", Share, share),
    Skill("storage.receive", Upload, receive),
    Skill("storage.delete", Stored, delete),
]

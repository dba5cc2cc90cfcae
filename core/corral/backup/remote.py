"""The daemon's end of the worker. The harness controls that process, so nothing it says is law."""

import asyncio
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Protocol

from corral.backup import tree, unpacking
from corral.backup.frames import HEADER, Tag
from corral.model.errors import CorralError

_SILENCE_SECONDS = 600
_PARTING_SECONDS = 60
_MAX_FRAME = 64 << 20
_RESCAN_SECONDS = 600  # the system does not report writes through a memory map or another machine
_POLL_SECONDS = 20
_REFUSALS = {
    error.code: error.message
    for error in (
        tree.too_large(),
        tree.malformed("it breaks the format's rules"),
        unpacking.failure(),
        unpacking.not_empty(),
        unpacking.no_room(),
    )
}


class Child(Protocol):
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader

    async def stop(self) -> None:
        """End it and wait for that. Harmless when it has ended."""


Spawn = Callable[[list[str]], Awaitable[Child]]


def worker_failed(detail: str) -> CorralError:
    return CorralError(
        "backup_worker_failed",
        "The process that reads and writes the workspace failed. Earlier checkpoints are "
        "unharmed. Check that the workspace exists and that the harness's user can open it.",
        detail[:500],
    )


class Worker:
    def __init__(self, child: Child) -> None:
        self.input, self.output = child.stdin, child.stdout

    async def send(self, tag: Tag, body: bytes = b"") -> None:
        try:
            self.input.write(HEADER.pack(tag, len(body)) + body)
            async with asyncio.timeout(_SILENCE_SECONDS):
                await self.input.drain()
        except ConnectionError:
            await self.receive()  # its last words say why
            raise worker_failed("It stopped listening.") from None
        except TimeoutError:
            raise worker_failed("It hung.") from None

    async def receive(self) -> tuple[int, bytes]:
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                tag, length = HEADER.unpack(await self.output.readexactly(HEADER.size))
                if length > _MAX_FRAME:
                    raise worker_failed("It sent too much.")
                body = await self.output.readexactly(length)
        except (asyncio.IncompleteReadError, OSError):
            raise worker_failed("It hung or ended early.") from None
        if tag == Tag.FAILED:
            code, _, detail = body[:500].decode(errors="replace").partition(" ")
            if code in _REFUSALS:
                raise CorralError(code, _REFUSALS[code], detail)
            raise worker_failed(detail)
        return tag, body


@asynccontextmanager
async def running(spawn: Spawn, verb: str, folder: Path) -> AsyncIterator[Worker]:
    # -P keeps files in the working folder from standing in for modules.
    argv = [sys.executable, "-P", "-m", "corral.backup.worker", verb, str(folder.absolute())]
    child = await spawn(argv)
    worker = Worker(child)
    try:
        yield worker
    finally:
        worker.input.close()
        try:
            if verb == "restore":  # unless it has finished, it now removes what it wrote
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PARTING_SECONDS):
                        while await worker.output.read(1 << 16):
                            pass
        finally:
            await child.stop()


async def stirrings(spawn: Spawn, workspace: Path) -> AsyncGenerator[None, None]:
    """Yields at once, and then within seconds whenever the workspace may have changed.

    Where the system cannot watch it, as when it has no watches left, this yields every 20 s.
    Close it with `contextlib.aclosing`.
    """
    while True:
        async with running(spawn, "watch", workspace) as worker:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_RESCAN_SECONDS):
                        if not await worker.output.read(1 << 16):
                            break
                yield
        yield
        await asyncio.sleep(_POLL_SECONDS)

"""The two scans that feed a checkpoint: the worker's of the workspace, the daemon's of its own."""

import asyncio
import os
import sqlite3
import stat
import threading
from collections.abc import AsyncGenerator, Iterator, Mapping
from pathlib import Path

from msgspec import DecodeError, msgpack

from corral.backup.frames import Tag
from corral.backup.remote import Spawn, running, worker_failed
from corral.backup.scanning import Scanned, scan
from corral.backup.walking import Found, found_at, walk
from corral.model.errors import CorralError
from corral.stores.interface import MAX_BLOB

# By plain name: the bytes themselves, or the daemon's own file, live SQLite database or folder.
# Files in a folder are read plainly, so no open database may lie in one.
Private = Mapping[str, bytes | Path]

_MAX_INDEX = 256 << 20


class Feed:
    """One scan, as a stream of pack frames. `result` and `pages` are there once that has ended."""

    result: Scanned

    def __init__(self, index: list[bytes], first_pack: int) -> None:
        self._index, self._first = index, first_pack
        self.pages: list[bytes] = []

    async def workspace(self, spawn: Spawn, folder: Path) -> AsyncGenerator[bytes, None]:
        async with running(spawn, "scan", folder) as worker:
            for page in (b"%d" % self._first, *self._index):
                await worker.send(Tag.PAGE, page)
            await worker.send(Tag.DONE)
            room = _MAX_INDEX
            while (said := await worker.receive())[0] != Tag.DONE:
                tag, body = said
                if tag == Tag.PACK and len(body) <= MAX_BLOB:
                    yield body
                elif tag == Tag.PAGE and (room := room - len(body) - 1024) >= 0:
                    self.pages.append(body)
                else:
                    raise worker_failed("It sent too much, or something unknown.")
            try:
                self.result = msgpack.decode(said[1][:MAX_BLOB], type=Scanned)
            except (DecodeError, UnicodeDecodeError, RecursionError):
                raise worker_failed("Its report cannot be read.") from None

    async def private(self, private: Private, scratch: Path) -> AsyncGenerator[bytes, None]:
        loop = asyncio.get_running_loop()
        frames: asyncio.Queue[bytes] = asyncio.Queue()
        room = threading.Semaphore(2)
        abandoned = False

        def emit(frame: bytes) -> None:
            room.acquire()
            if abandoned:
                raise InterruptedError
            loop.call_soon_threadsafe(frames.put_nowait, frame)

        scanning = asyncio.create_task(
            asyncio.to_thread(scan, _found(private), self._index, self._first, emit, scratch)
        )
        scanning.add_done_callback(lambda _: frames.put_nowait(b""))
        try:
            while frame := await frames.get():
                yield frame
                room.release()
            self.result, self.pages = await scanning
        except (OSError, sqlite3.Error) as error:
            raise CorralError(
                "backup_failed",
                "The daemon's own data could not be copied. Earlier checkpoints are unharmed. "
                "Check that its disk has room.",
                str(error),
            ) from error
        finally:
            abandoned = True
            room.release()
            await asyncio.gather(scanning, return_exceptions=True)


def _found(private: Private) -> Iterator[Found]:
    for name, value in sorted(private.items()):
        if "/" in name or name in ("", ".", ".."):
            raise ValueError(f"{name!r} is not a plain name")
        path = os.fsencode(name)
        if isinstance(value, bytes):
            yield Found(path, b"", stat.S_IFREG | 0o600, data=value)
        elif value.exists():
            yield found_at(path, bytes(value.resolve()))
            if value.is_dir():
                yield from walk(bytes(value), path, workspace=False)

"""One archive that needs no Corral to open: tar, inside zstd, inside age."""

import asyncio
import io
import tarfile
import tempfile
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from decimal import Decimal
from pathlib import Path
from typing import IO

import pyrage  # type: ignore[import-untyped]
import zstandard

from corral.backup.reader import Opened
from corral.backup.sealing import parse_recipients
from corral.backup.tree import Entry, Kind
from corral.backup.unpacking import safe_mode
from corral.model.errors import CorralError

_TYPES = {Kind.FILE: tarfile.REGTYPE, Kind.FOLDER: tarfile.DIRTYPE, Kind.LINK: tarfile.SYMTYPE}
_BATCH = 1 << 20


async def export(opened: Opened, path: Path, recipients: Sequence[str]) -> None:
    """Write the folders `workspace` and `private` to a new file, whole or not at all."""
    sealed_to = parse_recipients(recipients)

    def encrypt(source: _Pulled, file: IO[bytes]) -> None:
        compressed = zstandard.ZstdCompressor(write_checksum=True).stream_reader(source)
        try:
            pyrage.encrypt_io(compressed, _Pushed(file, source), sealed_to)
        finally:
            if source.failure:  # pyrage wraps what a reader raises, and drops a late write error
                raise source.failure

    try:
        if path.exists():
            raise FileExistsError
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".corral-") as folder:
            draft = Path(folder, "archive")
            async with aclosing(_tar(opened)) as batches:
                source = _Pulled(batches, asyncio.get_running_loop())
                with draft.open("wb") as file:
                    work = asyncio.create_task(asyncio.to_thread(encrypt, source, file))
                    try:
                        await asyncio.shield(work)
                    finally:
                        source.failure = source.failure or InterruptedError()
                        await asyncio.gather(work, return_exceptions=True)
            draft.rename(path)
    except OSError as error:
        raise CorralError(
            "export_failed",
            f"Nothing was written to {path}. Choose a name that is not taken, in a folder that "
            "exists and has room.",
            error.strerror or "",
        ) from error


async def _tar(opened: Opened) -> AsyncGenerator[bytes, None]:
    batch = bytearray()
    for top, files in (("workspace", opened.workspace), ("private", opened.private)):
        batch += _header(top, Entry(b"", Kind.FOLDER, 0o700, 0))
        for entry in await files.entries():
            batch += _header(top, entry)
            async for piece in files.stream(entry.extents):
                batch += piece
                if len(batch) > _BATCH:
                    yield bytes(batch)
                    batch.clear()
            batch += bytes(-entry.size % tarfile.BLOCKSIZE)
    yield bytes(batch) + bytes(2 * tarfile.BLOCKSIZE)


def _header(top: str, entry: Entry) -> bytes:
    info = tarfile.TarInfo(f"{top}/{entry.name}")
    info.type, info.mode, info.size = _TYPES[entry.kind], safe_mode(entry), entry.size
    info.pax_headers = {"mtime": f"{Decimal(entry.mtime).scaleb(-9):f}"}
    if entry.kind == Kind.LINK:
        info.linkname = entry.content.decode(errors="surrogateescape")
    return info.tobuf(tarfile.PAX_FORMAT, "utf-8")


class _Pulled(io.BytesIO):
    """Lets a thread read what the event loop produces."""

    def __init__(self, batches: AsyncGenerator[bytes, None], loop: asyncio.AbstractEventLoop):
        self._batches, self._loop = batches, loop
        self.failure: Exception | None = None

    def read(self, size: int | None = -1) -> bytes:
        """zstandard takes whatever length it is given."""

        async def pull() -> bytes:
            return await anext(self._batches, b"")

        try:
            if self.failure:
                raise self.failure
            return asyncio.run_coroutine_threadsafe(pull(), self._loop).result()
        except Exception as error:
            self.failure = error
            raise


class _Pushed:
    def __init__(self, file: IO[bytes], source: _Pulled) -> None:
        self._file, self._source = file, source

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self._source.failure = error
            raise

    def flush(self) -> None:
        """Closing the file does it."""

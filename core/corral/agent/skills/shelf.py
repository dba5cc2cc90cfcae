"""The agent's stored files: in pieces, each encrypted with age, and found by their SHA-256."""

import asyncio
import hashlib
import importlib
import os
import re
import time
from collections.abc import AsyncIterable, AsyncIterator
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from corral.agent.journal import Journal
from corral.database import Database
from corral.model.errors import CorralError
from corral.model.text import quoted
from corral.protocol.skills import PIECE, Files, StoredFile
from corral.stores.folder import FolderStore

_DEFAULT_QUOTA = 10**9
_MOST_FILES = 2000  # so that their list fits in one message
_PIECES = "pieces"
_MIGRATIONS = [
    [
        """CREATE TABLE files (
            address TEXT PRIMARY KEY, label TEXT NOT NULL, size INTEGER NOT NULL,
            time REAL NOT NULL, folder TEXT NOT NULL)"""
    ]
]


def _age() -> Any:
    return importlib.import_module("pyrage")


class Shelf:
    def __init__(self, state: Path, journal: Journal) -> None:
        self._state = state
        self._journal = journal
        self._store = FolderStore(state / "files")
        self._identity: Any = None
        self._changing = asyncio.Lock()  # one change at a time keeps the quota exact
        self._swept = False
        self.transfers = asyncio.Semaphore(4)  # each is a process, and holds a few pieces

    @cached_property
    def _index(self) -> Database:
        return Database(self._state / "files.db", _MIGRATIONS)

    async def identity(self) -> Any:
        """The age key, made on first use. It never leaves the daemon."""
        if not self._identity:
            kind = (await asyncio.to_thread(_age)).x25519.Identity
            if not self._journal.fact("age_identity", str, ""):
                self._journal.save_fact("age_identity", str(kind.generate()))
            self._identity = kind.from_str(self._journal.fact("age_identity", str, ""))
        return self._identity

    @property
    def quota(self) -> int:
        return self._journal.fact("quota", int, _DEFAULT_QUOTA)

    def set_quota(self, size: int) -> None:
        self._journal.save_fact("quota", size)

    def _files(self, where: str, *values: object) -> list[StoredFile]:
        rows = self._index.run(f"SELECT address, label, size, time FROM files {where}", *values)
        return [StoredFile(*row) for row in rows]

    def files(self) -> Files:
        files = self._files("ORDER BY time DESC")
        return Files(files, sum(file.size for file in files), self.quota)

    def find(self, address: str) -> StoredFile:
        """By its address, or by enough of its start."""
        start = address.strip().lower()
        valid = re.fullmatch("[0-9a-f]{6,64}", start)
        if valid and len(found := self._files("WHERE address GLOB ?", f"{start}*")) == 1:
            return found[0]
        raise CorralError(
            "unknown_file", f"No one file has the address {quoted(address)}. See the list."
        )

    def _folder(self, file: StoredFile) -> str:
        return str(self._index.value("SELECT folder FROM files WHERE address = ?", file.address))

    async def add(self, pieces: AsyncIterable[bytes], label: str) -> StoredFile:
        """Content that is here already takes no more room, and keeps its first label."""
        recipients = [(await self.identity()).to_public()]
        async with self._changing:
            await self._sweep()
            held, content, size = self.files(), hashlib.sha256(), 0
            room = held.quota - held.used
            # Named at random, so that the store cannot tell whether it holds a known file.
            folder = f"{_PIECES}/{os.urandom(16).hex()}"
            self._swept = False
            try:
                async for piece in pieces:
                    name, size = f"{folder}/{size // PIECE}", size + len(piece)
                    if size > held.quota:
                        raise _full()
                    content.update(piece)
                    if size <= room:
                        await self._store.put(name, _age().encrypt(piece, recipients))
                if known := self._files("WHERE address = ?", content.hexdigest()):
                    return known[0]
                if size > room or len(held.files) >= _MOST_FILES:
                    raise _full()
                row = content.hexdigest(), label, size, time.time()
                with self._index.transaction():
                    self._index.run("INSERT INTO files VALUES (?, ?, ?, ?, ?)", *row, folder)
                self._swept = True
                return StoredFile(*row)
            finally:
                await self._sweep()

    async def remove(self, file: StoredFile) -> None:
        async with self._changing:
            with self._index.transaction():
                self._index.run("DELETE FROM files WHERE address = ?", file.address)
            self._swept = False
            await self._sweep()

    async def _sweep(self) -> None:
        """Drop the pieces that no file owns, whether a refusal, a removal or a crash left them."""
        if not self._swept:
            owned = {folder for (folder,) in self._index.run("SELECT folder FROM files")}
            for name, address in await self._store.list(_PIECES):
                if name.rpartition("/")[0] not in owned:
                    await self._store.delete(address)
            self._swept = True

    async def piece(self, file: StoredFile, index: int) -> bytes:
        """Whoever joins the pieces checks them against the address."""
        identity = await self.identity()
        sealed = await self._store.get(f"{self._folder(file)}/{index}")
        try:
            return bytes(_age().decrypt(sealed, [identity]))
        except (_age().DecryptError, OSError):
            raise CorralError(
                "file_damaged", "The stored file is damaged. Delete it, and upload it again."
            ) from None

    async def pieces(self, file: StoredFile) -> AsyncIterator[bytes]:
        for index in range(file.pieces):
            yield await self.piece(file, index)

    async def unseal(self, sealed: IO[bytes], opened: IO[bytes]) -> None:
        identity = await self.identity()
        try:
            await asyncio.to_thread(_age().decrypt_io, sealed, opened, [identity])
        except (_age().DecryptError, OSError):
            raise CorralError(
                "not_for_me",
                "That file is damaged, or was not shared with this agent. Give the sender the "
                "age key in your status.",
            ) from None


def _full() -> CorralError:
    return CorralError(
        "quota",
        f"Nothing was stored: that would pass the quota, or {_MOST_FILES} files. Delete some, "
        "or ask the owner for more room.",
    )

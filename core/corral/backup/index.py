"""What the daemon remembers between checkpoints. All of one checkpoint is saved, or none."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct, msgpack

from corral.backup.format import Checkpoint, Manifest
from corral.database import Database

_MIGRATIONS = [
    [
        "CREATE TABLE state (only INTEGER PRIMARY KEY CHECK (only = 1), body BLOB NOT NULL)",
        "CREATE TABLE pages (part TEXT, hash BLOB, body BLOB NOT NULL, PRIMARY KEY (part, hash))",
        "CREATE TABLE sent (store TEXT, name TEXT, PRIMARY KEY (store, name)) WITHOUT ROWID",
    ]
]


class State(Struct, frozen=True):
    checkpoint: Checkpoint
    manifest: Manifest
    recipients: list[str]
    next_pack: int


class Index:
    def __init__(self, path: Path) -> None:
        self._db = Database(path, _MIGRATIONS)

    def state(self) -> State | None:
        body = self._db.value("SELECT body FROM state")
        return msgpack.decode(body, type=State) if body else None

    def pages(self, part: str) -> list[bytes]:
        """A scan's own notes. The workspace's come from the worker and are never parsed here."""
        return [body for (body,) in self._db.run("SELECT body FROM pages WHERE part = ?", part)]

    def save(self, state: State | None, pages: Mapping[str, Iterable[bytes]]) -> None:
        with self._db.transaction():
            if state:
                self._db.run("INSERT OR REPLACE INTO state VALUES (1, ?)", msgpack.encode(state))
            for part, bodies in pages.items():
                new = {hashlib.sha256(body).digest(): body for body in bodies}
                old = {h for (h,) in self._db.run("SELECT hash FROM pages WHERE part = ?", part)}
                for gone in old - new.keys():
                    self._db.run("DELETE FROM pages WHERE part = ? AND hash = ?", part, gone)
                for added in new.keys() - old:
                    self._db.run("INSERT INTO pages VALUES (?, ?, ?)", part, added, new[added])

    def sent(self, store: str) -> set[str]:
        return {name for (name,) in self._db.run("SELECT name FROM sent WHERE store = ?", store)}

    def mark_sent(self, store: str, name: str) -> None:
        with self._db.transaction(durable=False):
            self._db.run("INSERT OR IGNORE INTO sent VALUES (?, ?)", store, name)

    def forget_sent(self, store: str, names: Iterable[str]) -> None:
        with self._db.transaction(durable=False):
            for name in names:
                self._db.run("DELETE FROM sent WHERE store = ? AND name = ?", store, name)

    def close(self) -> None:
        self._db.close()

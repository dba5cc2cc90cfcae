"""SQLite files: private, durable and versioned."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from msgspec import json

from corral.model.errors import CorralError

T = TypeVar("T")
_PAGE = 5000  # rows


def too_new(path: Path) -> CorralError:
    return CorralError(
        "data_too_new",
        f"{path} was written by a newer Corral and has been left untouched. "
        "Upgrade Corral to open it.",
    )


class Database:
    """A file whose format version is the number of `migrations` that have run on it.

    A migration is a list of statements. Released ones are never edited; new ones are appended.
    """

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]]) -> None:
        self._path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        self._connection = sqlite3.connect(path, isolation_level=None, timeout=20)
        self._durable = True
        if self._version(len(migrations)) < len(migrations):
            self.run("PRAGMA journal_mode = WAL")
            with self.transaction():
                for migration in migrations[self._version(len(migrations)) :]:
                    for statement in migration:
                        self.run(statement)
                self.run(f"PRAGMA user_version = {len(migrations)}")

    def _version(self, newest: int) -> int:
        version: int = self.value("PRAGMA user_version")
        if version > newest:
            self.close()
            raise too_new(self._path)
        return version

    def run(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from error

    def pages(self, statement: str, *values: object) -> Iterator[list[Any]]:
        """For more rows than memory should hold."""
        try:
            cursor = self._connection.execute(statement, values)
            while rows := cursor.fetchmany(_PAGE):
                yield rows
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: sqlite3.DatabaseError) -> CorralError:
        return CorralError(
            "storage",
            f"Corral cannot use {self._path}: {error}. Check that the disk has room and that "
            "the file is whole and yours to write.",
        )

    def value(self, statement: str, *values: object) -> Any:
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def fact(self, name: str, kind: type[T], default: T) -> T:
        """For a file with a `facts (name, body)` table."""
        body = self.value("SELECT body FROM facts WHERE name = ?", name)
        return default if body is None else json.decode(body, type=kind)

    def save_fact(self, name: str, value: object, *, durable: bool = True) -> None:
        with self.transaction(durable=durable):
            self.run("REPLACE INTO facts VALUES (?, ?)", name, json.encode(value))

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """All or nothing. Never `await` inside one.

        Every commit survives a killed process. Only a `durable` one waits for the disk and so
        survives a power cut: leave that off for what can be learnt again.
        """
        if self._connection.in_transaction:
            yield
            return
        if durable != self._durable:
            self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            self._connection.rollback()

    def close(self) -> None:
        self._connection.close()

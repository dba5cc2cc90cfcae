"""Where the agent's own journal is kept. The daemon's record of spends is another thing."""

import time
from functools import cached_property
from pathlib import Path

from corral.agent.skills.rate import Rate
from corral.database import Database
from corral.protocol.skills import JournalEntry

_MIGRATIONS = [
    ["CREATE TABLE entries (number INTEGER PRIMARY KEY, time REAL NOT NULL, text TEXT NOT NULL)"]
]


class Notebook:
    def __init__(self, state: Path) -> None:
        self._path = state / "notebook.db"
        self._rate = Rate("journal entries")

    @cached_property
    def _database(self) -> Database:
        return Database(self._path, _MIGRATIONS)

    def write(self, text: str) -> JournalEntry:
        self._rate.take()
        with self._database.transaction():
            self._database.run("INSERT INTO entries (time, text) VALUES (?, ?)", time.time(), text)
        return self.read(1)[0]

    def read(self, limit: int, before: int | None = None) -> list[JournalEntry]:
        """The latest, oldest first."""
        rows = self._database.run(
            "SELECT number, time, text FROM entries WHERE number < ? ORDER BY number DESC LIMIT ?",
            *(2**62 if before is None else before, limit),
        )
        return [JournalEntry(*row) for row in reversed(rows)]

"""The durable side of an agent's work: its jobs, the mail that it owes, and how far it has read."""

import time
from pathlib import Path
from typing import ClassVar, TypeVar

from msgspec import Struct, json

from corral.database import Database

_MIGRATIONS = [
    [
        "CREATE TABLE jobs (kind TEXT, id TEXT, asker TEXT NOT NULL, created REAL NOT NULL,"
        " open INTEGER NOT NULL, body BLOB NOT NULL, PRIMARY KEY (kind, id))",
        "CREATE INDEX jobs_created ON jobs (created)",
        "CREATE TABLE letters (number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, peer TEXT NOT"
        " NULL, created REAL NOT NULL, text TEXT)",
        "CREATE INDEX letters_owed ON letters (peer, number) WHERE text IS NOT NULL",
        "CREATE TABLE place (one INTEGER PRIMARY KEY, seq INTEGER NOT NULL, root TEXT NOT NULL)",
    ]
]


class Job(Struct, kw_only=True):
    """Its driver can start again from any saved state."""

    life: ClassVar[float] = 7 * 86400  # seconds for which a step that fails is tried again
    for_good: ClassVar[bool] = False  # else it is forgotten after that

    id: str
    asker: str  # the agent's own name, for what its harness began
    created: float
    open: bool = True


J = TypeVar("J", bound=Job)


class Book(Database):
    def __init__(self, state: Path) -> None:
        super().__init__(state / "work.db", _MIGRATIONS)

    def _jobs(self, kind: type[J], rest: str, *values: object) -> list[J]:
        rows = self.run(f"SELECT body FROM jobs WHERE kind = ? {rest}", kind.__name__, *values)
        return [json.decode(body, type=kind) for (body,) in rows]

    def job(self, kind: type[J], job_id: str) -> J | None:
        return next(iter(self._jobs(kind, "AND id = ?", job_id)), None)

    def starting(self, kind: type[J], prefix: str) -> list[J]:
        return self._jobs(kind, "AND id >= ? AND id < ? LIMIT 2", prefix, prefix + "g")

    def unfinished(self, kind: type[J]) -> list[J]:
        return self._jobs(kind, "AND open")

    def latest(self, kind: type[J], limit: int) -> list[J]:
        return self._jobs(kind, "ORDER BY created DESC LIMIT ?", limit)

    def save(self, job: Job) -> None:
        row = type(job).__name__, job.id, job.asker, job.created, job.open, json.encode(job)
        with self.transaction():
            self.run("REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?)", *row)

    def begun(self, seconds: float) -> dict[str, int]:
        """How many jobs each asker has caused in the last `seconds`."""
        query = "SELECT asker, count(*) FROM jobs WHERE created > ? GROUP BY asker"
        return dict(self.run(query, time.time() - seconds))

    def tidy(self, kind: type[Job]) -> None:
        now = time.time()
        query = "DELETE FROM jobs WHERE kind = ? AND NOT open AND created < ?"
        if not kind.for_good:
            self.run(query, kind.__name__, now - kind.life)
        self.run("DELETE FROM letters WHERE text IS NULL AND created < ?", now - Job.life)

    def owe(self, key: str, peer: str, text: str) -> None:
        """Once for each key and peer."""
        row = f"{peer} {key}", peer, time.time(), text
        with self.transaction():
            self.run("INSERT OR IGNORE INTO letters VALUES (NULL, ?, ?, ?, ?)", *row)

    def owed(self) -> list[str]:
        rows = self.run("SELECT DISTINCT peer FROM letters WHERE text IS NOT NULL")
        return [peer for (peer,) in rows]

    def next_letter(self, peer: str) -> tuple[int, float, str] | None:
        query = "SELECT number, created, text FROM letters WHERE peer = ? AND text IS NOT NULL"
        return next(iter(self.run(f"{query} ORDER BY number LIMIT 1", peer)), None)

    def settle_letter(self, number: int) -> None:
        self.run("UPDATE letters SET text = NULL WHERE number = ?", number)

    def place(self) -> tuple[int, str]:
        return next(iter(self.run("SELECT seq, root FROM place")), (0, ""))

    def set_place(self, seq: int, root: str) -> None:
        with self.transaction(durable=False):
            self.run("REPLACE INTO place VALUES (1, ?, ?)", seq, root)

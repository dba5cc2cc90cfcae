"""Every upload that was tried, on disk before it is sent. The budget is counted from these."""

import time
from pathlib import Path
from typing import NamedTuple

from corral.database import Database
from corral.model.stores import BUDGET_DAYS

_MIGRATIONS = [
    [
        """CREATE TABLE payments (
            item TEXT NOT NULL, folder TEXT NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL,
            winc INTEGER NOT NULL, time REAL NOT NULL, accepted INTEGER NOT NULL
        )""",
        "CREATE INDEX by_item ON payments (item)",
        "CREATE INDEX by_folder ON payments (folder, time)",
    ]
]


class Upload(NamedTuple):
    item: str
    folder: str
    name: str
    digest: str


class Attempt(NamedTuple):
    time: float
    accepted: bool


class Payments:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, _MIGRATIONS)

    def spent(self, folder: str) -> int:
        """In the budget's span. An upload whose outcome is unknown counts as paid."""
        query = "SELECT winc FROM payments WHERE folder = ? AND time > ?"
        since = time.time() - BUDGET_DAYS * 86400
        return sum(winc for (winc,) in self._database.run(query, folder, since))

    def last(self, upload: Upload) -> Attempt | None:
        query = "SELECT time, accepted FROM payments WHERE item = ? ORDER BY rowid DESC LIMIT 1"
        rows = self._database.run(query, upload.item)
        return Attempt(*rows[0]) if rows else None

    def reserve(self, upload: Upload, winc: int, budget: int) -> bool:
        with self._database.transaction():
            if fits := self.spent(upload.folder) + winc <= budget:
                self._add(upload, winc)
        return fits

    def accept(self, upload: Upload, winc: int | None = None) -> None:
        """`winc` is what the receipt says. Without it, what was reserved stands."""
        with self._database.transaction():
            if not self.last(upload):
                self._add(upload, 0)  # another laptop paid
            self._latest("UPDATE payments SET accepted = 1, winc = coalesce(?, winc)", upload, winc)

    def release(self, upload: Upload) -> None:
        """Only after a refusal, which takes no money."""
        self._latest("DELETE FROM payments", upload)

    def accepted(self, folder: str) -> list[Upload]:
        query = "SELECT item, folder, name, digest FROM payments WHERE folder = ? AND accepted"
        return [Upload(*row) for row in self._database.run(query, folder)]

    def close(self) -> None:
        self._database.close()

    def _add(self, upload: Upload, winc: int) -> None:
        statement = "INSERT INTO payments VALUES (?, ?, ?, ?, ?, ?, 0)"
        self._database.run(statement, *upload, winc, time.time())

    def _latest(self, change: str, upload: Upload, *values: object) -> None:
        where = "WHERE rowid = (SELECT max(rowid) FROM payments WHERE item = ?)"
        self._database.run(f"{change} {where}", *values, upload.item)

"""When the owner last changed or removed each thing that their computers share. Quick to import."""

import time
from collections.abc import Iterable, Mapping
from typing import Literal

from corral.owner.context import Owner
from corral.owner.store import Tables

TOPIC = "stamps"
Kind = Literal["payee", "template", "ceiling", "tags"]
_TABLES = Tables(
    TOPIC,
    [
        [
            """CREATE TABLE stamps (
                kind TEXT NOT NULL, key TEXT NOT NULL, changed INTEGER NOT NULL,
                PRIMARY KEY (kind, key)) STRICT, WITHOUT ROWID"""
        ]
    ],
)


def mark(owner: Owner, kind: Kind, keys: Iterable[str]) -> None:
    """Later than their last change, even one from a computer whose clock is ahead."""
    table, now = owner.store.tables(_TABLES), time.time_ns() // 1000
    statement = (
        "INSERT INTO stamps VALUES (?, ?, ?3) "
        "ON CONFLICT DO UPDATE SET changed = max(?3, changed + 1)"
    )
    with owner.store.writing():
        for key in keys:
            table.run(statement, kind, key, now)
        owner.store.save_fact(TOPIC, {"last": now})
        owner.store.touch(TOPIC)


def any_made(owner: Owner) -> bool:
    """Whether this computer has any such thing to hand on."""
    return bool(owner.store.fact(TOPIC, dict[str, int], {}))


def read(owner: Owner, kind: Kind, limit: int = -1) -> dict[str, int]:
    query = "SELECT key, changed FROM stamps WHERE kind = ? LIMIT ?"
    return dict(owner.store.tables(_TABLES).run(query, kind, limit))


def adopt(owner: Owner, kind: Kind, theirs: Mapping[str, int]) -> set[str]:
    """Gives the keys that another computer has changed later than this one."""
    table = owner.store.tables(_TABLES)
    statement = (
        "INSERT INTO stamps VALUES (?, ?, ?3) "
        "ON CONFLICT DO UPDATE SET changed = ?3 WHERE changed < ?3 RETURNING 1"
    )
    later = {key for key, changed in theirs.items() if table.run(statement, kind, key, changed)}
    if later:
        owner.store.save_fact(TOPIC, {"last": max(theirs.values())})
    return later

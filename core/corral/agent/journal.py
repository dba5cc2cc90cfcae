"""The daemon's durable record: every spend, and the numbered events that tell the owner."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec import Struct, json

from corral.database import Database
from corral.ledgers.interface import Order
from corral.model.amounts import Asset
from corral.model.spends import Approval, Spend
from corral.protocol.messages import Cursor, Event, EventBody, Note, SpendChanged

T = TypeVar("T")
_MIGRATIONS = [
    [
        "CREATE TABLE facts (name TEXT PRIMARY KEY, body BLOB NOT NULL)",
        """CREATE TABLE spends (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, key TEXT NOT NULL UNIQUE,
            open INTEGER NOT NULL, body BLOB NOT NULL)""",
        "CREATE INDEX spends_open ON spends (number) WHERE open",
        """CREATE TABLE events (
            sequence INTEGER PRIMARY KEY, epoch INTEGER NOT NULL, stamp INTEGER NOT NULL,
            kind TEXT NOT NULL, body BLOB NOT NULL)""",
        "CREATE INDEX events_kind ON events (kind, sequence)",
    ]
]
_BODY = json.Decoder(EventBody)
_EVENTS_A_PAGE = 500
_BYTES_A_PAGE = 2**20


class Record(Struct, frozen=True, kw_only=True):
    spend: Spend
    key: str
    asset: Asset
    approval: Approval | None = None
    open: bool = True  # it can still change

    @property
    def id(self) -> str:
        return self.spend.payment.id

    @property
    def order(self) -> Order:
        return Order(self.spend.payment, self.approval)


class Journal:
    def __init__(self, state: Path) -> None:
        self.database = Database(state / "journal.db", _MIGRATIONS)
        self.listeners: set[Callable[[], None]] = set()
        self.record_listeners: set[Callable[[Record], None]] = set()
        self.open = {each.id: each for each in self._records("WHERE open ORDER BY number")}
        self._epoch = self.fact("epoch", int, 1)

    def fact(self, name: str, kind: type[T], default: T) -> T:
        return self.database.fact(name, kind, default)

    def save_fact(self, name: str, value: object) -> None:
        self.database.save_fact(name, value)
        self._tell()

    def _tell(self) -> None:
        for listener in list(self.listeners):
            listener()

    def _records(self, where: str, *values: object) -> list[Record]:
        rows = self.database.run(f"SELECT body FROM spends {where}", *values)
        return [json.decode(body, type=Record) for (body,) in rows]

    def by_id(self, spend_id: str) -> Record | None:
        return self.open.get(spend_id) or next(iter(self._records("WHERE id = ?", spend_id)), None)

    def by_key(self, key: str) -> Record | None:
        return next(iter(self._records("WHERE key = ?", key)), None)

    def starting(self, prefix: str) -> list[Record]:
        return self._records("WHERE id >= ? AND id < ? LIMIT 2", prefix, prefix + "g")

    def latest(self, limit: int) -> list[Record]:
        return self._records("ORDER BY number DESC LIMIT ?", limit)

    def save(self, record: Record, *, durable: bool = True) -> None:
        """The record and its event are written together or not at all."""
        before = self.open.get(record.id)
        with self.database.transaction(durable=durable):
            self.database.run(
                "INSERT INTO spends (id, key, open, body) VALUES (?, ?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET open = excluded.open, body = excluded.body",
                *(record.id, record.key, record.open, json.encode(record)),
            )
            if not before or before.spend != record.spend:
                self._append(SpendChanged(record.spend))
        if record.open:
            self.open[record.id] = record
        else:
            self.open.pop(record.id, None)
        for listener in self.record_listeners:
            listener(record)
        self._tell()

    def _append(self, body: EventBody) -> None:
        self.database.run(
            "INSERT INTO events (epoch, stamp, kind, body) VALUES (?, ?, ?, ?)",
            *(self._epoch, time.time_ns() // 1000, type(body).__name__, json.encode(body)),
        )

    def announce(self, note: Note) -> None:
        """Tell every device, now or when it next connects."""
        with self.database.transaction():
            self._append(note)
        self._tell()

    def notes(self, kind: type[T], *, after: int | None = None, limit: int) -> list[tuple[int, T]]:
        """With their sequence numbers, oldest first: those that follow `after`, else the latest."""
        rows = self.database.run(
            "SELECT sequence, body FROM events WHERE kind = ? AND sequence > ? "
            f"ORDER BY sequence {'DESC' if after is None else 'ASC'} LIMIT ?",
            *(kind.__name__, after or 0, limit),
        )
        return [(sequence, json.decode(body, type=kind)) for sequence, body in sorted(rows)]

    def resume_point(self, cursor: Cursor) -> int:
        """The sequence to go on from: the start, if this journal never held that event."""
        held = self.database.value(
            "SELECT 1 FROM events WHERE sequence = ? AND epoch = ? AND stamp = ?",
            *(cursor.sequence, cursor.epoch, cursor.stamp),
        )
        return cursor.sequence if held else 0

    def events_after(self, sequence: int) -> list[Event]:
        """The next page, small enough for one message."""
        rows = self.database.run(
            "SELECT epoch, sequence, stamp, body FROM events WHERE sequence > ? "
            "ORDER BY sequence LIMIT ?",
            *(sequence, _EVENTS_A_PAGE),
        )
        events, size = [], 0
        for *cursor, body in rows:
            events.append(Event(Cursor(*cursor), _BODY.decode(body)))
            if (size := size + len(body)) > _BYTES_A_PAGE:
                break
        return events

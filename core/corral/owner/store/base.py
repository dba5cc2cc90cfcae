"""What every subject of the store shares: one file, its transactions, and news of changes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from corral.database import Database, too_new
from corral.owner.store.changes import Change, Touched
from corral.owner.store.schema import MIGRATIONS

T = TypeVar("T")


class Tables(Struct, frozen=True):
    """A feature's own tables in owner.db, with migrations as `Database` takes them."""

    name: str
    migrations: Sequence[Sequence[str]]


def gone_with_agent(table: str) -> str:
    """A statement for a migration: the rows whose `agent` is removed go with it."""
    return (
        f"CREATE TRIGGER {table}_gone AFTER DELETE ON agents "
        f"BEGIN DELETE FROM {table} WHERE agent = old.id; END"
    )


class Base:
    def __init__(self, home: Path) -> None:
        self.path = home / "owner.db"
        self._database = Database(self.path, MIGRATIONS)
        self._listeners: list[Callable[[Change], None]] = []
        self._unsent: list[Change] | None = None
        self._revision = 0  # of the write in progress
        self._seen = self.fact("revision", int, 0)
        self._migrated: set[str] = set()

    def close(self) -> None:
        self._database.close()

    def fact(self, name: str, kind: type[T], default: T) -> T:
        return self._database.fact(name, kind, default)

    def save_fact(self, name: str, value: object, *, durable: bool = True) -> None:
        self._database.save_fact(name, value, durable=durable)

    def tables(self, tables: Tables) -> Database:
        """The file, with these tables in it. Write inside `writing`, and `touch` to say so."""
        if tables.name not in self._migrated:
            fact, newest = f"tables/{tables.name}", len(tables.migrations)
            if (version := self.fact(fact, int, 0)) > newest:
                raise too_new(self.path)
            if version < newest:
                with self.writing():
                    for migration in tables.migrations[self.fact(fact, int, 0) :]:
                        for statement in migration:
                            self._database.run(statement)
                    self.save_fact(fact, newest)
            self._migrated.add(tables.name)
        return self._database

    def touch(self, topic: str) -> None:
        """Send `Touched(topic)` to the listeners of every process."""
        with self.writing(durable=False) as changes:
            if self._database.run(
                "INSERT INTO topics VALUES (?1, ?2) "
                "ON CONFLICT DO UPDATE SET revision = ?2 WHERE revision != ?2 RETURNING 1",
                *(topic, self._revision),
            ):
                changes.append(Touched(topic))

    def subscribe(self, listener: Callable[[Change], None]) -> Callable[[], None]:
        """Hear of each change once it is committed. Gives the function that stops that."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[list[Change]]:
        if self._unsent is not None:
            yield self._unsent
            return
        changes = self._unsent = []
        try:
            with self._database.transaction(durable=durable):
                self._revision = self.fact("revision", int, 0) + 1
                self.save_fact("revision", self._revision)
                yield changes
        except BaseException:
            self._migrated.clear()  # tables made in this transaction went with it
            raise
        finally:
            self._unsent = None
        if self._revision == self._seen + 1:
            self._seen = self._revision
        self._tell(changes)

    def _tell(self, changes: Iterable[Change]) -> None:
        for change in changes:
            for listener in list(self._listeners):
                listener(change)

    def poll(self) -> None:
        """Tell listeners what other processes have written."""
        since, self._seen = self._seen, self.fact("revision", int, 0)
        if since != self._seen:
            self._tell(self._changes(since))

    def _changes(self, since: int) -> list[Change]:
        """Each subject adds its own."""
        rows = self._database.run("SELECT name FROM topics WHERE revision > ?", since)
        return [Touched(topic) for (topic,) in rows]

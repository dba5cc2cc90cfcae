"""What daemons say besides spends, such as chat."""

from typing import TypeVar

from msgspec import json

from corral.owner.store.base import Base
from corral.owner.store.changes import Change, Noted
from corral.protocol.messages import Note

T = TypeVar("T")
_NOTE = json.Decoder(Note)
MOST_NOTES = 2000  # of one agent; with the limit on a note's size, this bounds what it can pile up


class Notes(Base):
    def _changes(self, since: int) -> list[Change]:
        changes = super()._changes(since)
        notes = self._database.run("SELECT agent, body FROM notes WHERE revision > ?", since)
        changes += (Noted(agent_id, _NOTE.decode(body)) for agent_id, body in notes)
        return changes

    def notes(self, agent_id: str, kind: type[T], limit: int = -1) -> list[T]:
        """The latest, oldest first."""
        rows = self._database.run(
            "SELECT body FROM notes WHERE agent = ? AND kind = ? ORDER BY time DESC LIMIT ?",
            *(agent_id, kind.__name__, limit),
        )
        return [json.decode(body, type=kind) for (body,) in reversed(rows)]

    def add_note(self, agent_id: str, note: Note) -> None:
        """The first one under an id stands: a daemon cannot rewrite what it has said."""
        with self.writing() as changes:
            if self._database.run(
                "INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?, ?) RETURNING 1",
                *(agent_id, type(note).__name__, note.id, note.time),
                *(self._revision, json.encode(note)),
            ):
                changes.append(Noted(agent_id, note))
                # By arrival, since a note's time is the daemon's word.
                self._database.run(
                    "DELETE FROM notes WHERE agent = ?1 AND rowid <= (SELECT rowid FROM notes "
                    "WHERE agent = ?1 ORDER BY rowid DESC LIMIT 1 OFFSET ?2)",
                    *(agent_id, MOST_NOTES),
                )

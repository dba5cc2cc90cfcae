"""Each agent's checkpoints, and the health of their copies."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import json
from msgspec.structs import replace

from corral.owner.memory.records import Memory, Received
from corral.owner.store.base import Base
from corral.owner.store.changes import Change, MemoryChanged


class Checkpoints(Base):
    def _changes(self, since: int) -> list[Change]:
        changes = super()._changes(since)
        memories = self._database.run("SELECT agent FROM memories WHERE revision > ?", since)
        changes += (MemoryChanged(agent_id) for (agent_id,) in memories)
        return changes

    def memory(self, agent_id: str) -> Memory:
        body = self._database.value("SELECT body FROM memories WHERE agent = ?", agent_id)
        return Memory() if body is None else json.decode(body, type=Memory)

    def update_memory(self, agent_id: str, **fields: Any) -> None:
        with self.writing(durable=False) as changes:
            body = json.encode(replace(self.memory(agent_id), **fields))
            values = agent_id, self._revision, body
            self._database.run("REPLACE INTO memories VALUES (?, ?, ?)", *values)
            changes.append(MemoryChanged(agent_id))

    def checkpoints(self, agent_id: str) -> Iterator[Received]:
        """Newest first."""
        rows = self._database.run(
            "SELECT body FROM checkpoints WHERE agent = ? ORDER BY pointer DESC", agent_id
        )
        return (json.decode(body, type=Received) for (body,) in rows)

    def newest_copies(self) -> dict[str, Received]:
        """For each agent that has one, its newest checkpoint with a copy off its machine."""
        rows = self._database.run(
            "SELECT id, (SELECT body FROM checkpoints WHERE agent = agents.id AND "
            "json_array_length(CAST(body AS TEXT), '$.copies') ORDER BY pointer DESC LIMIT 1) "
            "FROM agents"
        )
        return {key: json.decode(body, type=Received) for key, body in rows if body}

    def memory_alerts(self) -> dict[str, str]:
        """By agent id, for those whose copies are too old."""
        alert = "json_extract(CAST(body AS TEXT), '$.alert')"
        return dict(self._database.run(f"SELECT agent, {alert} FROM memories WHERE {alert} != ''"))

    def head(self, agent_id: str, pointer: bytes) -> bytes | None:
        head: bytes | None = self._database.value(
            "SELECT head FROM checkpoints WHERE agent = ? AND pointer = ?", agent_id, pointer
        )
        return head

    def add_checkpoint(self, agent_id: str, received: Received, head: bytes) -> None:
        """The first receipt stands, since thinning goes by its time."""
        with self.writing(durable=False):
            values = agent_id, received.pointer, json.encode(received), head
            self._database.run("INSERT OR IGNORE INTO checkpoints VALUES (?, ?, ?, ?)", *values)
            self.update_memory(agent_id)

    def mark_copy(self, agent_id: str, pointer: bytes, place: str, *, whole: bool) -> None:
        where = "WHERE agent = ? AND pointer = ?"
        body = self._database.value(f"SELECT body FROM checkpoints {where}", agent_id, pointer)
        if body and (place in (old := json.decode(body, type=Received)).copies) != whole:
            new = json.encode(replace(old, copies=tuple(sorted({*old.copies} ^ {place}))))
            with self.writing(durable=False):
                statement = f"UPDATE checkpoints SET body = ? {where}"
                self._database.run(statement, new, agent_id, pointer)
                self.update_memory(agent_id)

    def remove_checkpoints(self, agent_id: str, pointers: Iterable[bytes]) -> None:
        with self.writing(durable=False):
            for pointer in pointers:
                self._database.run(
                    "DELETE FROM checkpoints WHERE agent = ? AND pointer = ?", agent_id, pointer
                )
            self.update_memory(agent_id)

"""Everything that the owner's side knows, in SQLite. Several processes may share it."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, json
from msgspec.structs import replace

from corral.database import Database
from corral.model.addresses import address_ends
from corral.model.networks import PRESETS, Network
from corral.model.spends import Payment, State
from corral.owner.memory.records import Memory, Received
from corral.owner.records import Agent, Link, Request, Settings
from corral.protocol.messages import Note

T = TypeVar("T")
_MIGRATIONS = [
    [
        "CREATE TABLE facts (name TEXT PRIMARY KEY, body BLOB NOT NULL)",
        "CREATE TABLE agents (id TEXT PRIMARY KEY, revision INTEGER NOT NULL, body BLOB NOT NULL)",
        """CREATE TABLE requests (
            id TEXT NOT NULL, agent TEXT NOT NULL, revision INTEGER NOT NULL,
            inbox INTEGER NOT NULL, watched INTEGER NOT NULL, created REAL NOT NULL,
            deadline REAL NOT NULL, payee TEXT NOT NULL, approved_until INTEGER,
            body BLOB NOT NULL,
            PRIMARY KEY (id, agent))""",
        "CREATE INDEX requests_inbox ON requests (deadline) WHERE inbox",
        "CREATE INDEX requests_inbox_of ON requests (agent) WHERE inbox",
        "CREATE INDEX requests_watched ON requests (agent) WHERE watched",
        "CREATE INDEX requests_created ON requests (created)",
        "CREATE INDEX requests_of ON requests (agent, created)",
        "CREATE INDEX requests_to ON requests (payee) WHERE approved_until",
        "CREATE INDEX requests_revision ON requests (revision)",
        """CREATE TABLE notes (
            agent TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, time REAL NOT NULL,
            revision INTEGER NOT NULL, body BLOB NOT NULL, PRIMARY KEY (agent, kind, id))""",
        "CREATE INDEX notes_of ON notes (agent, kind, time)",
        "CREATE INDEX notes_revision ON notes (revision)",
        """CREATE TABLE payees (
            ends TEXT NOT NULL, address TEXT NOT NULL, approved INTEGER NOT NULL,
            PRIMARY KEY (ends, address))""",
        """CREATE TABLE checkpoints (
            agent TEXT NOT NULL, pointer BLOB NOT NULL, body BLOB NOT NULL, head BLOB NOT NULL,
            PRIMARY KEY (agent, pointer))""",
        """CREATE TABLE memories (
            agent TEXT PRIMARY KEY, revision INTEGER NOT NULL, body BLOB NOT NULL)""",
    ]
]
_AGENT, _REQUEST, _NOTE = json.Decoder(Agent), json.Decoder(Request), json.Decoder(Note)
WATCH_LEASE = 12


class AgentRemoved(Struct, frozen=True):
    id: str


class NetworksChanged(Struct, frozen=True):
    pass


class Noted(Struct, frozen=True):
    agent_id: str
    note: Note


class MemoryChanged(Struct, frozen=True):
    """An agent's checkpoints, their copies, its drill or its alert."""

    agent_id: str


Change = Agent | AgentRemoved | Request | Noted | Settings | NetworksChanged | MemoryChanged


class Store:
    def __init__(self, home: Path) -> None:
        self._database = Database(home / "owner.db", _MIGRATIONS)
        self._listeners: list[Callable[[Change], None]] = []
        self._unsent: list[Change] | None = None
        self._revision = 0  # of the write in progress
        self._seen = self.fact("revision", int, 0)
        self._agent_ids = {row[0] for row in self._database.run("SELECT id FROM agents")}
        self._networks: dict[str, Network] | None = None
        self.settings = self.fact("settings", Settings, Settings())
        self.watched_elsewhere = self.fact("watched_until", float, 0) > time.time()
        self._links: dict[str, Link] = {}  # this process's own, which outrank what is stored

    def close(self) -> None:
        self._database.close()

    # Changes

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
        if since == self._seen:
            return
        changes: list[Change] = []
        networks, self._networks = self.networks(), None
        if networks != self.networks():
            changes.append(NetworksChanged())
        settings, self.settings = self.settings, self.fact("settings", Settings, Settings())
        if settings != self.settings:
            changes.append(self.settings)
        before = self._agent_ids
        self._agent_ids = {row[0] for row in self._database.run("SELECT id FROM agents")}
        changes += map(AgentRemoved, before - self._agent_ids)
        changes += self._agents("WHERE revision > ?", since)
        notes = self._database.run("SELECT agent, body FROM notes WHERE revision > ?", since)
        changes += (Noted(agent_id, _NOTE.decode(body)) for agent_id, body in notes)
        memories = self._database.run("SELECT agent FROM memories WHERE revision > ?", since)
        changes += (MemoryChanged(agent_id) for (agent_id,) in memories)
        self._tell(changes + self._requests("WHERE revision > ?", since))

    # Settings and other single facts

    def fact(self, name: str, kind: type[T], default: T) -> T:
        return self._database.fact(name, kind, default)

    def save_fact(self, name: str, value: object, *, durable: bool = True) -> None:
        self._database.save_fact(name, value, durable=durable)

    def save_settings(self, settings: Settings) -> None:
        with self.writing(durable=False) as changes:
            self.save_fact("settings", settings)
            self.settings = settings
            changes.append(settings)

    def networks(self) -> dict[str, Network]:
        """The presets, with the owner's additions, by name."""
        if self._networks is None:
            own = self.fact("networks", dict[str, Network], {})
            self._networks = {preset.name: preset for preset in PRESETS} | own
        return self._networks

    def save_network(self, name: str, network: Network | None) -> None:
        """None drops a custom network, or puts a preset back as it was."""
        with self.writing() as changes:
            own = self.fact("networks", dict[str, Network], {}) | {name: network}
            self.save_fact("networks", {key: value for key, value in own.items() if value})
            self._networks = None
            changes.append(NetworksChanged())

    # Agents

    def _agents(self, where: str, *values: object) -> list[Agent]:
        rows = self._database.run(f"SELECT body FROM agents {where}", *values)
        return [self._with_link(_AGENT.decode(body)) for (body,) in rows]

    def _with_link(self, agent: Agent) -> Agent:
        if link := self._links.get(agent.id):
            return replace(agent, link=link)
        return agent if self.watched_elsewhere else replace(agent, link=Link(seen=agent.link.seen))

    def agents(self) -> list[Agent]:
        return sorted(self._agents(""), key=lambda agent: agent.name.casefold())

    def agent(self, agent_id: str) -> Agent | None:
        return next(iter(self._agents("WHERE id = ?", agent_id)), None)

    def save_agent(self, agent: Agent) -> None:
        with self.writing() as changes:
            values = agent.id, self._revision, json.encode(agent)
            self._database.run("REPLACE INTO agents VALUES (?, ?, ?)", *values)
            self._agent_ids.add(agent.id)
            changes.append(agent)

    def update_agent(self, agent_id: str, *, durable: bool = False, **fields: Any) -> None:
        with self.writing(durable=durable):
            if "link" in fields:
                self._links[agent_id] = fields["link"]
            if agent := self.agent(agent_id):
                self.save_agent(replace(agent, **fields))

    def remove_agent(self, agent_id: str) -> None:
        with self.writing() as changes:
            self._database.run("DELETE FROM agents WHERE id = ?", agent_id)
            for table in ("requests", "notes", "checkpoints", "memories"):
                self._database.run(f"DELETE FROM {table} WHERE agent = ?", agent_id)
            self._agent_ids.discard(agent_id)
            self._links.pop(agent_id, None)
            changes.append(AgentRemoved(agent_id))

    # Notes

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

    # Checkpoints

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

    # Requests

    def _requests(self, where: str, *values: object) -> list[Request]:
        rows = self._database.run(f"SELECT body FROM requests {where}", *values)
        return [_REQUEST.decode(body) for (body,) in rows]

    def request(self, agent_id: str, spend_id: str) -> Request | None:
        return next(iter(self._requests("WHERE id = ? AND agent = ?", spend_id, agent_id)), None)

    def requests_starting(self, prefix: str) -> list[Request]:
        return self._requests("WHERE id >= ? AND id < ? LIMIT 50", prefix, prefix + "g")

    def inbox(self, agent_id: str | None = None) -> list[Request]:
        """What waits for the owner, and signed approvals that are still live, by deadline."""
        if agent_id:
            found = self._requests("WHERE inbox AND agent = ? ORDER BY deadline", agent_id)
        else:
            found = self._requests("WHERE inbox ORDER BY deadline")
        return [request for request in found if request.in_inbox]

    def waiting(self, agent_id: str) -> int:
        count: int = self._database.value(
            "SELECT count(*) FROM requests WHERE inbox AND agent = ?", agent_id
        )
        return count

    def history(
        self, agent_id: str | None = None, *, limit: int = -1, offset: int = 0
    ) -> list[Request]:
        """Newest first."""
        page = "ORDER BY created DESC LIMIT ? OFFSET ?"
        if agent_id:
            return self._requests(f"WHERE agent = ? {page}", agent_id, limit, offset)
        return self._requests(page, limit, offset)

    def watched(self, agent_id: str) -> list[Request]:
        return self._requests("INDEXED BY requests_watched WHERE watched AND agent = ?", agent_id)

    def like(self, payment: Payment, since: float) -> list[Request]:
        """Other approvals of the same amount to the same payee, dated by the owner's own word."""
        found = self._requests(
            "WHERE payee = ? AND approved_until AND approved_until > ?", payment.to.lower(), since
        )
        return [
            request
            for request in found
            if (other := request.reported.payment).id != payment.id
            and (other.network, other.asset, other.amount, other.call)
            == (payment.network, payment.asset, payment.amount, payment.call)
        ]

    def payees_like(self, address: str) -> dict[str, bool]:
        """Paid addresses with the same ends, and whether the owner ever approved each."""
        rows = self._database.run(
            "SELECT address, approved FROM payees WHERE ends = ?", address_ends(address)
        )
        return {address: bool(approved) for address, approved in rows}

    def save_request(self, request: Request) -> None:
        spend = request.reported
        payee = spend.payment.to.lower()
        with self.writing() as changes:
            self._database.run(
                "REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(request.id, request.agent_id, self._revision),
                *(request.live or spend.state is State.PENDING, request.watched),
                *(spend.created, spend.deadline, payee),
                *(request.approval and request.approval.deadline, json.encode(request)),
            )
            if request.state is State.SETTLED:
                self._database.run(
                    "INSERT INTO payees VALUES (?, ?, ?) "
                    "ON CONFLICT DO UPDATE SET approved = approved OR excluded.approved",
                    *(address_ends(payee), payee, request.approval is not None),
                )
            changes.append(request)

"""The audit log's table. It is only ever added to, and keeps what a removed agent did."""

from corral.model.text import visible
from corral.owner.audit import chain, derived
from corral.owner.audit.chain import Entry
from corral.owner.records import Agent
from corral.owner.store.agents import Agents

TOPIC = "audit"


class AuditLog(Agents):
    def audit_head(self) -> tuple[int, str]:
        """The last entry's number and hash."""
        rows = self._database.run("SELECT number, hash FROM audit ORDER BY number DESC LIMIT 1")
        return rows[0] if rows else (0, chain.START)

    def add_entry(
        self,
        kind: str,
        summary: str,
        agent_id: str,
        actor: str,
        authority: str,
        details: dict[str, object],
    ) -> None:
        """Inside `writing`, it stands or falls with what it records."""
        with self.writing():
            number, previous = self.audit_head()
            amount, asset = str(details.pop("amount", "")), str(details.pop("asset", ""))
            texts = kind, self.agent_name(agent_id), agent_id, actor, authority, summary
            row = (chain.now(), *map(visible, (*texts, amount, asset)), chain.canonical(details))
            entry = Entry._make((number + 1, *row, "")).after(previous)
            self._database.run(f"INSERT INTO audit VALUES (?{', ?' * 11})", *entry)
            self.touch(TOPIC)

    def add_heard(
        self, kind: str, summary: str, agent_id: str, who: str, details: dict[str, object]
    ) -> None:
        """What no device did. `who` is `agent`, `ledger` or `app`."""
        actor = f"agent {agent_id[:16]}" if who == "agent" else who
        self.add_entry(kind, summary, agent_id, actor, who, details)

    def _updated(self, old: Agent, new: Agent) -> None:
        super()._updated(old, new)
        for kind, who, summary in derived.of_agent(old, new):
            self.add_heard(kind, summary, new.id, who, {})

    def entries(
        self, *, agent_id: str = "", kind: str = "", before: int = 0, limit: int
    ) -> list[Entry]:
        """Newest first, and with `before` only those of a lower number."""
        tests = {"agent_id = ?": agent_id, "kind = ?": kind, "number < ?": before}
        tests = {test: value for test, value in tests.items() if value}
        where = " AND ".join(tests) or "1"
        query = f"SELECT * FROM audit WHERE {where} ORDER BY number DESC LIMIT ?"
        return [Entry._make(row) for row in self._database.run(query, *tests.values(), limit)]

    def entries_after(self, number: int, limit: int) -> list[Entry]:
        query = "SELECT * FROM audit WHERE number > ? ORDER BY number LIMIT ?"
        return [Entry._make(row) for row in self._database.run(query, number, limit)]

    def audited_kinds(self) -> list[str]:
        return self._distinct("kind")

    def audited_agents(self) -> dict[str, str]:
        """The last name of each, by id, whether or not it has been removed."""
        query = "SELECT agent FROM audit WHERE agent_id = ? AND agent != '' ORDER BY number DESC"
        return {
            key: self.agent_name(key) or self._database.value(f"{query} LIMIT 1", key) or key[:8]
            for key in self._distinct("agent_id")
        }

    def _distinct(self, column: str) -> list[str]:
        """From one value to the next along its index: the log's length does not count."""
        found = [""]
        query = f"SELECT min({column}) FROM audit WHERE {column} > ?"
        while value := self._database.value(query, found[-1]):
            found.append(value)
        return found[1:]

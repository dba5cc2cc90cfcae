"""The agents, and how each was last reached."""

import time
from pathlib import Path
from typing import Any

from msgspec import json
from msgspec.structs import replace

from corral.owner.records import Agent, Link
from corral.owner.store.changes import AgentRemoved, Change
from corral.owner.store.settings import Preferences

_AGENT = json.Decoder(Agent)
WATCH_LEASE = 12


class Agents(Preferences):
    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._agent_ids = {row[0] for row in self._database.run("SELECT id FROM agents")}
        self.watched_elsewhere = self.fact("watched_until", float, 0) > time.time()
        self._decoded: dict[str, tuple[bytes, Agent]] = {}  # good while the stored bytes are equal
        self._links: dict[str, Link] = {}  # this process's own, which outrank what is stored

    def _changes(self, since: int) -> list[Change]:
        changes = super()._changes(since)
        before = self._agent_ids
        self._agent_ids = {row[0] for row in self._database.run("SELECT id FROM agents")}
        changes += map(AgentRemoved, before - self._agent_ids)
        changes += self._agents("WHERE revision > ?", since)
        return changes

    def agent_name(self, agent_id: str) -> str:
        """Without reading the whole agent. Empty once it is removed."""
        query = "SELECT json_extract(CAST(body AS TEXT), '$.name') FROM agents WHERE id = ?"
        return self._database.value(query, agent_id) or ""

    def _agents(self, where: str, *values: object) -> list[Agent]:
        rows = self._database.run(f"SELECT id, body FROM agents {where}", *values)
        for key, body in rows:
            if key not in self._decoded or self._decoded[key][0] != body:
                self._decoded[key] = body, _AGENT.decode(body)
        return [self._with_link(self._decoded[key][1]) for key, _ in rows]

    def _with_link(self, agent: Agent) -> Agent:
        if link := self._links.get(agent.id):
            return agent if agent.link is link else replace(agent, link=link)
        return agent if self.watched_elsewhere else replace(agent, link=Link(seen=agent.link.seen))

    def agents(self) -> list[Agent]:
        return sorted(self._agents(""), key=lambda agent: agent.name.casefold())

    def agent(self, agent_id: str) -> Agent | None:
        return next(iter(self._agents("WHERE id = ?", agent_id)), None)

    def save_agent(self, agent: Agent) -> None:
        with self.writing() as changes:
            values = agent.id, self._revision, (body := json.encode(agent))
            self._decoded[agent.id] = body, agent
            self._database.run("REPLACE INTO agents VALUES (?, ?, ?)", *values)
            self._agent_ids.add(agent.id)
            changes.append(agent)

    def update_agent(self, agent_id: str, *, durable: bool = False, **fields: Any) -> None:
        with self.writing(durable=durable):
            if "link" in fields:
                self._links[agent_id] = fields["link"]
            if agent := self.agent(agent_id):
                self.save_agent(new := replace(agent, **fields))
                self._updated(agent, new)

    def _updated(self, old: Agent, new: Agent) -> None:
        for wallet in new.wallets:
            if wallet.view and not ((before := old.wallet(wallet.network)) and before.view):
                values = new.id, wallet.network, wallet.view.block
                self._database.run("REPLACE INTO first_views VALUES (?, ?, ?)", *values)

    def first_view(self, agent_id: str, network: str) -> int | None:
        """The block at which this computer first read that wallet."""
        query = "SELECT block FROM first_views WHERE agent = ? AND network = ?"
        block: int | None = self._database.value(query, agent_id, network)
        return block

    def remove_agent(self, agent_id: str) -> None:
        with self.writing() as changes:
            self._database.run("DELETE FROM agents WHERE id = ?", agent_id)
            for table in ("requests", "notes", "checkpoints", "memories", "first_views"):
                self._database.run(f"DELETE FROM {table} WHERE agent = ?", agent_id)
            self._agent_ids.discard(agent_id)
            self._links.pop(agent_id, None)
            self._decoded.pop(agent_id, None)
            changes.append(AgentRemoved(agent_id))

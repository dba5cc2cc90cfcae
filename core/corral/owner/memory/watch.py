"""For as long as the window is open: mirroring, alerts, thinning and the weekly drill."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from corral.model.errors import CorralError
from corral.owner import fleet_record
from corral.owner.context import Owner
from corral.owner.memory import health
from corral.owner.memory.records import MIRROR
from corral.owner.records import Agent
from corral.owner.store import Change
from corral.tasks import Tasks, imported, nap

_ROUND = 60.0
_A_ROUND = 200  # agents; for more, rounds are that much further apart
_SETTLING = 5.0
_TIDY_EVERY = 3600.0
_AT_ONCE = 4
log = logging.getLogger(__name__)


async def watch(owner: Owner) -> None:
    await _Watch(owner).run()


@contextmanager
def _logged() -> Iterator[None]:
    """The next round tries again, and what lasts shows in the agent's alert."""
    try:
        yield
    except CorralError as error:
        log.debug("Checkpoints: %s", error.message)


async def _load(*names: str) -> None:
    for name in names:
        await imported(f"{__package__}.{name}")


class _Watch:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._tasks = Tasks()
        self._room = asyncio.Semaphore(_AT_ONCE)
        self._unlocked = asyncio.Event()
        self._seen: dict[str, object] = {}
        self._wanted: set[str] = set()
        self._busy: set[str] = set()
        self._tidied: dict[str, float] = {}
        self._stores: object = None

    async def run(self) -> None:
        owner = self._owner
        unsubscribe = owner.store.subscribe(self._changed)
        owner.keys.listeners.append(self._keys_changed)
        try:
            self._keys_changed()
            while True:
                await nap(self._unlocked, _ROUND * max(1, len(self._seen) / _A_ROUND))
                await asyncio.sleep(_SETTLING)  # what the owner unlocked for comes first
                with _logged():
                    await self._round()
        finally:
            unsubscribe()
            owner.keys.listeners.remove(self._keys_changed)
            await self._tasks.close()

    def _keys_changed(self) -> None:
        if self._owner.keys.unlocked:
            self._unlocked.set()
        for agent in self._owner.store.agents():
            self._changed(agent)

    def _changed(self, change: Change) -> None:
        if isinstance(change, Agent):
            state = change.link.up, change.info.checkpoint, self._owner.keys.unlocked
            if self._seen.get(change.id) != state:
                self._seen[change.id] = state
                self._want(change)

    def _want(self, agent: Agent) -> None:
        if agent.link.up:
            self._wanted.add(agent.id)
            if agent.id not in self._busy:
                self._busy.add(agent.id)
                self._tasks.spawn(self._follow(agent.id))

    async def _follow(self, agent_id: str) -> None:
        try:
            while agent_id in self._wanted:
                self._wanted.discard(agent_id)
                async with self._room:
                    with _logged():
                        await self._mirror(agent_id)
        finally:
            self._busy.discard(agent_id)

    async def _mirror(self, agent_id: str) -> None:
        await _load("copies", "restore")
        from corral.owner.memory import book, copies

        owner = self._owner
        connection = await owner.links.get(agent_id)
        if keys := owner.keys.owner:
            await book.instruct(owner.store, keys, agent_id, connection)
        await copies.follow(owner, agent_id, connection)

    async def _round(self) -> None:
        owner = self._owner
        if not (agents := owner.store.agents()):
            return
        await _load("drill")
        from corral.owner.memory import book, copies, drill
        from corral.owner.memory import fleet_record as memory_fleet_record

        stores = book.in_use(owner.store)
        if stores != self._stores:  # a new one gets its first checkpoint without waiting an hour
            self._stores, self._tidied = stores, {}
        places = {MIRROR} | {
            each.name
            for each in stores
            if not each.permanent and (owner.keys.unlocked or not each.sealed)
        }
        for agent in agents:
            with _logged():
                found = health.review(owner, agent.id)
                whole = found.current and found.newest and places <= {*found.newest.copies}
                if not whole and (agent.info.checkpoint or not agent.info.memory):
                    self._want(agent)
            await asyncio.sleep(0)
        if owner.keys.unlocked and not owner.in_hand and not memory_fleet_record.is_current(owner):
            with _logged():
                await memory_fleet_record.reconcile(owner)
        for agent in agents:
            if not owner.keys.unlocked:
                return
            if not owner.in_hand:
                with _logged():
                    await fleet_record.record_tokens(owner, agent.id)
            with _logged():
                if time.monotonic() - self._tidied.get(agent.id, -_TIDY_EVERY) >= _TIDY_EVERY:
                    self._tidied[agent.id] = time.monotonic()
                    await copies.tidy(owner, agent.id)
                if drill.is_due(owner, agent.id):
                    await drill.drill(owner, agent.id)

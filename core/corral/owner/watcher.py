"""Keeps the store current for as long as the window is open."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from corral.ledgers import loader
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.owner import checking, device_watch
from corral.owner.audit import watch as audit_watch
from corral.owner.bulk import running as bulk
from corral.owner.context import Owner
from corral.owner.leases import watch as leases_watch
from corral.owner.mail import watch as mail_watch
from corral.owner.memory import watch as memory_watch
from corral.owner.policy import watch as policy_watch
from corral.owner.records import Agent, Request
from corral.owner.recovery import watch as recovery_watch
from corral.owner.rekey import watch as rekey_watch
from corral.owner.store import WATCH_LEASE, AgentRemoved, Change
from corral.tasks import Tasks, nap

_STORE_POLL = 0.5
_EAGER_FOR = 120  # seconds for which a payment on its way is looked up at every block
_ROUND_BLOCKS, _SLOWEST_ROUND = 15, 30


class Watcher:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._tasks = Tasks()
        self._wake = asyncio.Event()
        self._eager: dict[str, float] = {}  # agent id -> until when
        self._read_in: dict[str, float] = {}  # agent id -> the round that last read its wallets
        self._unsubscribe = owner.store.subscribe(self._changed)
        owner.keys.listeners.append(self._keys_changed)
        self._tasks.persist(self._share_store)
        self._tasks.persist(self._watch_ledgers)
        self._tasks.spawn(owner.keys.find_device())
        for subject in (
            memory_watch,
            recovery_watch,
            mail_watch,
            leases_watch,
            audit_watch,
            policy_watch,
            device_watch,
            rekey_watch,
        ):
            self._tasks.persist(partial(subject.watch, owner))
        self._keys_changed()

    async def close(self) -> None:
        self._unsubscribe()
        self._owner.keys.listeners.remove(self._keys_changed)
        await self._tasks.close()
        with suppress(CorralError):
            self._owner.store.save_fact("watched_until", 0, durable=False)

    def _keys_changed(self) -> None:
        if self._owner.keys.device:
            for agent in self._owner.store.agents():
                self._owner.links.keep(agent.id)
            self._owner.links.update_connected()

    def _changed(self, change: Change) -> None:
        match change:
            case Agent() if self._owner.keys.device:
                self._owner.links.keep(change.id)
            case AgentRemoved():
                self._owner.links.drop(change.id)
            case Request() if _awaits_ledger(change):
                self._eager[change.agent_id] = time.monotonic() + _EAGER_FOR
                self._wake.set()

    async def _share_store(self) -> None:
        """Show what the CLI writes, and tell the CLI that it need not dial anyone itself."""
        store, renewed = self._owner.store, 0.0
        while True:
            with suppress(CorralError):
                store.poll()
                if self._owner.keys.device and abs(time.time() - renewed) > WATCH_LEASE / 2:
                    renewed = time.time()
                    store.save_fact("watched_until", renewed + WATCH_LEASE, durable=False)
            await asyncio.sleep(_STORE_POLL)

    async def _watch_ledgers(self) -> None:
        await loader.load(signing=False)
        store, next_round = self._owner.store, 0.0
        while True:
            now = time.monotonic()
            self._eager = {key: until for key, until in self._eager.items() if until > now}
            if now >= next_round:
                agents = store.agents()
                networks = {wallet.network for agent in agents for wallet in agent.wallets}
                block = min((store.networks()[name].block_seconds for name in networks), default=1)
                next_round = now + min(_ROUND_BLOCKS * block, _SLOWEST_ROUND)
                self._tasks.spawn(bulk.resume(self._owner, agents))
                reading = self._in_turn(agents)
            else:
                reading = agents = [agent for key in self._eager if (agent := store.agent(key))]
            await self._check(agents, reading)
            await nap(self._wake, block if self._eager else next_round - time.monotonic())

    def _in_turn(self, agents: list[Agent]) -> list[Agent]:
        """Whose wallets a round reads: all that are new to it, and of the rest the least recent."""
        before = self._read_in
        waited = sorted((each for each in agents if each.id in before), key=lambda a: before[a.id])
        reading = [each for each in agents if each.id not in before] + waited[: checking.AT_ONCE]
        self._read_in = {each.id: before[each.id] for each in waited}
        self._read_in |= dict.fromkeys((each.id for each in reading), time.monotonic())
        return reading

    async def _check(self, agents: list[Agent], reading: list[Agent]) -> None:
        owner = self._owner
        with suppress(CorralError):  # each wallet shows its own trouble
            await checking.refresh(owner, reading)
        watching = owner.store.watching() | self._eager.keys()
        for agent_id in [agent.id for agent in agents if agent.id in watching]:
            with suppress(CorralError):
                agent = owner.agent(agent_id)
                answering = tuple(wallet for wallet in agent.wallets if not wallet.trouble)
                await checking.confirm(owner, replace(agent, wallets=answering))
                if agent_id in self._eager and not any(
                    map(_awaits_ledger, owner.store.watched(agent_id))
                ):
                    del self._eager[agent_id]
                    await checking.refresh(owner, [agent])


def _awaits_ledger(request: Request) -> bool:
    said = request.reported.state
    ended = said in (State.SETTLED, State.CANCELLED) or (request.live and said is not State.PENDING)
    return request.watched and ended and not request.entry and not request.lapsed

"""While the window is open: sound the alarms, and trip the brakes that a daemon has not."""

import asyncio
import time
from collections.abc import Hashable
from contextlib import suppress

from corral.model.addresses import is_lez
from corral.model.brakes import Tally, Trip
from corral.model.errors import CorralError
from corral.model.limits import WalletView
from corral.owner import checking, freezing
from corral.owner.context import Owner
from corral.owner.policy import TOPIC, brakes, ceilings
from corral.owner.records import Agent, Request
from corral.owner.store import AgentRemoved, Change, Touched
from corral.tasks import Tasks, nap

_BREATH = 0.5  # between rounds, however fast spends come
_IDLE = 300


def _views(agent: Agent) -> list[WalletView | None]:
    """Those from a ledger. A LEZ account's is only its daemon's word."""
    return [wallet.view for wallet in agent.wallets if not is_lez(wallet.address)]


def _hold(agent: Agent) -> Hashable:
    """Changes with every freeze and unfreeze, from whichever laptop. No daemon can fake it."""
    return agent.freeze_queued, *((view.era, view.frozen) for view in _views(agent) if view)


def _gist(agent: Agent) -> Hashable:
    return _hold(agent), agent.thaw_queued, agent.info.trip, agent.info.brakes, agent.name


class _Watch:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._wake = asyncio.Event()
        self._tasks = Tasks()
        self._agents = {agent.id: agent for agent in owner.store.agents()}
        self._tallies: dict[str, Tally] = {}
        self._heard: dict[str, list[tuple[Request, float]]] = {}
        self._due = set(self._agents)
        self._stopping: set[str] = set()

    async def run(self) -> None:
        unsubscribe = self._owner.store.subscribe(self._changed)
        try:
            while True:
                self._round()
                await asyncio.sleep(_BREATH)
                if not await nap(self._wake, _IDLE):
                    self._due |= {key for key, tally in self._tallies.items() if tally}
        finally:
            unsubscribe()
            await self._tasks.close()

    def _changed(self, change: Change) -> None:
        match change:
            case Request() if agent := self._agents.get(change.agent_id):
                # A daemon that is in touch gets no say in when its news happened.
                now, news = time.time(), agent.link.up and not (change.entry or change.decided_at)
                when = now if news else min(now, change.reported.created)
                self._heard.setdefault(agent.id, []).append((change, when))
                self._due.add(agent.id)
            case Agent():
                before, self._agents[change.id] = self._agents.get(change.id), change
                if before and _gist(before) == _gist(change):
                    return
                self._due.add(change.id)
            case AgentRemoved():
                self._agents.pop(change.id, None)
                self._tallies.pop(change.id, None)
            case Touched(topic) if topic == TOPIC:
                pass
            case _:
                return
        self._wake.set()

    def _round(self) -> None:
        due, heard, self._due, self._heard = self._due, self._heard, set(), {}
        agents = [self._agents[key] for key in due if key in self._agents]
        starts = self._starts(agents)
        for agent in agents:
            start = starts[agent.id]
            trip = self._judge(agent, start, heard.get(agent.id, []))
            if _needs_freeze(agent, trip, start) and agent.id not in self._stopping:
                self._stopping.add(agent.id)
                self._tasks.spawn(self._stop(agent))
        brakes.sound(self._owner, agents)
        ceilings.sound(self._owner)

    def _starts(self, agents: list[Agent]) -> dict[str, float]:
        """When this computer first saw each since its last freeze. Nothing earlier counts."""
        store, starts, new = self._owner.store, {}, {}
        for agent in agents:
            fact, hold = f"brakes_start/{agent.id}", repr(_hold(agent))
            before, starts[agent.id] = store.fact(fact, tuple[str, float], ("", 0))
            if before != hold:
                starts[agent.id] = time.time()
                new[fact] = hold, starts[agent.id]
                self._tallies.pop(agent.id, None)
        if new:
            with store.writing(durable=False):
                for fact, value in new.items():
                    store.save_fact(fact, value)
        return starts

    def _judge(self, agent: Agent, start: float, heard: list[tuple[Request, float]]) -> Trip | None:
        store, now, kept = self._owner.store, time.time(), brakes.of(self._owner, agent)
        tally = self._tallies.pop(agent.id, None)
        new = tally is None or tally.brakes != kept
        tally = Tally(kept, start) if tally is None or new else tally
        for request, when in heard:
            tally.see(request.spend, when)
        if new and heard:
            tally.recall(lambda n: [each.spend for each in store.history(agent.id, limit=n)], now)
        limits = {
            (wallet.network, asset): holding.limit.per_payment
            for wallet in agent.wallets
            for asset, holding in (wallet.view.holdings if wallet.view else {}).items()
        }
        tally.forget_old(limits, now)
        if heard or not new:  # even if empty, or each round of a flood would read the history again
            self._tallies[agent.id] = tally
        return tally.trip(limits, now)

    async def _stop(self, agent: Agent) -> None:
        """A fresh look first: the limits may have been raised, or the agent frozen, since."""
        owner = self._owner
        try:
            with suppress(CorralError):
                await checking.refresh(owner, [agent])
            agent = owner.agent(agent.id)
            start = self._starts([agent])[agent.id]
            if not _needs_freeze(agent, trip := self._judge(agent, start, []), start):
                return
            with owner.store.writing():
                owner.store.update_agent(agent.id, freeze_queued=True)
                if not agent.info.trip:
                    brakes.keep_pulled(owner, agent.id, trip)
            await freezing.freeze(owner, [agent])
        except CorralError:
            pass  # it is queued, and the window keeps trying
        finally:
            self._stopping.discard(agent.id)


def _needs_freeze(agent: Agent, trip: Trip | None, start: float) -> bool:
    """A daemon may lack the fee for its own freeze. A trip from before an unfreeze is over."""
    if not trip and not (agent.info.trip and agent.info.trip.time > start):
        return False
    held = all(view and view.frozen for view in _views(agent))
    return not (held or agent.freeze_queued or agent.thaw_queued)


async def watch(owner: Owner) -> None:
    await _Watch(owner).run()

"""The channels to every daemon: dialling, catching up and dialling again."""

import asyncio
import logging
import random
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from corral.channel.relays import extra_patience
from corral.model.errors import CorralError
from corral.model.spends import IN_FLIGHT, State
from corral.owner import intake, nudge_book, relay_book
from corral.owner.connection import Connection
from corral.owner.keyholder import KeyHolder
from corral.owner.policy import brake_book
from corral.owner.records import Agent, Link
from corral.owner.store import Store
from corral.owner.xahau import remarks_keys
from corral.protocol.messages import (
    Approve,
    Configure,
    Freeze,
    Subscribe,
    Unfreeze,
    WalletSetup,
)
from corral.protocol.recovery import Reconcile
from corral.tasks import Tasks, nap

FIRST_RETRY = 0.5
LAST_RETRY = 30.0
_DIALS_AT_ONCE, _TURN, _TICKS = 32, 0.1, 10
_CATCH_UP_TIMEOUT = 600.0
log = logging.getLogger(__name__)


def reconciling_fact(agent_id: str) -> str:
    """The name under which a `Reconcile` waits for an agent's new daemon."""
    return f"reconcile/{agent_id}"


class Links:
    def __init__(self, store: Store, keys: KeyHolder) -> None:
        self._store = store
        self._keys = keys
        self._tasks = Tasks()
        self._pace = asyncio.Semaphore(_DIALS_AT_ONCE)
        self._dials: dict[str, asyncio.Task[Connection | CorralError]] = {}
        self._keepers: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}

    async def get(self, agent_id: str) -> Connection:
        """A connection that has caught up: the one that is open, or a new one."""
        connection = await asyncio.shield(self._dialling(agent_id))
        if isinstance(connection, CorralError):
            raise connection.bare()
        return connection

    def _dialling(self, agent_id: str) -> asyncio.Task[Connection | CorralError]:
        dial = self._dials.get(agent_id)
        if not dial or (dial.done() and not _alive(dial)):
            dial = self._dials[agent_id] = self._tasks.spawn(self._dial(agent_id))
        return dial

    async def turn(self, agent_id: str) -> asyncio.Task[Connection | CorralError]:
        """Wait until its dial has begun.

        A fleet is dialled a few at a time, but a silent host keeps its place only briefly.
        """
        async with self._pace:
            dial = self._dialling(agent_id)
            # In ticks, which stretch when this computer is busy, so it starts no more than it ends.
            for _ in range(_TICKS):
                if not dial.done():
                    await asyncio.wait([dial], timeout=_TURN / _TICKS)
        return dial

    async def _in_turn(self, agent_id: str) -> Connection | CorralError:
        return await asyncio.shield(await self.turn(agent_id))

    async def open(self, route: str, daemon_key: bytes, secret: bytes = b"") -> Connection:
        """A connection of the caller's own, over any carrier."""
        device = self._keys.need_device()
        relay, fleet = relay_book.relay_for(self._store, device, route), len(self._keepers)
        return await Connection.open(route, daemon_key, device, secret, relay, fleet)

    async def renew(self, agent_id: str) -> Connection:
        """Like `get`, but never one that was dialled before now: the route has changed."""
        await self.hang_up(agent_id)
        return await self.get(agent_id)

    async def hang_up(self, agent_id: str) -> None:
        if dial := self._dials.get(agent_id):
            await _hang_up(dial)

    async def visit(self, agents: Iterable[Agent], patience: float) -> None:
        """Catch up with those that answer in time. The store shows how each fared."""
        dials = {
            self._tasks.spawn(self._in_turn(agent.id)): extra_patience(agent.route)
            for agent in agents
        }
        if dials:
            await asyncio.wait(dials, timeout=patience)
        if slow := [dial for dial, extra in dials.items() if extra]:
            await asyncio.wait(slow, timeout=max(dials.values()))

    def keep(self, agent_id: str) -> None:
        """Stay connected from now on."""
        if agent_id not in self._keepers:
            wake = asyncio.Event()
            self._keepers[agent_id] = self._tasks.persist(partial(self._keep, agent_id, wake)), wake

    def retry(self, agent_id: str) -> None:
        """Dial now, without waiting out the back-off."""
        if keeper := self._keepers.get(agent_id):
            keeper[1].set()

    def drop(self, agent_id: str) -> None:
        if keeper := self._keepers.pop(agent_id, None):
            keeper[0].cancel()
        if dial := self._dials.pop(agent_id, None):
            self._tasks.spawn(_hang_up(dial))

    async def close(self) -> None:
        await self._tasks.close()

    async def _keep(self, agent_id: str, wake: asyncio.Event) -> None:
        pause = FIRST_RETRY
        while True:
            if isinstance(connection := await self._in_turn(agent_id), Connection):
                since = time.monotonic()
                await connection.over.wait()
                wake.clear()
                if time.monotonic() - since > pause:  # one that drops at once has not recovered
                    pause = FIRST_RETRY
            # At random, so that a fleet that lost its network together does not return together.
            wait = pause * random.uniform(0.5, 1)
            if agent := self._store.agent(agent_id):
                link = replace(agent.link, retry_at=time.time() + wait)
                with suppress(CorralError):
                    self._store.update_agent(agent_id, link=link)
            await nap(wake, wait)
            pause = min(2 * pause, LAST_RETRY)

    async def _dial(self, agent_id: str) -> Connection | CorralError:
        agent = self._store.agent(agent_id)
        if not agent:
            return CorralError("unknown_agent", "That agent has been removed.")
        try:
            connection = await self.open(agent.route, bytes.fromhex(agent.daemon_key))
            self._tasks.spawn(self._read(agent, connection))
            try:
                with suppress(CorralError):  # it is kept, and tried again at the next connection
                    await self.reconcile(agent_id, connection)
                await connection.call(Subscribe(agent.cursor), timeout=_CATCH_UP_TIMEOUT)
                if connection.ended:
                    raise connection.ended
            except CorralError:
                await connection.close()
                raise
        except CorralError as error:
            self._down(agent_id, error, agent.link.seen)
            return error.bare()
        if not intake.still(self._store, agent):
            await connection.close()
            return await self._dial(agent_id)
        try:
            intake.take_info(self._store, agent, connection.info)
            self._store.update_agent(agent_id, link=Link(up=True, seen=time.time()))
        except CorralError as error:  # the disk is full, so it is dialled again
            await connection.close()
            return error.bare()
        self.retry(agent_id)
        try:
            await self.bring_up_to_date(agent_id, connection)
        except CorralError as error:
            log.warning("%s missed an update: %s", agent.name, error.message)
        return connection

    async def _read(self, dialled: Agent, connection: Connection) -> None:
        self._tasks.spawn(
            connection.run(
                partial(intake.take_events, self._store, dialled),
                partial(intake.take_info, self._store, dialled),
            )
        )
        # Not after `run` returns: hanging up takes a while, in which the next link may come up.
        await connection.over.wait()
        if connection.ended:
            self._down(dialled.id, connection.ended, time.time())

    def _down(self, agent_id: str, error: CorralError, seen: float) -> None:
        link = Link(seen=seen, code=error.code, message=error.message)
        with suppress(CorralError):  # a full disk must not also end the redialling
            self._store.update_agent(agent_id, link=link)

    async def reconcile(self, agent_id: str, connection: Connection) -> None:
        """Tell a restored daemon what it has missed, and close the requests that it never had."""
        store, fact = self._store, reconciling_fact(agent_id)
        for command in store.fact(fact, list[Reconcile], []):
            lost = await connection.ask(command, set[str], timeout=_CATCH_UP_TIMEOUT)
            with store.writing():
                for spend_id in lost.intersection(command.asked):
                    request = store.request(agent_id, spend_id)
                    if request and request.reported.state in (State.PENDING, *IN_FLIGHT):
                        spend = replace(request.reported, state=State.CANCELLED, problem=None)
                        store.save_request(replace(request, reported=spend))
                store.save_fact(fact, [])

    async def bring_up_to_date(self, agent_id: str, connection: Connection) -> None:
        """Send what this daemon missed while it was out of reach or the vault was locked."""
        agent, keys = self._store.agent(agent_id), self._keys.owner
        if agent and agent.freeze_queued:
            await connection.call(Freeze())
        if not agent or not keys:
            return
        if agent.thaw_queued:
            waited = time.time() - self._store.fact(f"thawed_at/{agent_id}", float, 0.0)
            await connection.call(Unfreeze(waited), keys)
            self._store.update_agent(agent_id, thaw_queued=False)
        networks = self._store.networks()
        configure = Configure(
            agent.name,
            tuple(WalletSetup(networks[w.network], w.address, w.factory) for w in agent.wallets),
            self._store.fact("revoked_devices", tuple[str, ...], ()),
        )
        if configure.digest != connection.info.configuration:
            await connection.call(configure, keys)
        await brake_book.hand_over(self._store, keys, agent_id, connection)
        await remarks_keys.hand_over(self._store, keys, agent, connection)
        await nudge_book.hand_over(self._store, keys, agent, connection)
        if not connection.info.memory:
            from corral.owner.memory import (
                book as memory_book,  # slow to import, and needed once for a daemon
            )

            await memory_book.instruct(self._store, keys, agent_id, connection)
        for request in self._store.watched(agent_id):
            undelivered = request.live and request.reported.state is State.PENDING
            if undelivered and request.approval and not request.withheld:
                await connection.call(Approve(request.reported.payment, request.approval), keys)

    async def update(self, agent_id: str) -> bool:
        """`bring_up_to_date` now. False if that has to wait for the next connection."""
        try:
            await self.bring_up_to_date(agent_id, await self.get(agent_id))
        except CorralError:
            return False
        return True

    def update_connected(self) -> None:
        for agent_id, dial in self._dials.items():
            if _alive(dial):
                self._tasks.spawn(self.update(agent_id))


async def _hang_up(dial: asyncio.Task[Connection | CorralError]) -> None:
    await asyncio.wait([dial])
    if connection := _alive(dial):
        await connection.close()
        await connection.over.wait()


def _alive(dial: asyncio.Task[Connection | CorralError]) -> Connection | None:
    if not dial.done() or dial.cancelled() or dial.exception():
        return None
    connection = dial.result()
    return connection if isinstance(connection, Connection) and not connection.ended else None

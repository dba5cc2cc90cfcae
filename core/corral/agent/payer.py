"""Carries one wallet's cleared spends to the ledger, and follows them until they are final.

It keeps nothing that the journal and the treasury's own record do not. So it can be killed at any
point, and the next one takes up the same work.
"""

import asyncio
import logging
import time

from msgspec.structs import replace

from corral.agent.journal import Journal, Record
from corral.ledgers.interface import News, Treasury
from corral.model.errors import CorralError
from corral.model.spends import IN_FLIGHT, Problem, State, Step, follow
from corral.tasks import nap

_DEEP_BLOCKS = 8  # between looks for reorgs and finality
_IDLE_UPKEEP = 300
_SLOWEST_RETRY = 30
log = logging.getLogger(__name__)


class Payer:
    def __init__(self, journal: Journal, treasury: Treasury) -> None:
        self.treasury = treasury
        self.admitting = asyncio.Lock()  # one decision at a time, or two could share one budget
        self.working = asyncio.Lock()
        self._journal = journal
        self._network = treasury.network
        self._wake = asyncio.Event()
        self._deep_at = self._upkeep_at = 0.0

    def records(self) -> list[Record]:
        """The open ones that the owner no longer has to decide."""
        return [
            record
            for record in self._journal.open.values()
            if record.spend.payment.network == self._network.name
            and record.spend.state is not State.PENDING
        ]

    def wake(self, *, thoroughly: bool = False) -> None:
        if thoroughly:
            self._deep_at = self._upkeep_at = 0
        self._wake.set()

    async def run(self) -> None:
        block = self._network.block_seconds
        pause, failures = 0.0, 0
        while True:
            try:
                async with self.working:
                    await self._work()
                failures = 0
            except Exception as error:
                failures += 1
                if failures == 1:
                    _log_trouble(self._network.label, error)
                await nap(self._wake, min(block * 2 ** min(failures - 2, 10), _SLOWEST_RETRY))
                continue
            records = self.records()
            if any(record.spend.state in IN_FLIGHT for record in records):
                wait = pause = min(max(2 * pause, block / 200), block / 2)
            else:
                wait = min(self._upkeep_at, self._deep_at if records else self._upkeep_at)
                wait -= time.monotonic()
            if await nap(self._wake, wait):
                pause = 0

    async def _work(self) -> None:
        for record in self.records():
            if self._unsent(record):
                await self._send(record)
        deep = time.monotonic() >= self._deep_at
        if deep:
            self._deep_at = time.monotonic() + _DEEP_BLOCKS * self._network.block_seconds
        records = [
            record
            for record in self.records()
            if (deep or record.spend.state in IN_FLIGHT) and not self._unsent(record)
        ]
        if records:
            news = await self.treasury.track([record.order for record in records], deep=deep)
            for record, item in zip(records, news, strict=True):
                self._take(record, item)
        if time.monotonic() >= self._upkeep_at:
            await self._upkeep()

    def _unsent(self, record: Record) -> bool:
        return record.spend.state in IN_FLIGHT and not self.treasury.has_signed(record.order)

    async def _send(self, record: Record) -> None:
        try:
            if ending := self._ending(record):
                return self._take(record, await self._paid_before(record) or ending)
            self._take(record, await self.treasury.send(record.order))
        except CorralError:
            self._take(record, News(problem=Problem.NODE))
            raise
        self._upkeep_at = min(self._upkeep_at, self._deep_at)
        return None

    def _ending(self, record: Record) -> News | None:
        """Why a spend that was cleared is not to be sent after all."""
        if record.spend.state is State.APPROVED:
            if self._network.name in freezing(self._journal):
                return News(Step.FAIL, problem=Problem.FROZEN)
            if not record.approval and time.time() > record.spend.deadline:
                return News(Step.EXPIRE, problem=record.spend.problem)
        return None

    async def _paid_before(self, record: Record) -> News | None:
        """A restored journal is behind. Told that this went unpaid, a harness might pay anew."""
        if not self._journal.fact("adopted", str, ""):
            return None
        news = await self.treasury.assess(record.order, ())
        return news if news and news.step in (Step.SETTLE, Step.SEND) else None

    def _take(self, record: Record, news: News) -> None:
        spend = record.spend
        if news.absent and spend.state is State.SETTLED:
            news = News(Step.LOSE)  # paid by another signer, in a block that is gone
        if news.step:
            state, cause = follow(spend.state, news.step), news.cause or spend.cause
            tx = news.tx or (spend.tx if state in (State.SETTLED, *IN_FLIGHT) else None)
            spend = replace(spend, state=state, tx=tx, problem=news.problem, cause=cause)
        elif news.problem:
            spend = replace(spend, problem=news.problem)
        over = spend.state is State.EXPIRED or (news.final and spend.state not in IN_FLIGHT)
        if over:
            self.treasury.forget(record.order)
        if over or spend != record.spend:
            # The ledger can tell all of this again, so it need not wait for the disk.
            self._journal.save(replace(record, spend=spend, open=not over), durable=False)

    async def _upkeep(self) -> None:
        name = self._network.name
        self._upkeep_at = time.monotonic() + _DEEP_BLOCKS * self._network.block_seconds
        freeze = name in freezing(self._journal)
        try:
            if await self.treasury.upkeep(freeze=freeze):
                self._upkeep_at = time.monotonic() + self._network.block_seconds
                return
        except CorralError as error:
            if error.code not in ("no_gas", "fee_cap", "reverted"):
                raise
            return
        if freeze:  # from here on the ledger enforces it, and says when it ends
            self._journal.save_fact("freezing", freezing(self._journal) - {name})
        if self._upkeep_at:
            self._upkeep_at = time.monotonic() + _IDLE_UPKEEP


def freezing(journal: Journal) -> set[str]:
    """The networks on which the daemon was told to freeze, and whose ledger has not yet."""
    return journal.fact("freezing", set[str], set())


def _log_trouble(network: str, error: Exception) -> None:
    if isinstance(error, CorralError):
        log.warning("%s: %s", network, error.message)
    else:
        log.error("Paying on %s failed, and is tried again", network, exc_info=error)

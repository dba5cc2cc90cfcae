"""Freezes the agent when its spending trips a brake, before the next payment is cleared.

All that it knows is in the journal, so a restart changes nothing and a checkpoint carries it.
"""

import logging
import time
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from corral.agent.journal import Journal, Record
from corral.ledgers.interface import Treasury
from corral.model.brakes import Budget, SignedBrakes, Tally, Trip
from corral.model.spends import Payment, State

_LIMITS_KEEP = 5  # seconds; so that a run of payments does not read the wallet for each
_FACT = "brakes"
log = logging.getLogger(__name__)


class _Standing(Struct, frozen=True):
    signed: SignedBrakes = SignedBrakes()
    trip: Trip | None = None  # it holds until the owner unfreezes
    released: float = 0


class Braking:
    def __init__(self, journal: Journal, freeze: Callable[[], None]) -> None:
        self._journal = journal
        self._freeze = freeze
        self._standing = journal.fact(_FACT, _Standing, _Standing())
        self._tally: Tally | None = None
        self._limits: dict[Budget, int] = {}
        self._read_at: dict[str, float] = {}  # by network
        journal.record_listeners.add(self._saved)

    @property
    def signed(self) -> SignedBrakes:
        return self._standing.signed

    @property
    def trip(self) -> Trip | None:
        return self._standing.trip

    def set(self, signed: SignedBrakes) -> None:
        if signed.revision > self.signed.revision:
            self._keep(replace(self._standing, signed=signed))

    def release(self) -> None:
        self._keep(replace(self._standing, trip=None, released=time.time()))

    async def check(self, treasury: Treasury, payment: Payment) -> None:
        """Of a payment that its limits have cleared. See `trip` afterwards."""
        name, near = payment.network, self.signed.brakes.near_limit.most
        stale = time.monotonic() > self._read_at.get(name, -_LIMITS_KEEP) + _LIMITS_KEEP
        if stale and 0 < near <= len(self._counted()):
            holdings = (await treasury.view()).holdings
            self._limits |= {(name, key): each.limit.per_payment for key, each in holdings.items()}
            self._read_at[name] = time.monotonic()
        self._judge(self._limits, ((name, payment.asset), payment.amount))

    def _saved(self, record: Record) -> None:
        self._counted().see(record.spend, record.spend.created)
        if record.spend.state is State.FAILED:
            self._judge({})

    def _counted(self) -> Tally:
        if self._tally is None:
            self._tally = Tally(self.signed.brakes, self._standing.released)
            latest = self._journal.latest
            self._tally.recall(lambda count: [each.spend for each in latest(count)], time.time())
        return self._tally

    def _judge(self, limits: dict[Budget, int], about_to: tuple[Budget, int] | None = None) -> None:
        tally, now = self._counted(), time.time()
        tally.forget_old(limits, now)
        if not self.trip and (trip := tally.trip(limits, now, about_to)):
            log.warning("The %s brake froze this agent: %s", trip.brake.label.lower(), trip.why)
            with self._journal.database.transaction():
                self._freeze()
                self._keep(replace(self._standing, trip=trip))

    def _keep(self, standing: _Standing) -> None:
        self._journal.save_fact(_FACT, standing)
        self._standing, self._tally = standing, None
        self._read_at.clear()

"""Keeps this machine's Evernode lease paid from the treasury, while the owner is away.

Rent is a spend like any other: within the limits it goes out, and beyond them it asks the owner.
"""

import asyncio
import time
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from corral.hosts.leasing import ALLOWANCE_DAYS, DAY
from corral.ledgers.interface import Order
from corral.model.errors import CorralError
from corral.model.spends import IN_FLIGHT, Problem, Spend, State, Step
from corral.protocol.tenancy import HoldUp, SetTenancy, TenancyView
from corral.tasks import Tasks, imported, nap

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

_FACT = "local/tenancy"  # a lease belongs to its machine: a recovered agent does not inherit it
_IDLE_LEDGERS = 100  # between looks while nothing is under way
_COUNTED = (State.PENDING, *IN_FLIGHT, State.SETTLED)
_OBSTACLES: dict[Problem | None, HoldUp] = {
    Problem.FUNDS: HoldUp.FUNDS,
    Problem.FROZEN: HoldUp.FROZEN,
}
_REASON = "The rent for my machine on Evernode."


class _Kept(Struct, frozen=True):
    terms: SetTenancy
    keys: tuple[str, ...] = ()  # of the spends that may count against the allowance


class Tenancy:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._tasks = Tasks()
        self._wake = asyncio.Event()
        self._hold_up: HoldUp | None = None

    def start(self) -> None:
        self._tasks.persist(self._run)

    async def close(self) -> None:
        await self._tasks.close()

    @property
    def _kept(self) -> _Kept | None:
        return next(iter(self._daemon.journal.fact(_FACT, list[_Kept], [])), None)

    def set(self, terms: SetTenancy) -> None:
        """A new allowance does not forget what has been spent."""
        self._daemon.journal.save_fact(_FACT, [_Kept(terms, tuple(self._spends()))])
        self._hold_up = None
        self._wake.set()

    def view(self) -> TenancyView:
        allowance = kept.terms.allowance if (kept := self._kept) else 0
        spent = sum(spend.payment.amount for spend in self._spends().values())
        return TenancyView(allowance, spent, self._hold_up if allowance else None)

    def _spends(self) -> dict[str, Spend]:
        since = time.time() - ALLOWANCE_DAYS * DAY
        records = map(self._daemon.journal.by_key, kept.keys if (kept := self._kept) else ())
        return {
            record.key: record.spend
            for record in records
            if record and record.spend.state in _COUNTED and record.spend.created > since
        }

    async def _run(self) -> None:
        while True:
            pause = None
            terms = kept.terms if (kept := self._kept) else None
            if terms and terms.allowance:
                try:
                    self._hold_up, busy = await self._renew(terms)
                except CorralError:
                    self._hold_up, busy = HoldUp.NODE, False
                wallet = self._daemon.spending.wallets.get(terms.network)
                block = wallet.network.block_seconds if wallet else 1
                pause = block * (2 if busy else _IDLE_LEDGERS)
            await nap(self._wake, pause)

    async def _renew(self, terms: SetTenancy) -> tuple[HoldUp | None, bool]:
        """What holds it up, and whether something is under way."""
        journal, spending = self._daemon.journal, self._daemon.spending
        spends = self._spends()
        # Looked at before the ledger, which then has whatever was paid.
        if states := {spend.state for spend in spends.values()} - {State.SETTLED}:
            return HoldUp.APPROVAL if State.PENDING in states else None, True
        identity = await self._daemon.xahau.identity(terms.network)
        await imported("corral.hosts.evernode.renewing")
        from corral.hosts.evernode.governor import Governor
        from corral.hosts.evernode.renewing import judge

        governor = await Governor.read(identity.client, terms.governor)
        room = terms.allowance - sum(spend.payment.amount for spend in spends.values())
        verdict = await judge(governor, identity.treasury, terms, room)
        payment, hold_up = verdict.payment, verdict.hold_up
        if verdict.key in spends:  # this moment's one payment has been made
            payment = None
        if payment:
            # A spend that fails uses up its key, so none is made that is bound to.
            news = await (await spending.payer(terms.network)).treasury.assess(Order(payment), ())
            if spending.frozen:
                payment, hold_up = None, HoldUp.FROZEN
            elif journal.by_key(verdict.key) or (news and news.step not in (None, Step.ASK)):
                problem = news.problem if news else None
                payment, hold_up = None, _OBSTACLES.get(problem, HoldUp.REFUSED)
        if not (kept := self._kept) or kept.terms != terms:  # the owner has just changed them
            return None, True
        if payment or verdict.paid_until != terms.paid_until:
            keys = (*spends, verdict.key) if payment else tuple(spends)
            journal.save_fact(_FACT, [_Kept(replace(terms, paid_until=verdict.paid_until), keys)])
        if payment:
            await spending.ask(payment, governor.evr, verdict.key, _REASON, DAY)
        return hold_up, bool(payment) or verdict.waiting

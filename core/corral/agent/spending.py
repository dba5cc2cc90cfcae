"""Where spends begin: the harness asks, the limits or the owner decide."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from corral.agent.brakes import Braking
from corral.agent.journal import Journal, Record
from corral.agent.payer import Payer, freezing
from corral.keys.evm import EvmKey
from corral.ledgers import loader
from corral.ledgers.interface import News, Order, Treasury
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.networks import Network, network_key
from corral.model.spends import (
    IN_FLIGHT,
    MAX_WAITING,
    TRANSITIONS,
    Approval,
    Payment,
    Problem,
    Spend,
    State,
    Step,
    follow,
)
from corral.model.text import quoted
from corral.protocol.messages import WalletSetup
from corral.tasks import Tasks, nap

_CLOCK_CHECK = 20  # timers stand still while a machine sleeps


class Spending:
    def __init__(self, journal: Journal, signer: EvmKey, state: Path) -> None:
        self._journal = journal
        self._signer = signer
        self._state = state
        self._tasks = Tasks()
        self._payers: dict[str, tuple[Payer, asyncio.Task[None]]] = {}
        self._opening = asyncio.Lock()
        self.wallets = journal.fact("wallets", dict[str, WalletSetup], {})
        self.braking = Braking(journal, self.freeze)

    def start(self) -> None:
        self._tasks.persist(self._open_payers)
        self._tasks.spawn(self._expire_on_time())

    async def close(self) -> None:
        await self._tasks.close()
        for payer, _ in self._payers.values():
            await payer.treasury.close()

    # Wallets

    def configure(self, wallets: tuple[WalletSetup, ...]) -> None:
        """Wallets are added and updated, never dropped: another laptop may know of more."""
        for wallet in wallets:
            known = self.wallets.get(wallet.network.name, wallet)
            if (known.address, known.network.chain_id) != (wallet.address, wallet.network.chain_id):
                raise CorralError("wallet_differs", "This daemon has another wallet of that name.")
        updated = self.wallets | {wallet.network.name: wallet for wallet in wallets}
        self._journal.save_fact("wallets", updated)
        self.wallets = updated
        self._tasks.persist(self._open_payers)

    async def _open_payers(self) -> None:
        async with self._opening:
            for name, wallet in self.wallets.items():
                if running := self._payers.get(name):
                    payer, task = running
                    if payer.treasury.network == wallet.network:
                        continue
                    async with payer.admitting:
                        task.cancel()
                        await asyncio.wait([task])
                        await payer.treasury.close()
                await self._open_payer(wallet.network, wallet.address)

    async def _open_payer(self, network: Network, address: str) -> None:
        treasury = await loader.open_treasury(network, address, self._signer, self._state)
        payer = Payer(self._journal, treasury)
        self._payers[network.name] = payer, self._tasks.spawn(payer.run())

    async def treasury(self, network: Network) -> Treasury:
        """For a wallet that is made on this machine, and so has no address to be configured yet."""
        await self._open_payers()
        async with self._opening:
            running = self._payers.get(network.name)
            if (
                running
                and network.name not in self.wallets
                and running[0].treasury.network != network
            ):
                running[1].cancel()  # an earlier try had another node
                await running[0].treasury.close()
                running = None
            if not running:
                await self._open_payer(network, "")
        return self._payers[network.name][0].treasury

    def wallet(self, network: str | None) -> WalletSetup:
        """The wallet on that network, or else the first."""
        if not self.wallets:
            raise CorralError(
                "no_wallet",
                "This agent has no wallet yet. Its owner pairs with it and creates one.",
            )
        if wallet := self.wallets.get(network_key(network or next(iter(self.wallets)))):
            return wallet
        raise CorralError(
            "unknown_network",
            f"This agent has no wallet on {quoted(network or '')}. It has one on "
            f"{', '.join(self.wallets)}.",
        )

    async def payer(self, network: str) -> Payer:
        await self._open_payers()
        return self._payers[network][0]

    def recheck(self) -> None:
        for payer, _ in self._payers.values():
            payer.wake(thoroughly=True)

    # Asking

    async def ask(
        self, payment: Payment, asset: Asset, key: str, reason: str, lifetime: float
    ) -> Record:
        """Journal a new spend, or give the one that this key already stands for."""
        payer = await self.payer(payment.network)
        async with payer.admitting:
            if known := self._known(key, payment):
                return known
            ahead = [each.order for each in payer.records() if each.spend.state in IN_FLIGHT]
            news = await self._assess(payer, payment, ahead)
            if known := self._known(key, payment):  # the same key, on another network meanwhile
                return known
            state = follow(State.APPROVED, news.step) if news.step else State.APPROVED
            if news.problem is Problem.KEY_REUSED:
                raise _key_reused()
            if state is State.PENDING and len(self._pending()) >= MAX_WAITING:
                raise _too_many("the owner", "some are decided or expire")
            if state is State.APPROVED and len(ahead) >= MAX_WAITING:
                raise _too_many("the ledger", "some have settled")
            now = time.time()
            spend = Spend(
                payment=payment,
                state=state,
                created=now,
                deadline=now + lifetime,
                reason=reason,
                cause=news.cause,
                problem=news.problem,
                tx=news.tx,
            )
            record = Record(spend=spend, key=key, asset=asset, open=state is not State.FAILED)
            self._journal.save(record)
        if state is not State.PENDING:
            payer.wake()
        return record

    def _known(self, key: str, payment: Payment) -> Record | None:
        self.expire()
        known = self._journal.by_key(key)
        if known and known.spend.payment != payment:
            raise _key_reused()
        return known

    async def _assess(self, payer: Payer, payment: Payment, ahead: list[Order]) -> News:
        try:
            news = await payer.treasury.assess(Order(payment), ahead) or News()
            if not news.step:
                await self.braking.check(payer.treasury, payment)
        except CorralError as error:
            raise CorralError(
                error.code, f"Nothing was paid. {error.message}", error.detail
            ) from None
        stopped = self.braking.trip or payment.network in freezing(self._journal)
        if stopped and news.step in (None, Step.ASK):
            return News(Step.FAIL, problem=Problem.FROZEN)
        return news

    async def wait(self, spend_id: str, until: Callable[[State], bool], seconds: float) -> Record:
        """The spend once its state is such, or as it stands after `seconds`."""
        changed, give_up = asyncio.Event(), time.monotonic() + seconds
        self._journal.listeners.add(changed.set)
        try:
            while True:
                record = self._journal.by_id(spend_id)
                assert record
                if until(record.spend.state) or time.monotonic() >= give_up:
                    return record
                await nap(changed, give_up - time.monotonic())
        finally:
            self._journal.listeners.discard(changed.set)

    # Deciding

    def approve(self, payment: Payment, approval: Approval) -> None:
        known = self._journal.by_id(payment.id)
        if known and known.approval == approval:
            return  # sent again after a lost reply
        record = self._undecided(payment.id)
        if record.spend.payment != payment:
            raise CorralError("terms_differ", "The approval is for other terms.")
        self._journal.save(replace(_after(record, Step.APPROVE), approval=approval))
        if running := self._payers.get(payment.network):
            running[0].wake()

    def deny(self, spend_id: str, reason: str) -> None:
        record = _after(self._undecided(spend_id), Step.DENY)
        self._journal.save(replace(record, spend=replace(record.spend, denial=reason), open=False))

    def _undecided(self, spend_id: str) -> Record:
        self.expire()
        record = self._journal.by_id(spend_id)
        if not record:
            raise CorralError("unknown_request", "There is no such request.")
        if record.spend.state is State.EXPIRED:
            raise CorralError("request_expired", "The request has expired.")
        if record.spend.state is not State.PENDING:
            raise CorralError("already_decided", f"The request is {record.spend.state}.")
        return record

    def _pending(self) -> list[Record]:
        return [each for each in self._journal.open.values() if each.spend.state is State.PENDING]

    def expire(self) -> None:
        for record in self._pending():
            if time.time() >= record.spend.deadline:
                self._journal.save(replace(_after(record, Step.EXPIRE), open=False))

    async def _expire_on_time(self) -> None:
        changed = asyncio.Event()
        self._journal.listeners.add(changed.set)
        while True:
            with suppress(CorralError):
                self.expire()
            waits = [record.spend.deadline - time.time() for record in self._pending()]
            await nap(changed, max(0.05, min(*waits, _CLOCK_CHECK)) if waits else None)

    # Freezing

    @property
    def frozen(self) -> bool:
        return bool(self.braking.trip or freezing(self._journal))

    def freeze(self) -> None:
        """Stop at once, and freeze each wallet on its ledger from the signer's own float."""
        with self._journal.database.transaction():
            self._journal.save_fact("freezing", set(self.wallets))
            self._journal.save_fact("frozen_at", time.time())
        self.recheck()

    async def unfreeze(self, waited: float) -> bool:
        if 0 <= time.time() - self._journal.fact("frozen_at", float, 0.0) < waited:
            return False
        self.braking.release()
        self._journal.save_fact("freezing", set())
        for payer, _ in list(self._payers.values()):
            async with payer.working:  # a freeze that is being sent goes before the owner's thaw
                pass
        return True


def _after(record: Record, step: Step) -> Record:
    state = TRANSITIONS[record.spend.state][step]
    return replace(record, spend=replace(record.spend, state=state))


def _key_reused() -> CorralError:
    return CorralError(
        "key_reused",
        "This key already stands for a payment with other terms. Nothing was paid now; "
        "use a new key for a new payment.",
    )


def _too_many(whom: str, when: str) -> CorralError:
    return CorralError(
        "too_many_waiting",
        f"{MAX_WAITING} spends already wait for {whom}. Nothing was paid; ask again once {when}.",
    )

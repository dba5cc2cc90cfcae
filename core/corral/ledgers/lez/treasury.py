"""A shielded account in the hands of its daemon, which alone enforces its rules."""

import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from corral.keys.evm import EvmKey
from corral.ledgers.interface import News, Order
from corral.ledgers.lez.book import UNTRACEABLE, Book, Line
from corral.ledgers.lez.program import WalletProgram
from corral.ledgers.lez.prover import Prover
from corral.model.changes import RaiseLimit
from corral.model.errors import CorralError
from corral.model.limits import Holding, Limit, WalletView
from corral.model.networks import LEZ_COIN, Network
from corral.model.spends import Entry, Outcome, Payment, Problem, Step
from corral.protocol.lez import (
    ChangeLez,
    LezCommand,
    LezReport,
    OpenLez,
    ShowLez,
    StopLez,
    WithdrawLez,
    Withdrawn,
)
from corral.tasks import Tasks

_CANCELLED = News(Step.CANCEL, final=True)


class LezTreasury:
    def __init__(self, network: Network, wallet: str, signer: EvmKey, home: Path) -> None:
        network.require_safe()
        self.network = network
        self.address = wallet
        self._signer = signer.address
        self._book = Book(home)
        self._program = WalletProgram(network, home / "lez")
        self._prover = Prover(network, self._book, self._program, self._signer)
        self._tasks = Tasks()
        self._tasks.persist(self._prover.run)

    async def close(self) -> None:
        await self._tasks.close()
        self._book.database.close()

    # For the harness

    async def view(self) -> WalletView:
        if self._program.has_phrase:
            await self._prover.freshen()
        return self._view()

    def _view(self) -> WalletView:
        rules, holding, now = self._book.rules, self._book.holding(), int(time.time())
        if self._prover.fault or rules.learnt is not None or not self._program.has_phrase:
            holding = replace(holding, balance=None)
        return WalletView(
            owner=rules.authority.hex(),
            signer=rules.signer,
            frozen=rules.frozen,
            allow_list=False,
            epoch=rules.epoch,
            era=rules.era,
            nonce=0,
            signer_float=0,
            last_pulse=0,
            holdings={LEZ_COIN.id: holding},
            fees=Holding(balance=0, limit=Limit(), spent=0),
            block=now,
            time=now,
        )

    async def assess(self, order: Order, in_flight: Sequence[Order]) -> News | None:
        book = self._book
        news = book.verdict(order, self._signer, in_flight)
        if book.line(order.payment.id) or (news and news.problem is not Problem.FUNDS):
            return news
        if news or self._prover.fault or book.rules.learnt is not None:
            await self._prover.freshen()
        if fault := self._prover.fault:
            raise fault.bare()
        if book.rules.learnt is not None:
            raise CorralError("lez_reading", "The account is still being read. Ask again later.")
        return book.verdict(order, self._signer, in_flight)

    async def send(self, order: Order) -> News:
        """Takes it on at once. The proof is made meanwhile, and `track` tells how far it is."""
        news = await self.assess(order, ())
        if not news or (news == UNTRACEABLE and not self.has_signed(order)):
            line = Line(order=order, news=news, ended=time.time()) if news else Line(order=order)
            self._book.write(line)
            self._prover.wake.set()
            return line.news
        return news

    def has_signed(self, order: Order) -> bool:
        line = self._book.line(order.payment.id)
        return line is not None and line.order.payment == order.payment

    async def track(self, orders: Sequence[Order], *, deep: bool) -> list[News]:
        return [self._news(order) for order in orders]

    def _news(self, order: Order) -> News:
        line = self._book.line(order.payment.id)
        if not line or line.order.payment != order.payment:
            return News(final=True)
        if line.ended is None and self._prover.fault:
            return replace(line.news, problem=Problem.NODE)
        return line.news

    def forget(self, order: Order) -> None:
        """No ledger knows the id, so the book keeps it for good."""

    async def relay(self, name: str, to: str, data: bytes) -> None:
        raise CorralError("not_evm", f"{self.network.label} has no contract calls.")

    async def upkeep(self, *, freeze: bool) -> bool:
        if freeze:
            self._book.freeze()
        return False

    # For the owner

    async def obey(self, command: LezCommand) -> LezReport:
        if not isinstance(command, OpenLez) and not self._program.has_phrase:
            raise CorralError("lez_no_keys", "This daemon has not been given the account's keys.")
        with self._book.database.transaction():
            match command:
                case OpenLez():
                    self._open(command)
                case ChangeLez():
                    self._change(command)
                case StopLez(payment=Payment() as payment):
                    self._cancel(payment)
                case StopLez():
                    self._book.freeze()
        if isinstance(command, ShowLez):
            if not command.payments:
                await self._prover.freshen(check=command.check)
            return self._report(command.payments)
        if isinstance(command, WithdrawLez):
            await self._withdraw(command)
        elif isinstance(command, OpenLez):
            await self._prover.freshen()
        self._prover.wake.set()
        return self._report(())

    def _open(self, command: OpenLez) -> None:
        book, rules = self._book, self._book.rules
        self._program.keep_phrase(command.phrase)
        book.amend(authority=command.authority_key)
        if rules.signer == self._signer:
            return
        learnt = rules.learnt or 0
        for each in command.remembered:
            order, line = Order(each.payment, each.approval), book.line(each.payment.id)
            if each.paid and not (line and line.news.step is Step.SETTLE):
                paid = News(Step.SETTLE, tx=each.tx, final=True)
                book.write(Line(order=order, news=paid, ended=each.time))
                learnt += each.payment.amount
                if rules.attempt and rules.attempt.line == each.payment.id:
                    book.amend(attempt=None)
            elif not line:
                book.write(Line(order=order, cancelled=True))
        book.amend(learnt=learnt)
        if last := command.last:
            held, era = last.holdings[LEZ_COIN.id], max(last.era, rules.era)
            amounts = held.limit.per_payment, held.limit.per_period
            book.amend(lift=RaiseLimit(LEZ_COIN.id, *amounts, held.raised_until))
            book.amend(limit=held.usual, era=era, frozen=last.frozen or rules.frozen)

    def _change(self, command: ChangeLez) -> None:
        book, rules = self._book, self._book.rules
        if command.signer:
            signer, epoch = command.signer
            if epoch != rules.epoch:
                raise CorralError("lez_stale", "The signer has been changed since.")
            book.amend(signer=signer, epoch=epoch + 1, era=rules.era + 1)
        if command.limit:
            book.amend(limit=command.limit, lift=None)
        if command.lift:
            book.amend(lift=command.lift)
        if command.thaw:
            for line in book.open():  # what the freeze stopped stays stopped
                if book.stopped(line, self._signer):
                    book.write(replace(line, cancelled=True))
            book.amend(frozen=False, unaccounted=False)

    def _cancel(self, payment: Payment) -> None:
        book, attempt = self._book, self._book.rules.attempt
        line = book.line(payment.id) or Line(order=Order(payment))
        if line.ended is None:
            book.write(replace(line, cancelled=True))
            if not attempt or attempt.line != line.id:
                book.tell(line.id, _CANCELLED)

    async def _withdraw(self, command: WithdrawLez) -> None:
        book = self._book
        if book.line(command.id):
            return
        await self._prover.freshen()
        if any(line.withdrawal for line in book.open()):
            raise CorralError("lez_withdrawing", "Another withdrawal is on its way.")
        if not 0 < (amount := command.amount or book.unpromised()) <= book.unpromised():
            raise CorralError("lez_funds", "The account holds too little.")
        payment = Payment(
            id=command.id,
            network=self.network.name,
            asset=LEZ_COIN.id,
            amount=amount,
            to=command.to,
        )
        with book.database.transaction():
            book.write(Line(order=Order(payment), withdrawal=True))
            book.amend(withdrawal=command.id)

    def _entry(self, payment: Payment) -> Entry:
        line = self._book.line(payment.id)
        if line and line.ended and line.news.step is Step.SETTLE:
            same = line.order.payment == payment
            return Entry(Outcome.PAID if same else Outcome.OTHER_TERMS, int(line.ended))
        if line and line.ended and line.news == UNTRACEABLE:
            return Entry(Outcome.UNTRACEABLE, int(line.ended))
        # An approval that has failed can never be used again, which is all that a cancel means.
        spent = line and line.news.final and (line.order.approval or line.cancelled)
        if line and line.ended and spent:
            return Entry(Outcome.CANCELLED, int(line.ended))
        return Entry(Outcome.UNUSED)

    def _report(self, payments: Sequence[Payment]) -> LezReport:
        book, rules, fault = self._book, self._book.rules, self._prover.fault
        lines = [line for payment in payments if (line := book.line(payment.id))]
        approvals = [line.order.approval for line in lines if not line.news.final]
        withdrawal = None
        if line := book.line(rules.withdrawal):
            news, over = self._news(line.order), line.ended is not None
            paid = news.step is Step.SETTLE
            withdrawal = Withdrawn(line.id, over, paid, news.problem, news.tx or "")
        return LezReport(
            address=rules.address or None,
            view=self._view(),
            fault=fault.code if fault else "",
            unaccounted=rules.unaccounted,
            entries=[self._entry(payment) for payment in payments],
            underway=frozenset(each.signature for each in approvals if each),
            withdrawal=withdrawal,
        )

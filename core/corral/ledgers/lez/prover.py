"""Works through a book's open lines, one proof at a time, beside the daemon's other work.

Why nothing is paid twice: a transfer publishes the nullifier of the purse that it spends, and the
ledger takes each nullifier once. While an attempt is in doubt, every run spends that same purse
in that same state, so at most one of them lands. To call a payment off, the purse is spent on a
transfer of nothing. Only when the purse has changed does its balance say which one it was.
"""

import asyncio
import logging

from msgspec.structs import replace

from corral.ledgers.interface import News
from corral.ledgers.lez.book import Attempt, Book, Line
from corral.ledgers.lez.program import WalletProgram
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.model.spends import Problem, Step
from corral.tasks import nap

_RUNS = 3  # after which a payment that never lands is called off
_IDLE_LOOK = 300
_SLOWEST_RETRY = 60
_PATIENCE = 5  # of someone who wants a fresh balance
log = logging.getLogger(__name__)


class Prover:
    def __init__(self, network: Network, book: Book, program: WalletProgram, signer: str) -> None:
        self._network = network
        self._book = book
        self._program = program
        self._signer = signer
        self._looked = asyncio.Event()
        self._to_check = False
        self.wake = asyncio.Event()
        self.fault: CorralError | None = None

    async def freshen(self, *, check: bool = False) -> None:
        """Look at the ledger now, unless a proof has the program."""
        if not self._book.rules.attempt:
            self._to_check |= check
            self._looked.clear()
            self.wake.set()
            await nap(self._looked, _PATIENCE)

    async def run(self) -> None:
        while not self._program.has_phrase:
            await nap(self.wake, None)
        self._program.configure()
        await self._await_orphan()
        pause = self._network.block_seconds
        while True:
            try:
                self.wake.clear()
                await self._look()
                if not await self._work():
                    await nap(self.wake, _IDLE_LOOK)
                pause = self._network.block_seconds
            except CorralError as error:
                if not self.fault:
                    log.warning("%s: %s", self._network.label, error.message)
                self.fault = error
                self._looked.set()
                await nap(self.wake, pause := min(2 * pause, _SLOWEST_RETRY))

    async def _await_orphan(self) -> None:
        """A daemon that was killed may have left a proof running, or finished."""
        if attempt := self._book.rules.attempt:
            await self._program.wait(lambda: self._follow(attempt.line))
            self._follow(attempt.line)

    async def _look(self) -> None:
        address = await self._program.address()
        if self._book.rules.address not in ("", address):
            raise CorralError("wallet_differs", "The phrase gives another account than before.")
        self._book.amend(address=address)
        if self._to_check:
            self._to_check = False
            await self._program.check()
        self._book.take_in(await self._program.purses())
        self.fault = None
        if not self.wake.is_set():  # or else someone has asked since this look began
            self._looked.set()

    async def _work(self) -> bool:
        """One step. False if there is none to take."""
        book, rules = self._book, self._book.rules
        if rules.signer != self._signer:
            return False
        if attempt := rules.attempt:
            line = book.line(attempt.line)
            assert line
            voiding = attempt.runs >= _RUNS or bool(book.stopped(line, self._signer))
            book.tell(line.id, News(Step.LOSE, problem=Problem.IN_DOUBT))
            await self._prove(line, replace(attempt, voiding=attempt.voiding or voiding))
            return True
        for line in book.open():
            if ending := book.stopped(line, self._signer):
                book.tell(line.id, ending)
        if first := next(iter(book.open()), None):
            await self._begin(first)
        return first is not None

    async def _begin(self, line: Line) -> None:
        payment, book = line.order.payment, self._book
        receivable = await self._program.can_receive(payment.to)
        if book.stopped(book.line(line.id) or line, self._signer):  # meanwhile
            return None
        if not receivable:
            return book.tell(line.id, News(Step.FAIL, problem=Problem.NOT_OPENED, final=True))
        held = sorted((purse.balance, name) for name, purse in book.rules.purses.items())
        if sum(balance for balance, _ in held) < payment.amount:
            return book.tell(line.id, News(Step.FAIL, problem=Problem.FUNDS, final=True))
        if enough := next((name for balance, name in held if balance >= payment.amount), None):
            attempt = Attempt(line=line.id, purse=enough, amount=payment.amount)
        else:
            (amount, purse), (_, into) = held[-2:]
            attempt = Attempt(line=line.id, purse=purse, amount=amount, into=into)
        book.tell(line.id, News(problem=Problem.GATHERING if attempt.into else Problem.PROVING))
        return await self._prove(line, attempt)

    async def _prove(self, line: Line, attempt: Attempt) -> None:
        book = self._book
        to = f"Private/{attempt.into}" if attempt.into else line.order.payment.to
        to, amount = (book.rules.address, 0) if attempt.voiding else (to, attempt.amount)
        tx = attempt.tx if attempt.voiding else None
        book.amend(attempt=replace(attempt, runs=attempt.runs + 1, tx=tx))
        self._looked.set()  # there will be no fresher look until it ends
        ran = await self._program.send(attempt.purse, to, amount, lambda: self._follow(line.id))
        self._follow(line.id)
        if ran.ok and not attempt.voiding and (now := book.rules.attempt):
            book.amend(attempt=replace(now, tx=ran.tx))  # it has seen this very one in a block
        elif ran.unsent and not attempt.runs:
            with book.database.transaction():
                book.amend(attempt=None)
                if ran.refused:
                    book.tell(line.id, News(Step.FAIL, problem=Problem.REJECTED, final=True))
        if not ran.ok:  # what it sent may be in the next block
            await asyncio.sleep(self._network.block_seconds)

    def _follow(self, spend_id: str) -> bool:
        """Note the transaction once there is one. Says whether the run should be ended."""
        book = self._book
        attempt, line = book.rules.attempt, book.line(spend_id)
        if not attempt or not line or attempt.voiding:
            return False
        if not (tx := self._program.last_tx):
            return bool(book.stopped(line, self._signer))
        if attempt.runs == 1 and not attempt.into:
            book.amend(attempt=replace(attempt, tx=tx))
            book.tell(spend_id, News(Step.SEND, tx=tx))
        return False

"""The rules of a shielded account, and every id that it has used: what a contract keeps elsewhere.

It is part of each checkpoint, and holds no key.
"""

import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, field, json
from msgspec.structs import replace

from corral.database import Database
from corral.keys.device import verify
from corral.ledgers.interface import News, Order
from corral.ledgers.lez.program import Purse
from corral.model.changes import RaiseLimit
from corral.model.limits import Holding, Limit
from corral.model.spends import Payment, Problem, Step

_MIGRATIONS = [
    [
        "CREATE TABLE facts (name TEXT PRIMARY KEY, body BLOB NOT NULL)",
        "CREATE TABLE lines (id TEXT PRIMARY KEY, ended REAL, body BLOB NOT NULL)",
        "CREATE INDEX lines_ended ON lines (ended)",
    ]
]
UNTRACEABLE = News(Step.LOSE, problem=Problem.UNTRACEABLE)


def approval_text(wallet: str, payment: Payment, deadline: int, era: int) -> bytes:
    """What the owner signs."""
    return b"corral/lez/approval/1" + json.encode([wallet, payment, deadline, era])


class Attempt(Struct, frozen=True, kw_only=True):
    """A transfer that may have left. Written before its proof, and kept until `purse` changes."""

    line: str
    purse: str
    amount: int
    into: str = ""  # the purse that this one joins, unless the payee is paid
    runs: int = 0  # that may have sent something
    tx: str | None = None  # of the only run, since of several any may be the one that lands
    voiding: bool = False


class Rules(Struct, frozen=True, kw_only=True):
    address: str = ""
    authority: bytes = b""
    signer: str = ""
    epoch: int = 0
    era: int = 0
    frozen: bool = False
    limit: Limit = Limit()
    lift: RaiseLimit | None = None
    purses: dict[str, Purse] = field(default_factory=dict)
    attempt: Attempt | None = None
    # From a takeover until the next look: what the owner says was paid since the checkpoint.
    learnt: int | None = None
    unaccounted: bool = False
    blind_era: int = 0  # an approval from before it may have been paid without a record
    withdrawal: str = ""


class Line(Struct, frozen=True, kw_only=True):
    order: Order
    news: News = News(problem=Problem.IN_LINE)
    ended: float | None = None
    withdrawal: bool = False  # the owner's own, which no limit or freeze holds
    cancelled: bool = False  # it ends so, unless it is found to be paid

    @property
    def id(self) -> str:
        return self.order.payment.id


class Book:
    def __init__(self, state: Path) -> None:
        self.database = Database(state / "lez.db", _MIGRATIONS)

    @property
    def rules(self) -> Rules:
        return self.database.fact("rules", Rules, Rules())

    def amend(self, **changes: object) -> None:
        if (new := replace(self.rules, **changes)) != self.rules:  # any write causes a checkpoint
            self.database.save_fact("rules", new)

    def _lines(self, where: str, *values: object) -> list[Line]:
        rows = self.database.run(f"SELECT body FROM lines WHERE {where} ORDER BY rowid", *values)
        return [json.decode(body, type=Line) for (body,) in rows]

    def line(self, spend_id: str) -> Line | None:
        return next(iter(self._lines("id = ?", spend_id)), None)

    def open(self) -> list[Line]:
        return self._lines("ended IS NULL")

    def write(self, line: Line) -> None:
        if line != self.line(line.id):
            with self.database.transaction():
                self.database.run(
                    "INSERT INTO lines VALUES (?, ?, ?) ON CONFLICT (id) "
                    "DO UPDATE SET ended = excluded.ended, body = excluded.body",
                    *(line.id, line.ended, json.encode(line)),
                )

    def tell(self, spend_id: str, news: News) -> None:
        line = self.line(spend_id)
        assert line
        ended = time.time() if news.final or news == UNTRACEABLE else None
        self.write(replace(line, news=news, ended=ended))

    def freeze(self) -> None:
        if not (rules := self.rules).frozen:
            self.amend(frozen=True, era=rules.era + 1)

    def holding(self) -> Holding:
        """What is on its way counts as spent, and so does what may have been paid."""
        rules = self.rules
        recent = self._lines("ended IS NULL OR ended > ?", time.time() - rules.limit.period)
        spent = sum(
            line.order.payment.amount
            for line in recent
            if not (line.order.approval or line.withdrawal)
            and (line.ended is None or line.news.step in (Step.SETTLE, Step.LOSE))
        )
        balance = sum(purse.balance for purse in rules.purses.values())
        holding = Holding(balance=balance, limit=rules.limit, spent=spent)
        if (lift := rules.lift) and time.time() < lift.until:
            return holding.raised(lift.per_payment, lift.per_period, lift.until)
        return holding

    def unpromised(self) -> int:
        promised = sum(line.order.payment.amount for line in self.open())
        return sum(purse.balance for purse in self.rules.purses.values()) - promised

    def verdict(self, order: Order, signer: str, in_flight: Sequence[Order] = ()) -> News | None:
        """What keeps a new order from being taken on, if anything does."""
        payment, approval, rules = order.payment, order.approval, self.rules
        if line := self.line(payment.id):
            return line.news if line.order.payment == payment else _failed(Problem.KEY_REUSED)
        if approval:
            text = approval_text(rules.address, payment, approval.deadline, approval.era)
            if not verify(rules.authority, text, bytes.fromhex(approval.signature[2:])):
                return _failed(Problem.REJECTED)
            if approval.era < rules.blind_era:
                return UNTRACEABLE
            if approval.era == rules.era and time.time() > approval.deadline:
                return News(Step.EXPIRE, problem=Problem.VOID, final=True)
        if stopped := self.stopped(Line(order=order), signer):
            return stopped
        if payment.asset != "LEZ" or payment.call is not None or payment.tag is not None:
            return _failed(Problem.REJECTED)
        ahead = [each for each in in_flight if not self.line(each.payment.id)]
        unapproved = sum(each.payment.amount for each in ahead if not each.approval)
        if not approval and (cause := self.holding().cause(payment.amount, unapproved)):
            return News(Step.ASK, cause=cause)
        if payment.amount + sum(each.payment.amount for each in ahead) > self.unpromised():
            return _failed(Problem.FUNDS)
        return None

    def stopped(self, line: Line, signer: str) -> News | None:
        """How a line ends that must not go on. It is asked all through each proof."""
        rules, approval = self.rules, line.order.approval
        if line.cancelled:
            return News(Step.CANCEL, final=True)
        if signer != rules.signer:
            return _failed(Problem.REVOKED)
        if approval and approval.era != rules.era:
            return News(Step.CANCEL, problem=Problem.VOID, final=True)
        return _failed(Problem.FROZEN) if rules.frozen and not line.withdrawal else None

    def take_in(self, purses: dict[str, Purse]) -> None:
        """Hold what the ledger shows against what was last seen and what was tried since."""
        with self.database.transaction():
            rules, attempt = self.rules, self.rules.attempt
            drops = {
                name: old.balance - (purses[name].balance if name in purses else 0)
                for name, old in rules.purses.items()
                if purses.get(name) != old
            }
            # Another daemon can have spent a purse that this book never saw arrive.
            strangers = rules.learnt is not None and bool(purses.keys() - rules.purses.keys())
            if rules.learnt:
                explained = not attempt and sum(drops.values()) == rules.learnt
            else:
                explained = drops in _explanations(attempt)
            if strangers or not explained:
                self._lose_track()
            elif attempt and drops:
                self._conclude(attempt, landed=drops[attempt.purse] > 0)
            self.amend(purses=purses, learnt=None)

    def _conclude(self, attempt: Attempt, *, landed: bool) -> None:
        self.amend(attempt=None)
        if landed and not attempt.into:
            self.tell(attempt.line, News(Step.SETTLE, tx=attempt.tx, final=True))
        elif not landed:
            self.tell(attempt.line, News(Step.FAIL, problem=Problem.REJECTED, final=True))
            line = self.line(attempt.line)
            if line and (stopped := self.stopped(line, self.rules.signer)):
                self.tell(line.id, stopped)

    def _lose_track(self) -> None:
        """An id that is not in this book may have been paid, so nothing goes out unasked."""
        for line in self.open():
            self.tell(line.id, UNTRACEABLE)
        era = self.rules.era + 1
        self.amend(lift=None)
        self.amend(
            attempt=None, frozen=True, era=era, blind_era=era, limit=Limit(), unaccounted=True
        )


def _explanations(attempt: Attempt | None) -> list[dict[str, int]]:
    """The ways in which purses can have dropped by this daemon's own doing."""
    if not attempt:
        return [{}]
    joined = {attempt.into: -attempt.amount} if attempt.into else {}
    voided = [{attempt.purse: 0}] * attempt.voiding
    return [{}, {attempt.purse: attempt.amount} | joined, *voided]


def _failed(problem: Problem) -> News:
    return News(Step.FAIL, problem=problem, final=True)

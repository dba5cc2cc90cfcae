"""Running sums of settled spends, so that no total has to read the history."""

import time
from collections.abc import Collection
from datetime import date
from typing import Any, Literal, NamedTuple

from msgspec import json

from corral.model.addresses import ZERO_ADDRESS
from corral.model.draws import is_draw
from corral.model.spends import Payment
from corral.owner.records import Request
from corral.owner.store.audit import AuditLog

Subject = Literal["hour", "day", "agent", "payee"]
HOUR = 3600
# Amounts outgrow SQLite's integers, so each is kept in four parts that it can add up exactly.
_BITS, _PARTS = 28, range(4)
_SUMS = "sum(count), sum(part0), sum(part1), sum(part2), sum(part3)"


class Counted(NamedTuple):
    """Where a spend was added, so that it is taken off there even in another time zone."""

    hour: int  # since 1970
    day: int  # the ordinal of this computer's date


class Sum(NamedTuple):
    units: int = 0
    payments: int = 0


def counted_now(request: Request) -> Counted:
    """A spend that waited for the owner counts from its approval, any other from its making."""
    now = time.time()
    when = now if request.approval else max(2 * 86400, min(now, request.reported.created))
    return Counted(int(when // HOUR), date.fromtimestamp(when).toordinal())


def payee_key(payment: Payment) -> str:
    """`ADDRESS` or `ADDRESS/TAG`. Empty where the address would tell the owner nothing."""
    if is_draw(payment) or payment.to == ZERO_ADDRESS:
        return ""
    to = payment.to.lower() if payment.to.startswith("0x") else payment.to
    return to if payment.tag is None else f"{to}/{payment.tag}"


def _sum(count: int, *parts: int) -> Sum:
    return Sum(sum(part << (_BITS * n) for n, part in enumerate(parts)), count)


class Spending(AuditLog):
    def _count(self, request: Request, at: Counted, sign: int) -> None:
        """Add a spend to the sums, or with a `sign` of -1 take it off."""
        payment, run = request.reported.payment, self._database.run
        parts = [sign * ((payment.amount >> (_BITS * n)) % 2**_BITS) for n in _PARTS]
        for subject, slot, key in (
            ("hour", at.hour, ""),
            ("day", at.day, ""),
            ("agent", at.day, request.agent_id),
            ("payee", at.day, payee_key(payment)),
        ):
            place = subject, payment.network, payment.asset, slot, key
            ((left,),) = run(
                "INSERT INTO spent VALUES (?, ?, ?, ?, ?, ?6, ?7, ?8, ?9, ?10) ON CONFLICT DO "
                "UPDATE SET count = count + ?6, part0 = part0 + ?7, part1 = part1 + ?8, "
                "part2 = part2 + ?9, part3 = part3 + ?10 RETURNING count",
                *(*place, sign, *parts),
            )
            if not left:
                columns = "subject, network, asset, slot, key"
                run(f"DELETE FROM spent WHERE ({columns}) = (?, ?, ?, ?, ?)", *place)

    def spent_since(self, network: str, asset: str, since: float) -> Sum:
        """By the whole fleet, from the start of the hour in which `since` lies."""
        return self.spent_by("hour", network, asset, int(since // HOUR), 2**62).get("", Sum())

    def spent_by(
        self, subject: Subject, network: str, asset: str, first: int, last: int
    ) -> dict[str, Sum]:
        """By agent id or `payee_key`, from the first day to the last."""
        return dict(self._grouped("key", subject, network, asset, first, last))

    def spent_daily(
        self, network: str, asset: str, first: int, last: int, among: Collection[str] | None = None
    ) -> dict[int, Sum]:
        """By the whole fleet, or by the agents with these ids."""
        subject = "day" if among is None else "agent"
        return dict(self._grouped("slot", subject, network, asset, first, last, among=among))

    def first_days(self, network: str, asset: str, first: int) -> dict[str, int]:
        """For each agent, the earliest day from `first` on which it spent."""
        query = (
            "SELECT key, min(slot) FROM spent WHERE subject = 'agent' AND network = ? "
            "AND asset = ? AND slot >= ? GROUP BY key"
        )
        return dict(self._database.run(query, network, asset, first))

    def _grouped(
        self, column: str, *values: object, among: Collection[str] | None = None
    ) -> list[tuple[Any, Sum]]:
        only = ""
        if among is not None:
            only = "AND +key IN (SELECT value FROM json_each(?))"
            values = *values, json.encode([*among]).decode()
        rows = self._database.run(
            f"SELECT {column}, {_SUMS} FROM spent WHERE subject = ? AND network = ? AND asset = ? "
            f"AND slot BETWEEN ? AND ? {only} GROUP BY {column}",
            *values,
        )
        return [(key, _sum(*sums)) for key, *sums in rows]

"""Spends, and the payees that they went to."""

from collections.abc import Iterator

from msgspec import json

from corral.model.addresses import address_ends
from corral.model.spends import Payment, State
from corral.owner.audit import derived
from corral.owner.records import Request
from corral.owner.store.changes import Change
from corral.owner.store.schema import UNSETTLED
from corral.owner.store.spending import Counted, Spending, counted_now

_REQUEST = json.Decoder(Request)


class Requests(Spending):
    def _changes(self, since: int) -> list[Change]:
        return [*super()._changes(since), *self._requests("WHERE revision > ?", since)]

    def _requests(self, where: str, *values: object) -> list[Request]:
        rows = self._database.run(f"SELECT body FROM requests {where}", *values)
        return [_REQUEST.decode(body) for (body,) in rows]

    def request(self, agent_id: str, spend_id: str) -> Request | None:
        return next(iter(self._requests("WHERE id = ? AND agent = ?", spend_id, agent_id)), None)

    def requests_starting(self, prefix: str) -> list[Request]:
        return self._requests("WHERE id >= ? AND id < ? LIMIT 50", prefix, prefix + "g")

    def inbox(self, agent_id: str | None = None) -> list[Request]:
        """What waits for the owner, and signed approvals that are still live, by deadline."""
        if agent_id:
            found = self._requests("WHERE inbox AND agent = ? ORDER BY deadline", agent_id)
        else:
            found = self._requests("WHERE inbox ORDER BY deadline")
        return [request for request in found if request.in_inbox]

    def waiting(self, agent_id: str) -> int:
        count: int = self._database.value(
            "SELECT count(*) FROM requests WHERE inbox AND agent = ?", agent_id
        )
        return count

    def waiting_by_agent(self, now: float) -> dict[str, int]:
        """Requests that wait for a decision, without reading any."""
        query = (
            "SELECT agent, count(*) FROM requests INDEXED BY requests_inbox WHERE inbox "
            "AND deadline >= ? AND approved_until IS NULL AND NOT watched GROUP BY agent"
        )
        return dict(self._database.run(query, now))

    def history(
        self, agent_id: str | None = None, *, limit: int = -1, offset: int = 0
    ) -> list[Request]:
        """Newest first."""
        page = "ORDER BY created DESC LIMIT ? OFFSET ?"
        if agent_id:
            return self._requests(f"WHERE agent = ? {page}", agent_id, limit, offset)
        return self._requests(page, limit, offset)

    def whole_history(self, agent_id: str | None) -> Iterator[list[Request]]:
        """Newest first, a page at a time."""
        where, values = ("WHERE agent = ?", [agent_id]) if agent_id else ("", [])
        query = f"SELECT body FROM requests {where} ORDER BY created DESC"
        for rows in self._database.pages(query, *values):
            yield [_REQUEST.decode(body) for (body,) in rows]

    def watching(self) -> set[str]:
        """The agents that have a `watched` request."""
        query = "SELECT DISTINCT agent FROM requests INDEXED BY requests_watched WHERE watched"
        return {key for (key,) in self._database.run(query)}

    def watched(self, agent_id: str) -> list[Request]:
        return self._requests("INDEXED BY requests_watched WHERE watched AND agent = ?", agent_id)

    def unsettled(self) -> list[Request]:
        """Those of any agent that a ledger may yet show paid."""
        return self._requests(f"INDEXED BY requests_unsettled WHERE {UNSETTLED}")

    def like(self, payment: Payment, since: float) -> list[Request]:
        """Other approvals of the same amount to the same payee, dated by the owner's own word."""
        found = self._requests(
            "WHERE payee = ? AND approved_until AND approved_until > ?", payment.to.lower(), since
        )
        return [
            request
            for request in found
            if (other := request.reported.payment).id != payment.id
            and (other.network, other.asset, other.amount, other.call)
            == (payment.network, payment.asset, payment.amount, payment.call)
        ]

    def payees_like(self, address: str) -> dict[str, bool]:
        """Paid addresses with the same ends, and whether the owner ever approved each."""
        rows = self._database.run(
            "SELECT address, approved FROM payees WHERE ends = ?", address_ends(address)
        )
        return {address: bool(approved) for address, approved in rows}

    def last_paid(self, network: str, asset: str, payee: str) -> Request | None:
        """The latest settled spend of this asset to a `payee_key`."""
        address, _, tag = payee.partition("/")
        field = "json_extract(CAST(body AS TEXT), '$.reported.payment.{}')".format
        found = self._requests(
            f"WHERE payee = ? AND spent_day AND {field('network')} = ? AND {field('asset')} = ? "
            f"AND {field('tag')} IS ? ORDER BY created DESC LIMIT 1",
            *(address.lower(), network, asset, int(tag) if tag else None),
        )
        return next(iter(found), None)

    def remove_agent(self, agent_id: str) -> None:
        """Its spends leave the sums too, or finding it again would count them twice."""
        query = "SELECT body, spent_hour, spent_day FROM requests WHERE agent = ? AND spent_day"
        with self.writing():
            for body, hour, day in self._database.run(query, agent_id):
                self._count(_REQUEST.decode(body), Counted(hour, day), -1)
            super().remove_agent(agent_id)

    def _recount(self, request: Request, counted: Counted | None) -> Counted | None:
        """A spend is in the sums for just as long as the ledger shows it paid."""
        settled = request.state is State.SETTLED
        if settled and not counted:
            self._count(request, counted := counted_now(request), 1)
        elif counted and not settled:
            self._count(request, counted, -1)
        return counted if settled else None

    def save_request(self, request: Request) -> None:
        spend = request.reported
        payee = spend.payment.to.lower()
        with self.writing() as changes:
            query = "SELECT stage, spent_hour, spent_day FROM requests WHERE id = ? AND agent = ?"
            rows = self._database.run(query, request.id, request.agent_id)
            before, hour, day = rows[0] if rows else (None, 0, 0)
            counted = self._recount(request, Counted(hour, day) if day else None)
            if (stage := derived.stage(request)) != before:
                network = self.networks().get(spend.payment.network)
                for kind, who, summary, details in derived.of_request(request, network, before):
                    self.add_heard(kind, summary, request.agent_id, who, details)
            self._database.run(
                "REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(request.id, request.agent_id, self._revision),
                *(request.live or spend.state is State.PENDING, request.watched),
                *(spend.created, spend.deadline, payee),
                *(request.approval and request.approval.deadline, json.encode(request), stage),
                *(counted or (None, None)),
            )
            if request.state is State.SETTLED:
                self._database.run(
                    "INSERT INTO payees VALUES (?, ?, ?) "
                    "ON CONFLICT DO UPDATE SET approved = approved OR excluded.approved",
                    *(address_ends(payee), payee, request.approval is not None),
                )
            changes.append(request)

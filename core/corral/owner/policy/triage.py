"""Duplicate requests, and denying many at once. Nothing approves many. Quick to import."""

from collections.abc import Hashable, Iterable, Sequence

from msgspec import Struct

from corral.model.draws import claimed_payee
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.model.text import parse_reason, plural
from corral.owner.context import Owner, finishing
from corral.owner.records import Request


def terms(request: Request) -> Hashable:
    """Equal for duplicates. Web charges all go to one account, so their sites count too."""
    spend = request.reported
    pay = spend.payment
    where = pay.network, pay.to, pay.tag, pay.call, pay.lease, claimed_payee(spend)
    return request.agent_id, pay.asset, pay.amount, *where


def grouped(requests: Iterable[Request]) -> list[list[Request]]:
    """In the order of each group's first. One that the owner has signed stands alone."""
    groups: dict[Hashable, list[Request]] = {}
    for request in requests:
        key = (request.agent_id, request.id) if request.live else terms(request)
        groups.setdefault(key, []).append(request)
    return list(groups.values())


def waiting(owner: Owner, agent_id: str, like: Request | None = None) -> list[Request]:
    """That agent's undecided requests, or only `like` and its duplicates."""
    return [
        each
        for each in owner.store.inbox(agent_id)
        if each.state is State.PENDING and (not like or terms(each) == terms(like))
    ]


class Denied(Struct, frozen=True):
    requests: list[Request]
    failures: list[CorralError]

    @property
    def summary(self) -> str:
        done = f"Denied {plural(len(self.requests), 'request')}."
        if not self.failures:
            return done
        return f"{done} Not denied: {len(self.failures)}. {self.failures[0].message}"


@finishing
async def deny_all(owner: Owner, requests: Sequence[Request], reason: str = "") -> Denied:
    """Exactly these: what has arrived since they were shown still waits."""
    import asyncio

    from corral.owner import approvals

    reason, result = parse_reason(reason), Denied([], [])

    async def deny(request: Request) -> None:
        try:
            result.requests.append(await approvals.deny(owner, request, reason))
        except CorralError as error:
            result.failures.append(error)

    await asyncio.gather(*map(deny, requests))
    return result

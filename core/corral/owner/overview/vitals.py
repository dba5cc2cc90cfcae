"""How each agent is doing: what it waits for, its budget, its runway and its newest backup."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import cache, partial
from math import inf
from time import time
from typing import Any, NamedTuple

from corral.model.text import plural
from corral.owner.context import Owner
from corral.owner.leases.records import Tenancy, runways
from corral.owner.overview import finding
from corral.owner.overview.finding import Budget
from corral.owner.records import Agent

LOW_DAYS = 3
_PACE_DAYS, _LOOK_BACK = 7, 30


class Funds(NamedTuple):
    days: float
    network: str
    asset: str
    available: int
    daily: int


class Vitals(NamedTuple):
    agent: Agent
    waiting: int
    budget: Budget | None  # its fullest
    funds: Funds | None  # of the asset that runs out first; None if it has not spent lately
    lease: Tenancy | None
    lease_days: float | None
    backed_up: float | None  # when its newest copy off its machine was made
    backup_alert: str

    @property
    def days_left(self) -> float:
        """Of funds or of lease, whichever ends first."""
        lease = self.lease_days
        return min(self.funds.days if self.funds else inf, inf if lease is None else lease)

    @property
    def runway(self) -> str:
        if self.lease and self.lease_days == self.days_left:
            return f"Lease: {self.lease.left}"
        return days_text(self.funds.days) if self.funds else ""

    @property
    def runs_low(self) -> bool:
        return bool((self.funds and self.funds.days < LOW_DAYS) or (self.lease and self.lease.low))


def days_text(days: float) -> str:
    if days < 1:
        return "Under a day" if days else "Empty"
    return "Over a year" if days > 365 else plural(int(days), "day")


def read(owner: Owner, agents: Sequence[Agent]) -> list[Vitals]:
    store, leases = owner.store, runways(owner)
    waiting, copies = store.waiting_by_agent(time()), store.newest_copies()
    alerts, paces = store.memory_alerts(), cache(partial(_paces, owner))
    return [
        Vitals(
            agent,
            waiting.get(agent.id, 0),
            finding.fullest_budget(agent),
            _funds(agent, paces),
            leases.get(agent.id),
            leases[agent.id].days_left if agent.id in leases else None,
            copies[agent.id].made if agent.id in copies else None,
            alerts.get(agent.id, ""),
        )
        for agent in agents
    ]


def _paces(owner: Owner, network: str, asset: str) -> dict[str, int]:
    """What each agent spends in a day, over the last week or the part of it since it began."""
    today = date.today().toordinal()
    began = owner.store.first_days(network, asset, today - _LOOK_BACK)
    week = owner.store.spent_by("agent", network, asset, today - _PACE_DAYS + 1, today)
    return {
        key: -(-spent.units // min(_PACE_DAYS, today - began.get(key, today) + 1))
        for key, spent in week.items()
    }


def _funds(agent: Agent, paces: Callable[[str, str], dict[str, int]]) -> Funds | None:
    funds = (
        Funds(held.available / daily, wallet.network, asset, held.available, daily)
        for wallet in agent.wallets
        if wallet.view
        for asset, held in wallet.view.holdings.items()
        if held.available is not None and (daily := paces(wallet.network, asset).get(agent.id))
    )
    return min(funds, default=None)


def _of_agent(order: Callable[[Agent], Any]) -> Callable[[Vitals], Any]:
    return lambda vitals: order(vitals.agent)


SORTS: dict[str, Callable[[Vitals], Any]] = {
    **{name: _of_agent(order) for name, order in finding.SORTS.items()},
    "waiting": lambda each: (-each.waiting, each.agent.name.casefold()),
    "runway": lambda each: (each.days_left, each.agent.name.casefold()),
    "backup": lambda each: (not each.backup_alert, each.backed_up or 0, each.agent.name.casefold()),
}

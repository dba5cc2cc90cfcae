"""What the fleet has spent, one asset of one network at a time: unlike things are never added."""

from collections.abc import Set
from datetime import date
from heapq import nlargest
from typing import NamedTuple

from corral.model.amounts import Asset
from corral.model.networks import Network
from corral.owner.context import Owner
from corral.owner.payees.book import Book
from corral.owner.store.spending import Sum

MOST_DAYS = 366


class Purse(NamedTuple):
    network: Network
    asset: Asset

    @property
    def key(self) -> str:
        return f"{self.network.name}/{self.asset.id}"

    @property
    def label(self) -> str:
        return f"{self.asset.symbol} on {self.network.label}" + " (test)" * self.network.testnet


class Ranking(NamedTuple):
    top: list[tuple[str, Sum]]  # by agent id or `payee_key`
    others: int  # how many more there are
    rest: int  # and what they come to


class Spent(NamedTuple):
    purse: Purse
    days: dict[date, Sum]  # each of the span, oldest first
    total: Sum  # this and the rankings are of the span, or of the one day that was asked for
    agents: Ranking
    payees: Ranking | None  # the sums by payee are of the whole fleet only


def _span(days: int) -> range:
    today = date.today().toordinal()
    return range(today - days + 1, today + 1)


def purses(owner: Owner, days: int) -> list[Purse]:
    """Those that were spent from: real money first, and then the busiest."""
    span, counts = _span(days), {}
    for network in owner.store.networks().values():
        for asset in network.assets:
            if found := owner.store.spent_by("day", network.name, asset.id, span[0], span[-1]):
                counts[Purse(network, asset)] = found[""].payments
    return sorted(counts, key=lambda purse: (purse.network.testnet, -counts[purse]))


def read(
    owner: Owner,
    purse: Purse,
    days: int,
    top: int,
    day: date | None = None,
    among: Set[str] | None = None,
) -> Spent:
    """Of the whole fleet, or of the agents with the ids `among`."""
    store, where, span = owner.store, (purse.network.name, purse.asset.id), _span(days)
    daily = store.spent_daily(*where, span[0], span[-1], among)
    first, last = (day.toordinal(),) * 2 if day else (span[0], span[-1])
    counted = [each for slot, each in daily.items() if first <= slot <= last]
    agents = store.spent_by("agent", *where, first, last)
    return Spent(
        purse,
        {date.fromordinal(each): daily.get(each, Sum()) for each in span},
        Sum(sum(each.units for each in counted), sum(each.payments for each in counted)),
        _ranked({key: each for key, each in agents.items() if among is None or key in among}, top),
        _ranked(store.spent_by("payee", *where, first, last), top) if among is None else None,
    )


def _ranked(sums: dict[str, Sum], top: int) -> Ranking:
    best = nlargest(top, sums.items(), key=lambda item: item[1])
    rest = sum(each.units for each in sums.values()) - sum(each.units for _, each in best)
    return Ranking(best, len(sums) - len(best), rest)


class Payee(NamedTuple):
    name: str  # empty unless the address book has it
    address: str
    tag: int | None


def payee(book: Book, key: str) -> Payee:
    if not key:
        return Payee("Web charges and deployments", "", None)
    address, _, text = key.partition("/")
    tag = int(text) if text else None
    return Payee(book.name_at(address, tag), address, tag)

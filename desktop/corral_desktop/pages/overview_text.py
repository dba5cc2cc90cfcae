"""The overview in words and shares. While locked, no amount gets through."""

import time
from collections.abc import Callable
from datetime import date
from math import log10

from corral.model.amounts import Asset
from corral.model.text import visible
from corral.owner.bulk import queue
from corral.owner.memory.health import MOST_UNREACHED
from corral.owner.overview import spending
from corral.owner.overview.spending import Ranking, Spent
from corral.owner.overview.troubles import Trouble
from corral.owner.overview.vitals import Vitals
from corral.owner.payees.book import Book
from corral_desktop import wording
from corral_desktop.language import tr, trn
from corral_desktop.session import Session

Shown = dict[str, object]
_NEARLY_SPENT, _FULL_RUNWAY = 0.8, 90
_TROUBLE_SYMBOLS = {
    "alarm": "triangle-alert",
    "stopped": "heart-off",
    "unreachable": "wifi-off",
    "funds": "hourglass",
    "backup": "database-backup",
    "frozen": "snowflake",
    "queue": "list-todo",
}


def bar(
    key: str, label: str, value: str, share: float = 0, tone: str = "accent", more: str = ""
) -> Shown:
    """For `BarList.qml`. `more` is for whoever points at it, or hears it read."""
    shown = {"key": key, "label": visible(label), "value": value, "tone": tone, "more": more}
    return {**shown, "share": min(1.0, share)}


def _of(each: Vitals, value: str, share: float = 0, tone: str = "accent", more: str = "") -> Shown:
    return bar(each.agent.id, each.agent.name, value or wording.UNKNOWN, share, tone, more)


def _asset(session: Session, network: str, asset_id: str) -> Asset:
    return session.owner.network(network).asset_by_id(asset_id) or Asset(asset_id, "units", 0)


def budget(session: Session, each: Vitals) -> Shown:
    if not (used := each.budget):
        return _of(each, "")
    asset = _asset(session, used.network, used.asset)
    spent, limit = (wording.balance(session, asset, units) for units in (used.spent, used.limit))
    tone = "caution" if used.share >= _NEARLY_SPENT else "accent"
    return _of(
        each, used.percent, used.share, tone, tr("{spent} of {limit}", spent=spent, limit=limit)
    )


def runway(session: Session, each: Vitals) -> Shown:
    more = ""
    if (funds := each.funds) and not session.locked:
        asset = _asset(session, funds.network, funds.asset)
        more = tr(
            "{amount}, at {amount2} a day",
            amount=asset.show(funds.available),
            amount2=asset.about(funds.daily),
        )
    share = each.days_left / _FULL_RUNWAY if each.runway else 0
    return _of(each, each.runway, share, "caution" if each.runs_low else "accent", more)


def backup(_session: Session, each: Vitals) -> Shown:
    tone = "caution" if each.backup_alert else "accent"
    if not each.backed_up:
        return _of(each, tr("None yet"), 0, tone)
    age = time.time() - each.backed_up
    value = tr("Just now") if age < 60 else tr("{time} old", time=wording.roughly(age))
    return _of(each, value, age / MOST_UNREACHED, tone, wording.moment(each.backed_up))


def trouble(session: Session, each: Trouble) -> Shown:
    private = session.locked and each.kind == "alarm"
    return {
        "agent": each.agent_ids[0] if each.alarm and each.agent_ids else "",
        "title": visible(each.title),
        "text": tr("Unlock to read it.") if private else visible(each.text),
        "symbol": "siren" if each.alarm and each.severe else _TROUBLE_SYMBOLS[each.kind],
        "tone": "danger" if each.severe else "accent" if each.kind == "frozen" else "caution",
    }


def queued(session: Session, entry: queue.Entry) -> tuple[str, ...]:
    """As a `rows.Row`."""
    why = wording.without_amounts(session, entry.trouble) if session.locked else entry.trouble
    status = entry.status(locked=session.locked)
    mark = ("octagon-alert", "danger") if entry.failed else ("clock", "caution")
    return visible(entry.agent.name), queue.KINDS[entry.kind], visible(why), status, *mark


def day_name(day: date) -> str:
    return tr("Today") if day == date.today() else wording.day(day)


def _ceiling(units: int) -> int:
    """The top of an axis: a round number whose half is round too."""
    step: int = 10 ** int(log10(units))
    return next(each * step for each in (1, 2, 4, 6, 8, 10) if each * step >= units)


def chart(session: Session, spent: Spent, day: date | None) -> Shown:
    asset, book = spent.purse.asset, Book(session.owner)
    top = _ceiling(max(2, *(each.units for each in spent.days.values())))

    def payee(key: str) -> tuple[str, str]:
        name, address, tag = spending.payee(book, key)
        tagged = "" if tag is None else " " + tr("(tag {tag})", tag=tag)
        return name or wording.short(address) + tagged, address + tagged

    def agent(key: str) -> tuple[str, str]:
        return session.agents[key].name if key in session.agents else "", ""

    def ranked(ranking: Ranking, name: Callable[[str], tuple[str, str]]) -> list[Shown]:
        most = max((each.units for _, each in ranking.top), default=0) or 1
        bars = []
        for key, (units, payments) in ranking.top:
            label, whole = name(key)
            more = (
                trn("{n} payment to {payee}", "{n} payments to {payee}", payments, payee=whole)
                if whole
                else trn("{n} payment", "{n} payments", payments)
            )
            bars.append(bar(key, label, asset.grouped(units), units / most, more=more))
        return bars

    def rest(ranking: Ranking) -> str:
        return trn(
            "And {n} more: {amount}",
            "And {n} more: {amount}",
            ranking.others,
            amount=asset.show(ranking.rest),
        ) * bool(ranking.others)

    span = day_name(day) if day else trn("Last {n} day", "Last {n} days", len(spent.days))
    return {
        "total": asset.show(spent.total.units),
        "caption": f"{span} · "
        + trn("{n} settled payment", "{n} settled payments", spent.total.payments),
        "test": spent.purse.network.testnet,
        "axis": [asset.grouped(top), asset.grouped(top // 2), "0"],
        "days": [
            bar(
                each.isoformat(),
                day_name(each),
                asset.show(units),
                units / top,
                more=trn("{n} payment", "{n} payments", payments),
            )
            for each, (units, payments) in spent.days.items()
        ],
        "agents": ranked(spent.agents, agent),
        "otherAgents": rest(spent.agents),
        "payees": ranked(spent.payees, payee) if spent.payees else [],
        "otherPayees": rest(spent.payees) if spent.payees else "",
    }

"""How the window words and marks the states of things. Colour never stands alone."""

import re
import time
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from PySide6.QtCore import QDate, QDateTime, QLocale

from corral.model.addresses import ZERO_ADDRESS, in_fours
from corral.model.amounts import Asset
from corral.model.draws import claimed_payee, is_draw
from corral.model.errors import CorralError
from corral.model.networks import XAHAU, Network
from corral.model.spends import Payment, State
from corral.model.text import visible
from corral.owner.memory.records import Received
from corral.owner.payees.book import Book
from corral.owner.records import Agent, AgentState, Request
from corral_desktop.language import told, tr, trn
from corral_desktop.session import Session

UNKNOWN = "—"
HIDDEN = "••••"  # an amount, while locked
REAL_MONEY = tr("This is real money, and the wallet contract has not been audited. Start small.")
_URGENT_SECONDS = 300
_HOUR, _DAY = 3600, 86400


class Mark(NamedTuple):
    status: str
    symbol: str  # a Lucide icon
    tone: str  # a role in Theme.qml


_REQUEST_MARKS = {
    State.APPROVED: Mark(tr("Sending"), "send", "accent"),
    State.SENT: Mark(tr("Accepted"), "hourglass", "accent"),
    State.UNKNOWN: Mark(tr("Outcome unknown"), "circle-question-mark", "caution"),
    State.SETTLED: Mark(tr("Settled"), "circle-check", "ok"),
    State.DENIED: Mark(tr("Denied"), "ban", "muted"),
    State.CANCELLED: Mark(tr("Cancelled"), "circle-x", "muted"),
    State.EXPIRED: Mark(tr("Expired"), "timer-off", "muted"),
    State.FAILED: Mark(tr("Failed"), "octagon-alert", "danger"),
}
AGENT_MARKS = {
    AgentState.ALIVE: Mark(tr("Alive"), "activity", "muted"),
    AgentState.UNREACHABLE: Mark(tr("Unreachable"), "wifi-off", "caution"),
    AgentState.STOPPED: Mark(tr("Stopped"), "heart-off", "danger"),
    AgentState.FROZEN: Mark(tr("Frozen"), "snowflake", "accent"),
}


def request_mark(request: Request) -> Mark:
    state = request.state
    if state is State.UNKNOWN and request.reported.state is State.PENDING:
        return Mark(tr("Signed"), "signature", "accent")
    if state is not State.PENDING:
        return _REQUEST_MARKS[state]
    left = request.reported.deadline - time.time()
    return Mark(
        tr("{time} left", time=roughly(left)),
        "clock",
        "caution" if left < _URGENT_SECONDS else "muted",
    )


def agent_mark(agent: Agent) -> Mark:
    if agent.freeze_queued:
        return Mark(tr("Freezing"), "snowflake", "caution")
    if agent.frozen and agent.life is AgentState.STOPPED:
        return AGENT_MARKS[agent.life]._replace(status=tr("Stopped, frozen"))
    if agent.state is AgentState.UNREACHABLE and not agent.link.code:
        return Mark(tr("Not checked"), "circle-dashed", "muted")
    return AGENT_MARKS[agent.state]


def evidence(agent: Agent) -> str:
    """How its state is known."""
    if agent.life is AgentState.UNREACHABLE and not agent.link.code:
        return tr("Its daemon has not been called yet.")
    return visible(agent.evidence)


def offline(agent: Agent) -> str:
    if agent.life is AgentState.STOPPED:
        return tr(
            "{name} has stopped. Its money stays yours. Recover brings it back.",
            name=visible(agent.name),
        )
    return f"{told(agent.link.code, agent.link.message)} {redial(agent)}".strip()


def roughly(seconds: float) -> str:
    """About this long, rounded down."""
    if seconds >= 2 * _DAY:
        return trn("{n} d", "{n} d", int(seconds // _DAY))
    if seconds >= 2 * _HOUR:
        return trn("{n} h", "{n} h", int(seconds // _HOUR))
    if seconds >= 60:
        return trn("{n} min", "{n} min", int(seconds // 60))
    return trn("{n} s", "{n} s", max(0, int(seconds)))


def duration(seconds: int) -> str:
    """Exactly this long, to be read. A field that is typed in takes `format_duration`."""
    if seconds % _DAY == 0:
        return trn("{n} day", "{n} days", seconds // _DAY)
    if seconds % _HOUR == 0:
        return trn("{n} hour", "{n} hours", seconds // _HOUR)
    if seconds % 60 == 0:
        return trn("{n} minute", "{n} minutes", seconds // 60)
    return trn("{n} second", "{n} seconds", seconds)


def ago(moment: float) -> str:
    """Coarse within the minute, so that a quiet window has nothing to repaint."""
    age = time.time() - moment
    return tr("just now") if age < 60 else tr("{time} ago", time=roughly(age))


def moment(when: float) -> str:
    """In the locale's order, with the month by name: 1/2/27 would have two readings."""
    locale, at = QLocale(), QDateTime.fromSecsSinceEpoch(int(when))
    pattern = re.sub(r"[,،]? ?dddd[,،]? ?", "", locale.dateFormat()).replace("MMMM", "MMM")
    clock = locale.toString(at.time(), QLocale.FormatType.ShortFormat)
    return f"{locale.toString(at.date(), pattern)}, {clock}"


def day(of: date) -> str:
    """For an axis, which needs no year."""
    locale, at = QLocale(), QDate(of.year, of.month, of.day)
    pattern = locale.dateFormat().replace("dddd", "")
    month_first = pattern.find("M") < pattern.find("d")
    return locale.toString(at, "ddd MMM d" if month_first else "ddd d MMM")


def message(error: CorralError) -> str:
    return told(error.code, error.message)


def stale(text: str, read: float) -> str:
    """A trouble, and the age of what is shown in spite of it."""
    return f"{text} " + tr("What you see was read {ago}.", ago=ago(read)) if read else text


def redial(agent: Agent) -> str:
    """Since when a daemon is out of reach, and when we try again."""
    link = agent.link
    if link.up or not link.code:
        return ""
    wait = link.retry_at - time.time()
    heard = tr("Last heard {ago}.", ago=ago(link.seen)) + " " if link.seen else ""
    return heard + (
        tr("Next try in {time}.", time=roughly(wait)) if wait >= 1 else tr("Trying again now.")
    )


def amount(session: Session, request: Request) -> str:
    payment = request.reported.payment
    asset = request.asset(session.owner.store.networks().get(payment.network))
    return HIDDEN if session.locked else asset.show(payment.amount)


def balance(session: Session, asset: Asset, units: int | None) -> str:
    if session.locked or units is None:
        return f"{HIDDEN if session.locked else UNKNOWN} {asset.symbol}"
    return asset.show(units)


def without_amounts(session: Session, text: str) -> str:
    known = session.owner.store.networks().values()
    symbols = "|".join({re.escape(asset.symbol) for network in known for asset in network.assets})
    return re.sub(rf"\b[0-9][0-9.\u202f]*(?=\s(?:{symbols})(?!\w))", HIDDEN, text)


def assets(network: Network) -> tuple[Asset, ...]:
    """What agents mostly spend comes first: XAH on Xahau, and tokens elsewhere."""
    return network.assets if network.ledger == XAHAU else (*network.assets[1:], network.coin)


def networks(among: Iterable[Network]) -> tuple[dict[str, str], ...]:
    return tuple(
        option(
            each.name,
            tr("{label} (test network)", label=each.label)
            if each.testnet
            else tr("{label} (real money)", label=each.label),
        )
        for each in among
    )


def key(request: Request) -> str:
    """Ids are chosen by daemons, so only an agent and an id together name a request."""
    return f"{request.agent_id}/{request.id}"


def kind(payment: Payment) -> str:
    """What a request is, unless it is a plain payment to the address in it."""
    if payment.call is None:
        return tr("Web charge (x402)") if is_draw(payment) else ""
    return tr("Contract deployment") if payment.to == ZERO_ADDRESS else tr("Contract call")


def _to(session: Session, payment: Payment) -> str:
    name = Book(session.owner).name_at(payment.to, payment.tag)
    return tr("To {name}", name=visible(name) or short(payment.to))


def gist(session: Session, request: Request) -> str:
    """One line on a request. An agent's reason may name an amount, so a lock hides it."""
    spend = request.reported
    what = kind(spend.payment)
    if session.locked or not spend.reason:
        return what or _to(session, spend.payment)
    if claim := claimed_payee(spend):
        return tr("{what}, unverified: {name}", what=what, name=visible(claim[1]))
    reason = f"“{visible(' '.join(spend.reason[:200].split()))}”"
    return f"{what}: {reason}" if what else reason


def gist_with_payee(session: Session, request: Request) -> str:
    """A web charge and a deployment go to no address that would tell the owner anything."""
    payment, line = request.reported.payment, gist(session, request)
    payee = _to(session, payment)
    if line == payee or is_draw(payment) or payment.to == ZERO_ADDRESS:
        return line
    return f"{payee} · {line}"


def short(address: str) -> str:
    """For lists only. Wherever the owner decides, the whole address shows."""
    return f"{address[:8]}…{address[-6:]}"


def address(text: str = "", *, unlike: str = "", link: str = "") -> dict[str, object]:
    """For `Address.qml`, with the groups marked in which it differs from `unlike`."""
    groups = in_fours(text) if text else []
    others = in_fours(unlike) if unlike else groups
    return {
        "text": text,
        "link": link,  # for its QR code
        "groups": [
            {"text": group, "differs": group.lower() != other.lower()}
            for group, other in zip(groups, others, strict=True)
        ],
    }


def option(value: str, label: str) -> dict[str, str]:
    """For `Choice.qml` and `Tabs.qml`."""
    return {"value": value, "label": label}


def options(keys: Iterable[str]) -> list[dict[str, str]]:
    """Of words that are marked with `later`."""
    return [option(key, tr(key)) for key in keys]


def entry(
    title: str,
    text: str = "",
    *,
    key: str = "",
    badge: str = "",
    tone: str = "muted",
    output: str = "",
    actions: tuple[str, ...] = (),
) -> dict[str, object]:
    """For `Entries.qml`. `output` is what a program wrote; `actions` are marked with `later`."""
    shown = {"title": title, "text": text, "badge": badge, "tone": tone, "output": output}
    return {**shown, "key": key, "actions": options(actions)}


def part(units: int, whole: int, tone: str, label: str) -> dict[str, object]:
    """For `Meter.qml`."""
    return {"share": min(1.0, units / whole), "tone": tone, "label": label}


def facts(named: dict[str, str]) -> tuple[dict[str, str], ...]:
    """For a `Question`. Empty ones are left out."""
    return tuple({"label": k, "text": visible(v, lines=True)} for k, v in named.items() if v)


def lines(*texts: str) -> str:
    return visible("\n".join(texts), lines=True)


def checkpoint(kept: Received) -> str:
    return f"{kept.id.rpartition('-')[0]} · {moment(kept.made)}"

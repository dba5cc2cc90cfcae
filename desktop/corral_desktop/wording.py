"""How the window words and marks the states of things. Colour never stands alone."""

import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from corral.model.addresses import ZERO_ADDRESS, in_fours
from corral.model.amounts import Asset
from corral.model.draws import claimed_payee, is_draw
from corral.model.networks import XAHAU, Network
from corral.model.spends import Payment, State
from corral.model.text import roughly, visible
from corral.owner.memory.records import Received
from corral.owner.payees.book import Book
from corral.owner.records import Agent, AgentState, Request
from corral_desktop.session import Session

UNKNOWN = "—"
HIDDEN = "••••"  # an amount, while locked
REAL_MONEY = "This is real money, and the wallet contract has not been audited. Start small."
_URGENT_SECONDS = 300


class Mark(NamedTuple):
    status: str
    symbol: str  # a Lucide icon
    tone: str  # a role in Theme.qml


_REQUEST_MARKS = {
    State.APPROVED: Mark("Sending", "send", "accent"),
    State.SENT: Mark("Accepted", "hourglass", "accent"),
    State.UNKNOWN: Mark("Outcome unknown", "circle-question-mark", "caution"),
    State.SETTLED: Mark("Settled", "circle-check", "ok"),
    State.DENIED: Mark("Denied", "ban", "muted"),
    State.CANCELLED: Mark("Cancelled", "circle-x", "muted"),
    State.EXPIRED: Mark("Expired", "timer-off", "muted"),
    State.FAILED: Mark("Failed", "octagon-alert", "danger"),
}
_AGENT_MARKS = {
    AgentState.ALIVE: Mark("Alive", "activity", "muted"),
    AgentState.UNREACHABLE: Mark("Unreachable", "wifi-off", "caution"),
    AgentState.STOPPED: Mark("Stopped", "heart-off", "danger"),
    AgentState.FROZEN: Mark("Frozen", "snowflake", "accent"),
}


def request_mark(request: Request) -> Mark:
    state = request.state
    if state is State.UNKNOWN and request.reported.state is State.PENDING:
        return Mark("Signed", "signature", "accent")
    if state is not State.PENDING:
        return _REQUEST_MARKS[state]
    left = request.reported.deadline - time.time()
    return Mark(f"{roughly(left)} left", "clock", "caution" if left < _URGENT_SECONDS else "muted")


def agent_mark(agent: Agent) -> Mark:
    if agent.freeze_queued:
        return Mark("Freezing", "snowflake", "caution")
    if agent.frozen and agent.life is AgentState.STOPPED:
        return _AGENT_MARKS[agent.life]._replace(status="Stopped, frozen")
    if agent.state is AgentState.UNREACHABLE and not agent.link.code:
        return Mark("Not checked", "circle-dashed", "muted")
    return _AGENT_MARKS[agent.state]


def evidence(agent: Agent) -> str:
    """How its state is known."""
    if agent.life is AgentState.UNREACHABLE and not agent.link.code:
        return "Its daemon has not been called yet."
    return visible(agent.evidence)


def offline(agent: Agent) -> str:
    if agent.life is AgentState.STOPPED:
        return f"{visible(agent.name)} has stopped. Its money stays yours. Recover brings it back."
    return f"{agent.link.message} {redial(agent)}".strip()


def ago(moment: float) -> str:
    """Coarse within the minute, so that a quiet window has nothing to repaint."""
    age = time.time() - moment
    return "just now" if age < 60 else f"{roughly(age)} ago"


def moment(when: float) -> str:
    return time.strftime("%d %b %Y, %H:%M", time.localtime(when))


def redial(agent: Agent) -> str:
    """Since when a daemon is out of reach, and when we try again."""
    link = agent.link
    if link.up or not link.code:
        return ""
    wait = link.retry_at - time.time()
    heard = f"Last heard {ago(link.seen)}. " if link.seen else ""
    return heard + (f"Next try in {roughly(wait)}." if wait >= 1 else "Trying again now.")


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
        option(each.name, f"{each.label} ({'test network' if each.testnet else 'real money'})")
        for each in among
    )


def key(request: Request) -> str:
    """Ids are chosen by daemons, so only an agent and an id together name a request."""
    return f"{request.agent_id}/{request.id}"


def kind(payment: Payment) -> str:
    """What a request is, unless it is a plain payment to the address in it."""
    if payment.call is None:
        return "web charge (x402)" if is_draw(payment) else ""
    return "contract deployment" if payment.to == ZERO_ADDRESS else "contract call"


def _to(session: Session, payment: Payment) -> str:
    name = Book(session.owner).name_at(payment.to, payment.tag)
    return f"To {visible(name) or short(payment.to)}"


def gist(session: Session, request: Request) -> str:
    """One line on a request. An agent's reason may name an amount, so a lock hides it."""
    spend = request.reported
    what = kind(spend.payment).capitalize()
    if session.locked or not spend.reason:
        return what or _to(session, spend.payment)
    if claim := claimed_payee(spend):
        return f"{what}, unverified: {visible(claim[1])}"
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
    """For `Entries.qml`. `output` is what a program on the agent's machine wrote."""
    shown = {"title": title, "text": text, "badge": badge, "tone": tone, "output": output}
    return {**shown, "key": key, "actions": list(actions)}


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

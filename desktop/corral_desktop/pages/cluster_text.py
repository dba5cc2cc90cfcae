"""A cluster in the words and shapes of `ClusterDetail.qml`. Under lock, nothing names an amount.

Anyone can write to a ledger or run a node, so all text from either goes through `visible`.
"""

import time

from corral.model.clusters import Cluster, Kind, Member, Node, Phase, Reading, Standing
from corral.model.networks import XAH
from corral.model.text import visible
from corral_desktop import wording
from corral_desktop.language import later, number, tr, trn
from corral_desktop.session import Session
from corral_desktop.wording import UNKNOWN, Mark

_PHASES = {
    Phase.FUNDING: Mark(tr("Funding"), "piggy-bank", "caution"),
    Phase.BIDDING: Mark(tr("Open for bids"), "gavel", "accent"),
    Phase.EXECUTING: Mark(tr("Executing"), "activity", "muted"),
    Phase.COMPLETED: Mark(tr("Completed"), "circle-check", "ok"),
    Phase.CANCELLED: Mark(tr("Cancelled"), "circle-x", "muted"),
    Phase.CLOSED: Mark(tr("Closed"), "archive", "muted"),
}
_STANDINGS = {
    Standing.AGREES: Mark(tr("Agrees"), "check", "ok"),
    Standing.DIVERGES: Mark(tr("Diverges"), "x", "danger"),
    Standing.SILENT: Mark(tr("Silent"), "minus", "caution"),
    Standing.WAITING: Mark(tr("Not judged yet"), "ellipsis", "muted"),
}
_EMPTY_SEAT = Mark(tr("Empty seat"), "", "muted")
_VOTES = {
    "synced": tr("In step"),
    "desync": tr("Out of step"),
    "unreliable": tr("Too few votes"),
    "unreachable": tr("Unreachable"),
}
_ALERTS = {
    "quorum_lost": tr("Quorum lost"),
    "divergence": tr("Divergence"),
    "seat_lost": tr("Seat lost"),
}
_KINDS = {Kind.COMMISSION: tr("Commission"), Kind.PERSISTENCE: tr("Persistence")}
_ALERTS_SHOWN = 8
_HASH_SHOWN = 12
BLANK: dict[str, object] = {
    **dict.fromkeys(("name", "about", "status", "symbol", "tone", "stale", "concern"), ""),
    **dict.fromkeys(("tally", "verdict", "unl", "convergence"), ""),
    **{name: [] for name in ("facts", "money", "terms", "seats", "bench", "legend", "members")},
    "samples": [],
    "alerts": [],
    "address": wording.address(),
    "testnet": False,
    "known": False,
}


def mark(cluster: Cluster) -> Mark:
    if cluster.trouble:
        return Mark(tr("Unreadable"), "wifi-off", "caution")
    if not cluster.reading:
        return Mark(tr("Not checked"), "circle-dashed", "muted")
    if cluster.reading.concern:
        return Mark(tr("Needs a look"), "triangle-alert", "danger")
    return _PHASES[cluster.reading.phase]


def summary(cluster: Cluster) -> str:
    reading = cluster.reading
    return _KINDS[reading.terms.kind] if reading else wording.short(cluster.address)


def seats(cluster: Cluster) -> str:
    reading = cluster.reading
    return (
        trn(
            "{taken} of {n} seat",
            "{taken} of {n} seats",
            reading.terms.seats,
            taken=len(reading.seated),
        )
        if reading
        else ""
    )


def describe(session: Session, cluster: Cluster) -> dict[str, object]:
    network, reading = session.owner.store.networks().get(cluster.network), cluster.reading
    stale = wording.stale(cluster.trouble, cluster.read_at if reading else 0)
    text = BLANK | (_PHASES[reading.phase] if reading else mark(cluster))._asdict()
    text |= {
        "name": visible(cluster.name),
        "about": tr(
            "{kind} on {network}",
            kind=summary(cluster),
            network=network.label if network else cluster.network,
        ),
        "testnet": bool(network and network.testnet),
        "address": wording.address(cluster.address),
        "stale": cluster.trouble and f"{stale} " + tr("Corral keeps trying."),
        "alerts": [
            wording.entry(
                visible(alert.text),
                wording.moment(alert.time),
                badge=_ALERTS.get(alert.kind, ""),
                tone="danger",
            )
            for alert in cluster.alerts[::-1][:_ALERTS_SHOWN]
        ],
    }
    if not reading:
        return text
    totals = {
        tr("Escrow"): reading.escrow,
        tr("Accrued"): reading.accrued,
        tr("Claimed"): reading.claimed,
    }
    return {
        **text,
        **_ring(reading),
        **_strip(cluster),
        "known": True,
        "concern": reading.concern,
        "facts": _facts(cluster, reading),
        "money": _labelled({label: _xah(session, drops) for label, drops in totals.items()}),
        "terms": _terms(session, reading),
        "unl": "\n".join(map(visible, reading.unl)),
        "members": [
            _member(session, reading, each, number)
            for number, each in enumerate(_in_order(reading), 1)
        ],
    }


def _labelled(facts: dict[str, str]) -> list[dict[str, str]]:
    return [{"label": label, "text": text} for label, text in facts.items() if text]


def _xah(session: Session, drops: int) -> str:
    return wording.balance(session, XAH, drops)


def _hash(text: str) -> str:
    return visible(text[:_HASH_SHOWN]) or UNKNOWN


def _in_order(reading: Reading) -> list[Member]:
    """As the ring and the list both number them."""
    return sorted(reading.members, key=lambda member: not member.seated)


def _who(member: Member) -> str:
    return visible(member.name or member.account)


def _ring(reading: Reading) -> dict[str, object]:
    places = [
        _STANDINGS[each.standing]._asdict() | {"name": _who(each), "number": str(number)}
        for number, each in enumerate(_in_order(reading), 1)
    ]
    taken = len(reading.seated)
    vacant = _EMPTY_SEAT._asdict() | {"name": tr("Empty"), "number": ""}
    shown = [*places, *[vacant] * (reading.terms.seats - taken)]
    agreeing = sum(each.standing is Standing.AGREES for each in reading.seated)
    judged = agreeing and not reading.phase.ended
    present = {place["status"] for place in shown}
    return {
        "seats": places[:taken] + shown[len(places) :],
        "bench": places[taken:],
        "legend": [m._asdict() for m in (*_STANDINGS.values(), _EMPTY_SEAT) if m.status in present],
        "tally": tr("{some} of {all}", some=agreeing if judged else taken, all=reading.terms.seats),
        "verdict": tr("agree") if judged else tr("seated"),
    }


def _strip(cluster: Cluster) -> dict[str, object]:
    history = [each for each in cluster.history if each.agreeing + each.diverging + each.silent]
    if not history:
        return {
            "convergence": tr("Nothing yet. Each moment with reports that Corral sees is added.")
        }
    whole = sum(each.agreeing > 0 == each.diverging + each.silent for each in history)
    return {
        "convergence": trn(
            "All agreed in {whole} of the {n} moment seen.",
            "All agreed in {whole} of the {n} moments seen.",
            len(history),
            whole=whole,
        ),
        "samples": [
            {"moment": each.moment + 1, "counts": [each.agreeing, each.diverging, each.silent]}
            for each in history
        ],
    }


def _rotation(cluster: Cluster, reading: Reading) -> str:
    if cluster.rotation_at is None or cluster.trouble:
        return UNKNOWN
    left = cluster.rotation_at - time.time()
    return (
        tr("Due now")
        if reading.rotation_due or left < 1
        else tr("In about {time}", time=wording.roughly(left))
    )


def _margin(reading: Reading) -> str:
    if (spare := reading.can_fail) is None:
        return tr("Unknown: no node has answered")
    if spare > 0:
        return trn("{n} more node can fail", "{n} more nodes can fail", spare)
    return tr("Stopped: too few nodes are in step") if spare else tr("Stops if one more node fails")


def _facts(cluster: Cluster, reading: Reading) -> list[dict[str, str]]:
    moment = number(reading.moment + 1)
    if reading.terms.moments:
        moment = tr("{some} of {all}", some=moment, all=number(reading.terms.moments))
    passing = reading.ledgers_to_rotation is not None
    return _labelled(
        {
            tr("Seats taken"): tr(
                "{some} of {all}", some=len(reading.seated), all=reading.terms.seats
            ),
            tr("Moment"): moment if passing else UNKNOWN,
            tr("Next rotation"): _rotation(cluster, reading),
            tr("Majority's checkpoint"): _hash(reading.majority),
            tr("Consensus"): _margin(reading)
            if reading.seated and not reading.phase.ended
            else UNKNOWN,
        }
    )


def _terms(session: Session, reading: Reading) -> list[dict[str, str]]:
    terms = reading.terms
    stake, pay = _xah(session, terms.stake), _xah(session, terms.rate)
    money = (
        tr("A stake of {stake}, {pay} a seat and moment.", stake=stake, pay=pay)
        if terms.rate
        else tr("A stake of {stake}.", stake=stake)
    )
    return _labelled(
        {
            tr("Terms"): f"{money} "
            + trn(
                "A moment is {n} ledger; consensus takes {threshold}% of the UNL.",
                "A moment is {n} ledgers; consensus takes {threshold}% of the UNL.",
                terms.moment_ledgers,
                threshold=terms.threshold,
            ),
            tr("Founder"): visible(reading.founder),
            tr("Hash of its program"): visible(terms.contract) if terms.contract.strip("0") else "",
            tr("Records that Corral cannot read"): str(reading.foreign_entries or ""),
        }
    )


def _node(member: Member, node: Node | None) -> str:
    if not node:
        return tr("Not asked yet") if member.endpoint else tr("No address published")
    live = node.ledger is not None
    counts = (
        [tr("ledger {ledger}", ledger=node.ledger), trn("{n} peer", "{n} peers", len(node.peers))]
        if live
        else []
    )
    return " · ".join([_VOTES.get(node.vote, tr("Vote unknown")), *counts])


def _member(session: Session, reading: Reading, member: Member, number: int) -> dict[str, object]:
    checkpoint = _hash(member.checkpoint)
    if (reported := member.checkpoint_moment) is not None and reported != reading.moment:
        checkpoint = tr(
            "{checkpoint} in moment {moment}", checkpoint=checkpoint, moment=reported + 1
        )
    elif member.standing is Standing.DIVERGES and reading.majority:
        checkpoint = tr(
            "{checkpoint}, not {majority}", checkpoint=checkpoint, majority=_hash(reading.majority)
        )
    earned = tr(
        "{accrued} accrued · {claimed} claimed",
        accrued=_xah(session, member.accrued),
        claimed=_xah(session, member.claimed),
    )
    ours = member.agent_id in session.agents and not session.locked
    actions = {later("Claim"): member.owed > 0, later("Leave"): not member.leaving}
    return _STANDINGS[member.standing]._asdict() | {
        "number": str(number),
        "name": _who(member),
        "key": member.agent_id,
        "seat": tr("Leaving") if member.leaving else "" if member.seated else tr("No seat"),
        "facts": _labelled(
            {
                tr("Checkpoint"): checkpoint,
                tr("Node"): _node(member, member.node),
                tr("Contract"): member.run.text,
                tr("Earned"): earned if reading.terms.rate else "",
                tr("Payout"): tr("The last one failed; it can claim again") * member.payout_failed,
            }
        ),
        "actions": wording.options(key for key, possible in actions.items() if ours and possible),
    }

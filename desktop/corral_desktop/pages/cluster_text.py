"""A cluster in the words and shapes of `ClusterDetail.qml`. Under lock, nothing names an amount.

Anyone can write to a ledger or run a node, so all text from either goes through `visible`.
"""

import time

from corral.model.clusters import Cluster, Member, Node, Phase, Reading, Standing
from corral.model.networks import XAH
from corral.model.text import plural, roughly, visible
from corral_desktop import wording
from corral_desktop.session import Session
from corral_desktop.wording import UNKNOWN, Mark

_PHASES = {
    Phase.FUNDING: Mark("Funding", "piggy-bank", "caution"),
    Phase.BIDDING: Mark("Open for bids", "gavel", "accent"),
    Phase.EXECUTING: Mark("Executing", "activity", "muted"),
    Phase.COMPLETED: Mark("Completed", "circle-check", "ok"),
    Phase.CANCELLED: Mark("Cancelled", "circle-x", "muted"),
    Phase.CLOSED: Mark("Closed", "archive", "muted"),
}
_STANDINGS = {
    Standing.AGREES: Mark("Agrees", "check", "ok"),
    Standing.DIVERGES: Mark("Diverges", "x", "danger"),
    Standing.SILENT: Mark("Silent", "minus", "caution"),
    Standing.WAITING: Mark("Not judged yet", "ellipsis", "muted"),
}
_EMPTY_SEAT = Mark("Empty seat", "", "muted")
_VOTES = {
    "synced": "In step",
    "desync": "Out of step",
    "unreliable": "Too few votes",
    "unreachable": "Unreachable",
}
_ALERTS = {"quorum_lost": "Quorum lost", "divergence": "Divergence", "seat_lost": "Seat lost"}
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
        return Mark("Unreadable", "wifi-off", "caution")
    if not cluster.reading:
        return Mark("Not checked", "circle-dashed", "muted")
    if cluster.reading.concern:
        return Mark("Needs a look", "triangle-alert", "danger")
    return _PHASES[cluster.reading.phase]


def summary(cluster: Cluster) -> str:
    reading = cluster.reading
    return reading.terms.kind.capitalize() if reading else wording.short(cluster.address)


def seats(cluster: Cluster) -> str:
    reading = cluster.reading
    return f"{len(reading.seated)} of {plural(reading.terms.seats, 'seat')}" if reading else ""


def describe(session: Session, cluster: Cluster) -> dict[str, object]:
    network, reading = session.owner.store.networks().get(cluster.network), cluster.reading
    age = f" What you see was read {wording.ago(cluster.read_at)}." if reading else ""
    text = BLANK | (_PHASES[reading.phase] if reading else mark(cluster))._asdict()
    text |= {
        "name": visible(cluster.name),
        "about": f"{summary(cluster)} on {network.label if network else cluster.network}",
        "testnet": bool(network and network.testnet),
        "address": wording.address(cluster.address),
        "stale": cluster.trouble and f"{cluster.trouble}{age} Corral keeps trying.",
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
    totals = {"Escrow": reading.escrow, "Accrued": reading.accrued, "Claimed": reading.claimed}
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
    vacant = _EMPTY_SEAT._asdict() | {"name": "Empty", "number": ""}
    shown = [*places, *[vacant] * (reading.terms.seats - taken)]
    agreeing = sum(each.standing is Standing.AGREES for each in reading.seated)
    judged = agreeing and not reading.phase.ended
    present = {place["status"] for place in shown}
    return {
        "seats": places[:taken] + shown[len(places) :],
        "bench": places[taken:],
        "legend": [m._asdict() for m in (*_STANDINGS.values(), _EMPTY_SEAT) if m.status in present],
        "tally": f"{agreeing if judged else taken} of {reading.terms.seats}",
        "verdict": "agree" if judged else "seated",
    }


def _strip(cluster: Cluster) -> dict[str, object]:
    history = [each for each in cluster.history if each.agreeing + each.diverging + each.silent]
    if not history:
        return {"convergence": "Nothing yet. Each moment with reports that Corral sees is added."}
    whole = sum(each.agreeing > 0 == each.diverging + each.silent for each in history)
    return {
        "convergence": f"All agreed in {whole} of the {plural(len(history), 'moment')} seen.",
        "samples": [
            {"moment": each.moment + 1, "counts": [each.agreeing, each.diverging, each.silent]}
            for each in history
        ],
    }


def _rotation(cluster: Cluster, reading: Reading) -> str:
    if cluster.rotation_at is None or cluster.trouble:
        return UNKNOWN
    left = cluster.rotation_at - time.time()
    return "Due now" if reading.rotation_due or left < 1 else f"In about {roughly(left)}"


def _margin(reading: Reading) -> str:
    if (spare := reading.can_fail) is None:
        return "Unknown: no node has answered"
    if spare > 0:
        return f"{plural(spare, 'more node')} can fail"
    return "Stopped: too few nodes are in step" if spare else "Stops if one more node fails"


def _facts(cluster: Cluster, reading: Reading) -> list[dict[str, str]]:
    length = f" of {reading.terms.moments}" if reading.terms.moments else ""
    passing = reading.ledgers_to_rotation is not None
    return _labelled(
        {
            "Seats taken": f"{len(reading.seated)} of {reading.terms.seats}",
            "Moment": f"{reading.moment + 1}{length}" if passing else UNKNOWN,
            "Next rotation": _rotation(cluster, reading),
            "Majority's checkpoint": _hash(reading.majority),
            "Consensus": _margin(reading)
            if reading.seated and not reading.phase.ended
            else UNKNOWN,
        }
    )


def _terms(session: Session, reading: Reading) -> list[dict[str, str]]:
    terms = reading.terms
    pay = f", {_xah(session, terms.rate)} a seat and moment" if terms.rate else ""
    return _labelled(
        {
            "Terms": f"A stake of {_xah(session, terms.stake)}{pay}. A moment is "
            f"{terms.moment_ledgers} ledgers; consensus takes {terms.threshold}% of the UNL.",
            "Founder": visible(reading.founder),
            "Hash of its program": visible(terms.contract) if terms.contract.strip("0") else "",
            "Records that Corral cannot read": str(reading.foreign_entries or ""),
        }
    )


def _node(member: Member, node: Node | None) -> str:
    if not node:
        return "Not asked yet" if member.endpoint else "No address published"
    live = node.ledger is not None
    counts = [f"ledger {node.ledger}", plural(len(node.peers), "peer")] if live else []
    return " · ".join([_VOTES.get(node.vote, "Vote unknown"), *counts])


def _member(session: Session, reading: Reading, member: Member, number: int) -> dict[str, object]:
    checkpoint = _hash(member.checkpoint)
    if (reported := member.checkpoint_moment) is not None and reported != reading.moment:
        checkpoint += f" in moment {reported + 1}"
    elif member.standing is Standing.DIVERGES and reading.majority:
        checkpoint += f", not {_hash(reading.majority)}"
    earned = f"{_xah(session, member.accrued)} accrued · {_xah(session, member.claimed)} claimed"
    ours = member.agent_id in session.agents and not session.locked
    actions = {"Claim": member.owed > 0, "Leave": not member.leaving}
    return _STANDINGS[member.standing]._asdict() | {
        "number": str(number),
        "name": _who(member),
        "key": member.agent_id,
        "seat": "Leaving" if member.leaving else "" if member.seated else "No seat",
        "facts": _labelled(
            {
                "Checkpoint": checkpoint,
                "Node": _node(member, member.node),
                "Contract": member.run.text,
                "Earned": earned if reading.terms.rate else "",
                "Payout": "The last one failed; it can claim again" * member.payout_failed,
            }
        ),
        "actions": [action for action, possible in actions.items() if ours and possible],
    }

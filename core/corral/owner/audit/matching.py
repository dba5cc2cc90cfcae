"""What each outflow is: a reported spend, a draw, the owner's own doing, or cause for alarm."""

import time

from corral.model.networks import Network
from corral.model.outflows import Outflow, Stretch, Way
from corral.model.spends import IN_FLIGHT, Outcome, State
from corral.owner import alarms, device_book
from corral.owner.audit import tables
from corral.owner.audit.derived import asset_of, money
from corral.owner.audit.tables import ALARMING, OWNERS, Kept, Verdict
from corral.owner.context import Owner
from corral.owner.records import Request
from corral.owner.signers import book as signer_book

# By verdict: the alarm's title, the log's summary, and the alarm's advice.
_WORDS = {
    Verdict.UNREPORTED: (
        "Money left {}'s wallet unreported",
        "{} left its wallet, and its daemon has no report of that.",
        "Someone else may hold its signer. Freeze it, then recover it onto a clean machine.",
    ),
    Verdict.UNHEARD: (
        "Money left {}'s wallet, and its daemon is silent",
        "{} left its wallet, and its daemon has not answered since.",
        "If you cannot tell why it is silent, freeze it.",
    ),
    Verdict.FOREIGN: (
        "Your key took money from {}'s wallet, but not from here",
        "{} left its wallet on your own key, but not from this computer.",
        "If that was not you, someone has your 24 words: move all funds to new ones now. If it "
        "was another computer of yours, `corral device list` makes that one known here.",
    ),
    Verdict.ELSEWHERE: (
        "Money was taken from {}'s wallet elsewhere",
        "{} left its wallet on its owner's key, but not from this computer.",
        "That is usual after a withdrawal or recovery on another computer of yours, or in your "
        "Safe. If it was none of those, move all funds to new keys now.",
    ),
}
_ACCOUNTED = {
    Way.FEES: "{} left its wallet, from its signer's fee budget.",
    Way.RESTART: "{} left its wallet, from its restart reserve.",
    Way.OWNER: "{} left its wallet, as you ordered.",
}


def reported(owner: Owner, kept: Kept) -> Request | None:
    """The spend with this id and these terms, unless its daemon says that it was never paid."""
    request = owner.store.request(kept.agent_id, kept.flow.id)
    if not request:
        return None
    payment, said = request.reported.payment, request.reported.state
    same = payment.network == kept.network and kept.flow.pays(payment)
    if not same or (request.entry and request.entry.outcome is not Outcome.PAID):
        return None
    return request if request.approval or said in IN_FLIGHT or said is State.SETTLED else None


def worded(network: Network | None, flow: Outflow) -> str:
    if not flow.asset:
        return "An unknown amount"
    amount = asset_of(network, flow.asset).show(flow.amount)
    return f"{amount} for {flow.to}" if flow.to else amount


def _note(owner: Owner, kept: Kept, kind: str, words: str) -> None:
    flow, network = kept.flow, owner.store.networks().get(kept.network)
    details: dict[str, object] = {"network": kept.network, "tx": flow.tx, "block": flow.block}
    details |= {"to": flow.to, "tag": flow.tag, "request": flow.id}
    if flow.asset:
        details |= money(network, flow.asset, flow.amount)
    summary = words.format(worded(network, flow))
    owner.store.add_heard(kind, summary, kept.agent_id, "ledger", details)


def take(owner: Owner, network: Network, agents: dict[str, str], stretch: Stretch) -> None:
    """Keep a stretch and move the cursors, together. A block can be read any number of times.

    `agents` has each wallet's agent.
    """
    flows: dict[str, list[Outflow]] = {wallet: [] for wallet in stretch.wallets}
    for flow in stretch.outflows:
        flows[flow.wallet].append(flow)
    with owner.store.writing(durable=False):
        for wallet, found in flows.items():
            _take(owner, network, agents[wallet], stretch, found)


def _take(
    owner: Owner, network: Network, agent_id: str, stretch: Stretch, found: list[Outflow]
) -> None:
    table, ours, at = tables.database(owner), "agent = ? AND network = ?", (agent_id, network.name)
    start = table.value(f"SELECT start FROM outflow_cursors WHERE {ours}", *at)
    if start is None or start > stretch.last:  # removed, or read by another process meanwhile
        return
    known = {k.flow.key: k for k in tables.select(owner, f"{ours} AND block >= ?", *at, start)}
    foreign = []
    for flow in (each for each in found if each.block >= start):
        kept = Kept(*at, Verdict.MATCHED, time.time(), flow)
        if before := known.pop(flow.key, None):
            if before.flow != flow:
                tables.save(owner, before._replace(flow=flow))
        elif flow.way is Way.SPEND:
            tables.save(owner, kept._replace(verdict=Verdict.WAITING))
        elif flow.way is Way.OWNER and not tables.use_expectation(owner, kept):
            foreign.append(kept)
        else:
            tables.save(owner, kept)
            if flow.asset:  # or else it is a new key, which the move to new words has logged
                _note(owner, kept, "outflow", _ACCOUNTED[flow.way])
    for kept in known.values():
        if kept.flow.block <= stretch.last:
            _undo(owner, kept)
    if foreign:
        shared = _others_can_act(owner, network, agent_id)
        sound(owner, foreign, Verdict.ELSEWHERE if shared else Verdict.FOREIGN)
    start = max(start, stretch.final + 1)
    moving = f"UPDATE outflow_cursors SET start = ?, reached = ? WHERE {ours}"
    table.run(moving, start, stretch.last, *at)
    done = f"DELETE FROM outflows WHERE {ours} AND +verdict = ? AND block < ?"
    table.run(done, *at, Verdict.MATCHED, start)
    if stretch.gap:
        _missed(owner, network, agent_id)


def _others_can_act(owner: Owner, network: Network, agent_id: str) -> bool:
    """Whether this computer knows of somewhere else that the owner takes money from."""
    signer = signer_book.of(owner, owner.wallet(agent_id, network.name))
    others = device_book.read(owner).keys() - set(device_book.revoked(owner))
    others -= {owner.keys.device.id} if owner.keys.device else set()
    return bool(others or (signer and signer.kind == "safe"))


def _undo(owner: Owner, kept: Kept) -> None:
    """Its block has been replaced. An alarm stands: someone did sign it."""
    tables.drop(owner, kept)
    flow = kept.flow
    if flow.way is Way.OWNER and kept.verdict is Verdict.MATCHED:  # it may be mined again
        tables.expect(owner, kept.agent_id, kept.network, flow.asset, flow.to, flow.amount)
    if flow.way is not Way.SPEND or kept.verdict in ALARMING:
        _note(owner, kept, "outflow", "{} has not left after all: its block was replaced.")


def _missed(owner: Owner, network: Network, agent_id: str) -> None:
    words = f"The node of {network.label} no longer keeps some ledgers that had not been read."
    owner.store.add_heard("gap", words, agent_id, "app", {"network": network.name})
    text = f"{words} Look those days up in an explorer, and name a node with a longer history."
    title = f"Some of {network.label}'s past was not reconciled"
    alarms.raise_alarm(owner, alarms.Alarm(f"gap-{network.name}", title, text))


def _key(agent_id: str, verdict: Verdict) -> str:
    return f"outflow-{agent_id[:16]}-{verdict}"


def alarmed(owner: Owner) -> bool:
    return any(each.severe and each.key.startswith("outflow-") for each in alarms.standing(owner))


def sound(owner: Owner, found: list[Kept], verdict: Verdict) -> None:
    """For outflows of one agent. The alarm is back even if an earlier one was dismissed."""
    if not found:
        return
    title, summary, advice = _WORDS[verdict]
    last = found[-1]
    with owner.store.writing():
        for kept in found:
            tables.save(owner, kept._replace(verdict=verdict))
            _note(owner, kept, "unreported", summary)
        what = summary.format(worded(owner.store.networks().get(last.network), last.flow))
        more = f" The audit log has {len(found) - 1} more like it." if len(found) > 1 else ""
        title = title.format(owner.store.agent_name(last.agent_id))
        key, text = _key(last.agent_id, verdict), f"{what}{more} {advice}"
        alarms.clear(owner, key)
        severe = verdict is not Verdict.ELSEWHERE
        helps = verdict not in OWNERS  # the owner's key withdraws from a frozen wallet
        alarms.raise_alarm(owner, alarms.Alarm(key, title, text, severe, last.agent_id, helps))
        _end_silence(owner, last.agent_id)


def settle(owner: Owner, kept: Kept) -> None:
    """Its report is in."""
    tables.save(owner, kept._replace(verdict=Verdict.MATCHED))
    if kept.verdict is Verdict.UNHEARD:
        _note(owner, kept, "outflow", "{}: its daemon has now reported that.")
        _end_silence(owner, kept.agent_id)


def _end_silence(owner: Owner, agent_id: str) -> None:
    query = "SELECT 1 FROM outflows WHERE agent = ? AND verdict = ? LIMIT 1"
    if not tables.database(owner).value(query, agent_id, Verdict.UNHEARD):
        alarms.clear(owner, _key(agent_id, Verdict.UNHEARD))

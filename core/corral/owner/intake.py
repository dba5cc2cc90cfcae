"""What a daemon says, and how much of it the store takes."""

import math
import time

from msgspec.structs import replace

from corral.model.errors import CorralError
from corral.model.spends import IN_FLIGHT, MAX_WAITING, Spend, State
from corral.owner import alarms, intake_allowance
from corral.owner.audit.derived import stage
from corral.owner.records import Agent, Request
from corral.owner.store import Store
from corral.protocol.messages import DaemonInfo, Event, SpendChanged

# Live approvals, and what an earlier daemon of the agent left, wait beside a daemon's own share.
_MOST_IN_INBOX = 4 * MAX_WAITING


def still(store: Store, dialled: Agent) -> bool:
    """Once an agent has a new daemon, what its old one says no longer counts."""
    agent = store.agent(dialled.id)
    return agent is not None and agent.daemon_key == dialled.daemon_key


def take_info(store: Store, dialled: Agent, info: DaemonInfo) -> None:
    agent, pinned = store.agent(dialled.id), replace(info, signer=dialled.info.signer)
    if agent and agent.daemon_key == dialled.daemon_key and pinned != agent.info:
        store.update_agent(agent.id, info=pinned)


def take_events(store: Store, dialled: Agent, events: list[Event]) -> None:
    agent_id = dialled.id
    with store.writing(durable=False):  # a daemon can always send them again
        if not events or not still(store, dialled):
            return
        latest = {}
        for event in events:
            if isinstance(event.body, SpendChanged):
                latest[event.body.spend.payment.id] = event.body.spend
            else:
                store.add_note(agent_id, event.body)
        _take_spends(store, dialled, list(latest.values()))
        if store.waiting(agent_id) > _MOST_IN_INBOX:
            raise _flood("more waiting requests than a sound one can hold")
        store.update_agent(agent_id, cursor=events[-1].cursor)


def _take_spends(store: Store, agent: Agent, spends: list[Spend]) -> None:
    """Past a day's allowance, what ended unpaid is left out. Past two, nothing new is taken."""
    used, added, left_out = math.ceil(intake_allowance.used(store, agent.id)), 0, False
    for spend in spends:
        known = store.request(agent.id, spend.payment.id)
        # Other terms under a known id are dropped: a card never changes under a hand.
        if known and (known.reported.payment != spend.payment or known.reported == spend):
            continue
        if not known and used + added >= intake_allowance.A_DAY and _ended_unpaid(spend):
            left_out = True
            continue
        new = (
            replace(known, reported=spend) if known else Request(agent_id=agent.id, reported=spend)
        )
        if known and _asked_anew(known, spend):
            new = Request(agent_id=agent.id, reported=spend)
        if not known or stage(known) != stage(new):
            if used + added >= 2 * intake_allowance.A_DAY:
                raise _flood("far more spends than the ledger shows")
            added += intake_allowance.weight(spend)
        store.save_request(new)
    if added:
        intake_allowance.add(store, agent.id, added)
    if left_out:
        _sound(store, agent)


def _asked_anew(known: Request, spend: Spend) -> bool:
    """A recovery lost the request and voided its approval, so the owner has to decide again."""
    anew = spend.state is State.PENDING and spend.created != known.reported.created
    return anew and known.lapsed is not None


def _ended_unpaid(spend: Spend) -> bool:
    if spend.state is State.PENDING:
        return spend.deadline < time.time()
    return spend.state not in (State.SETTLED, *IN_FLIGHT)


def _sound(store: Store, agent: Agent) -> None:
    alarm = alarms.Alarm(
        f"flood/{agent.id}",
        f"{store.agent_name(agent.id)} reports a flood of unpaid spends",
        "Some that were refused, failed or expired are "
        f"missing from its history here: Corral keeps {intake_allowance.A_DAY:,} a day. Its "
        "harness may be in a loop, or its machine taken over.",
        agent_id=agent.id,
        freeze=True,
    )
    if alarms.put(store, alarm):
        store.add_heard("alarm", f"{alarm.title}. {alarm.text}", agent.id, "app", {})


def _flood(what: str) -> CorralError:
    return CorralError(
        "flood",
        f"Its daemon reports {what}, so Corral has stopped listening. Its machine may be taken "
        "over: freeze it.",
    )

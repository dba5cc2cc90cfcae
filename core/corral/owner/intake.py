"""What a daemon says, and how much of it the store takes."""

from msgspec.structs import replace

from corral.model.errors import CorralError
from corral.model.spends import MAX_WAITING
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
        for spend_id, spend in latest.items():
            known = store.request(agent_id, spend_id)
            if not known:
                store.save_request(Request(agent_id=agent_id, reported=spend))
            elif known.reported.payment == spend.payment and known.reported != spend:
                # Other terms under a known id are dropped: a card never changes under a hand.
                store.save_request(replace(known, reported=spend))
        if store.waiting(agent_id) > _MOST_IN_INBOX:
            raise CorralError(
                "flood",
                "Its daemon reports more waiting requests than a sound one can hold, so Corral "
                "has stopped listening. Its machine may be taken over: freeze it.",
            )
        store.update_agent(agent_id, cursor=events[-1].cursor)

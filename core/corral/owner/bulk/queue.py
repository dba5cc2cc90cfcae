"""All that waits to be done to agents, to read and to cancel. Quick to import.

Besides orders, that is freezes, which take no unlock and are marked on the agent itself for every
card to see, and what a daemon is told as soon as its link is up. Here they are one list.
"""

from collections.abc import Sequence
from typing import NamedTuple

from corral.owner.audit.log import record
from corral.owner.bulk import orders
from corral.owner.bulk.orders import Kept, Order
from corral.owner.context import Owner
from corral.owner.policy import brake_book
from corral.owner.records import Agent

ALREADY_SENT = "What had already been sent may still take effect."
KINDS = {
    "freeze": "Freeze",
    "unfreeze": "Unfreeze",
    "limits": "New limits",
    "brakes": "New brakes",
    "upgrade": "Upgrade",
    "tags": "Save its tags",
}


class Entry(NamedTuple):
    agent: Agent
    kind: str
    trouble: str  # what it last met; it may name an amount
    failed: bool = False
    order: Order | None = None

    @property
    def key(self) -> str:
        return f"{self.agent.id}/{self.order.slot if self.order else self.kind}"

    @property
    def cancellable(self) -> bool:
        """Brakes are not called off, but replaced by others."""
        return self.kind != "brakes"

    def status(self, *, locked: bool) -> str:
        if self.failed:
            return "Failed"
        if locked and self.kind != "freeze":
            return "Waits for an unlock"
        return "Will be tried again" if self.trouble else "Waits its turn"


def is_held(agent: Agent) -> bool:
    """Whether there is anything for an unfreeze to undo."""
    return agent.frozen or agent.freeze_queued or agent.info.frozen


def _of_order(agent: Agent, kept: Kept) -> Entry:
    return Entry(agent, kept.order.kind, kept.trouble, bool(kept.failed), kept.order)


def unheard(owner: Owner, agent: Agent) -> list[Entry]:
    kinds = ["unfreeze"] * agent.thaw_queued
    kinds += ["brakes"] * brake_book.undelivered(owner.store, agent)
    return [Entry(agent, kind, "Its daemon is told when it can be reached.") for kind in kinds]


def entries(owner: Owner, agents: Sequence[Agent]) -> list[Entry]:
    """Freezes first, and then the oldest."""
    known = {agent.id: agent for agent in agents}
    mine = (kept for kept in orders.everything(owner) if kept.order.agent_id in known)
    placed = [_of_order(known[kept.order.agent_id], kept) for kept in mine]
    thawing = {each.agent.id for each in placed if each.kind == "unfreeze"}
    untold = (entry for agent in agents for entry in unheard(owner, agent))
    return [
        *(Entry(a, "freeze", "No ledger confirms it yet.") for a in agents if a.freeze_queued),
        *placed,
        *(each for each in untold if each.kind != "unfreeze" or each.agent.id not in thawing),
    ]


def cancel(owner: Owner, chosen: Sequence[Entry]) -> None:
    """Stop trying. Whatever has already been sent may still take effect."""
    owner.keys.need_owner()  # a freeze or a lower limit that is called off is a loosening
    with owner.store.writing():
        for entry in (each for each in chosen if each.cancellable):
            if entry.order:
                orders.drop(owner, entry.order)
            if entry.kind == "freeze":
                owner.store.update_agent(entry.agent.id, freeze_queued=False)
            elif entry.kind == "unfreeze":
                owner.store.update_agent(entry.agent.id, thaw_queued=False)
            if not entry.failed:
                record(owner, "queue", f"Cancelled: {KINDS[entry.kind].lower()}.", entry.agent.id)

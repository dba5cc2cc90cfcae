"""Checkpoints on Arweave: what they cost, and sending one when it is due.

Only this computer pays, with a key from the words. A daemon decides neither when nor how much.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from corral.backup import catalog
from corral.backup.format import Checkpoint
from corral.model.stores import BUDGET_DAYS, CREDITS
from corral.model.text import format_duration
from corral.owner.audit import log
from corral.owner.context import Owner
from corral.owner.memory import places as memory_places
from corral.owner.memory.book import Entry
from corral.stores.interface import MAX_BLOB, Store

if TYPE_CHECKING:
    from corral.stores.arweave.store import ArweaveStore

FOR_GOOD = (
    "Nothing can ever be deleted from Arweave. Checkpoints are encrypted, but anyone can fetch "
    "them, and whoever gets your 24 words can open them, however much later."
)
FUNDING = (
    "Buy Turbo credits for the paying address at turbo.ar.io, naming it as the recipient. Send "
    "no coins to the address itself: they would not become credit."
)


class Quote(Struct, frozen=True):
    """Amounts are in winc, the smallest part of a Turbo credit."""

    address: str
    credit: int
    per_gigabyte: int
    unsent: int  # an estimate, for the newest checkpoint of every agent
    spent: int  # by all agents, in the budget's span
    budget: int  # of each agent
    every: int
    agents: int

    @property
    def facts(self) -> dict[str, str]:
        whole = f", so {CREDITS.show(self.budget * self.agents)} for all" * (self.agents > 1)
        unsent = f"About {CREDITS.about(self.unsent)}" if self.unsent else "Nothing waits"
        return {
            "Paying address": self.address,
            "Credit": CREDITS.show(self.credit),
            "Price": f"About {CREDITS.about(self.per_gigabyte)} for 1 GB, paid once",
            "Next upload": unsent,
            "Then": f"What has changed, every {format_duration(self.every).removeprefix('1 ')}",
            "Budget": f"{CREDITS.show(self.budget)} an agent in any {BUDGET_DAYS} days{whole}",
            "Spent in that time": CREDITS.show(self.spent),
        }


class _Sent(Struct, frozen=True):
    pointer: bytes = b""
    time: float = 0


async def quote(owner: Owner, entry: Entry) -> Quote:
    """It pays nothing. `entry` need not have been added yet."""
    agents = [agent.id for agent in owner.store.agents()]
    async with await memory_places.arweave(owner, entry) as store:
        await store.list("probes")
        unsent = 0
        for agent_id in agents:
            if checkpoint := _newest(owner, agent_id):
                unsent += await _cost(owner, store, checkpoint)
        return Quote(
            address=store.signer.address,
            credit=await store.turbo.credit(),
            per_gigabyte=await store.turbo.price(10**9),
            unsent=unsent,
            spent=sum(map(store.payments.spent, agents)),
            budget=entry.terms.budget,
            every=entry.terms.every,
            agents=len(agents),
        )


async def send(
    owner: Owner, agent_id: str, entry: Entry, places: Mapping[str, Store], *, at_once: bool = False
) -> Checkpoint | None:
    """The newest checkpoint if one is due, or else the rest of the last one. Gives which.

    It begins none that the budget or the credit would not see through.
    """
    from corral.stores.arweave import turbo
    from corral.stores.arweave.store import ArweaveStore

    store, fact = places[entry.name], f"archived/{entry.name}/{agent_id}"
    assert isinstance(store, ArweaveStore)
    last = owner.store.fact(fact, _Sent, _Sent())
    due = at_once or not 0 <= time.time() - last.time < entry.terms.every
    begun = memory_places.recall(owner, agent_id, last.pointer)
    if not (checkpoint := _newest(owner, agent_id) if due or not begun else begun):
        return None
    copied = [each for each in owner.store.checkpoints(agent_id) if entry.name in each.copies]
    pointer = checkpoint.pointer.encode()
    if any(each.pointer >= pointer for each in copied):
        return None
    if pointer != last.pointer:
        if cost := await _cost(owner, store, checkpoint):
            if cost > (left := entry.terms.budget - store.payments.spent(agent_id)):
                raise turbo.over_budget(cost, left)
            if cost > await store.turbo.credit():
                raise turbo.no_credit(cost, store.signer.address)
        name = memory_places.name_of(checkpoint.pointer)
        summary = f"Began to send checkpoint {name} to {entry.name}, at about this price."
        price = {"amount": CREDITS.plain(cost), "asset": CREDITS.symbol}
        with owner.store.writing():
            owner.store.save_fact(fact, _Sent(pointer, time.time()))
            log.record(owner, "store", summary, agent_id, by="owner" if at_once else "app", **price)
    before = memory_places.recall(owner, agent_id, copied[0].pointer) if copied else None
    sources = [each for each in places.values() if not each.permanent]
    await catalog.copy(checkpoint, sources, store, before.packs if before else ())
    return checkpoint


def _newest(owner: Owner, agent_id: str) -> Checkpoint | None:
    whole = (each.pointer for each in owner.store.checkpoints(agent_id) if each.copies)
    return memory_places.recall(owner, agent_id, next(whole, b""))


async def _cost(owner: Owner, store: "ArweaveStore", checkpoint: Checkpoint) -> int:
    """Sizes are measured, since a head may lie. A pack that the mirror lacks counts as full."""
    from corral.stores.arweave.items import OVERHEAD

    held = {blob.name for blob in await store.list(checkpoint.head.agent)}
    sizes = dict.fromkeys(checkpoint.packs.keys() - held, MAX_BLOB)
    for name in sizes:
        with suppress(OSError):
            sizes[name] = (memory_places.mirror(owner).path / name).stat().st_size
    if checkpoint.name not in held:
        sizes[checkpoint.name] = len(checkpoint.blob)
    if not sizes:
        return 0
    # Each item has a fee of its own, so one of average size is priced.
    return len(sizes) * await store.turbo.price(sum(sizes.values()) // len(sizes) + OVERHEAD)

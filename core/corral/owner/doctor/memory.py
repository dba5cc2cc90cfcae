"""The doctor's look at checkpoints and stores."""

import asyncio
from collections.abc import Iterator, Sequence

from corral.hosts.leasing import landlord_of
from corral.model.errors import CorralError
from corral.model.stores import CREDITS
from corral.owner.context import Owner
from corral.owner.doctor.findings import Finding, Level
from corral.owner.memory import book as memory_book
from corral.owner.memory import fleet_record as memory_fleet_record
from corral.owner.memory import health as memory_health
from corral.owner.memory import places as memory_places
from corral.owner.memory import stores as memory_stores
from corral.owner.memory.book import Entry
from corral.owner.records import Agent


async def stores(owner: Owner, patience: float) -> list[Finding]:
    book = memory_book.in_use(owner.store)
    found = list(await asyncio.gather(*(_store(owner, entry, patience) for entry in book)))
    if book and not memory_fleet_record.is_current(owner):
        message = "They are not all in the fleet record, so the words alone would not find them."
        remedy = "Run `corral memory sync`."
        found.append(Finding(Level.WARNING, "Stores", "stores_unrecorded", message, remedy))
    remote = any(
        agent.route.startswith("ssh://") or (agent.place and landlord_of(agent.place.host))
        for agent in owner.store.agents()
    )
    if remote and not memory_stores.has_store_elsewhere(owner):
        message = "Checkpoints leave your agents' machines only while this computer is awake."
        remedy = "Add an S3 or IPFS store with `corral store add`."
        found.append(Finding(Level.WARNING, "Stores", "no_store_elsewhere", message, remedy))
    return found


async def _store(owner: Owner, entry: Entry, patience: float) -> Finding:
    subject = f"Store {entry.name}"
    if entry.needs_words and not owner.keys.unlocked:
        return Finding(Level.OK, subject, "store_sealed", "It is tried only while unlocked.")
    try:
        async with await memory_places.open_entry(owner, entry) as store, asyncio.timeout(patience):
            if entry.permanent:
                return await _credit(owner, entry, subject)
            await store.list("probes")
    except CorralError as error:
        return Finding(Level.PROBLEM, subject, error.code, error.message)
    except TimeoutError:
        remedy = "Check its address and that it is running."
        return Finding(Level.PROBLEM, subject, "store_unreachable", "It is silent.", remedy)
    return Finding(Level.OK, subject, "store", "It answers.")


async def _credit(owner: Owner, entry: Entry, subject: str) -> Finding:
    """It only asks for prices, the credit and a list."""
    found = await memory_stores.credit(owner, entry.name)
    message = f"It answers, and {found.address} has {CREDITS.show(found.credit)}."
    if found.credit > found.unsent:
        return Finding(Level.OK, subject, "store", message)
    from corral.owner.memory.archive import FUNDING

    return Finding(Level.WARNING, subject, "no_credit", f"{message} That is too little.", FUNDING)


def copies(owner: Owner, agents: Sequence[Agent]) -> Iterator[Finding]:
    for agent in filter(None, (owner.store.agent(each.id) for each in agents)):
        health, memory = memory_health.health(owner, agent.id), owner.store.memory(agent.id)
        found = [(Level.OK, "copy", health.summary, "")]
        if health.alert:
            found = [(Level.PROBLEM, "copy_too_old", health.alert, "")]
        elif fault := agent.info.checkpoint_fault:
            remedy = memory_health.fault_text(fault)
            found = [(Level.PROBLEM, "checkpoints_fail", "Its checkpoints fail.", remedy)]
        elif not health.newest and memory_book.automatic(owner.store):
            found = [(Level.WARNING, "no_copy", health.summary, "Run `corral backup AGENT`.")]
        found += [(Level.WARNING, "copy_fault", text, "") for text in memory.faults.values()]
        if memory.drill and not memory.drill.ok:
            remedy = "Then run `corral memory drill`."
            found.append((Level.PROBLEM, "drill_failed", memory.drill.summary, remedy))
        for level, code, message, remedy in found:
            yield Finding(level, agent.name, code, message, remedy, agent.id)

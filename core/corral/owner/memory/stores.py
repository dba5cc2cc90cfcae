"""Adding and removing the stores that every agent's checkpoints go to."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from corral.hosts.sandbox import is_sandbox
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.stores import BUDGET_DAYS, CREDITS, Credentials, StoreSpec, Terms
from corral.model.text import format_duration, parse_duration, parse_name, quoted
from corral.model.untried import untried
from corral.owner.context import Owner, finishing
from corral.owner.memory import book as memory_book
from corral.owner.memory import fleet_record, health, nearness
from corral.owner.memory.book import Entry, Logins
from corral.owner.memory.records import MIRROR
from corral.stores.access import check_access
from corral.tasks import imported

if TYPE_CHECKING:
    from corral.owner.memory.archive import Quote

_LEAST_INTERVAL = 3600
_PATIENCE = 20  # seconds for daemons to hear of a change


class Listed(Struct, frozen=True):
    name: str
    kind: str
    location: str
    written_by: str  # `daemons` or `this computer`
    elsewhere: bool  # it gets checkpoints while this computer sleeps, and outlives it
    note: str  # what else the owner must know of it


class Changed(Struct, frozen=True):
    store: Listed
    summary: str
    warnings: tuple[str, ...]


def _listed(entry: Entry) -> Listed:
    spec, terms, note = entry.spec, entry.terms, ""
    assert spec
    elsewhere = (
        entry.direct and spec.kind != "folder" and nearness.machine_of(spec) != nearness.HERE
    )
    if entry.permanent:
        note = (
            f"It gets a checkpoint every {format_duration(terms.every).removeprefix('1 ')} while "
            f"Corral is unlocked, for at most {CREDITS.show(terms.budget)} an agent in "
            f"{BUDGET_DAYS} days. Nothing can be deleted from it. "
        )
    writer = "daemons" if entry.direct else MIRROR
    return Listed(entry.name, spec.kind, str(spec), writer, elsewhere, note + untried(spec.kind))


def listed(owner: Owner) -> list[Listed]:
    return [_listed(entry) for entry in memory_book.in_use(owner.store)]


def has_store_elsewhere(owner: Owner, host: str = "") -> bool:
    """A Logos Storage node on `host` itself is none."""
    return any(
        store.elsewhere
        and (store.kind != "codex" or nearness.machine(store.location) != nearness.machine(host))
        for store in listed(owner)
    )


def wants_one(owner: Owner, host: str) -> bool:
    """Whether an agent on that host would have no copy but this computer's."""
    return host != "local" and not is_sandbox(host) and not has_store_elsewhere(owner, host)


def need_store_elsewhere(owner: Owner, host: str, *, waived: bool) -> None:
    """Call it before adding an agent. `waived` is the owner's explicit word."""
    if not waived and wants_one(owner, host):
        raise CorralError(
            "no_store_elsewhere",
            "This agent's memory would be copied only while this computer is awake, and lost with "
            "it. Nothing was set up. Add an S3 or IPFS store with `corral store add`, or say that "
            "you go without one (--without-store).",
        )


def _entry(owner: Owner, name: str) -> Entry | None:
    return next((each for each in memory_book.entries(owner.store) if each.name == name), None)


def _stamp(owner: Owner, name: str) -> int:
    """Later than what it replaces, whatever the clocks of two laptops say."""
    before = _entry(owner, name)
    return max(time.time_ns() // 10**6, before.changed + 1 if before else 0)


def _in_use(owner: Owner, name: str) -> Entry:
    entry = _entry(owner, parse_name(name).lower())
    if not entry or not entry.spec:
        raise CorralError(
            "unknown_store", f"You have no store called {quoted(name)}. See `corral store list`."
        )
    return entry


def parse_terms(budget: str, every: str) -> Terms:
    """What is left empty takes its default."""
    terms = Terms(
        CREDITS.parse(budget) if budget.strip() else Terms().budget,
        parse_duration(every) if every.strip() else Terms().every,
    )
    if terms.every < _LEAST_INTERVAL or terms.budget > 10**6 * 10**CREDITS.decimals:
        raise CorralError(
            "bad_store",
            "Arweave takes a checkpoint an hour at most, and a budget of up to a million credits. "
            "Give a longer time or a smaller budget.",
        )
    return terms


async def _quote(owner: Owner, entry: Entry) -> "Quote":
    await imported("corral.owner.memory.copies")
    from corral.owner.memory import archive

    return await archive.quote(owner, entry)


async def quote(owner: Owner, spec: StoreSpec, terms: Terms) -> "Quote":
    """What Arweave would cost. Show it before `add`."""
    return await _quote(owner, Entry("", 0, spec, terms=terms))


async def credit(owner: Owner, name: str) -> "Quote":
    if not (entry := _in_use(owner, name)).permanent:
        raise CorralError("bad_store", f"{entry.name} is not paid for through Corral. Arweave is.")
    return await _quote(owner, entry)


@finishing
async def send_now(owner: Owner, name: str, progress: Progress = quietly) -> Changed:
    """Pay for every agent's newest checkpoint, due or not. Show `credit` first."""
    before, entry, warnings = await credit(owner, name), _in_use(owner, name), []
    from corral.owner.memory import copies

    for agent in owner.store.agents():
        progress(f"Sending the checkpoint of {agent.name}")
        await copies.send_permanent(owner, agent.id, at_once=True)
        newest = health.health(owner, agent.id).newest
        if not newest or entry.name not in newest.copies:
            fault = owner.store.memory(agent.id).faults.get(entry.name)
            warnings.append(f"{agent.name}: {fault or 'It has no checkpoint to send yet.'}")
    paid = max(0, (await credit(owner, name)).spent - before.spent)
    state = "Not every" if warnings else "Every"
    summary = f"{state} agent's newest checkpoint was read back from {entry.name}."
    return Changed(_listed(entry), f"{summary} Paid: {CREDITS.show(paid)}.", tuple(warnings))


@finishing
async def add(
    owner: Owner,
    name: str,
    spec: StoreSpec,
    own: Credentials | None = None,
    daemons: Credentials | None = None,
    progress: Progress = quietly,
    terms: Terms = Terms(),  # noqa: B008
) -> Changed:
    """Add a store, or give a known one new credentials or terms, once it has been seen to work.

    `own` reads, lists and deletes, and stays here. `daemons` goes to every daemon, and is refused
    if it can delete. Without it, as for any folder, this computer copies checkpoints in.
    """
    keys, name = owner.keys.need_owner(), parse_name(name).lower()
    if spec.kind in ("folder", "arweave") and (own or daemons):
        raise CorralError("bad_store", "That kind of store takes no credentials. Leave them out.")
    if spec.kind == "codex" and daemons and nearness.machine_of(spec) == nearness.HERE:
        raise CorralError(
            "bad_store",
            "At that address each daemon would reach its own machine, which is no backup. Give "
            "the node's outside address, or leave out the daemons' credentials.",
        )
    for other in memory_book.in_use(owner.store):
        if (other.name == name) != (other.spec == spec):
            raise CorralError(
                "name_taken", f"Your store {other.name} is {other.spec}. Remove it first."
            )
    if name == MIRROR:
        raise CorralError("name_taken", "That is what the mirror is called. Choose another name.")
    sealed = memory_book.seal(keys, Logins(own, daemons))
    entry = Entry(name, _stamp(owner, name), spec, daemons is not None, sealed, terms)
    book = memory_book.merged(memory_book.entries(owner.store), [entry])
    if len(fleet_record.encode(book)) > fleet_record.ROOM:
        raise CorralError(
            "too_many_stores", "The fleet record has no room for this store. Remove another first."
        )
    progress(f"Trying {spec}")
    warnings = await (_try_arweave(owner, entry) if entry.permanent else _try(spec, own, daemons))
    warnings += filter(None, [_listed(entry).note])
    memory_book.take(owner.store, [entry])
    warnings += await spread(owner, progress)
    return Changed(_listed(entry), f"Checkpoints now go to {name} too.", tuple(warnings))


async def _try_arweave(owner: Owner, entry: Entry) -> list[str]:
    found = await _quote(owner, entry)
    from corral.owner.memory.archive import FUNDING

    if found.credit > found.unsent:
        return []
    return [f"The paying address, {found.address}, has too little credit so far. {FUNDING}"]


async def _try(spec: StoreSpec, own: Credentials | None, daemons: Credentials | None) -> list[str]:
    powers, warnings = await check_access(spec, daemon=daemons or own, owner=own), []
    if daemons and powers.can_delete:
        raise CorralError(
            "not_add_only",
            "The daemons' credentials can delete, so whoever took over an agent's machine could "
            "erase its checkpoints. The store was not added. Allow them only s3:PutObject, on "
            "IPFS only /api/v0/add, or on Logos Storage only POST /data.",
        )
    if daemons and powers.can_overwrite:
        warnings.append(
            "This server lets a daemon overwrite what it has written. Corral would notice, but "
            "turn on the bucket's versioning so that you could put it back."
        )
    if not daemons:
        warnings.append("It gets checkpoints only while Corral runs on this computer.")
    if spec.kind == "codex":
        warnings.append(
            "That one node holds them, and by default for 30 days: run it with --block-ttl=0."
        )
    return warnings


@finishing
async def remove(owner: Owner, name: str, progress: Progress = quietly) -> Changed:
    owner.keys.need_owner()
    entry = _in_use(owner, name)
    with owner.store.writing():
        memory_book.take(owner.store, [Entry(entry.name, _stamp(owner, entry.name), None)])
        for agent in owner.store.agents():
            for each in owner.store.checkpoints(agent.id):
                owner.store.mark_copy(agent.id, each.pointer, entry.name, whole=False)
            faults = owner.store.memory(agent.id).faults
            faults.pop(entry.name, None)
            owner.store.update_memory(agent.id, faults=faults)
            health.review(owner, agent.id)
    summary = f"Checkpoints no longer go to {entry.name}. What it holds was left there."
    return Changed(_listed(entry), summary, tuple(await spread(owner, progress)))


async def record(owner: Owner, progress: Progress = quietly) -> list[str]:
    """Bring the fleet record up to date, as after a first wallet. Warns if that must wait."""
    try:
        await fleet_record.reconcile(owner, progress)
    except CorralError as error:
        return [
            "Your stores are not in the fleet record yet, so the words alone would not find them. "
            f"{error.message} Then run `corral memory sync`."
        ]
    return []


async def spread(owner: Owner, progress: Progress = quietly) -> list[str]:
    """Bring the fleet record and every daemon up to date. Gives a warning for what must wait."""
    keys, warnings = owner.keys.need_owner(), await record(owner, progress)
    waiting = {agent.id: agent for agent in owner.store.agents()}

    async def tell(agent_id: str) -> None:
        with suppress(CorralError, TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                connection = await owner.links.get(agent_id)
                await memory_book.instruct(owner.store, keys, agent_id, connection)
                del waiting[agent_id]

    await asyncio.gather(*map(tell, list(waiting)))
    if waiting:
        names = ", ".join(agent.name for agent in waiting.values())
        warnings.append(f"Not reached: {names}. The open window tells them when it can.")
    return warnings

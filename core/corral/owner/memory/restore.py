"""The checkpoint to come back from, and who can open it."""

import time
from collections.abc import Callable, Sequence, Set
from itertools import product

from msgspec import Struct

from corral.backup import catalog, sealing
from corral.backup.format import Checkpoint, Manifest, Pointer
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.text import plural, roughly
from corral.owner.context import Owner
from corral.owner.memory import book, fleet_record, health
from corral.owner.memory import places as memory_places
from corral.owner.memory.places import name_of
from corral.owner.memory.records import MIRROR
from corral.owner.records import Agent
from corral.protocol.memory import ShareCheckpoints
from corral.stores.interface import Store

_GONE = ("blob_missing", "checkpoint_damaged")
_UNOPENED = ("checkpoint_malformed", "checkpoint_too_new", "wrong_words")


class Found(Struct, frozen=True):
    """A checkpoint of which every pack has just been read, and which these words open."""

    checkpoint: Checkpoint
    id: str  # give it to `find` to get the same one again
    made: float
    latest: Pointer  # the newest that the chain, the daemon or any store has named
    loss: str  # what restoring it loses, in words for the owner
    warnings: tuple[str, ...]  # stores that are down or serve an older one, and any fall-back


async def find(
    owner: Owner, agent_id: str, wanted: str | None = None, progress: Progress = quietly
) -> Found:
    """The newest whole checkpoint, or exactly the `wanted` one. It needs no daemon.

    It needs nothing on this computer but the words and the agent (`fleet.discover`): signers and
    the latest pointer come from the chain, whose nodes must agree, and stores from the fleet
    record. Raises `no_checkpoint`, `unknown_checkpoint`, `checkpoint_damaged` or `wrong_words`.
    """
    owner.keys.need_owner()
    agent = owner.agent(agent_id)
    progress("Asking the chain for the latest checkpoint")
    named = await memory_places.ask_chain(owner, agent_id, agreed=True)
    named += filter(None, [memory_places.pointer_from(agent.info.checkpoint)])
    await fleet_record.learn(owner)
    progress("Looking in your stores")
    async with memory_places.opened(owner) as places:
        newest, warnings = await _look(owner, agent_id, places, named, any_version=bool(wanted))
        known = [Pointer.decode(each.pointer) for each in owner.store.checkpoints(agent_id)]
        if not known:
            raise CorralError(
                "no_checkpoint",
                f"No checkpoint of {agent.name} was found on this computer or in a store that "
                "answers. Add the store that holds them with `corral store add`.",
                " ".join(warnings),
            )
        latest = max(named + known)
        progress("Decrypting and verifying the checkpoint")
        choice = [pick(owner, agent_id, wanted)] if wanted else known
        checkpoint = await first_whole(owner, agent_id, places, choice, _all_parts)
    warnings += [
        f"The store {name} has only an older checkpoint than the latest."
        for name, pointer in newest.items()
        if name != MIRROR and pointer < latest
    ]
    if not wanted and checkpoint.pointer != latest:
        warnings.append(
            f"The latest checkpoint, {name_of(latest)}, is missing, damaged or unreadable in every "
            f"store that answers. {name_of(checkpoint.pointer)} is the newest whole one."
        )
        if any(each.permanent for each in book.in_use(owner.store)):
            warnings.append(
                "Arweave is sent only some checkpoints, and its gateways can lag by hours. If one "
                "was sent just now, waiting may bring it."
            )
    if checkpoint.head.missed:
        warnings.append(health.missed_text(checkpoint.head.missed))
    made = min(checkpoint.head.time, time.time())
    loss = _loss(agent, checkpoint.pointer, made, {*named, *known})
    return Found(checkpoint, name_of(checkpoint.pointer), made, latest, loss, tuple(warnings))


def pick(owner: Owner, agent_id: str, text: str) -> Pointer:
    """A received checkpoint, by its id or by `EPOCH-SEQUENCE`."""
    wanted = text.strip().lower()
    found = [
        each
        for each in owner.store.checkpoints(agent_id)
        if wanted in (each.id, each.id.rpartition("-")[0])
    ]
    if len(found) != 1:
        has = "several such checkpoints" if found else "no such checkpoint"
        raise CorralError(
            "unknown_checkpoint",
            f"{owner.agent(agent_id).name} has {has}. Give an id from `corral memory list`.",
        )
    return Pointer.decode(found[0].pointer)


async def newest_whole(owner: Owner, agent_id: str, places: dict[str, Store]) -> Checkpoint:
    """Among those received, without asking the chain."""
    known = [Pointer.decode(each.pointer) for each in owner.store.checkpoints(agent_id)]
    return await first_whole(owner, agent_id, places, known, _all_parts)


async def _look(
    owner: Owner,
    agent_id: str,
    places: dict[str, Store],
    named: Sequence[Pointer],
    *,
    any_version: bool,
) -> tuple[dict[str, Pointer], list[str]]:
    """The newest that each place has, and why any has not answered. Those are dropped."""
    newest, claimed, warnings = {}, [], []
    for name, store in list(places.items()):
        counted = [each for each in owner.store.checkpoints(agent_id) if name in each.copies]
        try:
            held = await memory_places.survey(owner, agent_id, store)
            gone = {each.pointer for each in counted} - {each.encode() for each in held}
            _discount(owner, agent_id, gone, [name])
            newest[name] = max(held, default=Pointer(0, 0, b""))
            claimed += (await catalog.list_pointers(store, agent_id))[:1]
        except CorralError as error:
            warnings.append(error.message)
            del places[name]
    for pointer in named:  # a store may hide from its list what it still gives by name
        if not owner.store.head(agent_id, pointer.encode()):
            try:
                trust = memory_places.trust(owner, agent_id)
                found = await catalog.find(list(places.values()), trust, pointer)
                memory_places.receive(owner, found)
            except CorralError as error:
                if error.code == "checkpoint_too_new" and not any_version:
                    message = f"{error.message} Or choose an older one with --checkpoint."
                    raise CorralError(error.code, message) from None
    if claimed and max(claimed) > max([*named, *newest.values()]):
        warnings.append(
            f"A store lists a later checkpoint, {name_of(max(claimed))}, which is damaged, forged, "
            "not served yet or from a newer Corral."
        )
    return newest, warnings


def _discount(owner: Owner, agent_id: str, pointers: Set[bytes], places: Sequence[str]) -> None:
    """These copies were looked for, and are gone."""
    for pointer, name in product(pointers, places):
        owner.store.mark_copy(agent_id, pointer, name, whole=False)
    if pointers:
        health.review(owner, agent_id)


def _all_parts(owner: Owner, checkpoint: Checkpoint) -> dict[str, bytes]:
    manifest(owner, checkpoint)  # a taken-over daemon can seal one to anybody
    return checkpoint.packs


async def first_whole(
    owner: Owner,
    agent_id: str,
    places: dict[str, Store],
    pointers: Sequence[Pointer],
    packs_of: Callable[[Owner, Checkpoint], dict[str, bytes]],
) -> Checkpoint:
    sources, unopened = catalog.Sources(list(places.values())), []
    for pointer in pointers:
        if checkpoint := memory_places.recall(owner, agent_id, pointer.encode()):
            try:
                await sources.check(packs_of(owner, checkpoint))
                return checkpoint
            except CorralError as error:
                if error.code in _UNOPENED:
                    unopened.append(error)
                elif error.code != "checkpoint_damaged":
                    raise
                else:  # a store that is only down may still have it
                    lost = {label for label, fault in sources.faults.items() if fault.code in _GONE}
                    lacking = [name for name, store in places.items() if store.label in lost]
                    _discount(owner, agent_id, {pointer.encode()}, lacking)
    if unopened and len(unopened) == len(pointers):
        raise unopened[0]
    raise CorralError(
        "checkpoint_damaged",
        f"Part of {'that' if len(pointers) == 1 else 'every'} checkpoint is missing or damaged in "
        "every store that answers. Add another store, or choose another checkpoint.",
        " ".join(fault.message for fault in sources.faults.values()),
    )


def _loss(agent: Agent, pointer: Pointer, made: float, known: set[Pointer]) -> str:
    later = sum(other > pointer for other in known)
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(made))
    text = f"What {agent.name} wrote after {when} ({roughly(time.time() - made)} ago) is lost"
    text += f", {plural(later, 'later checkpoint')} included." if later else ", if anything."
    return f"{text} Its money and its spent budget are on chain, and are not affected."


def manifest(owner: Owner, checkpoint: Checkpoint) -> Manifest:
    keys, agent_id = owner.keys.need_owner(), checkpoint.head.agent
    return sealing.unseal(checkpoint, *(book.secret(k, agent_id) for k in (keys, *keys.former)))


async def share_with(owner: Owner, agent_id: str, recipients: Sequence[str]) -> None:
    """Seal this agent's later checkpoints to these age keys too, such as a starter's, or none."""
    keys, connection = owner.keys.need_owner(), await owner.links.get(agent_id)
    await book.instruct(owner.store, keys, agent_id, connection)
    await connection.call(ShareCheckpoints(tuple(recipients)), keys)

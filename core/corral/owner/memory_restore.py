"""What recovery needs: the checkpoint to come back from, and getting it into a new daemon."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from corral.backup import catalog, sealing
from corral.backup.format import Checkpoint, Manifest, Part, Pointer, pack_name
from corral.backup.reader import Opened
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.text import plural, roughly
from corral.owner import memory_book, memory_fleet_record, memory_health, memory_places
from corral.owner.connection import Connection
from corral.owner.context import Owner
from corral.owner.memory_places import BLOB_TIMEOUT, name_of
from corral.owner.memory_records import MIRROR
from corral.owner.records import Agent
from corral.protocol.memory import Adopt, ListOffered, OfferPack, ShareCheckpoints, TakeOver
from corral.stores.interface import Store

_ADOPT_TIMEOUT = 6 * 3600.0  # a dead link is noticed by its heartbeat long before
_UNOPENED = ("checkpoint_malformed", "checkpoint_too_new", "wrong_words")
_HOSTS_FAULT = ("not_fresh", "restore_no_room", "restore_failed")
_REFUSALS = {
    "not_fresh": "That daemon holds an agent's data already, which was left as it is. Restore "
    "into a new home.",
    "old_epoch": "This agent has been recovered since that was planned. Start again.",
    "restore_no_room": "The new host's disk is too small for this checkpoint. Free some space.",
    "restore_failed": "The new host could not write the files. Check its disk, and try again.",
    "checkpoint_malformed": "This checkpoint is not safe to use, and nothing of it was kept. "
    "Choose an older checkpoint.",
    "data_too_new": "A newer Corral wrote this checkpoint. Upgrade Corral on the new host.",
}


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
    await memory_fleet_record.learn(owner)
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
        checkpoint = await _first_whole(owner, agent_id, places, choice, _all_parts)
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
    if checkpoint.head.missed:
        warnings.append(memory_health.missed_text(checkpoint.head.missed))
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
    return await _first_whole(owner, agent_id, places, known, _all_parts)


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
        try:
            held = await memory_places.survey(owner, agent_id, store)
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
            f"A store lists a later checkpoint, {name_of(max(claimed))}, which is damaged, forged "
            "or from a newer Corral."
        )
    return newest, warnings


def _all_parts(owner: Owner, checkpoint: Checkpoint) -> dict[str, bytes]:
    manifest(owner, checkpoint)  # a taken-over daemon can seal one to anybody
    return checkpoint.packs


def _private_part(owner: Owner, checkpoint: Checkpoint) -> dict[str, bytes]:
    return Opened([], manifest(owner, checkpoint)).private.packs


async def _first_whole(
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
    keys = owner.keys.need_owner()
    return sealing.unseal(checkpoint, memory_book.secret(keys, checkpoint.head.agent))


async def restore_into(
    owner: Owner,
    connection: Connection,
    agent: Agent,
    checkpoint: Checkpoint,
    epoch: int,
    progress: Progress = quietly,
) -> list[str]:
    """Make the fresh, just paired daemon at `connection` into `agent`, as of `checkpoint`.

    `connection.run` must be going, and `checkpoint` comes from `find`. `epoch` is the one that
    the wallet will have once it names this daemon's signer. The spend journal comes from the
    newest checkpoint whose private part is whole, or else from `checkpoint`: the result then says
    so. After a crash on either side, call it again.

    The daemon restarts in place, which ends `connection`: dial the same route again, with a few
    retries. It is then held (`info.held`), and neither spends nor runs the agent's code until it
    gets `protocol.memory.Release`.
    """
    keys = owner.keys.need_owner()
    known = [Pointer.decode(each.pointer) for each in owner.store.checkpoints(agent.id)]
    async with memory_places.opened(owner) as places:
        earlier = [pointer for pointer in known if pointer.epoch < epoch]
        newest = await _first_whole(owner, agent.id, places, earlier, _private_part)
        stores, notes = list(places.values()), []
        progress("Restoring into a fresh folder")
        try:
            restart = await _hand_over(
                owner, connection, stores, (checkpoint, newest), epoch, progress
            )
        except CorralError as error:
            # Or one last poisoned journal would bar the way back to every checkpoint.
            refused = error.code == "daemon_refused" or error.code in _REFUSALS
            if newest == checkpoint or not refused or error.code in _HOSTS_FAULT:
                raise
            newest = checkpoint
            restart = await _hand_over(
                owner, connection, stores, (checkpoint, newest), epoch, progress
            )
    if newest.pointer != max(earlier):
        notes.append(
            f"The journal comes from {name_of(newest.pointer)}, since the newest one cannot be "
            "used. Later payments are found on chain, and are not paid twice."
        )
    signers = {**memory_places.trust(owner, agent.id).signers, epoch: connection.info.signer}
    owner.store.update_memory(agent.id, signers=signers)
    if restart:
        with suppress(CorralError):  # the answer is that the session ends
            await connection.call(TakeOver(), keys)
    await connection.close()
    return notes


async def _hand_over(
    owner: Owner,
    connection: Connection,
    stores: Sequence[Store],
    checkpoints: tuple[Checkpoint, Checkpoint],  # the chosen one, and the journal's
    epoch: int,
    progress: Progress,
) -> bool:
    keys, chosen = owner.keys.need_owner(), manifest(owner, checkpoints[0])
    journal = replace(manifest(owner, checkpoints[1]), workspace=Part())
    # Only what daemons hold anyway: access that could delete never leaves this computer.
    direct = filter(None, (each.for_daemons(keys) for each in memory_book.in_use(owner.store)))
    command = Adopt(epoch, chosen.encode(), journal.encode(), tuple(direct))
    try:
        return await _adopt(owner, connection, command)
    except CorralError as error:
        if error.code != "daemon_refused":
            raise
    await _push(owner, connection, stores, (chosen, journal), progress)
    return await _adopt(owner, connection, replace(command, stores=()))


async def _adopt(owner: Owner, connection: Connection, command: Adopt) -> bool:
    try:
        return await connection.ask(command, bool, owner.keys.need_owner(), timeout=_ADOPT_TIMEOUT)
    except CorralError as error:
        code = error.detail.partition(":")[0]
        if error.code == "daemon_refused" and code in _REFUSALS:
            raise CorralError(code, _REFUSALS[code]) from None
        raise


async def _push(
    owner: Owner,
    connection: Connection,
    stores: Sequence[Store],
    manifests: Sequence[Manifest],
    progress: Progress,
) -> None:
    keys, agent_id, sources = owner.keys.need_owner(), manifests[0].agent, catalog.Sources(stores)
    there = await connection.ask(ListOffered(agent_id), set[str], keys)
    packs = (pack for each in manifests for pack in (*each.workspace.packs, *each.private.packs))
    needed = {pack_name(agent_id, pack.digest): pack.digest for pack in packs}

    async def push(name: str) -> None:
        offer = OfferPack(name, await sources.fetch(name, needed[name]))
        await connection.call(offer, keys, timeout=BLOB_TIMEOUT)
        there.add(name)
        if not len(there) % 50:
            progress(f"Sending the checkpoint: {len(there)} of {len(needed)} packs")

    await catalog.each(needed.keys() - there, push)


async def share_with(owner: Owner, agent_id: str, recipients: Sequence[str]) -> None:
    """Seal this agent's later checkpoints to these age keys too, such as a starter's, or none."""
    keys, connection = owner.keys.need_owner(), await owner.links.get(agent_id)
    await memory_book.instruct(owner.store, keys, agent_id, connection)
    await connection.call(ShareCheckpoints(tuple(recipients)), keys)

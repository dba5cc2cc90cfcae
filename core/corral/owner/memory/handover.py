"""Getting a checkpoint into a new daemon."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from corral.backup import catalog
from corral.backup.format import Checkpoint, Manifest, Part, Pointer, pack_name
from corral.backup.reader import Opened
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.owner.connection import Connection
from corral.owner.context import Owner
from corral.owner.memory import book
from corral.owner.memory import places as memory_places
from corral.owner.memory.places import BLOB_TIMEOUT, name_of
from corral.owner.memory.restore import first_whole, manifest
from corral.owner.records import Agent
from corral.protocol.memory import Adopt, ListOffered, OfferPack, TakeOver
from corral.stores.interface import Store

_ADOPT_TIMEOUT = 6 * 3600.0  # a dead link is noticed by its heartbeat long before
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


def _private_part(owner: Owner, checkpoint: Checkpoint) -> dict[str, bytes]:
    return Opened([], manifest(owner, checkpoint)).private.packs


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
        newest = await first_whole(owner, agent.id, places, earlier, _private_part)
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
    direct = filter(None, (each.for_daemons(keys) for each in book.in_use(owner.store)))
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

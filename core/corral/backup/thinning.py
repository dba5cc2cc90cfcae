"""Which checkpoints to let go, and freeing their space. Only the owner's side does this."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from corral.backup.catalog import each, list_checkpoints, list_pointers
from corral.backup.format import Checkpoint, Pointer, Trust, pack_header
from corral.model.errors import CorralError
from corral.stores.interface import Store

HOUR = 3600
DAY = 24 * HOUR


class Retention(NamedTuple):
    """All are kept for `minimum_age`; then, up to each tier's age, one for each of its steps."""

    minimum_age: float = DAY
    tiers: tuple[tuple[float, float], ...] = (
        (3 * DAY, HOUR),
        (30 * DAY, DAY),
        (float("inf"), 30 * DAY),
    )


def expired(
    received: Mapping[Pointer, float],
    now: float,
    rule: Retention = Retention(),  # noqa: B008
) -> set[Pointer]:
    """Those to drop, given when the owner's side first received each.

    The earliest in a step stays, so nothing that a daemon sends later can push one out. So does
    the last before a silence of a step or more, and the newest of each epoch.
    """
    order = sorted(received, key=lambda pointer: (received[pointer], pointer))
    newest = set({pointer.epoch: pointer for pointer in sorted(received)}.values())
    dropped = set()
    for before, pointer, after in zip(order, order[1:], order[2:], strict=False):
        time = received[pointer]
        if now - time < rule.minimum_age or pointer in newest:
            continue
        step = next((step for age, step in rule.tiers if now - time < age), rule.tiers[-1][1])
        if received[before] // step == time // step and received[after] - time < step:
            dropped.add(pointer)
    return dropped


async def thin(
    store: Store, trust: Trust, *, keep: Collection[Checkpoint], drop: Collection[Checkpoint]
) -> int:
    """Delete the `drop` ones, and the packs that only they use. Returns how many blobs went.

    Whatever else the store holds is kept too, as are its newest and the newest that is known. A
    daemon reuses only packs of its latest checkpoint, so this never takes one from under it. If
    it is interrupted, calling it again with the same `drop` finishes the work.
    """
    given = {checkpoint.pointer: checkpoint for checkpoint in (*drop, *keep)}
    others = await list_checkpoints([store], trust, known=given, strict=True)
    given |= {checkpoint.pointer: checkpoint for checkpoint in others}
    present = [pointer for pointer in await list_pointers(store, trust.agent) if pointer in given]
    spared = {checkpoint.pointer for checkpoint in keep} | {*present[:1], max(given, default=None)}
    doomed = {checkpoint.pointer for checkpoint in drop} - spared
    needed = {
        digest
        for pointer, checkpoint in given.items()
        if pointer not in doomed
        for digest in (pointer.digest, *checkpoint.head.packs)
    }
    listed = {blob.name for blob in await store.list(trust.agent)}
    heads = {given[pointer].name: pointer.digest for pointer in doomed}
    packs = {
        name: digest
        for pointer in doomed
        for name, digest in given[pointer].packs.items()
        if digest not in needed
    }
    deleted = []

    async def delete(blob: tuple[str, bytes]) -> None:
        name, digest = blob
        address = await store.locate(name, digest)
        # Where the content is the address, a hostile head could name someone else's data.
        if name in packs and address != name and not await _is_pack(store, address, trust.agent):
            return
        await store.delete(address)
        deleted.append(name)

    for blobs in (heads, packs):
        await each([blob for blob in blobs.items() if blob[0] in listed], delete)
    return len(deleted)


async def _is_pack(store: Store, address: str, agent: str) -> bool:
    try:
        return (await store.get(address)).startswith(pack_header(agent))
    except CorralError as error:
        if error.code in ("blob_missing", "blob_too_large"):
            return False
        raise

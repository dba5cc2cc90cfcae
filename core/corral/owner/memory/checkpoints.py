"""An agent's checkpoints: taking one now, and their timeline."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.sizes import format_size
from corral.owner.context import Owner, finishing
from corral.owner.memory import book, health
from corral.owner.memory.records import Received
from corral.protocol.memory import TakeCheckpoint, Taken
from corral.tasks import imported

_TAKE_TIMEOUT = 6 * 3600.0  # a dead link is noticed by its heartbeat long before


class BackedUp(Struct, frozen=True):
    id: str
    bytes_written: int
    seconds: float
    copies: tuple[str, ...]
    summary: str
    warnings: tuple[str, ...]


def timeline(owner: Owner, agent_id: str) -> list[Received]:
    """Newest first, as last seen. `MemoryChanged` says when to ask again."""
    return list(owner.store.checkpoints(agent_id))


async def _load_verifying() -> None:
    for module in ("corral.owner.memory.copies", "eth_hash.backends.pycryptodome"):
        await imported(module)


@finishing
async def backup(owner: Owner, agent_id: str, progress: Progress = quietly) -> BackedUp:
    """A checkpoint now. It succeeds only once a whole copy is off the agent's machine."""
    began, name = time.monotonic(), owner.agent(agent_id).name
    connection = await owner.links.get(agent_id)
    if owner.keys.owner or not connection.info.memory:
        await book.instruct(owner.store, owner.keys.need_owner(), agent_id, connection)
    progress("Making the checkpoint")
    try:
        taken, _ = await asyncio.gather(  # these imports take as long as a small checkpoint
            connection.ask(TakeCheckpoint(), Taken, timeout=_TAKE_TIMEOUT),
            _load_verifying(),
        )
    except CorralError as error:
        if error.code != "daemon_refused":
            raise
        cause = health.fault_text(error.detail.partition(":")[0])
        message = f"{name} made no checkpoint, and its last one still stands. {cause}"
        raise CorralError("backup_failed", message, error.detail) from None
    from corral.owner.memory import copies as memory_copies

    progress("Verifying its copies")
    checkpoint = await memory_copies.follow(owner, agent_id, connection, mirror=False)
    await memory_copies.send_permanent(owner, agent_id)
    pointer = checkpoint.pointer.encode() if checkpoint else b""
    kept = next((each for each in timeline(owner, agent_id) if each.pointer == pointer), None)
    faults = owner.store.memory(agent_id).faults
    if not kept or not kept.copies:
        raise CorralError(
            "no_copy",
            f"{name}'s checkpoint could not be copied off its machine. "
            + (" ".join(faults.values()) or "Try again."),
        )
    unsent = (e.name for e in book.in_use(owner.store) if e.name in taken.faults)
    warnings = {each: f"{name} could not write to the store {each}." for each in unsent} | faults
    missed = (health.missed_text(kept.missed),) if kept.missed else ()
    written = kept.added if taken.new else 0
    what = f"added {format_size(written)}" if taken.new else "is still current"
    summary = f"Checkpoint {kept.id} {what}. Copies: {', '.join(kept.copies)}."
    seconds = round(time.monotonic() - began, 3)
    return BackedUp(kept.id, written, seconds, kept.copies, summary, (*warnings.values(), *missed))


async def sync(owner: Owner, agent_id: str) -> int:
    """What the window does by itself: record, mirror, read, thin. Gives how many were let go."""
    await _load_verifying()
    from corral.owner import fleet_record
    from corral.owner.memory import copies as memory_copies

    owner.keys.need_owner()
    with suppress(CorralError):  # the next time tries again
        await fleet_record.record_tokens(owner, agent_id)
    with suppress(CorralError):  # the stores need no daemon
        await memory_copies.follow(owner, agent_id, await owner.links.get(agent_id))
    return await memory_copies.tidy(owner, agent_id)


async def find_again(owner: Owner, agent_ids: Sequence[str], progress: Progress = quietly) -> None:
    """For agents that were just discovered: the stores on record, and the checkpoints in them."""
    await _load_verifying()
    from corral.owner.memory import copies as memory_copies
    from corral.owner.memory import fleet_record as memory_fleet_record

    progress("Looking for your stores")
    try:
        await memory_fleet_record.learn(owner)
    except CorralError as error:
        raise CorralError(
            error.code,
            f"Your agents were found and added, but not your stores. {error.message} Then run "
            "`corral memory sync`.",
            error.detail,
        ) from None
    for agent_id in agent_ids:
        progress(f"Reading the checkpoints of {owner.agent(agent_id).name}")
        await memory_copies.take_stock(owner, agent_id)

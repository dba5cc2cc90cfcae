"""Checkpoints in the sandbox."""

from pathlib import Path

from corral.model.errors import CorralError
from corral.model.stores import StoreSpec
from corral.owner.context import Owner
from corral.owner.memory import book as memory_book
from corral.owner.memory import stores as memory_stores


async def set_up(owner: Owner, folder: Path, *, automatic: bool) -> None:
    """Once the agents have wallets, give them a store in the sandbox's `folder`.

    Its daemons write there themselves, as they would to a bucket, so it outlives both an agent's
    home and the owner's.
    """
    owner.store.save_fact("automatic_checkpoints", automatic)
    spec = StoreSpec("folder", str(folder / "store"))
    memory_book.take(owner.store, [memory_book.Entry("sandbox", 1, spec, direct=True)])
    if warnings := await memory_stores.spread(owner):
        raise CorralError("sandbox_failed", " ".join(warnings))

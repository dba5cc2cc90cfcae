"""How fast one agent's checkpoints may fill this computer's disks, whatever its daemon does."""

import shutil
import time

from corral.model.errors import CorralError
from corral.model.sizes import format_size
from corral.owner.context import Owner
from corral.owner.memory.records import MIRROR

AT_ONCE = 15 * 10**9  # more than the largest checkpoint
A_DAY = 3 * 10**9
SPARE_DISK = 500 * 10**6  # that no daemon can take from this computer
_LEAST = 16 * 1024  # that a blob counts for, so that tiny ones are no way around


def admit(owner: Owner, agent_id: str, size: int, place: str = MIRROR) -> None:
    """Count a blob that is about to be written, or refuse it. Each folder has its own count."""
    if place == MIRROR and shutil.disk_usage(owner.home).free < SPARE_DISK + size:
        raise CorralError("store_full", "This computer has no room left. Free some space on it.")
    fact, now = f"intake/{agent_id}/{place}", time.time()
    level, since = owner.store.fact(fact, tuple[float, float], (0, now))
    level = max(0, level - max(0, now - since) * A_DAY / 86400) + max(size, _LEAST)
    if level > AT_ONCE:
        raise CorralError(
            "checkpoints_too_fast",
            f"Its checkpoints come faster than this computer takes them: {format_size(AT_ONCE)} "
            f"at once, then {format_size(A_DAY)} a day. Earlier ones are kept. Check what the "
            "agent is writing, and that its machine is still yours.",
        )
    owner.store.save_fact(fact, (level, now), durable=False)

"""The last step of adopting a checkpoint, taken while the daemon has no database open."""

import shutil
from pathlib import Path

from corral.agent.memory.service import FOLDER

STAGING, READY = "adopting", "adopted"


def take_over(state: Path) -> None:
    """Move an adopted state into place, if one is ready. A crash midway is made good next time."""
    ready = state / READY
    if not ready.exists():
        return
    for leftover in (FOLDER, STAGING):
        shutil.rmtree(state / leftover, ignore_errors=True)
    for path in list(ready.iterdir()):
        if path.is_dir():
            shutil.rmtree(state / path.name, ignore_errors=True)
        for suffix in ("-wal", "-shm"):
            (state / f"{path.name}{suffix}").unlink(missing_ok=True)
        path.replace(state / path.name)
    ready.rmdir()

"""Installing the build that waits in the site, and changing which build the daemon runs.

The *site* is the folder that holds all that is this node's alone. It is never replicated.
"""

import json
import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from corral_resources.host import builds
from corral_resources.host.system import Refusal, link, write

# The contract runs a build only once its daemon has answered, so a broken one cuts nobody off.
DAEMON, CURRENT = "programs/agents/own/daemon", "programs/agents/own/current"
_PREVIOUS = "programs/agents/own/previous"
_START_PATIENCE = 90


def answering(site: Path) -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.connect(str((site / "home/owner.sock").resolve()))
        return True
    return False


def _pid(site: Path) -> int:
    with suppress(OSError, ValueError):
        return int((site / "daemon.pid").read_text())
    return 0


def _run(site: Path, build: Path) -> bool:
    """Have the keeper start that build. Says whether it answers."""
    link(site / DAEMON, build)
    if old := _pid(site):
        with suppress(ProcessLookupError):
            os.kill(old, signal.SIGTERM)
    deadline = time.monotonic() + _START_PATIENCE
    while time.monotonic() < deadline:
        if _pid(site) not in (0, old) and answering(site):
            return True
        time.sleep(0.1)
    return False


def roll_back(site: Path) -> bool:
    if not (site / _PREVIOUS).is_symlink():
        return False
    link(site / CURRENT, (site / _PREVIOUS).readlink())
    _run(site, (site / CURRENT).readlink())
    settle(site)
    return True


def settle(site: Path) -> None:
    (site / _PREVIOUS).unlink(missing_ok=True)
    builds.drop_unused(site / "programs")


def _install(site: Path) -> None:
    wanted, programs = json.loads((site / "build.json").read_text()), site / "programs"
    code = (site / "code.zip").read_bytes()
    builds.install(wanted["id"], wanted["builder"], wanted["requirements"], code, programs)
    build, current = builds.build_for(wanted["id"], programs), site / CURRENT
    if not current.is_symlink():
        current.parent.mkdir(parents=True, exist_ok=True)
        link(site / DAEMON, build)
    else:
        _try(site, build)
    link(current, build)


def _try(site: Path, build: Path) -> None:
    if not (site / _PREVIOUS).is_symlink():
        link(site / _PREVIOUS, (site / CURRENT).readlink())
    if not _run(site, build):
        said = (site / "daemon.log.1").read_text(errors="replace")[-800:]
        roll_back(site)
        raise Refusal("rolled_back", said)


if __name__ == "__main__":
    try:
        _install(Path.cwd())
    except Refusal as refusal:
        write(Path("failure.json"), json.dumps({"code": refusal.code, "detail": refusal.detail}))

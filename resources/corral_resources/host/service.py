"""One agent's place on a host, and what keeps it running."""

import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from string import Template

from corral_resources.host.system import HOMES, PATH, PROGRAMS, Refusal, run, write

_START_SECONDS = 60
_STOP_SECONDS = 30


class Place:
    def __init__(self, slot: str) -> None:
        # The slot is all that ever reaches a unit file, a script, a path or a user's name.
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,23}", slot):
            raise Refusal("host_failed", "not a slot")
        self.slot = slot
        self.daemon_user = f"corral-{slot}"
        self.harness_user = f"agent-{slot}"
        self.home = HOMES / slot
        self.folder = PROGRAMS / "agents" / slot
        self.current = self.folder / "current"
        self.previous = self.folder / "previous"
        self.program = self.current / "bin/corral-agent"
        self.unit = Path(f"/etc/systemd/system/corral-{slot}.service")
        self.cron = Path(f"/etc/cron.d/corral-{slot}")
        self.script = self.folder / "start"

    def render(self, template: str) -> str:
        return Template(template).substitute(vars(self), path=PATH)


def kind() -> str:
    """What starts an agent at boot here."""
    if Path("/run/systemd/system").is_dir():
        return "systemd"
    has_cron = Path("/etc/cron.d").is_dir() and (shutil.which("cron") or shutil.which("crond"))
    return "cron" if has_cron else "none"


def install(place: Place, unit: str, script: str) -> None:
    if kind() == "systemd":
        write(place.unit, place.render(unit))
        run("service_failed", "systemctl", "daemon-reload")
        run("service_failed", "systemctl", "enable", place.unit.name)
        return
    write(place.script, place.render(script), 0o700)
    place.cron.parent.mkdir(exist_ok=True)  # so that installing cron later is enough
    write(place.cron, f"@reboot root {place.script}\n")


def uninstall(place: Place) -> None:
    if place.unit.exists():
        run("service_failed", "systemctl", "disable", place.unit.name)
        place.unit.unlink()
        run("service_failed", "systemctl", "daemon-reload")
    place.cron.unlink(missing_ok=True)


def start(place: Place) -> None:
    """Returns once the daemon takes connections."""
    if place.unit.exists():
        run("service_failed", "systemctl", "start", place.unit.name)
    elif not _keeper(place):
        null = subprocess.DEVNULL
        subprocess.Popen(place.script, stdin=null, stdout=null, stderr=null, start_new_session=True)
    if not _until(lambda: _listens(place), _START_SECONDS, lambda: _gave_up(place)):
        raise Refusal("daemon_silent", _log(place)[-800:].strip())


def stop(place: Place) -> None:
    if place.unit.exists():
        run("service_failed", "systemctl", "stop", place.unit.name)
    elif keeper := _keeper(place):
        _signal(keeper, signal.SIGTERM)
        if not _until(lambda: not _keeper(place), _STOP_SECONDS):
            _signal(keeper, signal.SIGKILL)
    (place.folder / "log").unlink(missing_ok=True)
    if not _until(lambda: not _kill_strays(place), _STOP_SECONDS):
        raise Refusal("service_failed", "the agent's processes do not end")


def _until(
    holds: Callable[[], bool], seconds: float, hopeless: Callable[[], bool] = lambda: False
) -> bool:
    give_up = time.monotonic() + seconds
    while not holds():
        time.sleep(0.1)
        if time.monotonic() > give_up or hopeless():
            return False
    return True


def _gave_up(place: Place) -> bool:
    """Whether `keep` itself has ended. systemd would only start it again."""
    if place.unit.exists():
        restarts = run("service_failed", "systemctl", "show", "-p", "NRestarts", place.unit.name)
        return int(restarts.partition("=")[2].strip() or 0) > 2
    return bool(_log(place)) and not _keeper(place)


def _listens(place: Place) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(2)
        return probe.connect_ex(str(place.home / "owner.sock")) == 0


def _log(place: Place) -> str:
    with suppress(OSError, Refusal):
        if place.unit.exists():
            return run("host_failed", "journalctl", "-u", place.unit.name, "-n", "12", "-o", "cat")
        return (place.folder / "log").read_text(errors="replace")
    return ""


def _keeper(place: Place) -> int | None:
    """A process id outlives its process, so the command is checked too."""
    with suppress(OSError, ValueError):
        pid = int((place.home / "keep.pid").read_text())
        if os.fsencode(place.daemon_user) in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
            return pid
    return None


def _kill_strays(place: Place) -> bool:
    """End whatever still runs as this agent's own two users, and say whether anything did."""
    names, found = (place.daemon_user, place.harness_user), False
    users = {user.pw_uid for user in pwd.getpwall() if user.pw_name in names}
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            text = status.read_text(errors="replace")
            uid = re.search(r"^Uid:\t(\d+)", text, re.MULTILINE)
            if uid and int(uid[1]) in users and "\nState:\tZ" not in text:
                _signal(int(status.parent.name), signal.SIGKILL)
                found = True
    return found


def _signal(pid: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)

"""What root does on a host. Each action can be repeated, wherever an earlier one was cut off."""

import errno
import fcntl
import hashlib
import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from corral_resources.host import builds, service
from corral_resources.host.service import Place
from corral_resources.host.system import (
    HOMES,
    KEPT,
    PATH,
    PROGRAMS,
    Refusal,
    as_user,
    delete,
    failed,
    link,
    nearest,
    run,
)

_MB = 10**6
_LIBRARIES_NEED, _PIXI_NEEDS, _BUILD_NEEDS, _HOME_NEEDS = 500 * _MB, 300 * _MB, 20 * _MB, 100 * _MB
_NOBODY = 65534
_LOCK = Path("/run/corral-deploy.lock")


def check(requirements: str, pixi_pins: str, workspace_bytes: int) -> dict[str, Any]:
    if missing := [tool for tool in ("useradd", "userdel", "tar") if not shutil.which(tool)]:
        raise Refusal("missing_tools", ", ".join(missing))
    run("no_python", sys.executable, "-I", "-c", "import ssl, sqlite3", user=_NOBODY, group=_NOBODY)
    if pixi_pins:
        builds.check_pixi(pixi_pins)
    programs = _BUILD_NEEDS + _PIXI_NEEDS * bool(pixi_pins and not builds.PIXI.exists())
    programs += _LIBRARIES_NEED * (not builds.whole(builds.libraries_for(requirements)))
    needs: dict[int, int] = {}
    for path, size in ((PROGRAMS, programs), (HOMES, _HOME_NEEDS + workspace_bytes)):
        disk, free = nearest(path).stat().st_dev, shutil.disk_usage(nearest(path)).free
        needs[disk] = needs.get(disk, 0) + size
        if free < needs[disk]:
            shortfall = f"{path} has {free // _MB} MB free, and needs {needs[disk] // _MB} MB"
            raise Refusal("host_disk_full", shortfall)
    return {"boot": service.kind()}


def install(place: Place, build: str, builder: str, requirements: str) -> None:
    """The claim comes first, so that another agent's removal does not prune this build."""
    code = sys.stdin.buffer.read()
    if not build.endswith(hashlib.sha256(code).hexdigest()[:12]):
        raise Refusal("host_lost", "the upload was cut short")
    place.folder.mkdir(parents=True, exist_ok=True)
    link(place.folder / "next", builds.build_for(build))
    builds.install(build, builder, requirements, code)


def install_pixi(pins: str, requirements: str, script: str) -> None:
    builds.install_pixi(pins, requirements, script)


def _exists(user: str) -> bool:
    return any(each.pw_name == user for each in pwd.getpwall())


def create_users(place: Place) -> None:
    homes = {place.daemon_user: place.home, place.harness_user: place.home / "workspace"}
    for user, home in homes.items():
        if not _exists(user):
            options = "--system", "--user-group", "--no-create-home", "--shell", "/bin/sh"
            run("users_failed", "useradd", *options, "--home-dir", home, user)
    HOMES.mkdir(exist_ok=True)


def start(place: Place, unit: str, script: str) -> None:
    if not place.current.is_symlink():
        link(place.current, (place.folder / "next").readlink())
    service.install(place, unit, script)
    service.start(place)


def switch(place: Place, unit: str, script: str) -> bool:
    """Run what was last installed, and go back by itself if that does not start.

    False if it was running that already.
    """
    old, new = place.current.readlink(), (place.folder / "next").readlink()
    if old != new:
        if not place.previous.is_symlink():  # or else `old` is itself unproven
            link(place.previous, old)
        service.stop(place)
        link(place.current, new)
    try:
        start(place, unit, script)
    except Refusal as refusal:
        if not roll_back(place):
            raise
        raise Refusal("rolled_back", refusal.detail) from None
    return old != new


def settle(place: Place) -> None:
    place.previous.unlink(missing_ok=True)
    builds.prune()


def roll_back(place: Place) -> bool:
    if not place.previous.is_symlink():
        return False
    service.stop(place)
    link(place.folder / "next", place.previous.readlink())
    place.previous.replace(place.current)
    service.start(place)
    builds.prune()
    return True


def require(place: Place) -> None:
    if not place.current.is_symlink():
        raise Refusal("not_on_host")


def pairing_code(place: Place, route: str) -> str:
    options = as_user(place.daemon_user)
    options["env"]["CORRAL_AGENT_HOME"] = str(place.home)
    said = run("host_failed", place.program, "pair", "--json", f"--route={route}", **options)
    return str(json.loads(said)["code"])


def fill(place: Place) -> None:
    """As the harness's user, so that no name or link in the archive can reach past that user."""
    command = ["tar", "-xzpf", "-", "-C", str(place.home / "workspace")]
    with tempfile.TemporaryFile() as errors:
        user = as_user(place.harness_user)
        tar = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=errors, stderr=errors, **user)
        assert tar.stdin
        with suppress(BrokenPipeError), tar.stdin:
            shutil.copyfileobj(sys.stdin.buffer, tar.stdin)
        if tar.wait():
            errors.seek(0)
            # tar says only that it "wrote less" when the disk fills in mid-file.
            full = shutil.disk_usage(place.home).free < _MB
            raise failed("host_disk_full" if full else "copy_failed", errors.read())


def remove(place: Place, keep: list[str], prune: bool) -> str:
    """`keep` names parts of the home. Gives the folder that they are in now, if any are."""
    service.stop(place)
    service.uninstall(place)
    kept = KEPT / place.slot
    for part in (place.home / name for name in keep):
        if part.is_dir() and not part.is_symlink():
            KEPT.mkdir(mode=0o700, exist_ok=True)  # root's alone: the users' ids will be reused
            kept.mkdir(exist_ok=True)
            run("host_failed", "mv", "-T", part, kept / part.name)
    delete(place.home)
    for user in (place.harness_user, place.daemon_user):
        if _exists(user):
            run("users_failed", "userdel", user)
    delete(place.folder)
    with suppress(OSError):  # unless others live there
        HOMES.rmdir()
    if prune:
        builds.prune()
    return str(kept) if kept.exists() else ""


def main() -> None:
    """One line of JSON in, then the action's data; one line out."""
    os.environ |= {"PATH": PATH, "LC_ALL": "C.UTF-8"}
    os.umask(0o022)
    os.chdir("/")
    signal.signal(signal.SIGHUP, lambda *_: None)  # a dropped link must not stop a rollback
    request = json.loads(sys.stdin.buffer.readline())
    action = globals()[request.pop("action")]
    reply: dict[str, Any]
    try:
        if "slot" in request:
            request["place"] = Place(request.pop("slot"))
        _LOCK.touch(0o600)
        with _LOCK.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            reply = {"result": action(**request)}
    except Refusal as refusal:
        reply = {"code": refusal.code, "detail": refusal.detail}
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        reply = {"code": "host_disk_full" if full else "host_failed", "detail": str(error)}
    print("\ncorral: " + json.dumps(reply))

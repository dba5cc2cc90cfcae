"""Where things go on a host, and how programs are run there."""

import os
import pwd
import shutil
import subprocess
from pathlib import Path
from typing import Any

PROGRAMS = Path("/opt/corral")
HOMES = Path("/var/lib/corral")
KEPT = Path("/var/lib/corral-removed")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Refusal(Exception):
    """The owner's side words it by `code`."""

    def __init__(self, code: str, detail: str = "") -> None:
        self.code = code
        self.detail = detail


def as_user(name: str) -> dict[str, Any]:
    """Options for `subprocess` that leave nothing of root's."""
    user = pwd.getpwnam(name)
    env = {"PATH": PATH, "HOME": user.pw_dir}
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "env": env}


def run(failure: str, *command: str | Path, **options: Any) -> str:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, **options)
    except (FileNotFoundError, PermissionError) as error:
        raise Refusal(failure, str(error)) from None
    if done.returncode:
        raise failed(failure, done.stderr or done.stdout)
    return str(done.stdout.decode(errors="replace"))


def failed(code: str, output: bytes) -> Refusal:
    said = output.decode(errors="replace").strip()
    full = "No space left on device" in said or "Disk quota exceeded" in said
    return Refusal("host_disk_full" if full else code, said[-800:])


def write(path: Path, text: str, mode: int = 0o644) -> None:
    """Whole or not at all. cron and systemd both pass over a name that starts with a dot."""
    draft = path.with_name(f".{path.name}.new")
    try:
        with draft.open("w") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def link(path: Path, target: Path) -> None:
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(path)


def delete(folder: Path) -> None:
    """`rmtree` follows no link, even one that is swapped in while it works."""
    if folder.exists():
        shutil.rmtree(folder)


def nearest(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())

"""What a checkpoint leaves out. A name alone is rarely enough: a wrong guess loses real data."""

import os
import re
from collections.abc import Collection
from pathlib import Path

_TOOL_CACHES = {b"__pycache__", b".pytest_cache", b".mypy_cache", b".ruff_cache"}
_CACHE_TAG = b"Signature: 8a477f597d28d172789f06886806bc55"
_VENV = set(
    b"pyvenv.cfg bin lib lib64 include share etc man Lib Scripts Include "
    b".gitignore .lock CACHEDIR.TAG".split()
)
_IN_ANY_HOME = re.compile(
    rb"\.?cache|(gateway|auth|agent|daemon|harness|\.tick)\.lock|gateway_state\.json", re.DOTALL
)
_IN_HERMES = {
    *(b"logs", b"checkpoints", b"backups", b"processes.json"),
    *(b"image_cache", b"audio_cache", b"document_cache"),
}
_LOG = re.compile(rb".*\.log(\.\d+)?(\.gz)?", re.DOTALL)


def is_disposable(folder: bytes, names: Collection[bytes]) -> bool:
    """A folder that calls itself a cache, or a Python environment with nothing else in it."""
    if b"pyvenv.cfg" in names:
        return _VENV.issuperset(names)
    if b"CACHEDIR.TAG" not in names:
        return False
    tag = Path(os.fsdecode(folder), "CACHEDIR.TAG")
    try:
        if not tag.is_file():  # opening a pipe would never return
            return False
        with tag.open("rb") as file:
            return file.read(len(_CACHE_TAG)) == _CACHE_TAG
    except OSError:
        return False


def left_out(relative: bytes, names: Collection[bytes]) -> set[bytes]:
    """Which of the `names` in the workspace's folder `relative` are not kept."""
    parts = relative.split(b"/")
    dropped = _TOOL_CACHES.intersection(names)
    if b"package.json" in names:
        dropped.add(b"node_modules")
    hermes = (
        parts[-1] == b".hermes"
        or parts[-3:-1] == [b".hermes", b"profiles"]
        or all(name in names for name in (b"config.yaml", b"SOUL.md", b"state.db", b"memories"))
    )
    if hermes:
        dropped |= _IN_HERMES
    if hermes or _is_home(parts) or b"openclaw.json" in names:
        dropped.update(n for n in names if _IN_ANY_HOME.fullmatch(n) or n.endswith(b".pid"))
    if parts[-1] == b"logs" and _is_home(parts[:-1]):
        dropped.update(filter(_LOG.fullmatch, names))
    return dropped


def is_kept(root: bytes, relative: bytes) -> bool:
    folder = b""
    for name in relative.split(b"/"):
        try:
            names = {name, *os.listdir(root + b"/" + folder)}  # noqa: PTH208
        except OSError:
            return True
        if name in left_out(folder, names):
            return False
        if folder and is_disposable(root + b"/" + folder, names):
            return False
        folder = folder + b"/" + name if folder else name
    return True


def _is_home(parts: list[bytes]) -> bool:
    return not parts or parts[-1] in (b"", b".openclaw")

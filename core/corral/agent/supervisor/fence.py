"""Keeps the agent's programs out of one folder where there is no second user, by Linux's Landlock.

A fenced program can neither open what is in that folder nor look into a process outside its fence,
and nor can anything that it starts. Only the standard library: the launcher imports this.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446  # system calls
_ASK_VERSION = _PATH_BENEATH = 1
_VERSION = 3  # of Linux 6.2. Before it, files could be truncated, and not moved between folders
_EXECUTE, _WRITE, _READ, _LIST, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_EVERYTHING = 2 * _TRUNCATE - 1
_OF_FILES = _EXECUTE | _WRITE | _READ | _TRUNCATE


def _call(*arguments: int | bytes) -> int:
    wide = (each if isinstance(each, bytes) else ctypes.c_long(each) for each in arguments)
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock refused")
    return result


def available() -> bool:
    with suppress(OSError):
        return sys.platform == "linux" and _call(_CREATE, 0, 0, _ASK_VERSION) >= _VERSION
    return False


def _grants(folder: Path, workspace: Path, readable: Path) -> Iterator[tuple[Path, int]]:
    """Landlock can only allow, so all that lies beside the way to `folder` is allowed."""
    yield Path("/"), _LIST
    for step in (folder, *folder.parents[:-1]):
        with suppress(PermissionError):
            yield from ((each, _EVERYTHING) for each in step.parent.iterdir() if each != step)
    for each in (readable, *map(Path, (sys.prefix, sys.base_prefix, *sys.path))):
        if not folder.is_relative_to(each := each.resolve()):
            yield each, _READ | _EXECUTE
    yield workspace, _EVERYTHING


def enter(folder: Path, workspace: Path, readable: Path) -> None:
    """Within `folder`, this process keeps `workspace`, and may read `readable` and its Python."""
    rules = _call(_CREATE, struct.pack("=Q", _EVERYTHING), 8, 0)
    for path, rights in _grants(folder.resolve(), workspace, readable):
        try:  # a link is never followed, since it may lead into the folder
            opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            continue
        rights &= _EVERYTHING if path.is_dir() and not path.is_symlink() else _OF_FILES
        with suppress(OSError):  # it is then not allowed
            _call(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights, opened), 0)
        os.close(opened)
    _call(_RESTRICT, rules, 0)
    os.close(rules)

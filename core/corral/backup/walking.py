"""Finding what is on disk, without opening any file or following any link."""

import os
import stat
import time
from collections.abc import Iterator

from msgspec import Struct

from corral.backup.leftout import is_disposable, left_out

Stamp = tuple[int, ...]


class Found(Struct, gc=False):
    path: bytes  # in the checkpoint
    source: bytes  # on disk
    mode: int
    mtime: int = 0
    inode: int = 0
    stamp: Stamp = ()  # if equal to an earlier one, and not empty, the content is the same
    data: bytes | None = None  # instead of a source
    failure: str = ""


def found_at(path: bytes, source: bytes, *, logged: bool = True) -> Found:
    """`logged` says that a database's write-ahead log may lie beside it."""
    seen = os.lstat(source)
    stamp: Stamp = (seen.st_size, seen.st_mtime_ns, seen.st_ctime_ns)
    latest = seen.st_ctime_ns
    if logged and (log := _log_of(source)) and log.st_size:
        stamp += (log.st_size, log.st_mtime_ns)
        latest = max(latest, log.st_mtime_ns)
    # A second write within one tick of the file system's clock would leave the stamp as it is.
    tick = 20_000_000 if latest % 1_000_000_000 else 2_000_000_000
    if 0 <= time.time_ns() - latest < tick:
        stamp = ()
    return Found(path, source, seen.st_mode, seen.st_mtime_ns, seen.st_ino, stamp)


def walk(root: bytes, prefix: bytes = b"", *, workspace: bool) -> Iterator[Found]:
    """All under `root`, each folder before what it holds. Only an unreadable root raises."""
    waiting: list[Found | None] = [None]
    while waiting:
        folder = waiting.pop()
        path, source = (folder.path, folder.source) if folder else (prefix, root)
        try:
            names = set(os.listdir(source))  # noqa: PTH208
        except OSError as error:
            if folder is None:
                raise
            if not isinstance(error, FileNotFoundError):
                folder.failure = error.strerror or "unreadable"
                yield folder
            continue
        if folder:
            if workspace and is_disposable(source, names):
                continue
            yield folder
        if workspace:
            names -= left_out(path, names)
        path, source = path + b"/" if path else b"", source + b"/"
        folders = []
        for name in sorted(names):
            try:
                found = found_at(path + name, source + name, logged=name + b"-wal" in names)
            except FileNotFoundError:
                continue
            except OSError as error:
                found = Found(path + name, b"", 0, failure=error.strerror or "unreadable")
            if stat.S_ISDIR(found.mode):
                folders.append(found)
            else:
                yield found
        waiting += reversed(folders)


def _log_of(source: bytes) -> os.stat_result | None:
    try:
        return os.lstat(source + b"-wal")
    except OSError:
        return None

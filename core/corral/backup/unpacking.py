"""Writing a checked listing into a fresh folder, one pack at a time and in any order."""
# For each of many small files, pathlib would cost more than the system call.
# ruff: noqa: PTH101, PTH102, PTH108, PTH123, PTH211

import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath

from corral.backup.tree import Entry, Kind, inflate, malformed, piece
from corral.model.errors import CorralError

_BUFFER = 4096


def failure(detail: str = "") -> CorralError:
    return CorralError(
        "restore_failed",
        "The files could not be written, and the folder was left empty. Check that its disk has "
        "room and that it may be written to.",
        detail,
    )


def not_empty() -> CorralError:
    return CorralError(
        "folder_not_empty",
        "A checkpoint is restored only into an empty folder, and nothing was changed. Choose a "
        "new folder.",
    )


def no_room() -> CorralError:
    return CorralError(
        "restore_no_room",
        "The checkpoint is larger than the disk's free space. Free some and try again.",
    )


class Unpacker:
    """Links are made last, so nothing is ever written through one."""

    def __init__(self, root: Path, entries: list[Entry]) -> None:
        self._root = root
        self._prefix = f"{root}{os.sep}"
        self._entries = entries
        self._pieces: dict[int, list[tuple[Entry, int, int, int]]] = defaultdict(list)
        for entry in entries:
            if sys.platform == "win32" and not _fits_windows(entry.name):
                raise CorralError(
                    "restore_failed",
                    "A file's name cannot be used on Windows. Export the checkpoint instead.",
                )
            position = 0
            for pack, offset, length in entry.extents:
                self._pieces[pack].append((entry, position, offset, length))
                position += length
        self.packs = frozenset(self._pieces)

    def begin(self) -> None:
        """Once this has returned, `undo` removes only what the restore made."""
        with _writing():
            if self._root.exists() and (not self._root.is_dir() or any(self._root.iterdir())):
                raise not_empty()
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if sum(entry.size for entry in self._entries) > shutil.disk_usage(self._root).free:
                raise no_room()

    def lay_out(self) -> None:
        with _writing():
            for entry in self._entries:
                if entry.kind == Kind.FOLDER:
                    os.mkdir(self._prefix + entry.name, 0o700)
                elif entry.kind == Kind.FILE and len(entry.extents) != 1:
                    open(self._prefix + entry.name, "xb").close()

    def write(self, pack: int, frame: bytes) -> None:
        """May run on several threads at once."""
        plain = inflate(frame)
        with _writing():
            for entry, position, offset, length in self._pieces.pop(pack):
                path, whole = self._prefix + entry.name, len(entry.extents) == 1
                with open(path, "xb" if whole else "r+b", _BUFFER) as file:
                    if position:
                        file.seek(position)
                    file.write(piece(plain, offset, length))

    def finish(self) -> None:
        if self._pieces:
            raise malformed("a file lies in a pack that it does not have")
        with _writing():
            for entry in self._entries:
                if entry.kind == Kind.LINK:
                    path = self._prefix + entry.name
                    os.symlink(entry.content.decode(errors="surrogateescape"), path)
                    if os.utime in os.supports_follow_symlinks:
                        os.utime(path, ns=(entry.mtime, entry.mtime), follow_symlinks=False)
            for entry in reversed(self._entries):
                if entry.kind != Kind.LINK:
                    path = self._prefix + entry.name
                    os.utime(path, ns=(entry.mtime, entry.mtime))
                    os.chmod(path, safe_mode(entry))

    def undo(self) -> None:
        for entry in self._entries:
            if b"/" not in entry.path:
                with suppress(OSError):
                    if entry.kind == Kind.FOLDER:
                        shutil.rmtree(self._prefix + entry.name)
                    else:
                        os.unlink(self._prefix + entry.name)


def safe_mode(entry: Entry) -> int:
    """Without set-id bits, which would lend a program the rights of whoever restores it."""
    return entry.mode if entry.kind == Kind.FOLDER else entry.mode & 0o777


def _fits_windows(name: str) -> bool:
    return not any(
        set(part) & set("\\:") or part[-1] in ". " or PureWindowsPath(part).is_reserved()
        for part in name.split("/")
    )


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise failure(error.strerror or "") from error

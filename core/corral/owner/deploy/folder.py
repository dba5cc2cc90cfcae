"""The local folder that becomes an agent's workspace."""

import os
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corral.model.errors import CorralError

MAX_FILES = 200_000
_BLOCK = 4096


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CorralError(
            "bad_folder",
            f"{error.filename or folder} cannot be copied: {error.strerror}. Mend that, or choose "
            "another folder.",
        ) from None


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Links stay links, so nothing outside the folder is read. Sockets and the like stay behind."""
    waiting = [str(folder)]
    while waiting:
        with os.scandir(waiting.pop()) as found:
            for entry in found:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                elif not entry.is_symlink() and not entry.is_file():
                    continue
                yield entry


def measure(folder: Path, owner_home: Path) -> int:
    """About the bytes that it takes on a disk."""
    if any(each.resolve().is_relative_to(folder) for each in (owner_home, Path.home() / ".ssh")):
        raise CorralError(
            "bad_folder",
            f"{folder} holds your vault or your SSH keys, which no agent may have. Choose the "
            "folder of the agent's own files.",
        )
    size = 0
    with _reading(folder):
        for count, entry in enumerate(_entries(folder), 1):
            if count > MAX_FILES:
                raise CorralError(
                    "bad_folder",
                    f"{folder} holds over {MAX_FILES:,} files. Leave installed packages out, and "
                    "let boot.sh install them.",
                )
            if entry.is_file(follow_symlinks=False):
                Path(entry).open("rb").close()
            size += entry.stat(follow_symlinks=False).st_size + _BLOCK
    return size


def pack(folder: Path, archive: Path) -> None:
    with _reading(folder), tarfile.open(archive, "w:gz", compresslevel=1) as tar:
        for entry in _entries(folder):
            tar.add(entry.path, Path(entry).relative_to(folder).as_posix(), recursive=False)

"""Writing a file that only its owner can read, and that a crash cannot leave half written."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def write_private(path: Path, data: bytes, *, replace: bool = True) -> None:
    """Put `data` at `path` with mode 0600, whole or not at all, and on the disk before returning.

    Missing folders are made. With `replace=False` an existing file raises `FileExistsError`,
    and of several racing writers exactly one succeeds. Other failures raise `OSError`.
    """
    with writing_private(path, replace=replace) as file:
        file.write(data)


@contextmanager
def writing_private(path: Path, *, replace: bool = True) -> Iterator[BinaryIO]:
    """As `write_private`, for data that comes in parts. An exception leaves `path` as it was."""
    import tempfile  # readers of a private file should not pay for this import

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if replace:
            draft.replace(path)
        else:
            os.link(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    if sys.platform != "win32":  # Windows cannot open a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

"""Consistent images of SQLite databases that other processes are writing to."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

MAGIC = b"SQLite format 3\0"
SIDECARS = (b"-wal", b"-shm", b"-journal")
_BUSY_SECONDS = 5


@contextmanager
def steady(path: Path, file: BinaryIO) -> Iterator[BinaryIO]:
    """The database that `file` is open on, as of one moment. Raises `sqlite3.Error`.

    Only for a process with no other connection to it: closing `file` drops all its locks.
    """
    with _reading(path) as reader:
        if reader.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            # Here a reader holds up writers, so let go after a plain copy.
            with tempfile.TemporaryFile() as copy:
                file.seek(0)
                shutil.copyfileobj(file, copy)
                reader.rollback()
                yield copy
            return
        with closing(_connect(path)) as other:
            busy, logged, moved = other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        if not busy and logged == moved:
            # The file now holds all that our transaction sees, and SQLite moves nothing newer
            # into it while that lasts. Writers go on in the log, and no copy is needed.
            yield file
            return
        with _copy(reader, None) as copy:
            yield copy


@contextmanager
def copied(path: Path, scratch: Path) -> Iterator[BinaryIO]:
    """The same through SQLite alone, which is safe beside this process's own connections."""
    with _reading(path) as reader, _copy(reader, scratch) as copy:
        yield copy


def _connect(path: Path) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode=rw"
    return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=_BUSY_SECONDS)


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(_connect(path)) as reader:
        reader.execute("BEGIN")
        reader.execute("PRAGMA schema_version").fetchall()  # takes the lock
        yield reader


def _copy(reader: sqlite3.Connection, scratch: Path | None) -> BinaryIO:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        path = Path(folder, "copy")
        with closing(sqlite3.connect(path)) as target:
            target.execute("PRAGMA synchronous = OFF")
            reader.backup(target)
        reader.rollback()
        return path.open("rb")  # outlives its name, so a crash leaves no copy behind

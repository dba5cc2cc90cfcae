"""The private part of a checkpoint: all that a daemon knows, but not who or where it is."""

import hashlib
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from corral.model.errors import CorralError

JOURNAL = "journal.db"
FILES = "files"
# Facts about this machine alone. They are in no checkpoint, and changing one causes none.
LOCAL_FACTS = "name IN ('codes', 'route', 'held', 'adopted') OR name GLOB 'local/*'"


def belongs(name: str) -> bool:
    """Whether this entry of the state folder is kept. The signer's file and folders never are."""
    return name == FILES or re.fullmatch(r"[a-z0-9][a-z0-9_-]*\.db", name) is not None


def stamps(state: Path) -> set[tuple[str, int, int]]:
    """Differs after a write to any database. Stored files come and go with a row in theirs."""
    found = set()
    for path in (*state.glob("*.db"), *state.glob("*.db-wal")):
        with suppress(FileNotFoundError):
            about = path.stat()
            found.add((path.name, about.st_mtime_ns, about.st_size))
    return found


def gather(state: Path, scratch: Path) -> dict[str, bytes | Path]:
    """Blocks, so call it on a thread."""
    try:
        parts = {path.name: path for path in state.iterdir() if belongs(path.name)}
        return {**parts, JOURNAL: _portable_journal(state / JOURNAL, scratch)}
    except (OSError, sqlite3.Error) as error:
        raise CorralError(
            "backup_failed",
            "The daemon's journal could not be copied. Earlier checkpoints are unharmed. Check "
            "that its disk has room.",
            str(error),
        ) from error


def _portable_journal(journal: Path, scratch: Path) -> Path:
    """A copy without the local facts, named after its rows so that only new rows renew it."""
    with closing(sqlite3.connect(journal, isolation_level=None)) as source:
        source.execute("BEGIN")
        rows = hashlib.sha256()
        tables = source.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in tables:
            only = f"WHERE NOT ({LOCAL_FACTS}) ORDER BY name" if table == "facts" else ""
            for row in source.execute(f'SELECT * FROM "{table}" {only}'):
                rows.update(repr(row).encode())
        copy, draft = scratch / f"journal-{rows.hexdigest()}", scratch / "journal-draft"
        if copy.exists():
            return copy
        for old in scratch.glob("journal-*"):
            old.unlink()
        draft.touch(0o600)
        with closing(sqlite3.connect(draft, isolation_level=None)) as target:
            source.backup(target)
            target.execute("PRAGMA secure_delete = ON")
            target.execute(f"DELETE FROM facts WHERE {LOCAL_FACTS}")
    return draft.replace(copy)

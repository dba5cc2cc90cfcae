"""Writes one piece of a restored file. It runs in the workspace, as the harness's user.

python -m corral.agent.memory.put_back HEX_PATH OFFSET LAST MODE MTIME < piece
"""

import hashlib
import os
import sys
from pathlib import Path


def _write(name: bytes, offset: int, last: int, mode: int, mtime: int) -> None:
    root, data = Path.cwd(), sys.stdin.buffer.read()
    path = root / os.fsdecode(name)
    if not path.parent.resolve().is_relative_to(root) or path.name == "..":
        sys.exit("Its path leads out of the workspace.")
    if any(path.with_name(path.name + end).exists() for end in ("-wal", "-journal")):
        sys.exit("A program has that database open.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".corral-{hashlib.sha256(name).hexdigest()[:16]}")
    if not offset:
        draft.unlink(missing_ok=True)
        draft.touch(0o600, exist_ok=False)
    try:
        with draft.open("ab") as file:
            if file.tell() != offset:
                raise OSError(0, "A piece is missing")
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if last:
            draft.chmod(mode)
            os.utime(draft, ns=(mtime, mtime))
            draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


if __name__ == "__main__":
    try:
        _write(bytes.fromhex(sys.argv[1]), *map(int, sys.argv[2:]))
    except OSError as error:
        sys.exit(error.strerror)

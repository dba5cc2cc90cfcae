"""Reading and writing the workspace's files for the storage skills."""

import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyrage  # type: ignore[import-untyped, unused-ignore]

from corral.agent.skill_workers import work
from corral.model.errors import CorralError
from corral.model.text import quoted


@contextmanager
def _in_workspace(path: str) -> Iterator[Path]:
    """The real barrier is this process's user. This one holds where there is only one user."""
    try:
        real = Path(path).expanduser().resolve()
        if not real.is_relative_to(Path.cwd()):
            raise CorralError(
                "outside_workspace",
                f"{quoted(path)} leads out of the workspace. Use a path under {Path.cwd()}.",
            )
        yield real
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or "it is not a valid path"
        raise CorralError("bad_file", f"Cannot use {quoted(path)}: {cause}. Check it.") from None


def read(path: str, most: int) -> None:
    # Without O_NONBLOCK, opening a named pipe would wait for a writer.
    with (
        _in_workspace(path) as real,
        open(real, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file,
    ):
        facts = os.fstat(file.fileno())
        if not stat.S_ISREG(facts.st_mode):
            raise CorralError("bad_file", f"{quoted(path)} is not an ordinary file. Name one.")
        if facts.st_size > most:
            raise CorralError(
                "quota", f"{quoted(path)} is larger than the whole quota. Ask the owner for more."
            )
        shutil.copyfileobj(file, sys.stdout.buffer)


class _HashedInput:
    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def read(self, size: int = -1) -> bytes:
        data = sys.stdin.buffer.read(size)
        self.hash.update(data)
        return data


def _recipient(text: str) -> Any:
    try:
        if text.startswith("ssh-"):
            return pyrage.ssh.Recipient.from_str(text)
        return pyrage.x25519.Recipient.from_str(text.lower())
    except pyrage.RecipientError:
        # Not quoted back: what is pasted here by mistake is often the secret half.
        raise CorralError(
            "bad_recipient", 'Give "owner" as the recipient, or a whole age public key (age1…).'
        ) from None


def write(path: str, address: str, overwrite: bool, recipient: str | None) -> None:
    """The file appears only once all of it has arrived and matches its address."""
    sealed_for, content = None if recipient is None else _recipient(recipient), _HashedInput()
    with _in_workspace(path) as real:
        if real.is_dir() or (real.exists() and not overwrite):
            raise CorralError(
                "file_exists", f"{quoted(path)} exists, and was kept. Choose another path."
            )
        real.parent.mkdir(parents=True, exist_ok=True)
        draft = real.with_name(f".corral-{os.urandom(8).hex()}")
        try:
            with draft.open("xb") as file:
                if sealed_for:
                    pyrage.encrypt_io(content, file, [sealed_for])
                else:
                    shutil.copyfileobj(content, file)
            if content.hash.hexdigest() != address:
                raise CorralError(
                    "file_damaged", "The stored file has been altered, so nothing was written."
                )
            (os.replace if overwrite else os.link)(draft, real)
        finally:
            draft.unlink(missing_ok=True)


if __name__ == "__main__":
    work(read=read, write=write)

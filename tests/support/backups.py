"""A writer on a scratch workspace, with real worker processes."""

import asyncio
import os
import signal
import stat
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest

from corral.backup import catalog
from corral.backup.format import Trust
from corral.backup.reader import Opened
from corral.backup.sealing import recipient_of, unseal
from corral.backup.writer import Writer
from corral.keys.evm import EvmKey
from corral.model.errors import CorralError

AGENT = "0x" + "a9" * 20
SECRET = bytes(range(32))


async def open_checkpoint(stores, trust, pointer, secret):
    return Opened(stores, unseal(await catalog.find(stores, trust, pointer), secret))


async def spawn(argv):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*argv, stdin=pipe, stdout=pipe)

    async def stop():
        # Not `process.kill`, which may reap the process behind asyncio's back.
        with suppress(ProcessLookupError):
            if process.returncode is None:
                os.kill(process.pid, signal.SIGKILL)
        await process.communicate()

    return SimpleNamespace(stdin=process.stdin, stdout=process.stdout, stop=stop)


@contextmanager
def refused(code):
    with pytest.raises(CorralError) as caught:
        yield caught
    assert caught.value.code == code, caught.value.to_json()


def picture(root):
    """Everything about a tree that a restore has to bring back."""
    seen = {}
    for path in root.rglob("*"):
        info = path.lstat()
        content = None
        if stat.S_ISLNK(info.st_mode):
            content = os.readlink(path)  # noqa: PTH115
        elif stat.S_ISREG(info.st_mode):
            content = path.read_bytes()
        seen[str(path.relative_to(root))] = (info.st_mode, info.st_mtime_ns, content)
    return seen


class Rig:
    def __init__(self, folder, workspace=None):
        self.folder = folder
        self.workspace = workspace or folder / "workspace"
        self.workspace.mkdir(exist_ok=True)
        self.signer = EvmKey.generate()
        self.trust = Trust(AGENT, {1: self.signer.address})
        self.spawn = spawn
        self.writer = None
        self.restart()

    def restart(self, epoch=1):
        if self.writer:
            self.writer.close()
        self.writer = Writer(
            self.folder / "daemon",
            self.workspace,
            lambda argv: self.spawn(argv),
            agent=AGENT,
            epoch=epoch,
            signer=self.signer,
            recipients=[recipient_of(SECRET)],
        )

    def write(self, files):
        for name, data in files.items():
            (self.workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (self.workspace / name).write_bytes(data)

    async def checkpoint(self, **private):
        return await self.writer.checkpoint(private)

    async def open(self, checkpoint=None, stores=None):
        pointer = (checkpoint or self.writer.current).pointer
        return await open_checkpoint(stores or [self.writer.local], self.trust, pointer, SECRET)

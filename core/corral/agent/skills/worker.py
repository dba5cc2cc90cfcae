"""The daemon's end of a worker process. Nothing that comes out of one is trusted."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import msgspec

from corral.agent.skill_workers import REFUSED
from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.protocol.skills import PIECE

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.agent.supervisor.user import Child

_MAX_OUTPUT = 2**20
_QUOTED = 1000
_STALLED = 120  # seconds in which a worker has to take or give one piece


class _Refusal(msgspec.Struct):
    code: Annotated[str, msgspec.Meta(pattern=r"\A[a-z_]{1,40}\Z")]
    message: Annotated[str, msgspec.Meta(max_length=2000)]


class Worker:
    def __init__(self, child: "Child") -> None:
        self._child = child

    async def send(self, data: bytes) -> bool:
        """False once it has stopped listening; `finish` then says why."""
        with suppress(ConnectionError):
            self._child.stdin.write(data)
            await asyncio.wait_for(self._child.stdin.drain(), _STALLED)
            return True
        return False

    async def pieces(self) -> AsyncIterator[bytes]:
        """Its output. The last piece comes only once it has ended well."""
        try:
            while True:
                yield await asyncio.wait_for(self._child.stdout.readexactly(PIECE), _STALLED)
        except asyncio.IncompleteReadError as end:
            last = end.partial
        await self.finish()
        if last:
            yield last

    async def finish(self, seconds: float = _STALLED) -> bytes:
        """The rest of its output, if it ends well."""
        self._child.stdin.close()
        streams = self._child.stdout, self._child.stderr
        reading = [asyncio.ensure_future(_bounded(stream)) for stream in streams]
        try:
            async with asyncio.timeout(seconds):
                output, errors = await asyncio.gather(*reading)
                status = await self._child.wait()
        finally:
            for task in reading:
                task.cancel()
        if status == 0:
            return output
        said = errors.decode(errors="replace").strip()
        if status == REFUSED:
            with suppress(ValueError):
                refusal = decode_shallow(said.rpartition("\n")[2].encode(), _Refusal)
                raise CorralError(refusal.code, refusal.message)
        raise CorralError(
            "skill_failed", "The skill failed. See what it said, and mend that.", said[-_QUOTED:]
        )


async def _bounded(stream: asyncio.StreamReader) -> bytes:
    try:
        await stream.readexactly(_MAX_OUTPUT + 1)
    except asyncio.IncompleteReadError as end:
        return end.partial
    raise CorralError(
        "too_much_output", "The skill printed over 1 MiB and was stopped. Have it write a file."
    )


@asynccontextmanager
async def working(daemon: "Daemon", module: str, task: str, **job: object) -> AsyncIterator[Worker]:
    """As the harness's user, in the workspace. It and all that it started end with the block."""
    # -P keeps the workspace's own modules from standing in for ours.
    argv = [sys.executable, "-P", "-m", f"corral.agent.skill_workers.{module}"]
    env = {"PYTHONPATH": path} if (path := os.environ.get("PYTHONPATH")) else {}
    child = await daemon.harness_user.spawn(argv, env=env)
    try:
        worker = Worker(child)
        await worker.send(msgspec.json.encode(job | {"task": task}) + b"\n")
        yield worker
    except TimeoutError:
        raise CorralError(
            "skill_timeout",
            "The skill took too long and was stopped. Check what it had done before you repeat it.",
        ) from None
    finally:
        await child.stop()

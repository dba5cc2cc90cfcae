"""Running a program on a machine: this one, or one reached by SSH."""

import asyncio
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from corral.channel import unix
from corral.channel.ssh_client import SshTarget, Trust, connect

if TYPE_CHECKING:
    from asyncssh import SSHClientConnection

_KEPT = 2**16  # of each stream's end: a host cannot fill this computer's memory


class Output(Struct, frozen=True):
    status: int | None  # None: the link dropped
    out: str
    err: str


class Shell(Protocol):
    address: str

    async def run(self, command: Sequence[str], data: Iterable[bytes]) -> Output:
        """Each word of `command` arrives as it is. Secrets go in `data`, its standard input."""

    def route(self, socket_path: str) -> str:
        """How the owner's side dials a Unix socket on that machine."""

    async def close(self) -> None: ...


async def _converse(process: Any, data: Iterable[bytes]) -> Output:
    """asyncio's processes and asyncssh's have the same streams."""

    async def feed() -> None:
        with suppress(ConnectionError):  # it ended early, and its output says why
            for chunk in data:
                process.stdin.write(chunk)
                await process.stdin.drain()
            process.stdin.write_eof()

    async def tail(stream: Any) -> str:
        kept = b""
        while chunk := await stream.read(_KEPT):
            kept = (kept + chunk)[-_KEPT:]
        return kept.decode(errors="replace")

    _, out, err = await asyncio.gather(feed(), tail(process.stdout), tail(process.stderr))
    await process.wait()
    return Output(process.returncode, out, err)


class LocalShell:
    address = "local"

    async def run(self, command: Sequence[str], data: Iterable[bytes]) -> Output:
        pipe = asyncio.subprocess.PIPE
        # In a session of its own, so that Ctrl+C here leaves a step to end, as it would over SSH.
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        return await _converse(process, data)

    def route(self, socket_path: str) -> str:
        return unix.route_to(Path(socket_path))

    async def close(self) -> None:
        pass


class SshShell:
    """Logs in on first use, and again after the link has dropped.

    Only with keys that need no asking, since the app has to redial the daemon the same way.
    """

    def __init__(self, target: SshTarget, trust: Trust | None) -> None:
        self.address = str(target)
        self._target = target
        self._trust = trust
        self._connection: SSHClientConnection | None = None

    async def run(self, command: Sequence[str], data: Iterable[bytes]) -> Output:
        if not self._connection or self._connection.is_closed():
            self._connection = await connect(self._target, trust=self._trust)
        import asyncssh

        try:
            started = self._connection.create_process(shlex.join(command), encoding=None)
            async with started as process:
                return await _converse(process, data)
        except (asyncssh.Error, ConnectionError) as error:
            return Output(None, "", str(error))

    def route(self, socket_path: str) -> str:
        return self._target.route(socket_path)

    async def close(self) -> None:
        if self._connection:
            self._connection.close()
            await self._connection.wait_closed()

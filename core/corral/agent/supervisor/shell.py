"""The agent's programs with the owner's variables, and their output at a bounded cost."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

from corral.agent.supervisor.user import Child, HarnessUser

Sink = Callable[[bytes], None]
_BYTES_A_SECOND = 2**18  # a program that prints faster is made to wait
_LEAST_PAUSE = 0.02
_SHORTEST_SECRET = 8  # shorter values, such as 1 or true, would blot out ordinary words
_HIDDEN = b"[hidden]"


def errand(*arguments: str) -> list[str]:
    return [sys.executable, "-I", "-m", "corral.agent.supervisor.errands", *arguments]


def sh(line: str, shell: str = "/bin/sh") -> list[str]:
    return [shell, "-c", line]


class Tail:
    """A sink that keeps the end."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.data = b""

    def __call__(self, data: bytes) -> None:
        self.data = (self.data + data)[-self._size :]

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


def hide(data: bytes, secrets: Sequence[bytes]) -> tuple[bytes, bytes]:
    """`data` without the secrets, and its end held back if that may be the start of one."""
    for secret in secrets:
        data = data.replace(secret, _HIDDEN)
    cut = len(data)
    for secret in secrets:
        at = data.find(secret[:1], max(0, len(data) - len(secret) + 1))
        while 0 <= at < cut and not secret.startswith(data[at:]):
            at = data.find(secret[:1], at + 1)
        cut = min(cut, at) if at >= 0 else cut
    return data[:cut], data[cut:]


class Shell:
    def __init__(self, user: HarnessUser, env: Mapping[str, str], secrets: Sequence[str]) -> None:
        self._user = user
        self._env = dict(env)
        long_enough = [each.encode() for each in secrets if len(each) >= _SHORTEST_SECRET]
        self._secrets = sorted(long_enough, key=len, reverse=True)

    @asynccontextmanager
    async def started(
        self, argv: Sequence[str], out: Sink, err: Sink | None = None, env: Mapping[str, str] = {}
    ) -> AsyncIterator[Child]:
        """On leaving, it and all that it started have ended, and the sinks have had everything."""
        child = await self._user.spawn(argv, env=self._env | dict(env), merge_stderr=not err)
        pumps = asyncio.gather(
            self._pump(child, child.stdout, out), self._pump(child, child.stderr, err or out)
        )
        try:
            yield child
        finally:
            try:
                await child.stop()
                await pumps
            finally:
                pumps.cancel()

    async def run(
        self,
        argv: Sequence[str],
        limit: float,
        out: Sink,
        err: Sink | None = None,
        *,
        env: Mapping[str, str] = {},
        stdin: bytes = b"",
    ) -> int | None:
        async with self.started(argv, out, err, env) as child:
            return await finish(child, limit, stdin)

    async def _pump(self, child: Child, stream: asyncio.StreamReader, sink: Sink) -> None:
        held = b""
        while data := await stream.read(_BYTES_A_SECOND * 4):
            shown, held = hide(held + data, self._secrets)
            if shown:
                sink(shown)
            await child.hold(stream, max(_LEAST_PAUSE, len(data) / _BYTES_A_SECOND))
        if held:
            sink(held)


async def finish(child: Child, limit: float, stdin: bytes = b"") -> int | None:
    """Its status, or None if it is still running after `limit` seconds."""
    child.stdin.write(stdin)
    child.stdin.close()
    with suppress(TimeoutError):
        async with asyncio.timeout(limit):
            return await child.wait()
    return None

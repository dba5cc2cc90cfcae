"""The daemon's only way into the workspace: programs that run as the harness's user."""

import asyncio
import os
import pwd
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import Popen

from msgspec import Struct, json

from corral.agent.home import Home
from corral.model.errors import CorralError
from corral.model.text import quoted
from corral.tasks import Tasks

OUR_BIN = Path(sys.executable).parent
TOOLS_BIN = Path("/opt/corral/bin")  # where deploy puts pixi
_LAST_WORDS = 5  # seconds in which a stopped program's output can still be read
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


@dataclass(frozen=True)
class Kept:
    """What `keep` hands its daemon."""

    launcher: int  # an inherited socket
    user: str


class _Report(Struct):
    pid: int = 0
    error: str = "The launcher did not answer"
    status: int = -9  # a program dies with its minder


async def _report(control: asyncio.StreamReader) -> _Report:
    with suppress(OSError):
        if line := await control.readline():
            return json.decode(line, type=_Report)
    return _Report()


class Child:
    """A program, with all that it starts."""

    pid: int
    stdin: asyncio.StreamWriter

    def __init__(self, reports: asyncio.StreamReader, control: asyncio.StreamWriter) -> None:
        self.stdout = asyncio.StreamReader()
        self.stderr = asyncio.StreamReader()
        self._reports, self._control = reports, control
        self._pipes: dict[asyncio.StreamReader, asyncio.ReadTransport] = {}
        self._status: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._gone = asyncio.Event()

    async def wait(self) -> int:
        """Its exit status, or minus the signal that ended it. What it started may live on."""
        return await asyncio.shield(self._status)

    async def stop(self) -> None:
        """TERM, then KILL, to it and all that it started. Harmless when they have ended."""
        with suppress(OSError):
            self._control.write_eof()
        try:
            await self._gone.wait()
        finally:
            # Output that is not being read would otherwise hold its pipe open for ever.
            for pipe in self._pipes.values():
                asyncio.get_running_loop().call_later(_LAST_WORDS, pipe.close)

    async def hold(self, stream: asyncio.StreamReader, seconds: float) -> None:
        """Take nothing into a stream that was just emptied, so that a flood costs no CPU."""
        self._pipes[stream].pause_reading()
        await asyncio.sleep(seconds)
        self._pipes[stream].resume_reading()

    async def _connect(self, stdin: int, stdout: int, stderr: int) -> None:
        loop = asyncio.get_running_loop()
        files = [os.fdopen(stdin, "wb", 0), os.fdopen(stdout, "rb", 0), os.fdopen(stderr, "rb", 0)]
        protocol = asyncio.StreamReaderProtocol(asyncio.StreamReader())
        transport, _ = await loop.connect_write_pipe(lambda: protocol, files[0])
        self.stdin = asyncio.StreamWriter(transport, protocol, None, loop)
        for reader, file in ((self.stdout, files[1]), (self.stderr, files[2])):
            reading = partial(asyncio.StreamReaderProtocol, reader)
            self._pipes[reader], _ = await loop.connect_read_pipe(reading, file)

    async def _follow(self) -> None:
        try:
            self._status.set_result((await _report(self._reports)).status)
            await _report(self._reports)
        finally:
            self._status.cancel()
            self._control.close()
            self.stdin.close()
            self._gone.set()


class HarnessUser:
    """Without `kept` there is one user only, and programs run as the daemon's own.

    They are then kept out of `fence`, a folder that holds the home, if this kernel can do that.
    """

    def __init__(self, home: Home, kept: Kept | None = None, fence: Path | None = None) -> None:
        self._home = home
        self._fenced: tuple[Path, ...] = ()
        if fence:
            from corral.agent.supervisor.fence import available

            self._fenced = (fence, home.workspace, home.soul) if available() else ()
        self._tasks = Tasks()
        self._launcher: socket.socket | None = None
        self._own_launcher: Popen[bytes] | None = None
        self.isolated = bool(kept or self._fenced)
        self.name = kept.user if kept else ""
        self.group = pwd.getpwnam(kept.user).pw_gid if kept else None
        if kept:
            self._launcher = socket.socket(fileno=kept.launcher)
            self._launcher.set_inheritable(False)

    def _environment(self, given: Mapping[str, str]) -> dict[str, str]:
        """A given PATH goes before ours."""
        workspace = self._home.workspace
        folders = (workspace / ".pixi/bin", workspace / ".local/bin", OUR_BIN, TOOLS_BIN)
        path = filter(None, [given.get("PATH"), *map(str, folders), _SYSTEM_PATH])
        return {
            "HOME": str(workspace),
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",  # or what a script prints would not reach the live log
            "CORRAL_AGENT_HOME": str(self._home.path),
            **({"USER": self.name, "LOGNAME": self.name} if self.name else {}),
            **given,
            "PATH": ":".join(path),
        }

    def _ask_launcher(self, descriptors: list[int]) -> None:
        if self._own_launcher and self._own_launcher.poll() is not None and self._launcher:
            self._launcher.close()
            self._launcher = None
        if not self._launcher:
            from corral.agent.supervisor import launcher

            self._launcher, self._own_launcher = launcher.start(
                self._home.workspace, fenced=self._fenced
            )
        with suppress(OSError):  # the control socket then ends without an answer
            socket.send_fds(self._launcher, [b"."], descriptors)

    async def spawn(
        self, argv: Sequence[str], *, env: Mapping[str, str] = {}, merge_stderr: bool = False
    ) -> Child:
        """Start a program in the workspace. Nothing that it starts outlives the daemon."""
        ours, theirs = socket.socketpair()
        child = Child(*await asyncio.open_unix_connection(sock=ours))
        try:
            with ExitStack() as sent:
                sent.enter_context(theirs)
                (reads, stdin), (stdout, writes), (stderr, errs) = os.pipe(), os.pipe(), os.pipe()
                for descriptor in (reads, writes, errs):
                    sent.callback(os.close, descriptor)
                    if self.isolated:  # or a script's `> /dev/stderr` would be refused
                        os.fchmod(descriptor, 0o666)
                await child._connect(stdin, stdout, stderr)
                self._ask_launcher(
                    [theirs.fileno(), reads, writes, writes if merge_stderr else errs]
                )
            request = {"argv": list(argv), "env": self._environment(env)}
            child._control.write(json.encode(request) + b"\n")
            started = await _report(child._reports)
            if not started.pid:
                raise CorralError(
                    "cannot_start",
                    f"{quoted(argv[0])} could not be started as the harness's user: "
                    f"{started.error}. Check that it is installed where that user can run it.",
                )
        except BaseException:
            child._control.close()
            with suppress(AttributeError):
                child.stdin.close()
            raise
        child.pid = started.pid
        self._tasks.spawn(child._follow())
        return child

    async def close(self) -> None:
        await self._tasks.close()
        if self._launcher:
            self._launcher.close()
        if self._own_launcher:
            await asyncio.to_thread(self._own_launcher.wait)

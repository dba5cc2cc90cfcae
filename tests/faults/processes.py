"""Real processes that are started again when they die, each with a clock and a disk of its own."""

import asyncio
import itertools
import json
import os
import re
import resource
import signal
import sys
import time
from asyncio.subprocess import PIPE, STDOUT
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from corral.agent.home import Home
from corral.model.errors import CorralError
from corral.protocol.local import SOCKET_NAME
from corral.sdk import Exchange
from faults.watched import REFUSED

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
_LONGEST_LINE = 2**24


class Process:
    """Its log comes through a pipe, so that a full disk hides no traceback."""

    def __init__(self, log, command, env=None):
        self.log = log
        self.ready = asyncio.Event()
        self.refused_writes = 0
        self.crashes = []
        self._command, self._env = command, os.environ | (env or {})
        self._keeper = self._child = None
        self._wanted = self._may_die = False

    @property
    def running(self):
        return bool(self._keeper) and not self._keeper.done()

    def start(self):
        self._wanted = True
        self._keeper = asyncio.create_task(self._keep())

    def kill(self):
        self.ready.clear()
        self._may_die = True
        if self._child and self._child.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._child.pid, signal.SIGKILL)  # `kill` would race asyncio to reap it

    async def stop(self):
        self._wanted = False
        while self.running:
            self.kill()
            await asyncio.wait([self._keeper], timeout=0.1)

    async def _keep(self):
        while self._wanted:
            self._may_die = False
            self._child = child = await asyncio.create_subprocess_exec(
                *self._command,
                env=self._env,
                stdin=PIPE,
                stdout=PIPE,
                stderr=STDOUT,
                limit=_LONGEST_LINE,
            )
            with self.log.open("a", buffering=1) as log:
                log.write(f"--- started at {time.strftime('%X')}\n")
                async for raw in child.stdout:
                    if (line := raw.decode(errors="replace")).strip() == REFUSED:
                        self.refused_writes += 1
                    elif not self._heard(line):
                        log.write(line)
            status = await child.wait()
            child.stdin.close()
            self.ready.clear()
            self._ended(status)
            if self._wanted and not self._may_die:
                self.crashes.append(status)

    def _heard(self, line):
        """True keeps the line out of the log."""

    def _ended(self, status):
        pass


class Python(Process):
    def __init__(self, log, module, *arguments, env=None):
        assert FAKETIME, "libfaketime is not installed. Run the set-up command in README.md."
        self._clock = log.with_suffix(".clock")
        self.shift_clock(0)
        self.skew = 0.0  # how far its clock was off when it last told the time
        paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
        own = {
            "PYTHONPATH": os.pathsep.join(paths),
            "LD_PRELOAD": str(FAKETIME),
            "FAKETIME_TIMESTAMP_FILE": str(self._clock),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }
        command = sys.executable, "-m", "faults.watched", module, *map(str, arguments)
        super().__init__(log, command, own | (env or {}))

    def shift_clock(self, seconds):
        draft = self._clock.with_suffix(".draft")
        draft.write_text(f"{seconds:+d}\n")
        draft.replace(self._clock)

    @contextmanager
    def full_disk(self):
        """No write to any file succeeds, for it or for its workers."""
        self._may_die = True
        family = self._limit_files(0, [])
        try:
            yield
        finally:
            self._limit_files(resource.RLIM_INFINITY, family)

    def _limit_files(self, size, family):
        with suppress(psutil.Error):
            if self._child.returncode is None:
                family = [*family, psutil.Process(self._child.pid)]
                _limit(family[-1], size)  # first, or a worker could start in between
                family += family[-1].children(recursive=True)
        for member in family:
            _limit(member, size)
        return family

    def _ended(self, status):
        for name in ("faketime_shm_", "sem.faketime_sem_"):  # a killed libfaketime leaves these
            Path(f"/dev/shm/{name}{self._child.pid}").unlink(missing_ok=True)


def _limit(process, size):
    with suppress(psutil.Error):
        process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


class Daemon(Python):
    """Owners reach it by way of `link`, a proxy that follows it from port to port."""

    def __init__(self, home, link):
        self.home, self.link = home, link
        self.calls = 0  # that it has yet to answer
        self.signer = ""
        self._retired = False
        options = "run", "--until-input-ends", "--same-user", "--listen", "ws://127.0.0.1:0"
        log, env = home.with_suffix(".log"), {"CORRAL_AGENT_HOME": str(home)}
        super().__init__(log, "corral.cli.agent", *options, env=env)

    def _heard(self, line):
        if found := re.search(r"Owners reach it at (ws://\S+)", line):
            self.link.target = found[1]
        if "Running in" in line:
            self.signer = Home(self.home).identity().signer
            self.ready.set()
        self._retired |= "stops for good" in line

    def _ended(self, status):
        super()._ended(status)
        self.link.unplug()
        self._wanted &= not (self._retired and status == 0)

    async def call(self, skill, **arguments):
        """As its harness."""
        exchange, reply = Exchange(skill, arguments), b""
        try:
            path = os.path.realpath(self.home / SOCKET_NAME)
            reader, writer = await asyncio.open_unix_connection(path, limit=_LONGEST_LINE)
        except OSError:
            raise CorralError("no_daemon", "No daemon answers.") from None
        self.calls += 1
        try:
            with suppress(OSError):
                writer.write(exchange.request)
                reply = await reader.readline()
        finally:
            self.calls -= 1
            writer.close()
        return exchange.result(reply)


class Relay(Process):
    def __init__(self, log, link):
        self.link = link
        super().__init__(log, ("nats-server", "--addr", "127.0.0.1", "--port", "-1"))

    def _heard(self, line):
        if found := re.search(r"client connections on (\S+)", line):
            self.link.target = f"nats://{found[1]}"
        if "Server is ready" in line:
            self.ready.set()

    def _ended(self, status):
        self.link.unplug()


class App(Python):
    """The owner's side, which does what `faults.app` can."""

    def __init__(self, home):
        self._numbers, self._waiting = itertools.count(1), {}
        super().__init__(home.with_suffix(".log"), "faults.app", home)

    def _heard(self, line):
        if not line.startswith('{"number"') or not line.endswith("\n"):
            return False
        answer = json.loads(line)
        self.skew = answer["time"] - time.time()
        if not answer["number"]:
            self.ready.set()
        elif (waiting := self._waiting.pop(answer["number"], None)) and not waiting.done():
            waiting.set_result(answer)
        return True

    def _ended(self, status):
        super()._ended(status)
        while self._waiting:
            if not (waiting := self._waiting.popitem()[1]).done():
                waiting.set_result({"error": ["app_lost", "The app died before it answered."]})

    async def call(self, action, *arguments):
        while not self.ready.is_set():
            await self.ready.wait()
        number = next(self._numbers)
        waiting = self._waiting[number] = asyncio.get_running_loop().create_future()
        self._child.stdin.write(json.dumps([number, action, arguments]).encode() + b"\n")
        if error := (answer := await waiting).get("error"):
            raise CorralError(*error)
        return answer["result"]

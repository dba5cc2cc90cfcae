"""A small process that starts programs for the daemon, and ends them when the daemon ends.

Under `keep` it is root, so it imports only the standard library. The daemon chooses the program;
the user and the folder are fixed by whoever started the launcher.

A request is one byte with four descriptors: a control socket, then the program's three streams.
Each gets a minder, a fork that reads `{"argv", "env"}` from the control socket and answers with
lines: `{"pid"}` or `{"error"}`, then `{"status"}`. When the daemon's end closes, for whatever
reason, the minder ends the program and all that it started. It exits once none of them is left.
"""

import ctypes
import json
import os
import pwd
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from corral.agent.supervisor import fence

GRACE = 5  # seconds from TERM to KILL
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38


def start(
    workspace: Path, user: str = "", fenced: Sequence[Path] = ()
) -> tuple[socket.socket, subprocess.Popen[bytes]]:
    """A launcher, and the socket to ask it on. It exits after that socket is closed.

    `fenced` is what `fence.enter` is given for each program.
    """
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-I", "-m", __name__, str(workspace), user, *map(str, fenced)]
        return ours, subprocess.Popen(
            command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
        )


def as_user(name: str, *more_groups: int) -> dict[str, Any]:
    """Arguments for `Popen`."""
    entry = pwd.getpwnam(name)
    groups = [*os.getgrouplist(name, entry.pw_gid), *more_groups]
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": groups}


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


class _Minder:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._pid: int | None = None  # only until it is reaped, so never a stranger's
        self._signals, told = os.pipe()
        os.set_blocking(told, False)
        signal.set_wakeup_fd(told, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # Orphans become our children, so not even `setsid` takes a program out of reach.
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)

    def run(self, streams: list[int], workspace: str, user: str, fenced: Sequence[str]) -> None:
        def settle() -> None:  # in the new process, which is the harness's user by now
            _prctl(_PR_SET_NO_NEW_PRIVS, 1)
            _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            os.chdir(workspace)
            if fenced:
                fence.enter(*map(Path, fenced))

        try:
            request = json.loads(self._control.makefile("rb").readline())
            program = subprocess.Popen(
                request["argv"],
                env=request["env"],
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                start_new_session=True,
                preexec_fn=settle,
                umask=0o077,
                **(as_user(user) if user else {}),
            )
        except OSError as error:
            return self._say(error=error.strerror)
        except ValueError:
            return self._say(error="Its arguments or variables are not valid")
        except subprocess.SubprocessError:
            return self._say(error="The workspace cannot be entered")
        for stream in streams:
            os.close(stream)
        self._pid = program.pid
        self._say(pid=program.pid)
        while self._reap() and not self._pause(None, self._control.fileno()):
            pass
        return self._end()

    def _say(self, **fields: object) -> None:
        with suppress(OSError):
            self._control.sendall(json.dumps(fields).encode() + b"\n")

    def _pause(self, seconds: float | None, *watched: int) -> bool:
        """Until a child ends. True if one of `watched` can be read."""
        ready = select.select([self._signals, *watched], [], [], seconds)[0]
        if self._signals in ready:
            os.read(self._signals, 4096)
        return any(each in ready for each in watched)

    def _reap(self) -> bool:
        """Whether any child is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._pid:
                    self._pid = None
                    self._say(status=os.waitstatus_to_exitcode(ended[1]))
        except ChildProcessError:
            return False
        return True

    def _groups(self) -> set[int]:
        """The process groups of our children."""
        groups = {self._pid} if self._pid else set()
        for file in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError, ValueError):
                _state, parent, group = file.read_bytes().rpartition(b")")[2].split()[:3]
                if int(parent) == os.getpid():
                    groups.add(int(group))
        return groups

    def _end(self) -> None:
        deadline, warned = time.monotonic() + GRACE, set[int]()
        while self._reap():
            late = time.monotonic() > deadline
            for group in self._groups():
                if late or group not in warned:
                    warned.add(group)
                    with suppress(OSError):
                        os.killpg(group, signal.SIGKILL if late else signal.SIGTERM)
            self._pause(0.1)


def _serve(workspace: str, user: str, *fenced: str) -> None:
    requests = socket.socket(fileno=0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # A service manager signals every process at once. Ours stay to see the others out.
    signal.signal(signal.SIGTERM, lambda *_: None)
    with suppress(ConnectionError):
        while (request := socket.recv_fds(requests, 1, 4))[0]:
            descriptors = request[1]
            with suppress(OSError):  # with no room for a process, the daemon sees its end close
                if len(descriptors) == 4 and not os.fork():
                    try:
                        os.dup2(1, 0)
                        control = socket.socket(fileno=descriptors[0])
                        _Minder(control).run(descriptors[1:], workspace, user, fenced)
                    finally:
                        os._exit(0)
            for descriptor in descriptors:
                os.close(descriptor)
    with suppress(ChildProcessError):
        os.wait()  # with SIGCHLD ignored, this ends only when every minder has


if __name__ == "__main__":
    _serve(*sys.argv[1:])

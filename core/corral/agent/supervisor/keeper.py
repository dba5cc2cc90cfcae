"""`corral-agent keep`: the root parent that gives the daemon and the harness a user each.

It imports only the standard library, and takes no input from the daemon or the harness.
"""

import fcntl
import logging
import os
import pwd
import select
import signal
import stat
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from corral.agent.supervisor import launcher
from corral.agent.supervisor.backoff import Backoff
from corral.model.errors import CorralError
from corral.model.text import quoted
from corral.protocol.local import PID_NAME, SOCKET_NAME, SOUL_NAME, STATE_NAME, WORKSPACE_NAME

_STOP_PATIENCE = 20
log = logging.getLogger(__name__)


def keep(home: Path, daemon_name: str, harness_name: str, options: Sequence[str]) -> None:
    """Run the daemon, with `options`, again and again until SIGTERM or SIGINT."""
    if os.geteuid():
        raise CorralError(
            "not_root",
            "Only root can give the daemon and the harness a user each. Run this as root, or "
            "use `corral-agent run` for a daemon without a harness.",
        )
    daemon, harness = _user(daemon_name), _user(harness_name)
    if daemon.pw_gid in os.getgrouplist(harness.pw_name, harness.pw_gid):
        raise CorralError(
            "bad_user",
            "The harness's user must be another than the daemon's, and outside its group. "
            "Make each with `useradd --system --user-group NAME`.",
        )
    _check_place(home)
    with _locked(home):
        _arrange(home, daemon, harness)
        _Keeper(home, daemon, harness, options).run()


def _user(name: str) -> pwd.struct_passwd:
    users = pwd.getpwall()
    found = next((each for each in users if each.pw_name == name), None)
    if not found:
        cause = "does not exist"
    elif not found.pw_uid or not found.pw_gid:
        cause = "has root's rights"
    elif sum(each.pw_uid == found.pw_uid or each.pw_gid == found.pw_gid for each in users) > 1:
        cause = "shares its id or its group with another"
    else:
        return found
    raise CorralError(
        "bad_user",
        f"The user {quoted(name)} {cause}. Make one with `useradd --system --user-group NAME`.",
    )


def _check_place(home: Path) -> None:
    """Whoever can rename a folder above the home can put another home in its place."""
    os.umask(0o022)
    home.parent.mkdir(parents=True, exist_ok=True)
    for folder in {*home.parents, *home.resolve().parents}:
        about = folder.stat()
        if about.st_uid or (about.st_mode & 0o022 and not about.st_mode & stat.S_ISVTX):
            cause = "can be changed by others than root"
        elif not about.st_mode & stat.S_IXOTH:
            cause = "cannot be entered by other users"
        else:
            continue
        raise CorralError(
            "bad_home",
            f"{folder} {cause}. Set CORRAL_AGENT_HOME to a folder such as /var/lib/corral/NAME.",
        )
    home.mkdir(mode=0o700, exist_ok=True)
    if not (home / STATE_NAME).exists() and not {PID_NAME, WORKSPACE_NAME} >= {
        each.name for each in home.iterdir() if each.name != "lost+found"
    }:
        raise CorralError(
            "bad_home",
            f"{home} holds other things than an agent, and has been left as it is. Set "
            "CORRAL_AGENT_HOME to a new folder.",
        )


@contextmanager
def _locked(home: Path) -> Iterator[None]:
    """The file stays, and is empty while no keeper runs."""
    descriptor = os.open(home / PID_NAME, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise CorralError(
            "already_running",
            f"A daemon is already kept in {home}. Stop that one, or set CORRAL_AGENT_HOME to "
            "another folder.",
        ) from None
    os.fchown(descriptor, 0, 0)
    os.fchmod(descriptor, 0o600)  # whoever can open it can take the lock
    os.ftruncate(descriptor, 0)
    os.write(descriptor, f"{os.getpid()}\n".encode())
    try:
        yield
    finally:
        os.ftruncate(descriptor, 0)
        os.close(descriptor)


def _arrange(home: Path, daemon: pwd.struct_passwd, harness: pwd.struct_passwd) -> None:
    # The daemon may add its sockets to the home, and (sticky) remove nothing of anyone else's.
    os.chown(home, 0, daemon.pw_gid)
    home.chmod(0o1771)
    for name in (SOCKET_NAME, SOUL_NAME):  # `run` may have left them, as another user
        (home / name).unlink(missing_ok=True)
    for folder, user in ((home / STATE_NAME, daemon), (home / WORKSPACE_NAME, harness)):
        folder.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            os.fchmod(descriptor, 0o700)
            if os.fstat(descriptor).st_uid != user.pw_uid:  # made by `run`, or restored
                for _path, folders, files, inside in os.fwalk(dir_fd=descriptor, topdown=False):
                    for name in folders + files:
                        ids = user.pw_uid, user.pw_gid
                        os.chown(name, *ids, dir_fd=inside, follow_symlinks=False)
            os.fchown(descriptor, user.pw_uid, user.pw_gid)
        finally:
            os.close(descriptor)


class _Keeper:
    def __init__(
        self,
        home: Path,
        daemon: pwd.struct_passwd,
        harness: pwd.struct_passwd,
        options: Sequence[str],
    ) -> None:
        self._home, self._daemon, self._harness, self._options = home, daemon, harness, options
        self._stopping = False
        self._signals, told = os.pipe()
        os.set_blocking(told, False)
        signal.set_wakeup_fd(told, warn_on_full_buffer=False)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, self._signalled)

    def _signalled(self, number: int, _frame: object) -> None:
        self._stopping |= number in (signal.SIGTERM, signal.SIGINT)

    def _pause(self, seconds: float | None) -> None:
        if select.select([self._signals], [], [], seconds)[0]:
            os.read(self._signals, 4096)

    def run(self) -> None:
        backoff = Backoff()
        while not self._stopping:
            began = time.monotonic()
            status = self._run_once()
            delay = backoff.after(time.monotonic() - began)
            if not self._stopping:
                log.warning("The daemon ended with status %s. Next start in %g s", status, delay)
            again = time.monotonic() + delay
            while not self._stopping and (left := again - time.monotonic()) > 0:
                self._pause(left)

    def _run_once(self) -> int:
        requests, helper = launcher.start(self._home / WORKSPACE_NAME, self._harness.pw_name)
        try:
            with requests:
                daemon = self._start_daemon(requests.fileno())
            while not self._stopping and daemon.poll() is None and helper.poll() is None:
                self._pause(None)
                _reap_orphans(daemon.pid, helper.pid)
            try:
                daemon.communicate(timeout=_STOP_PATIENCE)  # the end of its input stops it
            except subprocess.TimeoutExpired:
                daemon.kill()
            return daemon.wait()
        finally:
            helper.wait()  # so that two harnesses never overlap

    def _start_daemon(self, requests: int) -> subprocess.Popen[bytes]:
        name = self._daemon.pw_name
        command = [sys.executable, "-I", "-m", "corral.cli.agent", "run", *self._options]
        command += ["--until-input-ends", "--kept", str(requests), self._harness.pw_name]
        ours = {"HOME": str(self._home / STATE_NAME), "CORRAL_AGENT_HOME": str(self._home)}
        try:
            return subprocess.Popen(
                command,
                env=os.environ | ours | {"USER": name, "LOGNAME": name},
                stdin=subprocess.PIPE,
                pass_fds=[requests],
                cwd="/",
                start_new_session=True,
                umask=0o077,
                # In the harness's group, to open the socket and the soul's copy to it alone.
                **launcher.as_user(name, self._harness.pw_gid),
            )
        except PermissionError:
            raise CorralError(
                "cannot_start",
                f"The user {name} may not run {sys.executable}. Install Corral, and the Python "
                "that it uses, where every user can read them.",
            ) from None


def _reap_orphans(*ours: int) -> None:
    """A container's first process inherits them."""
    with suppress(ChildProcessError):
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        while (ended := os.waitid(os.P_ALL, 0, flags)) and ended.si_pid not in ours:
            os.waitpid(ended.si_pid, 0)

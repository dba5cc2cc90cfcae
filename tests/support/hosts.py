"""A Linux machine to deploy to for real: this one, seen through private namespaces.

Its /etc, /opt and /var are overlays and its processes have their own ids, so whatever a test does
there is gone when the test process ends, however it ends. One is shared by a whole run, since it
takes a real hash-checked install.
"""

import asyncio
import atexit
import functools
import io
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from msgspec.structs import replace

from corral.hosts.build import this_build
from corral.hosts.interface import Needs
from corral.hosts.linux import LinuxHost
from corral.hosts.shells import LocalShell
from corral.model.errors import CorralError
from support.sshd import Sshd, wait_for_line

PASSWORD = """it's a "long" $(one)"""
PYTHON = "/usr/bin/python3"
_BOOT = f"""
cd "$1"
mount -t tmpfs layers layers
for folder in etc opt var; do
    mkdir layers/$folder layers/$folder.work
done
cp -L /etc/hosts /etc/resolv.conf layers/etc  # often mounts, which an overlay hides
for folder in etc opt var; do
    mount -t overlay -o lowerdir=/$folder,upperdir=layers/$folder,workdir=layers/$folder.work \\
        overlay /$folder
done
mount -t tmpfs -o mode=755 run /run
mount -t tmpfs -o mode=755 sbin /usr/local/sbin
mkdir /run/sshd
rm -rf /opt/corral /var/lib/corral /var/lib/corral-removed
for user in easy careful powerless; do
    useradd -M -s /bin/sh -p '*' test-$user
done
echo "test-careful:$2" | chpasswd
echo 'test-easy ALL=(ALL) NOPASSWD: ALL
test-careful ALL=(ALL) ALL' >/etc/sudoers.d/tests
echo ready
exec {PYTHON} -c 'import signal as s, sys; s.signal(s.SIGCHLD, s.SIG_IGN); sys.stdin.read()'
"""


class InsideShell(LocalShell):
    """`local`, for a Corral that runs on the machine as `user`."""

    def __init__(self, machine, user="root"):
        switch = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        self._prefix = [*machine.enter, *switch, "env", "PATH=/usr/bin:/bin"]

    async def run(self, command, data):
        return await super().run([*self._prefix, *command], data)


class Machine:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="machine-"))
        self.folder.chmod(0o755)
        (self.folder / "layers").mkdir()
        unshare = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
        self._init = subprocess.Popen(
            [*unshare, "sh", "-ec", _BOOT, "boot", self.folder, PASSWORD],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        atexit.register(self._end)
        assert self._init.stdout.readline() == b"ready\n"
        spaces = f"/proc/{self._init.pid}/ns"
        self.enter = ["nsenter", f"--mount={spaces}/mnt", f"--pid={spaces}/pid_for_children"]
        self.sshd = Sshd(self.folder / "sshd", self.folder, (), True)
        self.sshd.log.write_text("")
        serve = ["/usr/sbin/sshd", "-D", "-f", self.sshd.folder / "config", "-E", self.sshd.log]
        self._sshd = subprocess.Popen([*self.enter, *serve], stdin=subprocess.DEVNULL)
        wait_for_line(self._sshd, self.sshd.log, "Server listening")

    def _end(self):
        self._init.communicate()  # with the first process of a namespace, all the others end
        shutil.rmtree(self.folder)

    def sh(self, script, *arguments, check=True):
        command = [*self.enter, "sh", "-ec", script, "sh", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout.strip()

    def traces(self):
        """Every user, group, file and process of every agent."""
        return self.sh(
            """grep -hoE '^(corral|agent)-[^:]*' /etc/passwd /etc/group || true
            ls -d /var/lib/corral/* /opt/corral/agents/* /etc/cron.d/corral-* \\
                /etc/systemd/system/corral-* 2>/dev/null | grep -v /anchor || true
            grep -lE '/opt/corra[l]/(builds|agents)/[a-z0-9.-]+/.*[b]in/' /proc/[0-9]*/cmdline \\
                2>/dev/null || true"""
        ).splitlines()

    @contextmanager
    def mounted(self, path, *what):
        self.sh(
            'path=$1; shift; [ -e "$path" ] || mkdir -p "$path"; mount "$@" "$path"', path, *what
        )
        try:
            yield
        finally:
            self.sh('umount -l "$1"', path)

    async def install(self):
        """The one real install. The anchor's claim keeps it from being pruned."""
        host = LinuxHost(InsideShell(self))
        await host.provide("first", Needs(build()), lambda _step: None)
        self.sh("cp -a /opt/corral/agents/first /opt/corral/agents/anchor")
        await host.remove("first", ())


@functools.cache
def build():
    return this_build()


def with_file(name, text):
    """This build, with one file replaced or added."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(build().code)) as old, zipfile.ZipFile(packed, "w") as new:
        for each in sorted({*old.namelist(), name}):
            new.writestr(each, text if each == name else old.read(each))
    return replace(build(), code=packed.getvalue())


async def refusal(work):
    with pytest.raises(CorralError) as caught:
        await work
    return caught.value


@functools.cache
def _shared():
    made = Machine()
    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, made.install()).result()
    return made


@functools.cache
def _obstacle():
    if sys.platform != "linux" or os.geteuid():
        return "deploying for real takes root on Linux, for private namespaces and new users"
    for program in ("/usr/sbin/sshd", "/usr/bin/sudo", PYTHON):
        if not Path(program).exists():
            return f"needs {program} (Debian: openssh-server, sudo, python3-venv)"
    if subprocess.run([PYTHON, "-c", "import ensurepip"]).returncode:
        return "needs Debian's python3-venv"
    if subprocess.run(["unshare", "--mount", "--pid", "--fork", "true"]).returncode:
        return "this system allows no private namespaces"
    return None


@pytest.fixture(name="machine")
async def machine_fixture(monkeypatch):
    """With no agent on it, and with its sshd known to this process."""
    if obstacle := _obstacle():
        pytest.skip(obstacle)
    shared = _shared()
    shared.sshd.enter(monkeypatch)
    yield shared
    host = LinuxHost(InsideShell(shared))
    for slot in set(shared.sh("ls /opt/corral/agents").split()) - {"anchor"}:
        await host.remove(slot, ())
    shared.sh("rm -rf /var/lib/corral-removed")
    assert shared.traces() == []

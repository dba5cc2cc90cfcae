"""The system's real sshd on loopback, with a throwaway HOME for the client.

with running_sshd(tmp_path) as sshd:
    sshd.enter(monkeypatch)  # for this process; give `sshd.env` to others
    connection = await connect(SshTarget.parse(sshd.target()))

Any user of the machine can log in with the client's key, if the tests run as root. Sessions get
`sshd.remote_home` as HOME, so they read and write nobody's real dot files.
"""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import asyncssh
import pytest

ALIAS = "testhost"  # in the client's ~/.ssh/config


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_line(process, log, line):
    give_up = time.monotonic() + 30
    while line not in log.read_text():
        assert process.poll() is None and time.monotonic() < give_up, log.read_text()
        time.sleep(0.01)


def _new_key(file, algorithm="ssh-ed25519"):
    key = asyncssh.generate_private_key(algorithm)
    file.touch(0o600)
    key.write_private_key(file)
    return key


class Sshd:
    def __init__(self, folder, public, settings, known):
        self.folder = folder
        self.port = free_port()
        self.home = folder / "home"
        self.remote_home = public / "home"
        self.known_hosts = self.home / ".ssh" / "known_hosts"
        self.client_key = self.home / ".ssh" / "id_ed25519"
        self.log = folder / "log"
        self.env = {"HOME": str(self.home), "USERPROFILE": str(self.home), "SSH_AUTH_SOCK": ""}

        self.known_hosts.parent.mkdir(parents=True)
        self.remote_home.mkdir()
        self.host_key = _new_key(folder / "host_key")
        _new_key(self.client_key).write_public_key(public / "authorized_keys")
        (self.home / ".ssh" / "config").write_text(
            f"Host {ALIAS}\n HostName 127.0.0.1\n Port {self.port}\n User {getpass.getuser()}\n"
        )
        if known:
            key = self.host_key.export_public_key().decode()
            self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {key}")
        lines = [
            *settings,  # first, because the first value of a setting is the one that counts
            f"ListenAddress 127.0.0.1:{self.port}",
            f'HostKey "{folder / "host_key"}"',
            f"AuthorizedKeysFile {public / 'authorized_keys'}",
            f"SetEnv HOME={self.remote_home}",
            "PidFile none",
            "StrictModes no",
            "UsePAM no",
            "PermitUserRC no",
            "PermitRootLogin prohibit-password",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
            "Subsystem sftp internal-sftp",
        ]
        (folder / "config").write_text("\n".join(lines) + "\n")

    def target(self, user=None):
        """sshd refuses a locked account: make a test's user with `useradd -p '*'`."""
        return f"{user or getpass.getuser()}@127.0.0.1:{self.port}"

    def enter(self, monkeypatch):
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)

    def logins(self):
        return self.log.read_text().count("Accepted publickey")

    def start(self):
        program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program:
            pytest.skip("needs sshd (Debian: openssh-server)")
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        self.log.write_text("")
        command = [program, "-D", "-f", self.folder / "config", "-E", self.log]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        wait_for_line(self.process, self.log, "Server listening")

    def stop(self):
        """Open connections live on, as they do when a real sshd restarts."""
        self.process.terminate()
        self.process.wait()

    def change_host_key(self, algorithm="ssh-ed25519"):
        self.stop()
        self.host_key = _new_key(self.folder / "host_key", algorithm)
        self.start()


@contextmanager
def running_sshd(folder, *settings, known=True):
    """`settings` are sshd_config lines. Unless `known`, the client has never seen this host."""
    # Apart from pytest's folders, which other users cannot enter.
    with tempfile.TemporaryDirectory(prefix="sshd-") as public:
        Path(public).chmod(0o755)
        sshd = Sshd(folder / "sshd", Path(public), settings, known)
        sshd.start()
        try:
            yield sshd
        finally:
            sshd.stop()

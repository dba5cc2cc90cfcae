"""Keyrings for tests. With these fixtures nothing can reach the keyring of whoever runs them."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import keyring.core
import pytest
from keyring.backend import KeyringBackend

SECRET_SERVICE = "keyring.backends.SecretService.Keyring"

# No service folders: the bus must not start a keyring or a prompt of its own accord.
_BUS_CONFIG = """<busconfig>
  <type>session</type>
  <listen>unix:path={socket}</listen>
  <policy context="default">
    <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
  </policy>
</busconfig>"""


class ClearTextKeyring(KeyringBackend):
    """Like the plug-ins that keep secrets in a plain file."""

    priority = 0

    def get_password(self, service, username):
        return vars(self).get(username)

    def set_password(self, service, username, password):
        vars(self)[username] = password


def choose_backend(monkeypatch, name):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", name)
    monkeypatch.setattr(keyring.core, "_keyring_backend", None)


@pytest.fixture
def no_keyring(monkeypatch, tmp_path):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    choose_backend(monkeypatch, "keyring.backends.fail.Keyring")


@pytest.fixture
def gnome_keyring(monkeypatch):
    if sys.platform != "linux":
        pytest.skip("gnome-keyring is for Linux")
    with ExitStack() as stack:
        # Not tmp_path: a socket's path must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        config = folder / "bus.conf"
        config.write_text(_BUS_CONFIG.format(socket=folder / "bus"))
        command = ["dbus-daemon", f"--config-file={config}", "--nofork", "--print-address"]
        bus = stack.enter_context(_running(command, stdout=subprocess.PIPE))
        address = bus.stdout.readline().decode().strip()
        assert address.startswith(f"unix:path={folder}")
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        choose_backend(monkeypatch, SECRET_SERVICE)
        service = GnomeKeyring(folder, address, stack)
        service.start()
        yield service


class GnomeKeyring:
    def __init__(self, folder, address, stack):
        self._stack = stack
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "XDG_RUNTIME_DIR": str(folder),
            "DBUS_SESSION_BUS_ADDRESS": address,
        }

    def start(self):
        command = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
        self._process = self._stack.enter_context(
            _running(command, env=self._env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        )
        self._process.stdin.write(b"login password")
        self._process.stdin.close()
        _wait_for(self._ready)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def hang(self):
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def lock(self):
        with _collection() as collection:
            collection.lock()

    def secrets(self):
        with _collection() as collection:
            return [bytes.fromhex(i.get_secret().decode()) for i in collection.get_all_items()]

    def forget(self):
        with _collection() as collection:
            for item in collection.get_all_items():
                item.delete()

    def _ready(self):
        import secretstorage

        try:
            with _collection() as collection:
                return not collection.is_locked()
        except secretstorage.SecretStorageException:
            return False


@contextmanager
def _collection():
    import secretstorage

    with closing(secretstorage.dbus_init()) as bus:
        yield secretstorage.Collection(bus)


@contextmanager
def _running(command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def _wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "gnome-keyring did not start"
        time.sleep(0.01)

"""One window to a data folder, and starting at login."""

import os
import subprocess
import sys
from contextlib import contextmanager

from msgspec.structs import replace

REPORTING = """
from PySide6.QtCore import Qt
from corral_desktop import __main__, app

def start(desktop, passphrase, start=app.Desktop.start):
    start(desktop, passphrase)

    def tell(*_):
        print(desktop.window.visibility().name, desktop.session.locked, flush=True)

    desktop.window.visibilityChanged.connect(tell)
    tell()

app.Desktop.start = start
raise SystemExit(__main__.main())
"""


@contextmanager
def window(*arguments):
    command = [sys.executable, "-c", REPORTING, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def corral(*arguments):
    command = [sys.executable, "-m", "corral_desktop", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_a_second_start_raises_the_first_and_a_stale_lock_is_no_obstacle(tmp_path, monkeypatch):
    home = tmp_path / "data"
    monkeypatch.setenv("CORRAL_HOME", str(home))
    with window("--tray", home) as first:
        assert first.stdout.readline() == "Minimized True\n"  # there is no tray here
        second = corral()
        assert (second.returncode, second.stderr) == (0, "Corral is open already.\n")
        assert first.stdout.readline() == "Windowed True\n"
        assert corral("settings").returncode == 0
    # It was killed. Its process id has gone to another program of the same name.
    lock = home / "window.lock"
    lock.write_text(f"{os.getpid()}\n" + lock.read_text().partition("\n")[2])
    with window() as third:
        assert third.stdout.readline() == "Windowed True\n"
        third.terminate()
        assert third.wait() == 0
    assert not lock.exists()


def test_a_data_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    done = corral("--tray", tmp_path / "file" / "data")
    assert done.returncode == 1 and f"cannot write in {tmp_path}" in done.stderr


def test_settings_turn_starting_at_login_on_and_off(ui, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    entry = tmp_path / "autostart" / "corral.desktop"
    store = ui.desktop.session.owner.store
    store.save_settings(replace(store.settings, demo=False))
    ui.click("Settings")
    ui.click("Start when I log in, in the tray and locked.")
    ui.until(entry.exists)
    assert "--tray" in entry.read_text()
    ui.click("Start when I log in, in the tray and locked.")
    ui.until(lambda: not entry.exists())

import plistlib
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from corral.cli import owner as cli
from corral.model.errors import CorralError
from corral.owner import login
from corral.owner.context import Owner

# GLib reads desktop entries for GNOME and many others. Qt needs it, so it is here.
GLIB_READS = """
import sys
from ctypes import *
glib = CDLL("libglib-2.0.so.0")
glib.g_key_file_new.restype, glib.g_key_file_get_string.restype = c_void_p, c_char_p
file, count, words = c_void_p(glib.g_key_file_new()), c_int(), POINTER(c_char_p)()
assert glib.g_key_file_load_from_file(file, sys.argv[1].encode(), 0, None)
line = glib.g_key_file_get_string(file, b"Desktop Entry", b"Exec", None).replace(b"%%", b"%")
assert glib.g_shell_parse_argv(line, byref(count), byref(words), None)
sys.stdout.buffer.write(b"\\0".join(words[: count.value]))
"""


@pytest.fixture
def owner(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    made = Owner(tmp_path / 'Zoë\'s "100%" $HOME\\`id` <&>\nfolder')
    yield made
    made.store.close()


def test_the_command_turns_it_on_and_off(owner, monkeypatch, capsys):
    monkeypatch.setenv("CORRAL_HOME", str(owner.home))
    entry = Path.home() / ".config/autostart/corral.desktop"
    for words, on in [([], False), (["off"], False), (["ON"], True), ([], True)]:
        assert cli.main(["autostart", *words, "--json"], None) == 0
        assert ("true" in capsys.readouterr().out) == entry.exists() == on
    read = subprocess.check_output([sys.executable, "-c", GLIB_READS, entry], text=True)
    assert read.split("\0") == [
        *(sys.executable, "-P", "-m", "corral_desktop"),
        *("--tray", str(owner.home)),
    ]
    login.start_at_login(owner, False)
    assert not entry.exists()


def test_macos_gets_a_launch_agent(owner, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    login.start_at_login(owner, True)
    (file,) = (Path.home() / "Library/LaunchAgents").iterdir()
    job = plistlib.loads(file.read_bytes())
    assert job["ProgramArguments"] == [sys.executable, "--tray", str(owner.home)]
    assert job["RunAtLoad"] and job["Label"] == file.stem and login.starts_at_login(owner)


def test_a_folder_that_cannot_be_written_and_the_demo_are_refused(owner):
    (Path.home() / ".config").touch()
    with pytest.raises(CorralError, match="could not change"):
        login.start_at_login(owner, True)
    owner.store.save_settings(replace(owner.store.settings, demo=True))
    with pytest.raises(CorralError, match="demo"):
        login.start_at_login(owner, True)

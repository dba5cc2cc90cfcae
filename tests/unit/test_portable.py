"""The owner's side needs nothing that only POSIX has, and Windows hears what it cannot do."""

import json
import subprocess
import sys
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import pytest

from corral.cli import agent, owner

ROOT = Path(__file__).parents[2]
WITHOUT_POSIX = """
import builtins, importlib, sys

def guarded(name, globals=None, *more, real=builtins.__import__, **named):
    ours = (globals or {}).get("__name__", "").startswith("corral")
    if ours and name in ("fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"):
        raise ModuleNotFoundError(name)
    return real(name, globals, *more, **named)

builtins.__import__ = guarded  # libraries choose by sys.platform, so they are left alone
for module in sys.argv[1:]:
    importlib.import_module(module)
"""


def test_the_owners_side_imports_without_posix_modules():
    settings = tomllib.loads((ROOT / "packaging" / "mypy-windows.toml").read_text())
    elsewhere = settings["tool"]["mypy"]["overrides"][0]["module"]
    modules = [
        ".".join(file.relative_to(top).with_suffix("").parts)
        for top in (ROOT / "core", ROOT / "desktop")
        for file in top.rglob("*.py")
    ]
    ours = [name for name in modules if not any(fnmatch(name, other) for other in elsewhere)]
    assert {"corral.keys.vault", "corral.backup.unpacking", "corral_desktop.app"} < set(ours)
    names = sorted(name.removesuffix(".__init__") for name in ours)
    done = subprocess.run([sys.executable, "-c", WITHOUT_POSIX, *names], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_windows_is_told_that_no_agent_runs_there(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "platform", "win32")
    for verb in (["demo"], ["sandbox", "up", str(tmp_path)], ["sandbox", "xahau", "--port", "0"]):
        assert owner.main([*verb, "--json"], None) == 1
        assert json.loads(capsys.readouterr().out)["error"]["code"] == "not_on_windows"
    with pytest.raises(SystemExit, match="does not run on Windows"):
        agent.main()

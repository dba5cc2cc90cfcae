"""The window as its own process: how it starts, and how it ends."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import corral_qml
from support.world import USDC

QML = Path(corral_qml.__file__).parent
CLOSE_IN_MID_APPROVAL = """
import sys
from pathlib import Path
from PySide6.QtCore import QTimer
from corral_desktop import app

def start(desktop, passphrase, start=app.Desktop.start):
    start(desktop, passphrase)
    card = desktop.shell.inbox.card

    def look():
        if card.view.value("canApprove"):
            card.approve()
            desktop.window.close()

    QTimer(card, interval=10, timeout=look).start()

app.Desktop.start = start
sys.exit(app.run(Path(sys.argv[1]), "play money"))
"""
IMPORTS_AT_FIRST_FRAME = """
import os, sys
from corral_desktop import __main__, app

def paint(desktop, paint=app.Desktop.paint):
    paint(desktop)
    print(*sys.modules, flush=True)
    os._exit(0)

app.Desktop.paint = paint
__main__.main()
"""


def python(*arguments, **env):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=90)


def test_closing_during_an_approval_finishes_it(sandbox):
    spend = sandbox.ask("500")
    done = python("-c", CLOSE_IN_MID_APPROVAL, sandbox.home)
    warnings = [line for line in done.stderr.splitlines() if "This plugin does not" not in line]
    assert (done.returncode, warnings) == (0, [])
    with sandbox.agent() as agent:
        assert agent.request(spend, wait=30)["state"] == "settled"
    assert sandbox.balance() == 500 * USDC


def test_the_first_frame_waits_for_nothing_heavy(sandbox):
    loaded = set(python("-c", IMPORTS_AT_FIRST_FRAME, CORRAL_HOME=str(sandbox.home)).stdout.split())
    assert "corral_desktop.pages.inbox" in loaded
    assert not loaded & {"asyncio", "cryptography", "eth_utils", "corral.cli", "corral.keys.vault"}


@pytest.mark.parametrize("name", ["Main.qml", "pages/welcome/StartStep.qml"])
def test_qml_that_does_not_load_gives_a_message_and_a_failure(tmp_path, name):
    shutil.copytree(QML, tmp_path / "corral_qml")
    (tmp_path / "corral_qml" / name).write_text("Nonsense {")
    done = python("-m", "corral_desktop", PYTHONPATH=str(tmp_path), CORRAL_HOME=str(tmp_path))
    assert done.returncode == 1
    assert "could not load its window" in done.stderr
    assert "Traceback" not in done.stderr


def test_only_the_plain_wrapper_draws_text():
    drawn = r"\b(Text|Label|ToolTip|Basic\.(?!Text(Field|Area))\w+) \{"
    users = [path.name for path in QML.rglob("*.qml") if re.search(drawn, path.read_text("utf-8"))]
    assert users == ["Plain.qml"]

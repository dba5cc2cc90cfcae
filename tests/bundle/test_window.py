"""The bundle's window, on an X server, driven from outside."""

import os
import re
import subprocess

import psutil
import pytest

from benchmarks.measuring import screen
from support.world import PAYEE, until

# Qt then names each file that it loads, and each frame that it draws.
TELLING = {"QT_LOGGING_RULES": "qt.qml.import=true;qt.scenegraph.time.renderloop=true"}
_TOLD = ("qt.qml.import", "qt.scenegraph", "Starting a sandbox")


@pytest.fixture
def display():
    with screen() as env:
        yield env | {"LANG": "C.UTF-8"}


def xdotool(display, *words):
    done = subprocess.run(["xdotool", *words], env=os.environ | display, capture_output=True)
    return done.stdout.decode().strip()


async def focus(display, process):
    def window():
        assert process.poll() is None
        return xdotool(display, "search", "--onlyvisible", "--name", "^Corral")

    xdotool(display, "windowfocus", "--sync", await until(window, 120))


async def test_the_demo_opens_every_page(user, display, tmp_path):
    shell = (user.app / "_internal/corral_desktop/shell.py").read_text()
    pages = re.findall(r'"(pages/\w+/\w+\.qml)"', shell)
    assert len(pages) >= 8
    log = tmp_path / "log"
    with (
        log.open("w") as errors,
        user.started("corral", "demo", env=display | TELLING, stderr=errors) as demo,
    ):
        await focus(display, demo)
        for number, page in enumerate(pages, 1):

            def drawn(number=number, page=page):
                xdotool(display, "key", f"ctrl+{number}")
                return "Frame rendered" in log.read_text().partition(page)[2]

            await until(drawn)
        # Xahau comes last, and its Hooks run in a library that is loaded by name.
        (sandbox,) = psutil.Process(demo.pid).children()
        await until(lambda: any("wasmtime" in part.path for part in sandbox.memory_maps()), 120)
        family = [psutil.Process(demo.pid), sandbox, *sandbox.children()]
        assert {process.exe() for process in family} == {str(user.app / "corral")}
        demo.terminate()
        assert demo.wait() == 0
    assert [line for line in log.read_text().splitlines() if not line.startswith(_TOLD)] == []
    assert not list(user.home.glob("corral-demo-*"))


async def test_the_window_approves_a_spend(user, display):
    with user.sandbox() as play:
        (scout,) = play["agents"]
        # A payee that has been paid before brings no warning to acknowledge.
        for amount in ("5", "500"):
            user.run("corral-agent", "spend", amount, "USDC", PAYEE, env=scout["env"])
        home = {"CORRAL_HOME": play["env"]["CORRAL_HOME"]}
        with user.started("corral", env=display | home) as window:
            await focus(display, window)
            xdotool(display, "type", "play money\n")

            def settled():
                xdotool(display, "key", "ctrl+Return")
                spends = user.run("corral", "history", env=play["env"])
                return [spend["state"] for spend in spends] == ["settled", "settled"]

            await until(settled, 90)


def test_qml_that_does_not_load_gives_a_message_and_a_failure(user):
    file = user.app / "_internal/corral_qml/Main.qml"
    whole = file.read_bytes()
    file.write_text("Nonsense {")
    try:
        env = {"QT_QPA_PLATFORM": "offscreen"}
        with user.started("corral", env=env, stderr=subprocess.STDOUT) as window:
            said = window.communicate()[0]
    finally:
        file.write_bytes(whole)
    assert window.returncode == 1
    assert "could not load its window" in said and "Traceback" not in said

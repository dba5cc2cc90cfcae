"""The window's event loop keeps asyncio's order, and leaves Qt its turns."""

import asyncio
import time

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from corral_desktop.app import application
from corral_desktop.loop import Loop
from ui.driver import until
from ui.stage import retire


@pytest.fixture
def loop():
    loop = Loop(QApplication.instance() or application(), already_running=True)
    yield loop
    retire(loop)


def test_callbacks_run_in_order_and_cancelled_ones_are_let_go(loop):
    ran = []
    loop.call_later(0.03, ran.append, "last")
    loop.call_at(loop.time() + 0.01, ran.append, "timed")
    loop.call_soon(lambda: (ran.append("first"), loop.call_soon(ran.append, "third")))
    loop.call_soon(ran.append, "cancelled").cancel()
    loop.call_soon(ran.append, "second")
    for _ in range(10_000):
        loop.call_later(600, ran.append, "never").cancel()
    assert len(loop._later) < 200
    until(lambda: "last" in ran)
    assert [each for each in ran if each != "timed"] == ["first", "second", "third", "last"]
    assert ran.index("timed") < ran.index("last")


def test_a_task_that_never_waits_leaves_qt_and_threads_their_turn(loop):
    rung = []

    async def spin():
        QTimer.singleShot(20, lambda: rung.append(True))
        thread = asyncio.ensure_future(asyncio.to_thread(time.monotonic))
        while not (rung and thread.done()):
            await asyncio.sleep(0)

    task = loop.create_task(spin())
    until(task.done)
    assert task.exception() is None

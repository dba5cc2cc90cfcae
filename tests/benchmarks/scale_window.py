"""python scale_window.py HOME: the real window, with instruments. Times are in milliseconds."""

import asyncio
import statistics
import sys
import time
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from serving import serve

from corral.model.spends import State
from corral.owner import freezing
from corral.sandbox.world import PASSPHRASE
from corral_desktop import app
from corral_desktop.shell import PAGES


async def _until(condition):
    while not condition():
        await asyncio.sleep(0.05)


class Instruments:
    def __init__(self, desktop):
        self._window, self._shell, self._session = desktop.window, desktop.shell, desktop.session
        self._up, self._handshakes = set(), []
        self._framed = asyncio.Event()
        self._arrived, self._painted = [], {}
        self._watched = ""
        self._pulse = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        self._pulse.timeout.connect(self._on_pulse)
        self._session.agentChanged.connect(self._on_agent)
        self._window.frameSwapped.connect(self._on_frame)

    def _on_agent(self, agent):
        if agent.link.up and agent.id not in self._up:
            self._handshakes.append(time.monotonic())
        (self._up.add if agent.link.up else self._up.discard)(agent.id)

    def _on_frame(self):
        self._painted |= dict.fromkeys(self._arrived, time.monotonic())
        self._arrived.clear()
        self._framed.set()

    def _on_pulse(self):
        before, self._pulsed = self._pulsed, time.monotonic()
        self._stall = max(self._stall, self._pulsed - before)

    def _on_request(self, request):
        if request.reported.reason == "timed" and request.state is State.PENDING:
            self._arrived.append(request.id)

    async def _frame(self):
        self._framed.clear()
        self._window.update()
        await self._framed.wait()

    async def watch(self):
        """Start to count handshakes, and to look for stalls."""
        self._handshakes, self._stall, self._pulsed = [], 0, time.monotonic()
        self._pulse.start()

    async def watched(self):
        self._pulse.stop()
        return {"handshakes": self._handshakes, "stall": 1000 * self._stall}

    async def connected(self, waiting):
        inbox, agents = self._shell.inbox, self._session.agents
        await _until(lambda: len(self._up) == len(agents) and inbox.waiting >= waiting)

    async def settled(self):
        """Once the work that follows a start and an unlock is over: two quiet seconds."""
        await asyncio.sleep(6)
        before = 0
        while time.process_time() - before > 0.1:
            before = time.process_time()
            await asyncio.sleep(2)

    async def disconnected(self):
        await _until(lambda: not self._up)

    async def heard(self, name, spend_id):
        store = self._session.owner.store
        agent_id = next(key for key, agent in self._session.agents.items() if agent.name == name)
        await _until(lambda: (found := store.request(agent_id, spend_id)) and not found.in_inbox)

    async def frames(self, count):
        """The CPU that it takes to step to the next request and paint its card."""
        inbox, samples = self._shell.inbox, []
        inbox.select(next(iter(inbox.rows)))
        for _ in range(count):
            begun = time.process_time()
            inbox.select(inbox.rows.neighbour(inbox.view.value("selected"), 1))
            await self._frame()
            samples.append(1000 * (time.process_time() - begun))
        return statistics.median(samples)

    async def time_cards(self):
        self._session.requestChanged.connect(self._on_request)

    async def painted(self, spend_id):
        """When the first frame after that request's arrival was on screen."""
        await _until(lambda: spend_id in self._painted)
        return self._painted.pop(spend_id)

    async def pages(self):
        """The CPU that each takes, from the click until its work is done and painted."""
        took = {}
        for page in (*PAGES[1:], PAGES[0]):
            begun = time.process_time()
            self._shell.go(page.name)
            await self._frame()
            model = self._shell.page(page.name)
            await _until(lambda m=model: not m.busy and m.view.value("ready") is not False)
            await self._frame()
            took[page.label] = 1000 * (time.process_time() - begun)
        return took

    async def freeze_all(self):
        agents = list(self._session.agents.values())
        return sum(each.ledger for each in await freezing.freeze(self._session.owner, agents))


start = app.Desktop.start


def started(desktop, passphrase):
    start(desktop, passphrase)
    serving = desktop.session.watch(serve(Instruments(desktop)))
    serving.add_done_callback(lambda task: (desktop.window.close(), task.result()))


if __name__ == "__main__":
    app.Desktop.start = started
    sys.exit(app.run(Path(sys.argv[1]), PASSPHRASE))

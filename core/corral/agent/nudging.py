"""Telling the owner's phone that something waits. What it is, only the app shows."""

import asyncio
import logging
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE
from typing import TYPE_CHECKING

from msgspec import json

from corral.agent.nudge_sender import BAD_URL
from corral.model.nudges import QUIET, parse_url
from corral.model.spends import State
from corral.protocol.nudging import SetNudges
from corral.tasks import Tasks, nap

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

SEND_TIMEOUT = 45
_FIRST_RETRY = 30
log = logging.getLogger(__name__)


class Nudging:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._journal = daemon.journal
        self._tasks = Tasks()
        self._sending = asyncio.Lock()
        self._changed = asyncio.Event()
        self.setting = self._journal.fact("nudges", SetNudges, SetNudges())
        self.fault = ""  # of the last try

    def start(self) -> None:
        self._journal.listeners.add(self._changed.set)
        self._tasks.persist(self._run)

    async def close(self) -> None:
        self._journal.listeners.discard(self._changed.set)
        await self._tasks.close()

    def configure(self, setting: SetNudges) -> None:
        if setting.url:
            parse_url(setting.url)
        if setting.changed > self.setting.changed:
            self._journal.save_fact("nudges", setting)
            self.setting, self.fault = setting, ""

    async def test(self) -> str:
        return await self._send("This is a test from {}. Nothing needs you.")

    def _due(self) -> float | None:
        """When to nudge next. Each cause counts once, and one nudge covers all that wait."""
        if not self.setting.url:
            return None
        last = self._journal.fact("nudged", float, 0)
        causes = [
            spend.created + self.setting.after
            for record in self._journal.open.values()
            if (spend := record.spend).state is State.PENDING and spend.created > last
        ]
        if (trip := self._daemon.spending.braking.trip) and trip.time > last:
            causes.append(trip.time)
        return max(min(causes), last + QUIET) if causes else None

    @property
    def _news(self) -> str:
        braked = self._daemon.spending.braking.trip
        news = "A brake has frozen {}." if braked else "{} is waiting for you."
        return f"{news} Open Corral on your computer."

    async def _run(self) -> None:
        pause, retry_at = _FIRST_RETRY, 0.0
        while True:
            due, now = self._due(), time.time()
            if due is not None and self.fault:
                due = max(due, retry_at)
            if due is None or due > now:
                await nap(self._changed, due and due - now)
            elif await self._send(self._news):
                retry_at, pause = time.time() + pause, min(2 * pause, QUIET)
            else:
                self._journal.save_fact("nudged", now)
                pause = _FIRST_RETRY

    async def _send(self, text: str) -> str:
        """The name is the owner's own word for this agent. Gives the fault, if there is one."""
        job = json.encode((self.setting.url, text.format(self._daemon.name or "An agent")))
        async with self._sending:
            self.fault = await _deliver(job)
        if self.fault:
            log.warning("A nudge was not sent: %s", self.fault)
        self._journal.save_fact("nudge_tried", time.time())  # which tells the owner of `fault`
        return self.fault


async def _deliver(job: bytes) -> str:
    # As the daemon's user and by a pipe, so the harness sees no URL. Apprise's log may hold one.
    program = sys.executable, "-P", "-m", "corral.agent.nudge_sender"
    child = await asyncio.create_subprocess_exec(
        *program, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL
    )
    try:
        async with asyncio.timeout(SEND_TIMEOUT):
            await child.communicate(job)
    except TimeoutError:
        pass
    finally:
        if child.returncode is None:
            child.kill()
        status = await child.wait()
    return {0: "", BAD_URL: "bad_url"}.get(status, "not_taken")

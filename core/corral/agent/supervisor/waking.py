"""Handing the harness one thing at a time to think about, the owner's messages first."""

import asyncio
import os
from collections.abc import Callable

from msgspec import Struct, json

from corral.agent.journal import Journal
from corral.agent.supervisor.log import Log
from corral.agent.supervisor.shell import Shell, Tail, sh
from corral.agent.supervisor.user import Child
from corral.model.errors import CorralError
from corral.protocol.computer import ending
from corral.protocol.messages import MAX_SAID, Said
from corral.protocol.skills import time_after
from corral.tasks import nap

WAKE_LIMIT = 1800
_MAX_WAITING = 100


class Wake(Struct, frozen=True):
    source: str  # "owner", "schedule", or what others caused: "mail" or "peer"
    text: str


class Waker:
    """Each wake is handed over at most once: doing an instruction twice can cost money."""

    def __init__(self, journal: Journal, log: Log) -> None:
        self._journal, self._log = journal, log
        self._waiting: dict[Wake, Callable[[], bool]] = {}  # in order, with whether it still counts
        self._news = asyncio.Event()
        self._read = journal.fact("woken", int, 0)  # the last chat message dealt with
        self._up = False
        self._harness: Child | None = None

    def add(self, text: str, source: str, wanted: Callable[[], bool]) -> bool:
        """Each source has room of its own, so that peers cannot crowd the schedule out."""
        self._drop_unwanted()
        if (wake := Wake(source, text)) not in self._waiting:
            if sum(each.source == source for each in self._waiting) >= _MAX_WAITING:
                return False
            self._waiting[wake] = wanted
            self._news.set()
        return True

    def _drop_unwanted(self) -> None:
        self._waiting = {wake: wanted for wake, wanted in self._waiting.items() if wanted()}

    def forget(self) -> None:
        """A first harness is not to act on all that was said before it existed."""
        self._waiting.clear()
        self._read = self._last_said()
        self._journal.save_fact("woken", self._read)

    def set_up(self, up: bool, harness: Child | None = None) -> None:
        self._up, self._harness = up, harness
        self._news.set()

    def _last_said(self) -> int:
        return next((sequence for sequence, _ in self._journal.notes(Said, limit=1)), 0)

    def _take(self) -> Wake | None:
        while notes := self._journal.notes(Said, after=self._read, limit=20):
            for sequence, said in notes:
                self._read = sequence
                if said.by_owner:
                    self._journal.save_fact("woken", self._read)
                    return Wake("owner", said.text)
        self._drop_unwanted()
        if wake := next(iter(self._waiting), None):
            del self._waiting[wake]
        return wake

    async def run(self, shell: Shell, command: str) -> None:
        self._journal.listeners.add(self._news.set)
        try:
            while True:
                try:
                    if not (wake := self._take() if self._up else None):
                        await nap(self._news, None)
                    elif command:
                        await self._run_command(shell, command, wake)
                    elif self._harness:
                        self._harness.stdin.write(json.encode(wake) + b"\n")
                        await self._harness.stdin.drain()
                except ConnectionError:
                    self._log.note("A wake was lost: the harness has closed its input.")
                except (CorralError, OSError) as error:
                    self._log.note(f"A wake was lost: {error}")
                    await asyncio.sleep(1)  # the cause, such as a full disk, may last
        finally:
            self._journal.listeners.discard(self._news.set)

    async def _run_command(self, shell: Shell, command: str, wake: Wake) -> None:
        answer, before = Tail(MAX_SAID), self._last_said()

        def out(data: bytes) -> None:
            answer(data)
            self._log.write(data)

        self._log.note(f"Woken by the {wake.source}.")
        status = await shell.run(
            sh(command),
            WAKE_LIMIT,
            out,
            self._log.write,
            env={"CORRAL_WAKE_SOURCE": wake.source},
            stdin=wake.text.encode(),
        )
        if status != 0:
            how = "ran out of time" if status is None else ending(status)
            self._log.note(f"The wake command {how}.")
        elif wake.source == "owner" and (text := answer.text.strip()):
            since = self._journal.notes(Said, after=before, limit=100)
            if all(said.by_owner for _, said in since):  # else it has answered for itself
                when = time_after([said for _, said in self._journal.notes(Said, limit=1)])
                self._journal.announce(Said(os.urandom(16).hex(), when, False, text))

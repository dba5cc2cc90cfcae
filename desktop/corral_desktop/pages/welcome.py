"""First run: new keys, restored keys, or the demo."""

import asyncio
import subprocess
import sys
import time

from PySide6.QtCore import Slot
from PySide6.QtGui import QGuiApplication

from corral.keys import words
from corral.model.errors import CorralError
from corral_desktop.dialogs.keys import new_passphrase, offer_keyring
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, ViewModel

_CREATE = {"Words": "Write down", "Quiz": "Check", "Seal": "Protect"}
_RESTORE = {"Restore": "Enter words", "Seal": "Protect"}
_DEMO_PATIENCE = 20


class Welcome(ViewModel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._route, self._at = _CREATE, -1
        self._fresh = self._words = ""
        self._asked: list[int] = []
        self.show(keyring=False, words=[], asked=[])
        self._move(0)

    def _move(self, by: int) -> None:
        self._at += by
        step = list(self._route)[self._at] if self._at >= 0 else "Start"
        self.report()
        self.show(
            words=self._fresh.split() if step == "Words" else [],
            asked=[position + 1 for position in self._asked],
            steps=list(self._route.values()),
            done=self._at,
            step=step,
        )
        if step == "Seal":
            offer_keyring(self)

    @Slot()
    def back(self) -> None:
        self._move(-1)

    @Slot()
    def create(self) -> None:
        # Kept across Back, so that words already on paper stay the right ones.
        self._fresh = self._fresh or words.new_words()
        self._route = _CREATE
        self._move(1)

    @Slot()
    def restore(self) -> None:
        self._route = _RESTORE
        self._move(1)

    @Slot()
    def written(self) -> None:
        self._asked = words.quiz()
        self._move(1)

    @Slot(list)
    def check(self, answers: list[str]) -> None:
        with self.reporting():
            words.check_quiz(self._fresh, dict(zip(self._asked, answers, strict=True)))
            self._words = self._fresh
            self._move(1)

    @Slot(str)
    def enter(self, text: str) -> None:
        with self.reporting():
            self._words = words.parse_words(text)
            self._move(1)

    @Slot(str, str, bool)
    def seal(self, passphrase: str, repeated: str, by_keyring: bool) -> None:
        async def work(_progress: Progress) -> None:
            await self.owner.keys.create(
                self._words, new_passphrase(passphrase, repeated, by_keyring)
            )
            self._fresh = self._words = ""
            if self._route is _RESTORE:
                from corral_desktop.dialogs.network_forms import discover

                discover(self.session)
            await self.session.read_vault()

        self.run(work, "Sealing your keys")

    @Slot()
    def demo(self) -> None:
        self.run(self._start_demo, "Starting the demo, in a window of its own")

    async def _start_demo(self, _progress: Progress) -> None:
        """Busy until its window takes the keyboard from ours. It outlives this one."""
        command = [sys.executable, "-m", "corral_desktop", "demo"]
        self.demo_process = await asyncio.to_thread(subprocess.Popen, command)
        give_up = time.monotonic() + _DEMO_PATIENCE
        while QGuiApplication.focusWindow() and not self.session.closing:
            if self.demo_process.poll() is not None or time.monotonic() > give_up:
                break
            await asyncio.sleep(0.1)
        if self.demo_process.poll():
            raise CorralError(
                "demo_failed", "The demo did not start. Run `corral demo` in a terminal to see why."
            )

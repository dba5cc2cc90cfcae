"""First run: new keys, restored keys, joining as a second computer, or the demo."""

import asyncio
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Slot
from PySide6.QtGui import QGuiApplication

from corral.keys import words
from corral.model.errors import CorralError
from corral.tasks import imported
from corral_desktop.dialogs.base import Picking
from corral_desktop.dialogs.keys import new_passphrase, offer_keyring
from corral_desktop.language import tr, trn
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress

if TYPE_CHECKING:
    from corral.owner.joining import Invitation

_CREATE = {"words": tr("Write down"), "quiz": tr("Check"), "seal": tr("Protect")}
_RESTORE = {"restore": tr("Enter words"), "seal": tr("Protect")}
_JOIN = {"name": tr("Protect"), "code": tr("Exchange"), "compare": tr("Check")}
_DEMO_PATIENCE = 20


class Welcome(Picking):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._route, self._at = _CREATE, -1
        self._fresh = self._words = ""
        self._asked: list[int] = []
        self._passphrase: str | None = None
        self._invitation: Invitation | None = None
        self.show(keyring=False, words=[], asked=[], name=platform.node())
        self._move(0)

    def _move(self, by: int) -> None:
        self._at += by
        step = list(self._route)[self._at] if self._at >= 0 else "start"
        self.report()
        self.show(
            words=self._fresh.split() if step == "words" else [],
            asked=[position + 1 for position in self._asked],
            steps=list(self._route.values()),
            done=self._at,
            step=step,
        )
        if step in ("seal", "name"):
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

        self.run(work, tr("Sealing your keys"))

    @Slot()
    def join(self) -> None:
        self._route = _JOIN
        self._move(1)

    @Slot(str, str, str, bool)
    def apply(self, name: str, passphrase: str, repeated: str, by_keyring: bool) -> None:
        async def work(_progress: Progress) -> None:
            self._passphrase = new_passphrase(passphrase, repeated, by_keyring)
            await imported("corral.owner.joining")
            from corral.owner import joining

            applicant = await joining.apply(self.owner, name, self._passphrase)
            self.show(name=applicant.name, code=applicant.code, check=applicant.check)
            self._move(1)

        self.run(work, tr("Making this computer's keys"))

    @Slot(str)
    def openInvitation(self, text: str) -> None:
        async def work(_progress: Progress) -> None:
            from corral.owner import joining

            if not text.strip():
                raise CorralError("bad_file", tr("Choose the file that your other computer wrote."))
            file = Path(text.strip()).expanduser()
            invitation = await joining.read_invitation(self.owner, file, self._passphrase)
            self._invitation, fleet = invitation, invitation.fleet
            about = trn(
                "The invitation lists {n} agent of {address}.",
                "The invitation lists {n} agents of {address}.",
                len(fleet.agents),
                address=fleet.address,
            )
            self.show(fleet=about, fleetCheck=invitation.check)
            self._move(1)

        self.run(work, tr("Opening the invitation"))

    @Slot()
    def accept(self) -> None:
        async def work(_progress: Progress) -> None:
            from corral.owner import joining

            if self._invitation:
                await joining.accept(self.owner, self._invitation, self._passphrase)
                self._passphrase = self._invitation = None
                await self.session.read_vault()

        self.run(work, tr("Joining"))

    @Slot()
    def demo(self) -> None:
        self.run(self._start_demo, tr("Starting the demo, in a window of its own"))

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
                "demo_failed",
                tr("The demo did not start. Run `corral demo` in a terminal to see why."),
            )

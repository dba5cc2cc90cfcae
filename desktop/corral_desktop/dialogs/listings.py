"""Lists that take asking around, and so are made only when the owner opens them."""

import asyncio

from PySide6.QtCore import Slot

from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner.doctor import examining
from corral.owner.doctor.findings import Level
from corral_desktop import wording
from corral_desktop.dialogs.base import Dialog
from corral_desktop.language import tr
from corral_desktop.session import Session

_LEVELS = {
    Level.OK: (tr("Fine"), "ok"),
    Level.WARNING: (tr("Warning"), "caution"),
    Level.PROBLEM: (tr("Problem"), "danger"),
}


class Listing(Dialog):
    source = "dialogs/ListDialog.qml"

    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session)
        self._reading: asyncio.Task[None] | None = None
        self.show(title=title, text="", entries=[])
        self.reload()

    async def read(self) -> None:
        raise NotImplementedError

    @Slot()
    def reload(self) -> None:
        """Not through `run`: it changes nothing, so the owner may leave at any time."""

        async def reading() -> None:
            try:
                await self.read()
            except CorralError as error:
                self.report(error)
            self.show(progress="")

        if not self._reading or self._reading.done():
            self.report()
            self.show(progress=tr("Asking around"))
            self._reading = self.session.watch(reading())

    def retire(self) -> None:
        if self._reading:
            self._reading.cancel()
        super().retire()


class Doctor(Listing):
    async def read(self) -> None:
        findings = await examining.examine(self.owner)
        self.show(
            text=examining.summary(findings),
            entries=[
                wording.entry(
                    visible(each.subject),
                    visible(f"{each.message}\n{each.remedy}".strip(), lines=True),
                    badge=_LEVELS[each.level][0],
                    tone=_LEVELS[each.level][1],
                )
                for each in findings
            ],
        )

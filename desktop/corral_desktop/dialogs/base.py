"""What all dialogs share, and the plain form that most of them are."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import ClassVar, NamedTuple

from PySide6.QtCore import Slot

from corral.model.errors import CorralError
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, ViewModel

_POLL_SECONDS = 2


class Dialog(ViewModel):
    source: ClassVar[str]  # its QML file

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._poll: asyncio.Task[None] | None = None
        self._retired = False

    def open(self) -> None:
        self.refresh()
        self.session.dialogOpened.emit(self)

    @Slot()
    def close(self) -> None:
        self.session.dialogClosed.emit(self)

    def retire(self) -> None:
        """It is off the screen. Work in hand goes on, and a failure of it is still told."""
        self._retired = True
        self.poll(None)
        if not self.busy:
            self.deleteLater()

    def finished(self, outcome: str | CorralError) -> None:
        if self._retired:
            if isinstance(outcome, CorralError):
                self.session.orphaned.emit(outcome)
            self.deleteLater()

    def poll(self, look: Callable[[], Awaitable[object]] | None) -> None:
        """Keep calling `look` while this is open, in place of the one before."""
        if self._poll:
            self._poll.cancel()
        self._poll = self.session.watch(self._looking(look)) if look and not self._retired else None

    async def _looking(self, look: Callable[[], Awaitable[object]]) -> None:
        failing = False
        while True:
            try:
                await look()
                if failing:
                    self.report()
                failing = False
            except CorralError as error:
                failing = True
                self.report(error)
            await asyncio.sleep(_POLL_SECONDS)


class Field(NamedTuple):
    label: str
    hint: str = ""
    text: str = ""
    placeholder: str = ""
    options: tuple[dict[str, str], ...] = ()  # makes it a drop-down, with `text` chosen


class Answers(NamedTuple):
    texts: list[str]  # in the order of the fields
    option: bool
    progress: Progress


class Form(Dialog):
    """Asks, then does one thing. It closes, unless that gives a result to read."""

    source = "dialogs/FormDialog.qml"

    def __init__(
        self,
        session: Session,
        work: Callable[[Answers], Awaitable[str | None]],
        *,
        title: str,
        text: str = "",
        action: str,
        tone: str = "accent",
        fields: tuple[Field, ...] = (),
        option: str = "",
    ) -> None:
        super().__init__(session)
        self._work = work
        self.show(title=title, text=text, action=action, tone=tone, option=option)
        self.show(fields=[field._asdict() | {"options": list(field.options)} for field in fields])

    @Slot(list, bool)
    def submit(self, texts: list[str], option: bool) -> None:
        async def work(progress: Progress) -> str | None:
            result = await self._work(Answers(texts, option, progress))
            if not result:
                self.close()
            return result

        self.run(work)

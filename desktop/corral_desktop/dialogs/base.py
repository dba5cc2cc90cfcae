"""What all dialogs share, and the plain form that most of them are."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import ClassVar, NamedTuple

from PySide6.QtCore import Qt, Signal, Slot
from PySide6.QtWidgets import QFileDialog

from corral.model.errors import CorralError
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, ViewModel

_POLL_SECONDS = 2


class Question(NamedTuple):
    """Asked in the middle of a dialog's work, in place of its content."""

    title: str
    text: str
    action: str
    tone: str = "accent"
    code: str = ""  # to be compared, sign by sign
    secret: bool = False  # the answer is a password
    facts: tuple[dict[str, str], ...] = ()


class Picking(ViewModel):
    """Has fields that take a path."""

    picked = Signal(str, str)  # a field's label, and a path for it

    @Slot(str, str)
    def browse(self, kind: str, label: str) -> None:
        picker = self._picker = QFileDialog(None, label)
        picker.setWindowModality(Qt.WindowModality.ApplicationModal)
        if kind == "save":
            picker.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            picker.setOption(QFileDialog.Option.DontConfirmOverwrite)
        else:
            modes = QFileDialog.FileMode
            picker.setFileMode(modes.Directory if kind == "folder" else modes.ExistingFile)
        picker.fileSelected.connect(lambda path: self.picked.emit(label, path))
        self.destroyed.connect(picker.deleteLater)
        picker.show()


class Dialog(Picking):
    source: ClassVar[str]  # its QML file

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._poll: asyncio.Task[None] | None = None
        self._retired = False
        self._answers: asyncio.Queue[str | None] = asyncio.Queue()
        self._declined = False
        self._show_question(None)

    def _show_question(self, question: Question | None) -> None:
        if question:
            self.show(question=question._asdict() | {"facts": list(question.facts)})
        self.show(asking=bool(question))

    async def ask(self, question: Question) -> str | None:
        """None for a no, which is also the answer once the dialog or the window has gone."""
        if self._retired or self.session.closing:
            return None
        self._answers = asyncio.Queue()
        waiting = self.session.watch(self._answers.get())
        self._show_question(question)
        await asyncio.wait([waiting])
        self._show_question(None)
        answer = None if waiting.cancelled() else waiting.result()
        self._declined = answer is None
        return answer

    async def confirm(self, question: Question) -> bool:
        return await self.ask(question) is not None

    async def may_write(self, path: Path) -> bool:
        """Asks first, if something is there."""
        text = tr("{path} exists already.", path=path)
        question = Question(tr("Replace that file?"), text, tr("Replace"), "danger")
        return not await asyncio.to_thread(path.exists) or await self.confirm(question)

    @Slot(str)
    def answer(self, text: str) -> None:
        self._answers.put_nowait(text)

    @Slot()
    def decline(self) -> None:
        self._answers.put_nowait(None)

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
        self.decline()
        if not self.busy:
            self.deleteLater()

    def finished(self, outcome: str | CorralError) -> None:
        if self._retired:
            if isinstance(outcome, CorralError):
                self.session.orphaned.emit(outcome)
            self.close()  # again, for the pages that show what it has changed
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
    secret: bool = False
    browse: str = ""  # it takes a path: "file", "folder" or "save"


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
        done: str = "",  # the title above a result
        untried: str = "",  # the notice for an adapter that has never met its live service
    ) -> None:
        super().__init__(session)
        self._work = work
        self.show(title=title, text=text, action=action, tone=tone, option=option, output="")
        self.show(done=done or title, untried=untried)
        self.show(fields=[field._asdict() | {"options": list(field.options)} for field in fields])

    @Slot(list, bool)
    def submit(self, texts: list[str], option: bool) -> None:
        async def work(progress: Progress) -> str | None:
            self._declined = False
            result = await self._work(Answers(texts, option, progress))
            if not (result or self._declined):
                self.close()
            return result

        self.run(work)

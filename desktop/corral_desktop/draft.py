"""A text that the owner edits here and that is kept elsewhere."""

from collections.abc import Awaitable, Callable

from PySide6.QtCore import QObject, Slot

from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, ViewModel


class Draft(ViewModel):
    """For `DraftPanel.qml`. Nothing can be typed over a text that has not been read."""

    def __init__(
        self, session: Session, parent: QObject, keep: Callable[[str, Progress], Awaitable[str]]
    ) -> None:
        super().__init__(session, parent)
        self._keep = keep
        self._saved = self._draft = ""
        self.show(loaded=False)
        self.refresh()

    def arrived(self, text: str) -> None:
        """An edit in hand stays."""
        if self._draft == self._saved:
            self._draft = text
        self._saved = text
        self.show(loaded=True)
        self.refresh()

    def refresh(self) -> None:
        self.show(draft=self._draft, changed=self._draft != self._saved)

    @Slot(str)
    def edit(self, text: str) -> None:
        self._draft = text
        self.report()
        self.refresh()

    @Slot()
    def revert(self) -> None:
        self.edit(self._saved)

    @Slot()
    def save(self) -> None:
        async def work(progress: Progress) -> str:
            outcome = await self._keep(text, progress)
            self._saved = text
            return outcome

        text = self._draft
        self.run(work, tr("Saving it"))

"""Locks the keys when nobody has touched the window for a while."""

import time

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QWindow

from corral_desktop.session import Session

_INPUT = {
    QEvent.Type.KeyPress,
    QEvent.Type.MouseButtonPress,
    QEvent.Type.Wheel,
    QEvent.Type.TouchBegin,
}


class AutoLock(QObject):
    """Counts by the wall clock, since a monotonic one stands still while a laptop sleeps."""

    def __init__(self, session: Session, window: QWindow) -> None:
        super().__init__(session)
        self._session = session
        self._touch()
        session.ticked.connect(self._check)
        session.lockChanged.connect(self._touch)
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent, /) -> bool:
        if event.type() in _INPUT:
            self._check()  # the first key after waking must not count as presence
            self._touch()
        return False

    def _touch(self) -> None:
        self._touched = time.time()

    def _check(self) -> None:
        settings = self._session.owner.store.settings
        if not settings.demo and 0 < settings.auto_lock <= time.time() - self._touched:
            self._session.lock()

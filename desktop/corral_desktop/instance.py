"""One window to a data folder. The CLI takes no part in this."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, Qt, Signal
from PySide6.QtGui import QWindow
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from corral.model.errors import CorralError
from corral_desktop.language import tr

_PATIENCE = 10  # seconds for a window that is still opening, or finishing its work
_TURN_MS = 100


def bring_forward(window: QWindow) -> None:
    window.setWindowStates(window.windowStates() & ~Qt.WindowState.WindowMinimized)
    window.setVisible(True)
    window.raise_()
    window.requestActivate()


class Instance(QObject):
    wanted = Signal()  # Corral was started again

    def __init__(self, home: Path) -> None:
        super().__init__()
        self._home = home
        # Sockets lie where every user can make one, so the name is new at each start.
        self._address = home / "window.address"
        self._lock = QLockFile(str(home / "window.lock"))
        # Qt never takes a lock that a living process holds open. So every lock may count as old,
        # and one that was left behind is no obstacle, whatever process or computer it names.
        self._lock.setStaleLockTime(1)
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._answer)

    def claim(self, *, call: bool) -> bool:
        """False if a window is open already. With `call`, that one comes to the front."""
        with suppress(OSError):  # the lock then fails
            self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        give_up = time.monotonic() + _PATIENCE
        while not self._lock.tryLock(_TURN_MS):
            if self._lock.error() is not QLockFile.LockError.LockFailedError:
                raise CorralError(
                    "system",
                    tr(
                        "Corral cannot write in {home}. Check its owner and free space.",
                        home=self._home,
                    ),
                )
            if not call or self._call():
                return False
            if time.monotonic() > give_up:
                raise CorralError(
                    "already_open",
                    tr(
                        "Corral is already running on this data folder, and may be finishing its "
                        "work. Look for its window, or try again in a moment."
                    ),
                )
        if left_behind := self._name():
            QLocalServer.removeServer(left_behind)
        with suppress(OSError):  # on a full disk it opens, and only cannot be called
            self._address.write_bytes(secrets.token_bytes(8))
            self._server.listen(self._name())
        return True

    def _name(self) -> str:
        try:
            return f"corral-{self._address.read_bytes()[:8].hex()}"
        except OSError:
            return ""

    def _call(self) -> bool:
        caller = QLocalSocket()
        caller.connectToServer(self._name())
        # Only a window that has heard hangs up.
        return caller.waitForConnected(_TURN_MS) and caller.waitForDisconnected(1000 * _PATIENCE)

    def _answer(self) -> None:
        while caller := self._server.nextPendingConnection():
            caller.close()
            caller.deleteLater()
        self.wanted.emit()

    def stop_answering(self) -> None:
        """A start from now on waits for the lock, and then opens a window of its own."""
        self._server.close()

    def release(self) -> None:
        self.stop_answering()
        self._lock.unlock()

"""The tray icon and desktop notifications."""

import sys
import threading
from contextlib import suppress

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QGuiApplication, QWindow
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from corral_desktop.instance import bring_forward
from corral_desktop.language import tr, trn
from corral_desktop.shell import Shell

_GATHER_MS = 300  # requests that arrive together make one notification
_BODY = tr("Open Corral to see to it.")  # fixed: desktops render markup here, never in a title


def _send_over_dbus(title: str) -> None:
    """Qt notifies only through a tray, and GNOME has none."""
    from jeepney import DBusAddress, new_method_call  # type: ignore[import-untyped]
    from jeepney.io.blocking import open_dbus_connection  # type: ignore[import-untyped]

    name = "org.freedesktop.Notifications"
    service = DBusAddress("/org/freedesktop/Notifications", name, name)
    body: tuple[object, ...] = ("Corral", 0, "corral", title, _BODY, [], {}, -1)
    # KeyError: there is no session bus, and so nobody to tell.
    with suppress(KeyError, OSError, RuntimeError), open_dbus_connection() as bus:
        bus.send_and_get_reply(new_method_call(service, "Notify", "susssasa{sv}i", body), timeout=5)


class Tray(QObject):
    def __init__(self, shell: Shell, window: QWindow) -> None:
        super().__init__(shell)
        self._shell, self._window = shell, window
        self._arrived: list[str] = []
        self._page = "inbox"  # the one that the latest notification is about
        self._gather = QTimer(self, singleShot=True, interval=_GATHER_MS)
        self._gather.timeout.connect(self._notify)
        self._menu = QMenu()
        self._menu.addAction(tr("Open Corral")).triggered.connect(self._raise)
        self._menu.addAction(tr("Lock")).triggered.connect(shell.lock)
        self._menu.addAction(tr("Freeze all…")).triggered.connect(self._freeze_all)
        self._menu.addSeparator()
        self._menu.addAction(tr("Quit")).triggered.connect(lambda: QGuiApplication.exit())
        self.icon = QSystemTrayIcon(QGuiApplication.windowIcon(), self)
        self.icon.setContextMenu(self._menu)
        self.icon.activated.connect(self._activated)
        self.icon.messageClicked.connect(self._open_page)
        shell.inbox.arrived.connect(self._on_arrival)
        shell.inbox.alerts.raised.connect(self._tell)
        shell.clusterAlerted.connect(lambda title: self._tell(title, "clusters"))
        shell.inbox.waitingChanged.connect(self._count)
        self._count(shell.inbox.waiting)
        self.icon.setVisible(QSystemTrayIcon.isSystemTrayAvailable())

    def hold_window(self) -> None:
        """The window stays here, and returns when it is closed. Without a tray it is minimised."""
        if self.icon.isVisible():
            QGuiApplication.setQuitOnLastWindowClosed(False)
        else:
            self._window.showMinimized()

    def _count(self, waiting: int) -> None:
        self.icon.setToolTip(
            trn("Corral: {n} waiting for you", "Corral: {n} waiting for you", waiting)
        )

    def _on_arrival(self, key: str) -> None:
        self._arrived.append(key)
        if not self._gather.isActive():
            self._gather.start()

    def _notify(self) -> None:
        # Worded only now, in case the lock has turned meanwhile.
        title = self._shell.inbox.headline(self._arrived)
        self._arrived = []
        if title:
            self._tell(title)

    def _tell(self, title: str, page: str = "inbox") -> None:
        self._shell.announced.emit(title)
        if self._shell.store.settings.notifications and not self._window.isActive():
            self._page = page
            self.send(title)

    def send(self, title: str) -> None:
        if sys.platform == "linux" and not self.icon.isVisible():
            threading.Thread(target=_send_over_dbus, args=(title,), daemon=True).start()
        else:
            self.icon.showMessage(title, _BODY, self.icon.icon())

    def _activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason is QSystemTrayIcon.ActivationReason.Trigger:
            self._raise()

    def _raise(self) -> None:
        bring_forward(self._window)

    def _open_page(self) -> None:
        self._shell.go(self._page)
        self._raise()

    def _freeze_all(self) -> None:
        self._raise()
        self._shell.freezeAll()

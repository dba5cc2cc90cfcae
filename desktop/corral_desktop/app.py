"""Start-up and shut-down. The first frame is painted from the store before anything else runs."""

import builtins
import gc
import linecache
import os
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSize, Qt, QTimer, QUrl
from PySide6.QtGui import QFont, QFontDatabase, QIcon, QPixmap
from PySide6.QtQml import QQmlApplicationEngine
from PySide6.QtQuick import QQuickWindow
from PySide6.QtWidgets import QApplication, QMessageBox

import corral_qml
from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral_desktop.images import Icons, QrCodes, app_icon
from corral_desktop.instance import Instance, bring_forward
from corral_desktop.language import install, tr
from corral_desktop.session import Session
from corral_desktop.shell import Shell

MAIN = Path(corral_qml.__file__).with_name("Main.qml")
_PAINT_PATIENCE_MS = 1000  # a window that opens minimised or off screen never paints
_MESSAGE_MS = 15_000
_BROKEN = CorralError(
    "broken_install",
    tr("Corral could not load its window. Your money is not affected. Reinstall it."),
)


class Desktop:
    """The window of one owner."""

    def __init__(self, home: Path, *, hidden: bool = False) -> None:
        self.session = Session(Owner(home))
        self.shell = Shell(self.session, _mono_font())
        self.broken = False
        self._engine = QQmlApplicationEngine()
        self._engine.addImageProvider("icon", Icons())
        self._engine.addImageProvider("qr", QrCodes())
        self._engine.exit.connect(self._on_broken)
        self._engine.setInitialProperties({"shell": self.shell})
        self._engine.load(QUrl.fromLocalFile(MAIN))
        window = next(iter(self._engine.rootObjects()), None)
        if not isinstance(window, QQuickWindow) or self.broken:
            self.dispose()
            raise _BROKEN
        self.window = window
        if not hidden:
            window.show()

    def _on_broken(self, _status: int) -> None:
        self.broken = True  # the engine ends the event loop by itself

    def paint(self) -> None:
        """Return once the first frame is on screen. Input waits until there is a loop for it."""
        waiting = QEventLoop()
        self.window.frameSwapped.connect(waiting.quit, Qt.ConnectionType.QueuedConnection)
        QTimer.singleShot(_PAINT_PATIENCE_MS, waiting, waiting.quit)
        waiting.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)

    def start(self, passphrase: str | None) -> None:
        """Bring up all that the first frame did without. Needs an asyncio loop."""
        from corral_desktop.autolock import AutoLock
        from corral_desktop.tray import Tray

        QApplication.setWindowIcon(QIcon(QPixmap.fromImage(app_icon(QSize(128, 128)))))
        self.tray = Tray(self.shell, self.window)
        AutoLock(self.session, self.window)
        if not self.window.isVisible():
            self.tray.hold_window()
        self.window.activeChanged.connect(self.shell.inbox.card.disarm)
        self.shell.start(passphrase)

    def dispose(self) -> None:
        """QML goes first, so that no binding outlives the view model that it reads."""
        from shiboken6 import delete

        delete(self._engine)
        delete(self.session)


def application() -> QApplication:
    # PySide's import hook reads and keeps the source of every module, for an option unused here.
    builtins.__import__ = vars(builtins)["__orig_import__"]
    linecache.clearcache()
    # Widgets, because the tray icon's menu is one.
    app = QApplication(["corral"])
    app.setApplicationName("Corral")
    install(app)
    app.setDesktopFileName("corral")
    if sys.platform == "linux" and QFontDatabase.hasFamily("Inter"):
        app.setFont(QFont("Inter"))
    return app


def run(home: Path, passphrase: str | None, *, to_tray: bool = False) -> int:
    gc.disable()  # nothing made on the way to the first frame is garbage
    app = application()
    instance = Instance(home)
    try:
        if not instance.claim(call=not to_tray):
            print("Corral is open already.", file=sys.stderr)
            return 0
        return _show(app, instance, Desktop(home, hidden=to_tray), passphrase)
    except CorralError as error:
        failure = error
    finally:
        instance.release()
    return _fail(failure)


def _show(app: QApplication, instance: Instance, desktop: Desktop, passphrase: str | None) -> int:
    instance.wanted.connect(lambda: bring_forward(desktop.window))
    if desktop.window.isVisible():
        desktop.paint()
    gc.freeze()
    gc.enable()
    # A frame calls into Python many times, and each call waits this long for an importing thread.
    sys.setswitchinterval(0.0005)

    import asyncio

    from corral_desktop.loop import Loop

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: app.exit())
    with Loop(app) as loop:
        asyncio.set_event_loop(loop)
        loop.call_soon(desktop.start, passphrase)
        loop.run_forever()
        app.setQuitOnLastWindowClosed(False)
        instance.stop_answering()
        desktop.window.hide()
        closing = loop.create_task(desktop.session.close())
        closing.add_done_callback(lambda _: loop.stop())
        while not closing.done():  # a second signal must not cut an approval short
            loop.run_forever()
        closing.result()
    broken = desktop.broken
    desktop.dispose()
    if broken:
        raise _BROKEN
    return 0


def _mono_font() -> str:
    if sys.platform == "linux" and QFontDatabase.hasFamily("JetBrains Mono"):
        return "JetBrains Mono"
    return QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()


def _fail(error: CorralError) -> int:
    print(f"corral: {error.message}", file=sys.stderr)
    if not (os.isatty(2) or QApplication.platformName() == "offscreen"):
        box = QMessageBox(QMessageBox.Icon.Critical, "Corral", error.message)
        box.setTextFormat(Qt.TextFormat.PlainText)
        QTimer.singleShot(_MESSAGE_MS, box, box.accept)  # there may be nobody to close it
        box.exec()
    return 1

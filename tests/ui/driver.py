"""Drives the real window as a person would: by what it shows, with mouse and keys."""

import re
import time

from PySide6.QtCore import QCoreApplication, QEvent, QEventLoop, QPointF, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtQml import QQmlExpression, QQmlProperty, qmlContext
from PySide6.QtTest import QTest

PATIENCE = 40


def spin(milliseconds=10):
    # Not QTest.qWait, which holds the GIL and so starves every worker thread.
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def until(condition, explain=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited in vain. {explain()}"
        spin()
    return value


def walk(item):
    for child in item.childItems():
        if child.isVisible():
            yield child
            yield from walk(child)


def name_of(item):
    """What a screen reader would call it."""
    return QQmlProperty.read(item, "Accessible.name", qmlContext(item))


class Driver:
    def __init__(self, desktop):
        self.desktop = desktop
        self.window = desktop.window
        self.owner = desktop.session.owner

    def items(self):
        return list(walk(self.window.contentItem()))

    def labels(self):
        return [item for item in self.items() if item.inherits("QQuickText")]

    def texts(self):
        return [text for item in self.labels() if (text := item.property("text"))]

    def shows(self, part):
        return any(part in text for text in self.texts())

    def renders_markup(self):
        """Whether any text on screen is in a format other than plain."""
        return any(
            QQmlExpression(qmlContext(item), item, "textFormat !== 0").evaluate()[0]
            for item in self.labels()
            if not item.inherits("QQuickPlaceholderText")  # Qt's own, and only ever our words
        )

    def qr_address(self):
        """The address in the QR code on screen."""
        images = (item for item in self.items() if item.inherits("QQuickImage"))
        sources = " ".join(item.property("source").toString() for item in images)
        return re.search(r"image://qr/ethereum:(0x\w{40})@\d+", sources)[1]

    def until(self, condition):
        return until(condition, lambda: f"The window shows: {self.texts()}")

    def wait_for(self, work):
        task = self.desktop.session.watch(work)
        self.until(task.done)
        return task.result()

    def see(self, part):
        self.until(lambda: self.shows(part))

    def gone(self, part):
        self.until(lambda: not self.shows(part))

    def text_of(self, object_name):
        found = [item for item in self.items() if item.objectName() == object_name]
        return found[-1].property("text") if found else None

    def popup(self):
        """The topmost. They are children of the overlay."""
        layers = self.window.contentItem().childItems()
        shown = (item for layer in layers for item in layer.childItems() if item.isVisible())
        return next((item for item in reversed([*shown]) if item.inherits("QQuickPopupItem")), None)

    def find(self, name, kinds=("QQuickAbstractButton", "QQuickComboBox")):
        """The topmost control of this accessible name, unless a dialog is in the way."""
        found = [
            item
            for item in walk(self.popup() or self.window.contentItem())
            if any(map(item.inherits, kinds)) and name in (name_of(item), item.property("text"))
        ]
        return found[-1] if found else None

    def ready(self, name, *kinds):
        def enabled():
            item = self.find(name, *kinds)
            return item if item and item.isEnabled() else None

        return self.until(enabled)

    def point(self, item):
        self.window.grabWindow()  # lays out whatever has just changed
        parent = item.parentItem()
        while parent and parent.metaObject().indexOfMethod("reveal(QQuickItem*)") < 0:
            parent = parent.parentItem()
        if parent:
            parent.reveal(item)
        return item.mapToScene(QPointF(min(item.width() / 2, 40), item.height() / 2)).toPoint()

    def click(self, name, times=1):
        point = self.point(self.ready(name))
        for _ in range(times):
            QTest.mouseClick(self.window, Qt.MouseButton.LeftButton, pos=point)

    def pick(self, part):
        """Click the list row that shows this."""

        def row():
            rows = (item for item in self.items() if item.objectName() == "row")
            return next((item for item in rows if part in name_of(item)), None)

        QTest.mouseClick(self.window, Qt.MouseButton.LeftButton, pos=self.point(self.until(row)))

    def choose(self, name, option):
        self.click(name)
        self.click(option)

    def settings(self, section):
        self.click("Settings")
        self.click(section)

    def fill(self, name, text):
        field = self.ready(name, ("QQuickTextInput", "QQuickTextEdit"))
        QTest.mouseClick(self.window, Qt.MouseButton.LeftButton, pos=self.point(field))
        self.press("Ctrl+A", "Backspace")
        self.type(text)

    def type(self, text):
        for char in text:
            for kind in (QEvent.Type.KeyPress, QEvent.Type.KeyRelease):
                event = QKeyEvent(kind, 0, Qt.KeyboardModifier.NoModifier, char)
                QCoreApplication.sendEvent(self.window, event)

    def press(self, *sequences):
        for sequence in sequences:
            keys = QKeySequence(sequence)[0]
            QTest.keyClick(self.window, keys.key(), keys.keyboardModifiers())
            spin(0)

    def repeat(self, sequence):
        """One more of the presses that a held key sends."""
        keys = QKeySequence(sequence)[0]
        for press in (False, True):
            QTest.simulateEvent(self.window, press, keys.key(), keys.keyboardModifiers(), "", True)

    @property
    def focused(self):
        return name_of(self.window.activeFocusItem())

    def tab_to(self, name):
        for _ in range(80):
            if self.focused == name:
                return
            self.press("Tab")
        raise AssertionError(f"Tab never reaches {name}")

"""What every screen owes to someone with a keyboard, a screen reader or a small window."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QAccessible
from PySide6.QtQml import QQmlProperty
from shiboken6 import isValid

from ui.driver import until, walk

_CONTROLS = "QQuickAbstractButton", "QQuickComboBox", "QQuickTextInput", "QQuickTextEdit"
_NO_ROLES = QAccessible.Role.NoRole, QAccessible.Role.Client
_MOST_STOPS = 200


def _name(item):
    face = QAccessible.queryAccessibleInterface(item)
    return face.text(QAccessible.Text.Name) if face else ""


def _called(item):
    return f"{item.metaObject().className().partition('_')[0]} “{_name(item)[:60]}”"


def _box(item):
    return item.mapRectToScene(QRectF(0, 0, item.width(), item.height()))


def _above(item):
    while item := item.parentItem():
        yield item


def _frames(item):
    """All that cuts it off: the window, and whatever clips."""
    return [each for each in _above(item) if each.clip() or not each.parentItem()]


def _is_control(item):
    return any(map(item.inherits, _CONTROLS))


def _placing(item):
    """Above and below may be scrolled to. Nothing scrolls sideways."""
    box, scrolls = _box(item).adjusted(1, 1, -1, -1), False
    for frame in _frames(item):
        room, scrolls = _box(frame), scrolls or frame.inherits("QQuickFlickable")
        if box.left() < room.left() or box.right() > room.right():
            yield "is cut off at the side"
        elif not scrolls and (box.top() < room.top() or box.bottom() > room.bottom()):
            yield "is cut off above or below"
    panel = next((each for each in _above(item) if each.inherits("QQuickRectangle")), None)
    if panel and panel.width() > 200 and box.right() > _box(panel).right():
        yield "sticks out of its panel"


def _naming(item):
    face = QAccessible.queryAccessibleInterface(item)
    if not face or face.role() in _NO_ROLES:
        yield "has no role"
    if not _name(item).strip():
        yield "has no name"


def _rings(item):
    """The borders of two pixels on it, in it or around it."""
    near = [*walk(item), *list(_above(item))[:2], item.property("background") or item]
    boxes = (each for each in near if each.inherits("QQuickRectangle"))
    return sum(QQmlProperty.read(each, "border.width") == 2 for each in boxes)


def _in_view(item):
    box = _box(item)
    frames = map(_box, _frames(item))
    return all(
        room.intersected(box).height() >= min(box.height(), room.height() / 2) - 1
        for room in frames
    )


def _strays(ui, item):
    """Whether it has scrolled, though the keyboard is in what its top would show."""
    scrolled = item.inherits("QQuickFlickable") and item.property("contentY")
    bottom = _box(ui.window.activeFocusItem()).bottom()
    return scrolled and bottom + scrolled + 16 < _box(item).bottom()


def _by_keyboard(ui, scope, controls):
    """Tab goes once around, and so ends where it began."""
    stops = []
    for _ in range(_MOST_STOPS):
        ui.press("Tab")
        if (item := ui.window.activeFocusItem()) in stops:
            break
        stops.append(item)
        faults = list(_naming(item))
        faults += ["shows no focus ring"] * (not _rings(item))
        faults += ["has the keyboard, out of view"] * (not _in_view(item))
        faults += ["is behind the dialog"] * (scope not in _above(item))
        yield from ((item, fault) for fault in faults)
    stops = [*filter(isValid, stops)]
    for item in filter(isValid, controls):
        # A list is one stop: arrows move in it, and its keys do what its rows' buttons do.
        listed = any(each.inherits("QQuickListView") for each in _above(item))
        sorts = QAccessible.queryAccessibleInterface(item).role() == QAccessible.Role.ColumnHeader
        if item.isEnabled() and item not in stops and not (listed or sorts):
            yield item, "is never reached by Tab"
    for item in walk(scope):
        overflows = item.inherits("QQuickFlickable") and (
            item.property("contentHeight") > item.height() + 1
        )
        if overflows and not any(item == each or item in _above(each) for each in stops):
            before = item.property("contentY")
            ui.press(*["Down"] * 12)
            try:  # a list follows its selection on a later frame
                until(lambda item=item, before=before: item.property("contentY") != before)
            except AssertionError:
                yield item, "cannot be scrolled by keyboard"


def faults_of(ui):
    """Of the open dialog, or else of the whole window. What changed under a look is no fault."""
    return (first := _look(ui)) and first & _look(ui)


def _look(ui):
    ui.window.grabWindow()  # lays out whatever has just changed
    scope = ui.popup() or ui.window.contentItem()
    items = list(walk(scope))
    controls = [item for item in items if _is_control(item)]
    found = [(item, fault) for item in controls for fault in (*_naming(item), *_placing(item))]
    for item in items:
        if item.inherits("QQuickText") and item.property("text"):
            found += [(item, fault) for fault in _placing(item)]
    if ui.popup():
        found += [(item, "opens scrolled for no reason") for item in items if _strays(ui, item)]
    faults = {f"{_called(item)} {fault}" for item, fault in found}
    return faults | {
        f"{_called(item)} {fault}" for item, fault in _by_keyboard(ui, scope, controls)
    }

"""The list model behind every list in the window."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from PySide6.QtCore import (
    QAbstractListModel,
    QByteArray,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
    Slot,
)

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class Row(NamedTuple):
    """What `ListRow.qml` shows."""

    title: str
    aside: str
    subtitle: str
    status: str
    symbol: str
    tone: str


class Rows(QAbstractListModel, Generic[T]):
    """Sorted items. A change touches one row, and only rows on screen are ever worded."""

    def __init__(
        self, parent: QObject, order: Callable[[T], Any], render: Callable[[T], NamedTuple]
    ) -> None:
        super().__init__(parent)
        self._order, self._render = order, render
        self._items: dict[str, T] = {}
        self._sorted: list[tuple[Any, str]] = []

    def __len__(self) -> int:
        return len(self._sorted)

    def __contains__(self, key: str) -> bool:
        return key in self._items

    def __getitem__(self, key: str) -> T:
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return (key for _, key in self._sorted)

    def reset(self, items: dict[str, T]) -> None:
        self.beginResetModel()
        self._items = items
        self._sorted = sorted((self._order(item), key) for key, item in items.items())
        self.endResetModel()

    def become(self, items: dict[str, T]) -> None:
        """Like `reset`, but a list that is being read keeps its place."""
        if not self._items:
            self.reset(items)
        for key in self._items.keys() - items.keys():
            self.discard(key)
        for key, item in items.items():
            if key in self._items and self._order(self._items[key]) == self._order(item):
                self._items[key] = item
            else:
                self.put(key, item)
        self.reword()

    def put(self, key: str, item: T) -> None:
        place = self._order(item), key
        at = self.position(key)
        if at >= 0 and self._sorted[at] == place:
            self._items[key] = item
            self.dataChanged.emit(self.index(at), self.index(at))
            return
        self.discard(key)
        at = bisect_left(self._sorted, place)
        self.beginInsertRows(_ROOT, at, at)
        self._items[key] = item
        self._sorted.insert(at, place)
        self.endInsertRows()

    def discard(self, key: str) -> None:
        if (at := self.position(key)) >= 0:
            self.beginRemoveRows(_ROOT, at, at)
            del self._items[key], self._sorted[at]
            self.endRemoveRows()

    def reword(self) -> None:
        """Word the rows on screen again, as time passes or the lock turns."""
        if self._sorted:
            self.dataChanged.emit(self.index(0), self.index(len(self._sorted) - 1))

    @Slot(str, result=int)
    def position(self, key: str) -> int:
        if key not in self._items:
            return -1
        return bisect_left(self._sorted, (self._order(self._items[key]), key))

    @Slot(str, int, result=str)
    def neighbour(self, key: str, step: int) -> str:
        """The key `step` rows from this one, stopping at the ends."""
        if not self._sorted:
            return ""
        return self._sorted[max(0, min(self.position(key) + step, len(self._sorted) - 1))][1]

    def rowCount(self, /, parent: Index = _ROOT) -> int:
        return len(self._sorted)

    def roleNames(self, /) -> dict[int, QByteArray]:
        return {Qt.ItemDataRole.UserRole: QByteArray(b"row")}

    def data(self, index: Index, /, role: int = Qt.ItemDataRole.UserRole) -> dict[str, object]:
        key = self._sorted[index.row()][1]
        return self._render(self._items[key])._asdict() | {"key": key}

"""The address book. Only the rows that have been scrolled to are read."""

from PySide6.QtCore import Property, QObject, QTimer, Slot

from corral.model.tags import folded
from corral.model.text import visible
from corral.owner.payees.book import TOPIC, Book, Stored
from corral.owner.payees.entries import Entry
from corral_desktop import wording
from corral_desktop.dialogs import payee_forms
from corral_desktop.language import tr
from corral_desktop.rows import Row, Rows
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel

_PAGE = 100
_TYPING_MS = 120


def _row(stored: Stored) -> Row:
    entry = stored.entry
    mark = ("EVM" if entry.on_evm else "Xahau", "", "muted")
    if not stored.signed:
        mark = (tr("Not signed"), "triangle-alert", "danger")
    subtitle = " · ".join(filter(None, (wording.short(entry.address), ", ".join(entry.tags))))
    return Row(visible(entry.name), "", visible(subtitle), *mark)


class Payees(ViewModel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._rows = Rows[Stored](self, lambda stored: folded(stored.entry.name), _row)
        self._words = self._selected = ""
        self._count = 0
        self._soon_again = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._soon_again.timeout.connect(self._reload)
        session.touched.connect(self._on_touch)
        session.keysChanged.connect(self._reload)
        self._reload()

    def _get_rows(self) -> QObject:
        return self._rows

    rows = Property(QObject, _get_rows, constant=True)

    def _page(self, after: str = "", limit: int = _PAGE) -> dict[str, Stored]:
        if not self.session.has_device:
            return {}
        found = Book(self.owner).search(self._words, after=after, limit=limit)
        return {each.entry.name: each for each in found}

    def _on_touch(self, topic: str) -> None:
        if topic == TOPIC:
            self._soon_again.start()

    @Slot()
    def _reload(self) -> None:
        self._count = Book(self.owner).count()
        self._rows.reset(self._page(limit=max(_PAGE, self._rows.position(self._selected) + _PAGE)))
        self.refresh()

    def refresh(self) -> None:
        if self._selected not in self._rows:
            self._selected = next(iter(self._rows), "")
        entry, signed = self._rows[self._selected] if self._selected else (Entry("", ""), True)
        tag = tr("None") if entry.destination_tag is None else str(entry.destination_tag)
        facts = {
            tr("Destination tag"): "" if entry.on_evm else tag,
            tr("Tags"): ", ".join(entry.tags),
            tr("Can be paid on"): tr("Any EVM network") if entry.on_evm else "Xahau",
        }
        self.show(
            readable=self.session.has_device,
            count=self._count,
            selected=self._selected,
            name=visible(entry.name),
            address=wording.address(visible(entry.address[:64])),
            facts=list(wording.facts(facts)),
            signed=signed,
        )

    @Slot(str)
    def search(self, words: str) -> None:
        self._words, self._selected = words, ""
        self._soon_again.start()

    @Slot(str)
    def select(self, key: str) -> None:
        self._selected = key
        self.refresh()

    @Slot()
    def more(self) -> None:
        if len(self._rows) >= _PAGE:
            for key, stored in self._page(self._rows.neighbour("", len(self._rows))).items():
                self._rows.put(key, stored)

    @Slot()
    def add(self) -> None:
        payee_forms.save(self.session, Entry("", ""))

    @Slot()
    def edit(self) -> None:
        if self._selected in self._rows:
            payee_forms.save(self.session, self._rows[self._selected].entry)

    @Slot()
    def remove(self) -> None:
        if self._selected:
            payee_forms.remove(self.session, self._selected)

    @Slot()
    def importFile(self) -> None:
        payee_forms.import_file(self.session)

    @Slot()
    def exportFile(self) -> None:
        payee_forms.export_file(self.session)

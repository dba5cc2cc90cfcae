"""A past payment's card, to read."""

from PySide6.QtCore import Property, QObject

from corral.owner.records import Request
from corral_desktop.dialogs.base import Dialog
from corral_desktop.pages.card import Card
from corral_desktop.session import Session


class Inspect(Dialog):
    source = "dialogs/RequestDialog.qml"

    def __init__(self, session: Session, request: Request) -> None:
        super().__init__(session)
        self._card = Card(session, self)
        self._card.present(request)

    def _get_card(self) -> QObject:
        return self._card

    card = Property(QObject, _get_card, constant=True)

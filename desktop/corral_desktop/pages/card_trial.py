"""Simulating the one card that is shown. However many requests wait, no other is tried."""

import time
from collections.abc import Callable

from corral.model.simulations import Simulation
from corral.owner import simulating
from corral.owner.cards import Card
from corral.owner.records import Request
from corral_desktop import wording
from corral_desktop.session import Session

_SETTLING = 0.2  # seconds: a card that is only scrolled past costs no call
_FRESH = 60


def _subject(request: Request) -> object:
    return wording.key(request), request.reported.payment


class Trial:
    def __init__(self, session: Session, changed: Callable[[], None]) -> None:
        self._session, self._changed = session, changed
        self._wanted: Card | None = None
        self._running = False
        self._tried: object = None
        self._result: Simulation | None = None
        self._at = 0.0

    def result(self, request: Request) -> Simulation | None:
        return self._result if self._tried == _subject(request) else None

    def follow(self, card: Card | None) -> None:
        self._wanted = card
        due = card and (not self.result(card.request) or time.monotonic() > self._at + _FRESH)
        if card and due and not (self._running or self._session.closing):
            self._running = True
            self._session.watch(self._run(_subject(card.request)))

    async def _run(self, subject: object) -> None:
        import asyncio

        await asyncio.sleep(_SETTLING)
        if (card := self._wanted) and _subject(card.request) == subject:
            self._result = await simulating.simulate(self._session.owner, card)
            self._tried, self._at = subject, time.monotonic()
        self._running = False
        self._changed()

"""What these tabs share: they ask the daemon only while they are on screen."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from PySide6.QtCore import QObject, Slot

from corral.model.errors import CorralError
from corral.model.text import visible
from corral_desktop import wording
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel

_RETRY_SECONDS = 2


class Look(NamedTuple):
    ask: Callable[[], Awaitable[None]]
    every: float | None = None  # seconds between asks; None: once each time the tab shows


class Tab(ViewModel):
    """One for each agent, and kept, so that a draft outlives a look at something else."""

    def __init__(self, session: Session, parent: QObject, agent_id: str) -> None:
        super().__init__(session, parent)
        self.agent_id = agent_id
        self.on_screen = False
        self._looking: list[asyncio.Task[None]] = []
        self._troubles: dict[Look, CorralError] = {}
        self._heard = 0.0
        self.show(loaded=False)
        self._show_trouble()
        session.lockChanged.connect(self.reload)
        session.dialogClosed.connect(self.reload)  # it may have changed what this shows

    def looks(self) -> list[Look]:
        """What to ask for now. All that a daemon writes may name an amount: not while locked."""
        return []

    def set_on_screen(self, on_screen: bool) -> None:
        if on_screen != self.on_screen:
            self.on_screen = on_screen
            self.reload()

    @Slot()
    def reload(self) -> None:
        for task in self._looking:
            task.cancel()
        self._looking, self._troubles = [], {}
        self._show_trouble()
        if self.on_screen and self.agent_id in self.session.agents and not self.session.closing:
            self._looking = [self.session.watch(self._follow(look)) for look in self.looks()]
            self.refresh()

    async def _follow(self, look: Look) -> None:
        while True:
            pause = look.every
            try:
                await look.ask()
            except CorralError as error:
                self._troubles[look], pause = error, _RETRY_SECONDS
            else:
                self._troubles.pop(look, None)
                self._heard = time.time()
                self.show(loaded=True)
            self._show_trouble()
            if pause is None:
                return
            await asyncio.sleep(pause)

    def _show_trouble(self) -> None:
        error = next(iter(self._troubles.values()), None)
        self.show(
            trouble=wording.stale(wording.message(error), self._heard) if error else "",
            troubleDetail=visible(error.detail) if error and not self.session.locked else "",
        )

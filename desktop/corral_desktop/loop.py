"""asyncio on Qt's event loop, at a cost that does not grow with the number of agents."""

import heapq
import itertools
import math
from asyncio import Handle
from collections import deque
from collections.abc import Callable
from contextvars import Context
from typing import Any

import qasync  # type: ignore[import-untyped]
from PySide6.QtCore import QCoreApplication, Qt, QTimer

_TURN = 0.004  # seconds of callbacks, after which Qt sees to input, sockets and painting
_FEW = 64


class Loop(qasync.QEventLoop):  # type: ignore[misc]
    """All callbacks share one Qt timer.

    qasync starts a timer for each and keeps it when cancelled, and Qt walks its whole list of
    timers at every start and stop. Each session has a few, and each call leaves one behind.
    """

    def __init__(self, app: QCoreApplication, **options: bool) -> None:
        self._due: deque[Handle] = deque()
        self._later: list[tuple[float, int, Handle]] = []
        self._order = itertools.count()
        self._sweep_at = _FEW
        self._ring_at = math.inf
        self._bell = QTimer(singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._bell.timeout.connect(self._turn)
        super().__init__(app, **options)

    def call_later(
        self, delay: float, callback: Callable[..., Any], *args: Any, context: Context | None = None
    ) -> Handle:
        """qasync's `call_soon` and `call_at` both end here."""
        handle, when = Handle(callback, args, self, context), 0.0
        if delay <= 0:
            self._due.append(handle)
        else:
            heapq.heappush(self._later, (when := self.time() + delay, next(self._order), handle))
            if len(self._later) > self._sweep_at:
                self._later = sorted(each for each in self._later if not each[2].cancelled())
                self._sweep_at = _FEW + 2 * len(self._later)
        self._ring(when)
        return handle

    def _ring(self, when: float) -> None:
        if when < self._ring_at:
            self._ring_at = when
            self._bell.start(math.ceil(1000 * min(max(0, when - self.time()), 3600)))

    def _turn(self) -> None:
        self._ring_at, now = 0, self.time()  # nothing rings before the turn is over
        try:
            while self._later and self._later[0][0] <= now:
                self._due.append(heapq.heappop(self._later)[2])
            while self._due and self.time() < now + _TURN:
                if not (handle := self._due.popleft()).cancelled():
                    handle._run()
        finally:
            self._ring_at = math.inf
            if self._due or self._later:
                self._ring(0 if self._due else self._later[0][0])

    def close(self) -> None:
        super().close()
        self._bell.stop()
        self._bell.deleteLater()  # or the collector might end it on another thread
        self._ring_at = 0
        self._due.clear()
        self._later.clear()

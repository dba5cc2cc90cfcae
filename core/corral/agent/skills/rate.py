"""How fast an agent may add to what is kept for good."""

import time
from collections import deque

from corral.model.errors import CorralError
from corral.model.text import format_duration, roughly

_LIMITS = ((30, 60), (1000, 86400))  # so many, in so many seconds


class Rate:
    def __init__(self, things: str) -> None:
        self._things = things
        self._times: deque[float] = deque(maxlen=max(count for count, _ in _LIMITS))

    def take(self) -> None:
        now = time.monotonic()
        for count, seconds in _LIMITS:
            if len(self._times) >= count and (left := self._times[-count] + seconds - now) > 0:
                raise CorralError(
                    "too_fast",
                    f"The limit is {count} {self._things} in {format_duration(seconds)}, so this "
                    f"one was not kept. Try again in {roughly(left + 1)}.",
                )
        self._times.append(now)

"""How long to wait before starting again what has ended."""

_FIRST, _LONGEST = 0.5, 60.0
_STEADY = 60  # a run of this many seconds wipes the slate


class Backoff:
    def __init__(self) -> None:
        self._delay = 0.0

    def after(self, seconds_run: float) -> float:
        steady = seconds_run >= _STEADY
        self._delay = _FIRST if steady else min(max(self._delay * 2, _FIRST), _LONGEST)
        return self._delay

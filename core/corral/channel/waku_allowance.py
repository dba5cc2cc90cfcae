"""How a process spends its node's messages, of which RLN allows 100 in 10 minutes."""

import time
from collections import deque
from functools import cache

from corral.channel.waku_packet import MAX_DATA
from corral.model.errors import CorralError

PERIOD = 600
SPARE = 50  # the part that bulk and calls to absent daemons may use; the rest is for approvals
BULK = 2**15  # bytes


class Allowance:
    def __init__(self) -> None:
        self.absent: set[bytes] = set()  # the daemons that left their last call unanswered
        self._spent: deque[float] = deque(maxlen=SPARE)
        self._promised: deque[float] = deque(maxlen=SPARE)  # to bulk that may not have left yet

    def spend(self) -> None:
        self._spent.append(time.monotonic())

    def spare(self) -> int:
        since = time.monotonic() - PERIOD
        return SPARE - max(sum(t > since for t in each) for each in (self._spent, self._promised))

    def admit(self, size: int) -> None:
        """Bulk is refused, not queued: in an ordered stream an approval would wait behind it."""
        if size <= BULK:
            return
        cost = size // MAX_DATA + 1
        if cost > self.spare():
            raise CorralError(
                "rate_limited",
                "That is more than Logos Messaging can carry now without holding up approvals, so "
                "it was not sent. Try again in 10 minutes, or reach the agent another way.",
            )
        self._promised.extend([time.monotonic()] * cost)


@cache
def allowance_at(_url: str) -> Allowance:
    """It outlives the links to that node, which come and go."""
    return Allowance()

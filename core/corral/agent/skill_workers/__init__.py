"""The parts of skills that run as the harness's user, each in a process of its own.

A worker reads its job as one line of JSON. It refuses by ending with `REFUSED`, and the error as
the last line of its standard error.
"""

import json
import signal
import sys
from collections.abc import Callable

from corral.model.errors import CorralError

REFUSED = 3


def work(**tasks: Callable[..., None]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that drafts are cleared away
    job = json.loads(sys.stdin.buffer.readline())
    try:
        tasks[job.pop("task")](**job)
    except CorralError as error:
        print(f"\n{json.dumps(error.to_json())}", file=sys.stderr)
        sys.exit(REFUSED)

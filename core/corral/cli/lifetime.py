"""Running until told to stop, for the daemon and the sandbox."""

import asyncio
import os
import signal
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


def until_stopped(work: Coroutine[Any, Any, object], *, watch_input: bool = False) -> int:
    """SIGTERM and SIGINT cancel `work`; so does the end of standard input, if it is watched."""

    async def main() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)

        def cancel_once() -> None:
            if not task.cancelling():
                task.cancel()

        def stop(*_signal: object) -> None:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(cancel_once)

        def read_to_end() -> None:
            while os.read(0, 4096):
                pass
            stop()

        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stop)
        if watch_input:
            threading.Thread(target=read_to_end, daemon=True).start()
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(main())
    return 0

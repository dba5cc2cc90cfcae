"""The asyncio idioms that both the owner's side and the daemon lean on."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

from corral.model.errors import CorralError

T = TypeVar("T")
# One thread: two that enter a library with import cycles, as xrpl-py has, can deadlock.
_importer = ThreadPoolExecutor(1, "importer")
_imported: dict[str, ModuleType] = {}
# True within a `persist` loop and whatever it starts: work that no person has just asked for.
unattended = ContextVar("unattended", default=False)


class Tasks:
    """Background tasks that end together. One that crashes is logged and harms no other."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.ensure_future(work)
        self._running.add(task)
        task.add_done_callback(self._ended)
        return task

    def persist(self, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """For a loop that has to outlive any one fault: it is logged, and the loop starts again."""

        async def run() -> None:
            pause = 1
            unattended.set(True)
            while True:
                try:
                    return await work()
                except CorralError as error:
                    logging.getLogger("corral").warning("%s Trying again.", error.message)
                except Exception:
                    logging.getLogger("corral").exception("A background task starts again")
                await asyncio.sleep(pause)
                pause = min(2 * pause, 30)

        return self.spawn(run())

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logging.getLogger("corral").error("A background task failed", exc_info=error)

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


async def nap(wake: asyncio.Event, seconds: float | None) -> bool:
    """Sleep until woken or for `seconds`, and say whether it was woken."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await wake.wait()
    woken = wake.is_set()
    wake.clear()
    return woken


async def imported(name: str) -> ModuleType:
    """Import on a thread, so that the event loop goes on answering and painting."""
    if name not in _imported:
        loop = asyncio.get_running_loop()
        _imported[name] = await loop.run_in_executor(_importer, import_module, name)
    return _imported[name]

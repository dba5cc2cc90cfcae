"""What is installed on this machine, and how much of it is in use."""

import asyncio
import platform
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta, json

from corral import __version__
from corral.agent.supervisor.shell import Shell, Tail, errand
from corral.model.errors import CorralError
from corral.protocol.computer import Computer, Harness, Part

_PARTS_LIFETIME = 60
_PARTS = json.Decoder(Annotated[list[Part], Meta(max_length=100)])


class Machine:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._parts: list[Part] = []
        self._stale_at = 0.0
        self._looking = asyncio.Lock()

    def forget(self) -> None:
        self._stale_at = 0.0

    async def report(self, harness: Harness, shell: Shell | None) -> Computer:
        async with self._looking:
            if shell and time.monotonic() >= self._stale_at:
                self._stale_at = time.monotonic() + _PARTS_LIFETIME
                with suppress(CorralError, ValueError, RecursionError):
                    await shell.run(errand("parts"), 10, found := Tail(2**15))
                    self._parts = _PARTS.decode(found.data)
        return await asyncio.to_thread(self._measure, harness)

    def _measure(self, harness: Harness) -> Computer:
        import psutil

        memory, disk = psutil.virtual_memory(), psutil.disk_usage(str(self._home))
        ours = [
            Part("Corral", __version__),
            Part("Python", platform.python_version()),
            Part(platform.system(), platform.release()),
        ]
        return Computer(
            harness=harness,
            parts=ours + self._parts,
            cpu_count=psutil.cpu_count() or 1,
            cpu_percent=min(100.0, max(0.0, psutil.cpu_percent(0.2))),
            memory_total=memory.total,
            memory_free=memory.available,
            disk_total=disk.total,
            disk_free=disk.free,
        )

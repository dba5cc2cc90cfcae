"""A running sandbox as a host: each daemon is a process of the sandbox's, in a folder under it."""

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, json

from corral.hosts.build import Build
from corral.hosts.interface import Needs, Part, Progress
from corral.model.errors import CorralError

SOCKET = "host.sock"
_SCHEME = "sandbox:"
_STARTING = "Starting the daemon"


class Ask(Struct, frozen=True):
    action: Literal["reach", "provide", "pairing_code", "remove"]
    slot: Annotated[str, Meta(pattern=r"\A[a-z0-9][a-z0-9-]{0,63}\Z")] = "none"
    keep: tuple[Part, ...] = ()


class Answer(Struct, frozen=True):
    result: str = ""
    failure: str = ""


def address_of(folder: Path) -> str:
    return f"{_SCHEME}{folder}"


def is_sandbox(address: str) -> bool:
    return address.startswith(_SCHEME)


class SandboxHost:
    """It runs the Corral that the sandbox runs, so it has no other build to go to or from."""

    python = ""

    def __init__(self, address: str) -> None:
        self.address = address
        self._socket = Path(address.removeprefix(_SCHEME), SOCKET)

    async def reach(self) -> None:
        await self._ask(Ask("reach"))

    async def check(self, needs: Needs) -> list[str]:
        await self.reach()
        return []

    def steps(self, needs: Needs) -> list[str]:
        return [_STARTING]

    async def provide(self, slot: str, needs: Needs, progress: Progress) -> None:
        progress(_STARTING)
        await self._ask(Ask("provide", slot))

    async def pairing_code(self, slot: str) -> str:
        return await self._ask(Ask("pairing_code", slot))

    async def fill(self, slot: str, archive: Path) -> None:
        raise CorralError("copy_failed", "A sandbox takes no folder. Copy into the workspace.")

    async def upgrade(self, slot: str, build: Build, progress: Progress) -> bool:
        await self.reach()
        return False

    async def settle(self, slot: str) -> None:
        pass

    async def roll_back(self, slot: str) -> bool:
        return False

    async def remove(self, slot: str, keep: Sequence[Part], *, retrying: bool = False) -> str:
        return await self._ask(Ask("remove", slot, tuple(keep)))

    async def aclose(self) -> None:
        pass

    async def _ask(self, ask: Ask) -> str:
        if sys.platform == "win32":
            raise CorralError("not_linux", "No sandbox runs on Windows. Name a server: user@host.")
        try:
            reader, writer = await asyncio.open_unix_connection(os.path.realpath(self._socket))
            try:
                writer.write(json.encode(ask) + b"\n")
                answer = json.decode(await reader.readline(), type=Answer)
            finally:
                writer.close()
        except (OSError, ValueError):
            raise CorralError(
                "host_lost", f"The sandbox in {self._socket.parent} has ended. Start a new one."
            ) from None
        if answer.failure:
            raise CorralError("host_failed", "The sandbox could not do that.", answer.failure)
        return answer.result

"""The sandbox as a host. Its daemons outlive whoever asked for them, and end when it does."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from msgspec import json

from corral.agent.home import Home
from corral.agent.listening import pairing_code
from corral.channel.socket_file import bound_socket
from corral.hosts.sandbox import SOCKET, Answer, Ask, address_of
from corral.model.errors import CorralError
from corral.owner.records import Place
from corral.sandbox.daemons import DaemonProcess
from corral.tasks import Tasks


def place_of(folder: Path, daemon: DaemonProcess) -> Place:
    return Place(address_of(folder), "", daemon.home.name)


class _Host:
    def __init__(self, folder: Path, daemons: list[DaemonProcess]) -> None:
        self._folder, self._daemons = folder, daemons
        self._turn = asyncio.Lock()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            try:
                ask = json.decode(await reader.readline(), type=Ask)
                async with self._turn:
                    answer = Answer(await self._do(ask))
            except (CorralError, OSError, ValueError) as error:
                answer = Answer(failure=str(error) or "It took too long.")
            writer.write(json.encode(answer) + b"\n")

    async def _do(self, ask: Ask) -> str:
        home = self._folder / "agents" / ask.slot
        daemon = next((each for each in self._daemons if each.home == home), None)
        match ask.action:
            case "provide":
                await (daemon or self._start(home)).ready()
            case "pairing_code" if daemon:
                return pairing_code(Home(home), None)
            case "pairing_code":
                raise CorralError("not_on_host", "It has no such daemon.")
            case "remove" if daemon:
                await daemon.stop()
                self._daemons.remove(daemon)
                return self._clear(home, ask)
        return ""

    def _start(self, home: Path) -> DaemonProcess:
        name = home.name.rpartition("-")[0]
        daemon = DaemonProcess(name, home, None)
        self._daemons.append(daemon)
        return daemon

    def _clear(self, home: Path, ask: Ask) -> str:
        kept = self._folder / "removed" / ask.slot
        for part in ask.keep:
            if (home / part).exists():
                kept.mkdir(parents=True, exist_ok=True)
                (home / part).rename(kept / part)
        shutil.rmtree(home, ignore_errors=True)
        return str(kept) if kept.exists() else ""


@asynccontextmanager
async def serving(folder: Path, daemons: list[DaemonProcess]) -> AsyncIterator[None]:
    """It adds to `daemons` and takes from it. The caller stops those that are left."""
    host, tasks = _Host(folder, daemons), Tasks()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tasks.spawn(host.serve(reader, writer))

    with bound_socket(folder / SOCKET, 0o600) as bound:
        server = await asyncio.start_unix_server(accept, sock=bound)
        try:
            yield
        finally:
            server.close()
            await tasks.close()

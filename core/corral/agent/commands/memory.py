"""Making checkpoints, handing them out, and taking one in."""

import asyncio
import sys
from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.model.errors import CorralError
from corral.protocol.memory import (
    Adopt,
    FetchBlob,
    KeepCheckpoints,
    ListOffered,
    OfferPack,
    Release,
    ShareCheckpoints,
    TakeCheckpoint,
    Taken,
    TakeOver,
    WriteFile,
)
from corral.stores.folder import FolderStore
from corral.tasks import imported

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

_ADOPTION = "corral.agent.memory.adoption"  # slow to import, and used once in a daemon's life


async def _keep(daemon: "Daemon", command: KeepCheckpoints) -> None:
    await daemon.memory.configure(command)


async def _share(daemon: "Daemon", command: ShareCheckpoints) -> None:
    await daemon.memory.share(command.recipients)


async def _take(daemon: "Daemon", _: TakeCheckpoint) -> Taken:
    return await daemon.memory.checkpoint()


async def _fetch(daemon: "Daemon", command: FetchBlob) -> bytes | None:
    return await daemon.memory.blob(command.name)


async def _offered(daemon: "Daemon") -> FolderStore:
    await imported(_ADOPTION)
    from corral.agent.memory.adoption import offered

    return offered(daemon)


async def _list_offered(daemon: "Daemon", command: ListOffered) -> list[str]:
    return [blob.name for blob in await (await _offered(daemon)).list(command.agent)]


async def _offer(daemon: "Daemon", command: OfferPack) -> None:
    store = await _offered(daemon)
    await store.delete(command.name)
    await store.put(command.name, command.data)


async def _adopt(daemon: "Daemon", command: Adopt) -> bool:
    await imported(_ADOPTION)
    from corral.agent.memory.adoption import adopt

    return await adopt(daemon, command)


async def _take_over(daemon: "Daemon", _: TakeOver) -> None:
    daemon.restart.set()
    await asyncio.Future()


async def _release(daemon: "Daemon", _: Release) -> None:
    daemon.release()


async def _write_file(daemon: "Daemon", command: WriteFile) -> None:
    numbers = command.offset, int(command.last), command.mode, command.mtime
    program = [sys.executable, "-P", "-m", "corral.agent.memory.put_back", command.path.hex()]
    child = await daemon.harness_user.spawn([*program, *map(str, numbers)])
    try:
        child.stdin.write(command.data)
        child.stdin.close()
        if await child.wait():
            said = await child.stderr.read(500)
            raise CorralError("restore_failed", said.decode(errors="replace").strip())
    finally:
        await child.stop()


HANDLERS: Handlers = {
    KeepCheckpoints: _keep,
    ShareCheckpoints: _share,
    TakeCheckpoint: _take,
    FetchBlob: _fetch,
    ListOffered: _list_offered,
    OfferPack: _offer,
    Adopt: _adopt,
    TakeOver: _take_over,
    Release: _release,
    WriteFile: _write_file,
}

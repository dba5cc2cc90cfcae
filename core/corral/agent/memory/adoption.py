"""A fresh daemon takes in a checkpoint, and so becomes that agent.

All is prepared beside the daemon's own state and made ready by one rename; `take_over` does the
rest at the next start. Until then every step can be repeated from the beginning.
"""

import asyncio
import hashlib
import os
import shutil
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import DecodeError

from corral.agent import relaying
from corral.agent.journal import Journal
from corral.agent.memory import private
from corral.agent.memory.service import READERS
from corral.agent.memory.stores import opened
from corral.agent.memory.takeover import READY, STAGING
from corral.backup.format import Manifest
from corral.backup.reader import Files, Opened
from corral.backup.tree import Kind, malformed
from corral.channel.relays import shares_server
from corral.ledgers import loader
from corral.model.errors import CorralError
from corral.protocol.memory import Adopt
from corral.stores.folder import FolderStore
from corral.stores.interface import Store

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

# What steers the agent goes back in time with its workspace. The rest is a record of what has
# happened, money above all, and comes from the newest checkpoint.
_STEERING_FACTS = "name IN ('soul', 'harness', 'custom_skills')"
_STEERING_FILES = (private.FILES, "files.db", "notebook.db")
_IS_EMPTY = 'found=$(ls -A) && [ -z "$found" ]'
_EMPTY_IT = "chmod -R u+rwX . && find . -mindepth 1 -delete"


def offered(daemon: "Daemon") -> FolderStore:
    """Where pushed packs wait. Refused unless this daemon could adopt them."""
    if not daemon.held and (daemon.journal.latest(1) or daemon.journal.fact("adopted", str, "")):
        raise _not_fresh()
    staging = daemon.home.state / STAGING
    staging.mkdir(mode=0o700, exist_ok=True)
    return FolderStore(staging / "store")


async def adopt(daemon: "Daemon", command: Adopt) -> bool:
    """True if the daemon must now restart; False if it already runs on this state."""
    chosen, newest = Manifest.decode(command.chosen), Manifest.decode(command.newest)
    if chosen.agent != newest.agent:
        raise malformed("its journal is another agent's")
    mark = f"{command.epoch}-{hashlib.sha256(command.chosen + command.newest).hexdigest()}"
    async with daemon.adopting, AsyncExitStack() as stack:
        if daemon.journal.fact("adopted", str, "") == mark:
            return False
        stores: list[Store] = [offered(daemon)]
        for access in command.stores:
            stores.append(await stack.enter_async_context(await opened(access)))
        if not daemon.held and not await _in_workspace(daemon, _IS_EMPTY):
            raise _not_fresh()
        await daemon.hold()  # from here on, all that the workspace holds was put there by us
        daemon.journal.save_fact("adopted", "")
        state = daemon.home.state
        work = state / STAGING / "work"
        await asyncio.to_thread(_discard, state / READY, work)
        source = Opened(stores, chosen)
        await _unpack(Opened(stores, newest).private, work / "newest")
        await _unpack(source.private, work / "chosen")
        _merge(daemon, work / "newest", work / "chosen", command.epoch, mark)
        await _in_workspace(daemon, _EMPTY_IT)  # if this fails, restoring says so
        await source.workspace.restore(daemon.home.workspace, spawn=daemon.harness_user.spawn)
        # The first beat needs these slow imports, and the disk leaves the CPU free for them.
        await asyncio.gather(asyncio.to_thread(os.sync), loader.load())
        (work / "newest").rename(state / READY)
    return True


def _not_fresh() -> CorralError:
    return CorralError("not_fresh", "This daemon has an agent's data already. Use a new home.")


async def _in_workspace(daemon: "Daemon", script: str) -> bool:
    child = await daemon.harness_user.spawn(["/bin/sh", "-c", f"exec 2>/dev/null; {script}"])
    try:
        return await child.wait() == 0
    finally:
        await child.stop()


def _discard(ready: Path, work: Path) -> None:
    shutil.rmtree(work, ignore_errors=True)
    if ready.exists():
        ready.rename(work)  # so that half of it is never taken for ready
        shutil.rmtree(work)


async def _unpack(files: Files, into: Path) -> None:
    """A taken-over daemon may have written it, so it gets to name no file of this daemon's own."""
    entries = await files.entries()
    for entry in entries:
        top = entry.name.partition("/")[0]
        fitting = top == private.FILES or entry.kind == Kind.FILE
        if entry.kind == Kind.LINK or not private.belongs(top) or not fitting:
            raise malformed("its private part holds something that no daemon keeps")
    if all(entry.name != private.JOURNAL for entry in entries):
        raise malformed("it has no journal")
    await files.restore(into)


def _merge(daemon: "Daemon", newest: Path, chosen: Path, epoch: int, mark: str) -> None:
    """Turn `newest` into the state to run on."""
    for name in _STEERING_FILES:
        if (newest / name).exists():
            (newest / name).rename(chosen / f"unused-{name}")
        if (chosen / name).exists():
            (chosen / name).rename(newest / name)
    try:
        new, old = Journal(newest), Journal(chosen)
        with closing(new.database), closing(old.database), new.database.transaction():
            if epoch <= new.fact("epoch", int, 1):
                raise CorralError("old_epoch", "The checkpoint is of that epoch or a later one.")
            _take_facts(new, old, _STEERING_FACTS)
            readers = new.fact(READERS, set[str], set()) & old.fact(READERS, set[str], set())
            new.save_fact(READERS, sorted(readers))
            _keep_pairing(new, daemon)
            new.save_fact("epoch", epoch)
            new.save_fact("adopted", mark)
    except DecodeError:
        raise malformed("its journal cannot be read") from None


def _take_facts(journal: Journal, source: Journal, which: str) -> None:
    journal.database.run(f"DELETE FROM facts WHERE {which}")
    for row in source.database.run(f"SELECT name, body FROM facts WHERE {which}"):
        journal.database.run("INSERT INTO facts VALUES (?, ?)", *row)


def _keep_pairing(journal: Journal, daemon: "Daemon") -> None:
    admission, own = daemon.admission, relaying.joined(daemon.journal)
    _take_facts(journal, daemon.journal, f"({private.LOCAL_FACTS}) AND name != 'local/checkpoints'")
    if admission.authority:
        journal.save_fact("authority", admission.authority)
    journal.save_fact("devices", journal.fact("devices", dict[str, bytes], {}) | admission.devices)
    revoked = journal.fact("revoked_devices", set[str], set()) | admission.revoked
    journal.save_fact("revoked_devices", revoked)
    servers = [server for relay in own for server in relay.servers]
    others = [relay for relay in relaying.joined(journal) if not shares_server(relay, servers)]
    journal.save_fact("relays", [*own, *others])

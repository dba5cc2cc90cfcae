"""The daemon's checkpoints: when they are made, and where they are sent."""

import asyncio
import hashlib
import logging
import time
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING

from msgspec import json
from msgspec.structs import replace

from corral.agent.memory import private
from corral.agent.memory.stores import opened
from corral.keys.evm import EvmKey
from corral.keys.files import write_private
from corral.model.errors import CorralError
from corral.protocol.memory import KeepCheckpoints, Taken, Target, latest_targets
from corral.tasks import Tasks, imported

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.backup.writer import Writer

FOLDER = "memory"
SETTINGS, READERS = "checkpoints", "checkpoint_readers"
TICK = 3.0
PACE = 30.0  # seconds from one automatic checkpoint to the next, at least
log = logging.getLogger(__name__)


class Memory:
    """Its own bookkeeping stays out of the journal, so that a checkpoint never causes the next."""

    def __init__(self, daemon: "Daemon") -> None:
        self._daemon, self._journal = daemon, daemon.journal
        self._folder = daemon.home.state / FOLDER
        self._writer: Writer | None = None
        self._tasks, self._watching = Tasks(), Tasks()
        self._turn = asyncio.Lock()
        self._sendings: dict[str, asyncio.Task[str]] = {}
        self._stirred = False
        self._settings = self._journal.fact(SETTINGS, list[KeepCheckpoints], [])
        self.fault = ""
        self.pointer = b""  # the latest checkpoint's, or empty if this epoch has none yet
        with suppress(FileNotFoundError):
            self.pointer = (self._folder / "pointer").read_bytes()

    @property
    def digest(self) -> str:
        return self._journal.fact("local/checkpoints", str, "")

    def start(self) -> None:
        for settings in self._settings:
            self._watching.spawn(self._keep_up(settings))
            if settings.automatic:
                self._watching.spawn(self._watch_workspace())

    async def close(self) -> None:
        await self._watching.close()
        await self._tasks.close()
        if self._writer:
            self._writer.close()
            self._writer = None

    async def configure(self, command: KeepCheckpoints) -> None:
        # Settings that came in a checkpoint may be a taken-over daemon's, so none of them stays.
        known = self._settings[0] if self._settings and self.digest else command
        if known.agent != command.agent:
            raise CorralError("other_agent", "This daemon keeps another agent's checkpoints.")
        settings = replace(command, targets=latest_targets([*known.targets, *command.targets]))
        with self._journal.database.transaction():
            self._journal.save_fact(SETTINGS, [settings])
            self._journal.save_fact("local/checkpoints", command.digest)
        if [settings] != self._settings:
            self._settings = [settings]
            await self._watching.close()
            if not self._daemon.held:
                self.start()

    async def share(self, recipients: tuple[str, ...]) -> None:
        sealing = await imported("corral.backup.sealing")
        if recipients:
            sealing.parse_recipients(recipients)
        self._journal.save_fact(READERS, recipients)

    async def checkpoint(self) -> Taken:
        """Take one if anything has changed, and offer the latest to every store.

        A store that fails is named in the result. It goes on if the caller is cancelled.
        """
        new = await self._write()
        pointer, faults = self.pointer, {}
        for name, sending in self._send().items():
            if fault := await asyncio.shield(sending):
                faults[name] = fault
        return Taken(pointer, new, faults)

    async def blob(self, name: str) -> bytes | None:
        try:
            return await (await self._open()).local.get(name)
        except CorralError as error:
            if error.code != "blob_missing":
                raise
            return None

    async def _open(self) -> "Writer":
        if not self._settings or self._daemon.held:
            raise CorralError("no_checkpoints", "It has no key to seal checkpoints to yet.")
        await imported("corral.backup.writer")
        from corral.backup.writer import Writer

        if not self._writer:
            daemon = self._daemon
            self._writer = Writer(
                self._folder,
                daemon.home.workspace,
                daemon.harness_user.spawn,
                agent=self._settings[0].agent,
                epoch=self._journal.fact("epoch", int, 1),
                signer=EvmKey(daemon.identity.signer_secret),
                recipients=(),
            )
        return self._writer

    async def _write(self) -> bool:
        async def write() -> bool | CorralError:
            async with self._turn:
                try:
                    writer = await self._open()
                    readers = self._journal.fact(READERS, list[str], [])
                    writer.recipients = [self._settings[0].recipient, *readers]
                    state = self._daemon.home.state
                    parts = await asyncio.to_thread(private.gather, state, self._folder)
                    new = await writer.checkpoint(parts)
                except CorralError as error:
                    log.warning("No checkpoint was made. %s %s", error.message, error.detail)
                    self._announce(self.pointer, error.code)
                    return error
                assert writer.current
                self._announce(writer.current.pointer.encode(), "")
                return new is not None

        outcome = await asyncio.shield(self._tasks.spawn(write()))
        if isinstance(outcome, CorralError):
            raise outcome
        return outcome

    def _announce(self, pointer: bytes, fault: str) -> None:
        """Both are in `DaemonInfo`, which each session sends when the journal's listeners stir."""
        if pointer != self.pointer:
            with suppress(OSError):  # it only spares the next start from opening the index
                write_private(self._folder / "pointer", pointer)
        if (pointer, fault) != (self.pointer, self.fault):
            self.pointer, self.fault = pointer, fault
            for listener in list(self._journal.listeners):
                listener()

    def _send(self) -> dict[str, asyncio.Task[str]]:
        targets = [target for target in self._settings[0].targets if target.access]
        self._sendings = {each.name: self._tasks.spawn(self._send_to(each)) for each in targets}
        return self._sendings

    async def _send_to(self, target: Target) -> str:
        """The code of what went wrong, if anything did."""
        assert target.access
        try:
            writer = await self._open()
            async with await opened(target.access) as store:
                await writer.send(hashlib.sha256(json.encode(target)).hexdigest(), store)
        except CorralError as error:
            log.warning("A checkpoint was not sent. %s", error.message)
            return error.code
        return ""

    async def _watch_workspace(self) -> None:
        remote = await imported("corral.backup.remote")
        spawn, workspace = self._daemon.harness_user.spawn, self._daemon.home.workspace
        while True:
            with suppress(CorralError):  # the checkpoint that follows says what is wrong
                async with aclosing(remote.stirrings(spawn, workspace)) as stirrings:
                    async for _ in stirrings:
                        self._stirred = True
            self._stirred = True
            await asyncio.sleep(PACE)

    async def _keep_up(self, settings: KeepCheckpoints) -> None:
        """A slow store delays neither a checkpoint nor, for long, another store."""
        seen, unsent = None, bool(self.pointer)
        if not settings.automatic and not unsent:
            return
        while True:
            await asyncio.sleep(TICK)
            began, stamps = time.monotonic(), private.stamps(self._daemon.home.state)
            due = settings.automatic and (self._stirred or self.fault or stamps != seen)
            if due:
                self._stirred, seen = False, stamps
                with suppress(CorralError):
                    unsent |= await self._write()
            if unsent or any(each.done() and each.result() for each in self._sendings.values()):
                unsent, due = False, True
                self._send()
            if due:
                await asyncio.sleep(began + PACE - TICK - time.monotonic())

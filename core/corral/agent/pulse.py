"""The daemon's beat on chain, and its end once the wallet has named another signer."""

import asyncio
import logging
import signal
import time
from typing import TYPE_CHECKING, cast

from corral.agent.admission import RETIRED
from corral.agent.starter.standby import Standby
from corral.ledgers import life
from corral.ledgers.life import Landing, Living, landed
from corral.model.errors import CorralError
from corral.model.life import Rhythm
from corral.protocol.messages import WalletSetup
from corral.tasks import Tasks, nap

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

_LOOK_EVERY = 60  # seconds, at most, between two looks for a new signer
_PAUSE_LIMIT = 3600
_FLOAT_PATIENCE = 60  # seconds for which a daemon that is ending tries to send its floats back
log = logging.getLogger(__name__)


class Pulse:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon, self._journal = daemon, daemon.journal
        self._tasks = Tasks()
        self._wake = asyncio.Event()
        self._beaten_at = 0.0  # by the wall clock, which goes on while a machine sleeps
        self._pause: asyncio.Task[None] | None = None
        self.standby = Standby(daemon)
        self._began_retired = daemon.admission.retired
        if self._began_retired:
            daemon.supervisor.allowed = False

    @property
    def rhythm(self) -> Rhythm:
        return self._journal.fact("pulse", Rhythm, Rhythm())

    @property
    def _wallet(self) -> WalletSetup | None:
        wallets = self._daemon.spending.wallets.values()
        return next((each for each in wallets if each.network.ledger == "evm"), None)

    def start(self) -> None:
        self._tasks.persist(self._run)
        self.standby.start()

    async def close(self) -> None:
        await self._tasks.close()
        await self.standby.close()

    def set_rhythm(self, rhythm: Rhythm) -> None:
        self._journal.save_fact("pulse", rhythm.checked())
        self.look()

    async def _run(self) -> None:
        failing = False
        while not self._daemon.admission.retired:
            wait: float = min(self.rhythm.every, _LOOK_EVERY)
            try:
                if wallet := self._wallet:
                    wait = min(wait, await self._tend(wallet))
                failing = False
            except CorralError as error:
                if not failing:
                    log.warning("The pulse missed a beat. %s", error.message)
                failing = True
            if not self._daemon.admission.retired:
                self._daemon.supervisor.still_wanted.set()
                await nap(self._wake, wait)
        await self._retire()

    async def _tend(self, wallet: WalletSetup) -> float:
        """Beat if it is time. Gives the seconds until the next beat."""
        signer, every = self._daemon.identity.signer, self.rhythm.every
        if not self._daemon.held:  # its imports go first: on two threads they would be slower
            await self._daemon.spending.payer(wallet.network.name)
        now = await life.read(wallet.network, wallet.address)
        if now.has_revoked(signer):
            # Retiring cannot be undone, and a block that lacks its confirmations can.
            await asyncio.sleep((wallet.network.confirmations - 1) * wallet.network.block_seconds)
            if (await life.read(wallet.network, wallet.address, agreed=True)).has_revoked(signer):
                self._journal.save_fact(RETIRED, True)
            return every
        if now.signer != signer or self._daemon.held:
            return every
        # A chain that makes blocks only on demand has a clock that stands still between them.
        self._beaten_at = min(self._beaten_at or now.last_pulse, time.time())
        silence = max(now.silence, time.time() - self._beaten_at)
        if silence < every:
            return every - silence
        await self._send_beat(wallet)
        return every

    async def _send_beat(self, wallet: WalletSetup) -> Landing:
        payer = await self._daemon.spending.payer(wallet.network.name)
        async with payer.working:
            landing = await cast(Living, payer.treasury).beat(self._daemon.memory.pointer)
        self._beaten_at = time.time()
        payer.wake(thoroughly=True)  # it sees the beat through, and tops the float up
        return landing

    async def beat(self) -> str:
        if not (wallet := self._wallet):
            return await self._daemon.remarks.beat()
        payer = await self._daemon.spending.payer(wallet.network.name)
        return await landed(await self._send_beat(wallet), wallet.network, payer.working)

    async def return_floats(self, patience: float = 0) -> list[str]:
        """The networks on which nothing worth sending is left. Tries again for `patience`."""
        done: list[str] = []
        left = dict(self._daemon.spending.wallets)
        give_up, pause = time.monotonic() + patience, 0.125
        while True:
            for name, wallet in list(left.items()):
                try:
                    if await self._return_float(name, wallet):
                        done.append(name)
                except CorralError as error:
                    if time.monotonic() < give_up:
                        continue
                    log.warning("The fee float on %s was not sent back. %s", name, error.message)
                del left[name]
            if not left:
                return done
            await asyncio.sleep(pause := min(2 * pause, 8))

    async def _return_float(self, name: str, wallet: WalletSetup) -> bool:
        """False on a ledger that has no float."""
        payer = await self._daemon.spending.payer(name)
        if not isinstance(payer.treasury, Living):
            return False
        async with payer.working:
            landing = await payer.treasury.give_back()
        if landing:
            await landed(landing, wallet.network, payer.working)
        return True

    async def pause(self) -> None:
        if self._pause:
            self._pause.cancel()
        self._pause = self._tasks.spawn(self._resume_later())
        await self._stop_programs()

    async def _resume_later(self) -> None:
        """The laptop that was moving it may never come back."""
        await asyncio.sleep(_PAUSE_LIMIT)
        self.resume()

    def resume(self) -> None:
        if self._pause:
            self._daemon.restart.set()

    def look(self) -> None:
        self._wake.set()
        self._daemon.remarks.look()

    async def _stop_programs(self) -> None:
        self._daemon.supervisor.allowed = False
        await self._daemon.supervisor.close()
        await self._daemon.work.close()  # it reads the mailbox
        await self._daemon.mail.close()

    async def _retire(self) -> None:
        log.warning("The wallet has named another signer, so this daemon stops for good.")
        await self._stop_programs()
        await self._daemon.charges.close()
        await self._daemon.memory.close()
        await self.return_floats(_FLOAT_PATIENCE)
        # Whatever keeps a daemon would start it again, so one that is kept stays, doing nothing.
        if not self._daemon.harness_user.isolated:
            signal.raise_signal(signal.SIGTERM)
        elif not self._began_retired:
            self._daemon.restart.set()  # which ends its sessions; it admits no new one

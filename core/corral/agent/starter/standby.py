"""Watching one agent's pulse, and taking its place once that is stale.

It keeps no progress of its own: the wallet's signer and the daemon's state say what is left to do.
"""

import asyncio
import importlib
import logging
from typing import TYPE_CHECKING, cast

from corral.agent.reconciling import reconcile
from corral.keys.evm import EvmKey
from corral.ledgers import life, loader
from corral.ledgers.life import Living, landed
from corral.model.errors import CorralError
from corral.protocol.recovery import Reconcile, StandBy
from corral.tasks import Tasks

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.agent.journal import Journal
    from corral.agent.starter.fetching import Fetcher

_FACT = "local/starter"
_SLOWEST_LOOK = 60
log = logging.getLogger(__name__)


def orders(journal: "Journal") -> StandBy | None:
    return next(iter(journal.fact(_FACT, list[StandBy], [])), None)


class Standby:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon, self._journal = daemon, daemon.journal
        self._tasks = Tasks()

    def start(self) -> None:
        if order := orders(self._journal):
            self._tasks.spawn(self._run(order))

    async def close(self) -> None:
        await self._tasks.close()

    async def fetcher(self) -> "Fetcher":
        await loader.load()
        await asyncio.to_thread(importlib.import_module, "corral.agent.starter.fetching")
        from corral.agent.starter.fetching import Fetcher

        return Fetcher(self._daemon)

    async def stand_by(self, order: StandBy) -> None:
        daemon = self._daemon
        if daemon.spending.wallets or daemon.held or not daemon.supervisor.allowed:
            raise CorralError("not_spare", "It has an agent already, or may run no harness.")
        await (await self.fetcher()).newest(order)
        await self._tasks.close()
        self._journal.save_fact(_FACT, [order])
        self.start()

    async def stand_down(self) -> None:
        if not (order := orders(self._journal)):
            return
        wallet = order.wallet
        now = await life.read(wallet.network, wallet.address, agreed=True)
        if now.signer == self._daemon.identity.signer:
            raise CorralError("not_spare", "It has restarted the agent.")
        await self._tasks.close()
        await self._transact(order, restart=False)
        self._journal.save_fact(_FACT, [])

    async def _run(self, order: StandBy) -> None:
        trouble, wait = "", 1.0
        while True:
            try:
                if (due := await self._look(order)) is None:
                    return
                trouble, wait = "", due
            except CorralError as error:
                if error.message != trouble:
                    log.warning("Standing by for %s: %s", order.name, error.message)
                trouble, wait = error.message, 2 * wait
            wait = min(max(wait, order.wallet.network.block_seconds), _SLOWEST_LOOK)
            await asyncio.sleep(wait)

    async def _look(self, order: StandBy) -> float | None:
        """The seconds until the next look, or None once there is no more to do."""
        daemon, network, address = self._daemon, order.wallet.network, order.wallet.address
        me = daemon.identity.signer
        now = await life.read(network, address)
        if now.signer != me:
            if now.starter != me or now.frozen or now.silence <= now.stale_after:
                return now.stale_after / 10
            now = await life.read(network, address, agreed=True)
            if now.silence <= now.stale_after:
                return now.stale_after / 10
            # It has one turn, which is not to be spent with nothing to come back from.
            await (await self.fetcher()).newest(order)
            log.warning("%s has stopped, and is restarted here.", order.name)
            await self._transact(order, restart=True)
        now = await life.read(network, address, agreed=True)
        if now.signer != me:
            return 0
        if not self._journal.fact("adopted", str, ""):
            await (await self.fetcher()).adopt(order, now.epoch)
            daemon.restart.set()
            return None
        if daemon.held:
            await reconcile(daemon, Reconcile((), {}, {}), only=network.name)
            daemon.release()
        await daemon.pulse.beat()
        self._journal.save_fact(_FACT, [])
        return None

    async def _transact(self, order: StandBy, *, restart: bool) -> None:
        network, signer = order.wallet.network, EvmKey(self._daemon.identity.signer_secret)
        state = self._daemon.home.state
        treasury = await loader.open_treasury(network, order.wallet.address, signer, state)
        try:
            living = cast(Living, treasury)
            if landing := await (
                living.restart(order.bounty_to) if restart else living.give_back()
            ):
                await landed(landing, network, asyncio.Lock())
        finally:
            await treasury.close()

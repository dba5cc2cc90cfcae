"""Watching one agent's pulse, and taking its place once that is stale.

It keeps no progress of its own: the wallet's signer and the daemon's state say what is left to do.
"""

import asyncio
import logging
from typing import TYPE_CHECKING, cast

from corral.agent.reconciling import reconcile
from corral.keys.evm import EvmKey
from corral.ledgers import life, loader
from corral.ledgers.life import Living, landed
from corral.model.errors import CorralError
from corral.model.life import Life
from corral.protocol.recovery import Reconcile, StandBy
from corral.tasks import Tasks, imported, nap

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.agent.journal import Journal
    from corral.agent.starter.fetching import Fetcher

_FACT = "local/starter"
SECRET = "local/starter_secret"  # it opens checkpoints
PUBLIC = "local/starter_public"  # anyone may press Start
_SLOWEST_LOOK = 60
log = logging.getLogger(__name__)


def orders(journal: "Journal") -> StandBy | None:
    return next(iter(journal.fact(_FACT, list[StandBy], [])), None)


class Refused(CorralError):
    """In words that the public may read."""


class Standby:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon, self._journal = daemon, daemon.journal
        self._tasks = Tasks()
        self._turn, self._wake = asyncio.Lock(), asyncio.Event()
        self._pressed = False

    def start(self) -> None:
        if order := orders(self._journal):
            self._tasks.spawn(self._run(order))

    async def close(self) -> None:
        await self._tasks.close()

    async def fetcher(self) -> "Fetcher":
        await loader.load()
        await imported("corral.agent.starter.fetching")
        from corral.agent.starter.fetching import Fetcher

        return Fetcher(self._daemon)

    async def stand_by(self, order: StandBy) -> None:
        daemon = self._daemon
        if daemon.spending.wallets or daemon.held or not daemon.supervisor.allowed:
            raise CorralError("not_spare", "It has an agent already, or may run no harness.")
        await (await self.fetcher()).newest(order)
        await self._tasks.close()
        self._pressed = False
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
        async with self._turn:
            await self._transact(order, None)
            self._journal.save_fact(_FACT, [])

    async def press(self, bounty_to: str) -> None:
        """For anyone. One press reaches the ledger, so that nobody can use up the starter's fee."""
        async with self._turn:
            if not (order := orders(self._journal)) or self._pressed:
                raise Refused("not_waiting", "No agent waits for a Start here.")
            network, wallet = order.wallet.network, order.wallet.address
            try:
                bounty_to = network.payee(bounty_to, wallet)
            except CorralError as error:
                raise Refused(error.code, error.message) from None
            if refusal := self._obstacle(await life.read(network, wallet, agreed=True)):
                raise refusal
            fetcher = await self.fetcher()
            if await fetcher.is_contract(network, bounty_to):  # it could make the restart fail
                raise Refused("is_contract", "Give a plain address for the bounty, not a contract.")
            await fetcher.newest(order)
            self._pressed = True
            try:
                await self._restart(order, bounty_to)
            finally:
                self._wake.set()

    def _obstacle(self, now: Life) -> Refused | None:
        me = self._daemon.identity.signer
        if now.starter != me or now.signer == me or now.frozen:
            return Refused("not_waiting", "The wallet does not let this starter act now.")
        if now.silence <= now.stale_after:
            return Refused("agent_alive", "The agent's pulse is fresh, so it needs no Start.")
        return None

    def _is_due(self, now: Life) -> bool:
        """The public gets as long again to press Start. The agent never depends on them."""
        public = self._journal.fact(PUBLIC, bool, False) and not self._pressed
        return not self._obstacle(now) and not (public and now.silence <= 2 * now.stale_after)

    async def _restart(self, order: StandBy, bounty_to: str) -> None:
        log.warning("%s has stopped, and is restarted here.", order.name)
        await self._transact(order, bounty_to)

    async def _run(self, order: StandBy) -> None:
        trouble, wait = "", 1.0
        while True:
            try:
                async with self._turn:
                    if (due := await self._look(order)) is None:
                        return
                trouble, wait = "", due
            except CorralError as error:
                if error.message != trouble:
                    log.warning("Standing by for %s: %s", order.name, error.message)
                trouble, wait = error.message, 2 * wait
            wait = min(max(wait, order.wallet.network.block_seconds), _SLOWEST_LOOK)
            await nap(self._wake, wait)

    async def _look(self, order: StandBy) -> float | None:
        """The seconds until the next look, or None once there is no more to do."""
        daemon, network, address = self._daemon, order.wallet.network, order.wallet.address
        me = daemon.identity.signer
        now = await life.read(network, address)
        if now.signer != me:
            if not self._is_due(now):
                return now.stale_after / 10
            now = await life.read(network, address, agreed=True)
            if not self._is_due(now):
                return now.stale_after / 10
            # It has one turn, which is not to be spent with nothing to come back from.
            await (await self.fetcher()).newest(order)
            await self._restart(order, order.bounty_to)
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

    async def _transact(self, order: StandBy, bounty_to: str | None) -> None:
        """Restart the agent, or with no `bounty_to` give the fee for that back."""
        network, signer = order.wallet.network, EvmKey(self._daemon.identity.signer_secret)
        state = self._daemon.home.state
        treasury = await loader.open_treasury(network, order.wallet.address, signer, state)
        try:
            living = cast(Living, treasury)
            if landing := await (living.restart(bounty_to) if bounty_to else living.give_back()):
                await landed(landing, network, asyncio.Lock())
        finally:
            await treasury.close()

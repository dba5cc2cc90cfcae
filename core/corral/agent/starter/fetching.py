"""What a starter reads before it acts, the checkpoints above all. Slow to import."""

import secrets
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING

from corral.agent.memory.adoption import adopt
from corral.agent.memory.stores import opened
from corral.agent.starter.standby import SECRET
from corral.backup import catalog, sealing
from corral.backup.format import Manifest, Pointer, Trust
from corral.ledgers.evm.memory import lineage
from corral.ledgers.evm.queries import connected, has_code
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.protocol.memory import Adopt
from corral.protocol.recovery import StandBy

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


class Fetcher:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._secret = daemon.journal.fact(SECRET, bytes, b"")
        if not self._secret:
            self._secret = secrets.token_bytes(32)
            daemon.journal.save_fact(SECRET, self._secret)

    @property
    def recipient(self) -> str:
        return sealing.recipient_of(self._secret)

    async def is_contract(self, network: Network, address: str) -> bool:
        async with connected(network) as rpc:
            return await has_code(rpc, address)

    async def newest(self, order: StandBy) -> Manifest:
        """Of the newest checkpoint whose every pack can be read now."""
        known = await lineage(order.wallet.network, order.wallet.address, agreed=True)
        trust = Trust(order.agent, known.signers)
        async with AsyncExitStack() as stack:
            stores = [await stack.enter_async_context(await opened(s)) for s in order.stores]
            pointers = []
            for named in known.pointers:
                with suppress(CorralError):
                    pointers.append(Pointer.decode(named))
            pointers += [each.pointer for each in await catalog.list_checkpoints(stores, trust)]
            if not pointers:
                raise CorralError("no_checkpoint", "No store has a checkpoint of the agent.")
            checkpoint = await catalog.newest_whole(stores, trust, max(pointers))
        try:
            return sealing.unseal(checkpoint, self._secret)
        except CorralError as error:
            if error.code != "wrong_words":
                raise
            message = "The newest checkpoint is not sealed to this starter."
            raise CorralError("no_checkpoint", message) from None

    async def adopt(self, order: StandBy, epoch: int) -> None:
        manifest = (await self.newest(order)).encode()
        await adopt(self._daemon, Adopt(epoch, manifest, manifest, order.stores))

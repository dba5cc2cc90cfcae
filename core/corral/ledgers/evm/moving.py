"""Handing wallets and balances on one EVM network from old words to new ones.

The new address sends whatever it can, since coin on the old one may be taken as it arrives.
"""

from pathlib import Path
from typing import Any

from eth_utils.crypto import keccak

from corral.keys.evm import EvmKey
from corral.keys.owner import OwnerKeys
from corral.keys.typed import Typed
from corral.ledgers.evm import deployment, owning, queries, wallet_codec
from corral.ledgers.evm.account import deadline, transact
from corral.ledgers.evm.contracts import Function, Transaction
from corral.ledgers.evm.deployment import FACTORY
from corral.ledgers.evm.fees import ASK_PRICE, going_price
from corral.ledgers.evm.rpc import Rpc, malformed
from corral.ledgers.evm.wallet_codec import Action, checksummed
from corral.model.addresses import ZERO_ADDRESS
from corral.model.changes import SetDevice

LINEAGE_PAGE = keccak(text="corral/former-words")
_LOAN_GAS = 800_000  # at today's price: any one transfer, with the room that a sender asks for
_DUST_GAS = 300_000  # less than this buys is not worth sending, and a sweep leaves less behind


class Mover:
    """Each method looks at the ledger first, and sends only what is still missing."""

    def __init__(self, rpc: Rpc, keys: OwnerKeys, home: Path) -> None:
        self.rpc, self._home = rpc, home
        self.old, self.new = keys.former[-1].evm, keys.evm
        self._keys = keys

    async def read(self, function: Function, at: str, *arguments: object) -> Any:
        return function.result(await self.rpc.one(function(at, *arguments).call()))[0]

    async def send(self, transaction: Transaction) -> str:
        return await transact(self.rpc, self.new, self._home, transaction)

    async def _cost(self, gas: int) -> int:
        return gas * going_price(await self.rpc.batch(ASK_PRICE)).most

    async def _coin(self, address: str) -> int:
        (held,) = await queries.balances(self.rpc, address, [ZERO_ADDRESS])
        if held is None:
            raise malformed()
        return held

    async def send_as_old(self, transaction: Transaction) -> str:
        """For what only the old address can do. It is lent the fee."""
        loan = await self._cost(_LOAN_GAS)
        if await self._coin(self.old.address) < loan * 3 // 4:
            await self.send(Transaction(self.old.address, value=loan))
        return await transact(self.rpc, self.old, self._home, transaction)

    async def fund(self) -> None:
        """The old address's coin pays the new one's fees, unless it is no more than a loan."""
        if await self._coin(self.old.address) > 2 * await self._cost(_LOAN_GAS):
            await self.sweep_coin(self.old)

    async def sweep_coin(self, key: EvmKey) -> None:
        if await self._coin(key.address) > await self._cost(_DUST_GAS):
            await transact(self.rpc, key, self._home, Transaction(self.new.address), sweep=True)

    async def sweep_token(self, token: str) -> None:
        if held := await self.read(queries.ERC20.balanceOf, token, self.old.address):
            await self.send_as_old(queries.ERC20.transfer(token, self.new.address, held))

    async def listed(self, factory: str, holder: str) -> list[str]:
        """Every wallet that an address has had, known on this computer or not."""
        count = await self.read(FACTORY.wallet_count, factory, holder)
        found: list[str] = []
        while len(found) < count:
            if not (page := await self.read(FACTORY.wallets, factory, holder, len(found))):
                raise malformed()
            found += map(checksummed, page)
        return list(dict.fromkeys(found))

    async def take(self, factory: str, wallet: str, device: str) -> None:
        """Accepting voids every approval. It also lists the device, which can still freeze."""
        new, title = self.new.address, await owning.title(self.rpc, wallet)
        if title.proposed != new:
            terms = [owning.proposing(new)], title.view.nonce, await deadline(self.rpc)
            typed = Typed.of("Batch", self.rpc.network.chain_id, wallet, *terms, title.view.era)
            await self.send(owning.relaying(typed, self.old.sign_typed(typed.full)))
        actions: list[Action] = [owning.ACCEPTING]
        if not await self.read(FACTORY.devices, factory, new, device):
            actions.append(wallet_codec.action(SetDevice(device, True)))
        await self.send(owning.managing(wallet, actions, await deadline(self.rpc)))

    async def page(self, factory: str, key: EvmKey, page: bytes) -> bytes:
        return bytes((await self.read(FACTORY.records, factory, key.address, page))[1])

    async def write_page(self, factory: str, page: bytes, sealed: bytes) -> None:
        revision, _ = await self.read(FACTORY.records, factory, self.new.address, page)
        arguments = self.new.address, page, revision, sealed, await deadline(self.rpc), b""
        await self.send(FACTORY.set_record(factory, *arguments))

    async def signpost(self) -> str:
        """The factory that the new words find before they know of any others."""
        alone = OwnerKeys(self._keys.words)
        return await deployment.find(self.rpc, alone) or await deployment.deploy(
            self.rpc, alone, self._home
        )


async def recorded_lineage(rpc: Rpc, keys: OwnerKeys) -> bytes:
    if not (factory := await deployment.find(rpc, OwnerKeys(keys.words))):
        return b""
    answer = await rpc.one(FACTORY.records(factory, keys.evm.address, LINEAGE_PAGE).call())
    return bytes(FACTORY.records.result(answer)[0][1])

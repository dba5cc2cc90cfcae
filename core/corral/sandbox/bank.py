"""Play money, from the first unlocked account of a development chain."""

import asyncio
import time

from msgspec import Struct

from corral.ledgers.evm.contracts import Transaction, contract
from corral.ledgers.evm.rpc import Rpc, read
from corral.ledgers.evm.wallet_codec import checksummed
from corral.model.errors import CorralError

TOKEN = contract("play_token")


class _Receipt(Struct, rename="camel"):
    contract_address: str | None


class Bank:
    def __init__(self, rpc: Rpc) -> None:
        self._rpc = rpc

    async def _send(self, transaction: Transaction) -> _Receipt:
        accounts = await self._rpc.one(("eth_accounts", []))
        if not isinstance(accounts, list) or not accounts:
            raise CorralError(
                "not_a_test_chain",
                "That node has no unlocked account to give out play money. Point --evm-rpc at a "
                "development chain such as anvil, or leave it out.",
            )
        fields = transaction.fields() | {"from": accounts[0]}
        if transaction.value:  # anvil's accounts hold only enough for a hundred agents
            await self._rpc.one(("anvil_addBalance", [accounts[0], hex(transaction.value)]))
        tx = read(await self._rpc.one(("eth_sendTransaction", [fields])), str)
        give_up = time.monotonic() + 60
        while not (receipt := await self._rpc.one(("eth_getTransactionReceipt", [tx]))):
            if time.monotonic() > give_up:
                raise CorralError("node_error", "That chain mines no blocks. Turn its mining on.")
            await asyncio.sleep(0.005)
        return read(receipt, _Receipt)

    async def deploy_token(self) -> str:
        return checksummed((await self._send(Transaction(None, TOKEN.code))).contract_address or "")

    async def give_coin(self, to: str, units: int) -> None:
        await self._send(Transaction(to, value=units))

    async def give_token(self, token: str, to: str, units: int) -> None:
        await self._send(TOKEN.mint(token, to, units))

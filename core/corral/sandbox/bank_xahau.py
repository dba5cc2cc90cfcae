"""The sandbox's Xahau: a stand-in that closes its own ledgers, and play money from its genesis."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from corral.ledgers.xahau import treasury_codec
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.clock import EPOCH
from corral.ledgers.xahau.signing import Key
from corral.model.amounts import Asset
from corral.model.networks import Network, issued, xahau_network
from corral.sandbox.xahau import server
from corral.sandbox.xahau.engine import NETWORK_ID
from corral.sandbox.xahau.node import GENESIS, GENESIS_SEED, Node
from corral.tasks import Tasks

_BUSY_CLOSE = 0.025
_IDLE_CLOSE = 1
_DEFAULT_RIPPLE = 8


async def _keep_closing(node: Node) -> None:
    """Each ledger is at least a second later than the last, so empty ones wait for the clock."""
    closed = time.monotonic()
    while True:
        await asyncio.sleep(_BUSY_CLOSE)
        busy = node.history and not node.history[-1].validated
        idle = time.monotonic() - closed
        ahead = node.validated.time + EPOCH > time.time()
        if busy or idle > (2 if ahead else 1) * _IDLE_CLOSE:
            node.close()
            closed = time.monotonic()


@asynccontextmanager
async def serving() -> AsyncIterator[Network]:
    async with server.serving() as node:
        tasks, evr = Tasks(), issued("EVR", GENESIS)
        network = xahau_network(
            "sandbox-xahau", "Sandbox Xahau", NETWORK_ID, (node.url,), evr, testnet=True
        )
        tasks.spawn(_keep_closing(node))
        try:
            yield replace(network, block_seconds=0.1)
        finally:
            await tasks.close()


class XahauBank:
    """The genesis account, which also issues the sandbox's EVR."""

    def __init__(self, network: Network, home: Path) -> None:
        self.account = Account(Client(network), Key.from_seed(GENESIS_SEED), home)

    async def open(self) -> None:
        """Let what it issues pass between holders."""
        await self.account.do({"TransactionType": "AccountSet", "SetFlag": _DEFAULT_RIPPLE})

    async def give(self, to: str, asset: Asset, amount: str) -> None:
        units = treasury_codec.amount(asset.id, asset.parse(amount))
        await self.account.do({"TransactionType": "Payment", "Destination": to, "Amount": units})

    async def close(self) -> None:
        self.account.close()
        await self.account.client.close()

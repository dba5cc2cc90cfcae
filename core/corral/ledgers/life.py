"""The pulse and restarts. An agent's first EVM wallet keeps them, or else its Xahau Remarks."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from types import ModuleType
from typing import Protocol, runtime_checkable

from corral.ledgers import loader
from corral.model.errors import CorralError
from corral.model.life import Life
from corral.model.networks import XAHAU, Network
from corral.tasks import imported

# Pushes one transaction on, and gives its hash once it is confirmed. Raises if it has failed.
Landing = Callable[[], Awaitable[str | None]]


@runtime_checkable
class Living(Protocol):
    """A `Treasury` that keeps a pulse."""

    async def beat(self, pointer: bytes) -> Landing:
        """While one beat is on its way, that one stands for the next."""

    async def restart(self, bounty_to: str) -> Landing:
        """As the wallet's starter, name this very key its signer."""

    async def give_back(self) -> Landing | None:
        """Send the fee float to the wallet, and draw no more. None if there is too little."""


async def landed(landing: Landing, network: Network, turn: asyncio.Lock) -> str:
    """Wait for it. `turn` is held for each look, so that payments go on in between."""
    pause = network.block_seconds / 100
    give_up = time.monotonic() + max(30, 60 * network.block_seconds)
    while time.monotonic() < give_up:
        async with turn:
            if tx := await landing():
                return tx
        await asyncio.sleep(pause)
        pause = min(2 * pause, network.block_seconds / 2)
    raise CorralError("outcome_unknown", f"{network.label} has not confirmed it yet.")


async def _reader(network: Network) -> ModuleType:
    if network.ledger == XAHAU:
        return await imported("corral.ledgers.xahau.remarks_life")
    await loader.load(signing=False)
    from corral.ledgers.evm import life

    return life


async def read(network: Network, wallet: str, *, agreed: bool = False) -> Life:
    """With `agreed`, every node must answer and name the same signer. The latest beat counts."""
    life: Life = await (await _reader(network)).read(network, wallet, agreed=agreed)
    return life


async def confirmed(network: Network, wallet: str) -> Life:
    """As all nodes have it, once the block that named its signer has its confirmations."""
    give_up = time.monotonic() + max(30, 60 * network.block_seconds)
    while time.monotonic() < give_up:
        now = await read(network, wallet, agreed=True)
        if network.ledger == XAHAU or network.confirmations == 1:
            return now
        if await (await _reader(network)).is_confirmed(network, wallet, now):
            return now
        await asyncio.sleep(network.block_seconds / 2)
    raise CorralError(
        "outcome_unknown", f"{network.label} has not confirmed the wallet's new signer yet."
    )


async def has_beaten(network: Network, wallet: str, signer: str, tx: str) -> bool:
    return bool(await (await _reader(network)).has_beaten(network, wallet, signer, tx))


async def fleet_record(network: Network, factory: str, owner: str, wallet: str) -> bytes:
    """The sealed record of one wallet."""
    return bytes(await (await _reader(network)).fleet_record(network, factory, owner, wallet))


async def beat_cost(network: Network) -> int:
    """In the network's coin, at today's price."""
    return int(await (await _reader(network)).beat_cost(network))

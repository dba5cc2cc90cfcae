"""What a chain knows of checkpoints: who signed them, the latest, and the owner's stores."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from eth_utils.crypto import keccak

from corral.keys.owner import OwnerKeys
from corral.ledgers.evm.account import deadline, transact
from corral.ledgers.evm.deployment import FACTORY
from corral.ledgers.evm.queries import connected
from corral.ledgers.evm.wallet_codec import WALLET, checksummed
from corral.ledgers.nodes import ask_each
from corral.model.networks import Network

STORES_PAGE = keccak(text="corral/stores")
_MOST_EPOCHS = 1000  # the latest ones


class Lineage(NamedTuple):
    signers: dict[int, str]  # by epoch
    pointers: set[bytes]  # one, unless a pulse landed between two nodes' answers


async def lineage(network: Network, wallet: str, *, agreed: bool) -> Lineage:
    """With `agreed`, every node of the network must name the same signers."""
    ask = partial(_lineage, wallet=wallet)
    found = await ask_each(
        network, ask, lambda each: each.signers, "this agent's signers", agreed=agreed
    )
    return Lineage(found[0].signers, {pointer for each in found for pointer in each.pointers})


async def _lineage(network: Network, wallet: str) -> Lineage:
    async with connected(network) as rpc:
        first = await rpc.batch([WALLET.epoch(wallet).call(), WALLET.checkpoint(wallet).call()])
        last, pointer = WALLET.epoch.result(first[0])[0], WALLET.checkpoint.result(first[1])[0]
        epochs = range(max(1, last - _MOST_EPOCHS), last + 1)
        answers = await rpc.batch([WALLET.signers(wallet, epoch).call() for epoch in epochs])
    signers = (checksummed(WALLET.signers.result(answer)[0]) for answer in answers)
    return Lineage(dict(zip(epochs, signers, strict=True)), {pointer})


async def read_page(network: Network, factory: str, owner: str, page: bytes) -> tuple[int, bytes]:
    """A page of the fleet record: its revision, and its sealed contents."""
    async with connected(network) as rpc:
        answer = await rpc.one(FACTORY.records(factory, owner, page).call())
    revision, sealed = FACTORY.records.result(answer)[0]
    return revision, sealed


async def read_stores(network: Network, factory: str, owner: str) -> tuple[int, bytes]:
    return await read_page(network, factory, owner, STORES_PAGE)


async def write_stores(
    network: Network, factory: str, keys: OwnerKeys, home: Path, revision: int, sealed: bytes
) -> None:
    """Refused by the chain if another laptop has written since `revision` was read."""
    async with connected(network) as rpc:
        arguments = keys.evm.address, STORES_PAGE, revision, sealed, await deadline(rpc), b""
        await transact(rpc, keys.evm, home, FACTORY.set_record(factory, *arguments))

"""A mail network for the sandbox: a stand-in for ENS, the inbox, and a folder of blobs."""

from pathlib import Path
from typing import Any

from eth_hash.auto import keccak
from eth_utils.address import to_checksum_address

from corral.ledgers.evm.contracts import Transaction, contract
from corral.ledgers.evm.ens_names import namehash, normalise
from corral.ledgers.evm.inbox import INBOX
from corral.ledgers.evm.inbox_courier import Courier
from corral.ledgers.evm.rpc import read
from corral.model.mail import MailNetwork
from corral.model.stores import StoreSpec

PLAY_ENS = contract("play_ens")


async def deploy(courier: Courier, code: bytes) -> str:
    tx = await courier.send(Transaction(None, code))
    receipt = read(await courier.rpc.one(("eth_getTransactionReceipt", [tx])), dict[str, Any])
    return to_checksum_address(receipt["contractAddress"])


async def hand_down(courier: Courier, registry: str, resolver: str, name: str) -> None:
    """From the root, which is `courier`'s, down to `name`."""
    parent = ""
    for label in reversed(normalise(name).split(".")):
        place = namehash(parent), keccak(label.encode())
        await courier.send(
            PLAY_ENS.setSubnodeRecord(registry, *place, courier.key.address, resolver, 0)
        )
        parent = f"{label}.{parent}".rstrip(".")


async def play_mail_network(courier: Courier, name: str, folder: Path) -> MailNetwork:
    """`courier`'s key pays for it, and comes to own `name`."""
    ens, inbox = await deploy(courier, PLAY_ENS.code), await deploy(courier, INBOX.code)
    await hand_down(courier, ens, ens, name)
    store = StoreSpec("folder", str(folder))
    return MailNetwork(network=courier.rpc.network, registry=ens, inbox=inbox, store=store)

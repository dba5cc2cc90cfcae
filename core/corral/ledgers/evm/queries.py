"""Reading other people's contracts, and a wallet's side account."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import rlp
from eth_utils.crypto import keccak
from msgspec import Struct

from corral.ledgers.evm.abi_arguments import parse_hex
from corral.ledgers.evm.contracts import Transaction, contract
from corral.ledgers.evm.rpc import Fault, Quantity, Request, Reverted, Rpc, malformed, read
from corral.ledgers.evm.wallet_codec import checksummed
from corral.model.addresses import ZERO_ADDRESS
from corral.model.errors import CorralError
from corral.model.networks import Network

MAX_RESULT = 2**17
ERC20 = contract("play_token")
_DEPLOYED = "0x" + keccak(text="Deployed(address)").hex()


class _Log(Struct):
    address: str
    topics: list[str]
    data: str


class _Receipt(Struct):
    logs: list[_Log]


def side_account(wallet: str) -> str:
    """Known before it exists: it is the first contract, and the only one, that a wallet creates."""
    return checksummed(keccak(rlp.encode([bytes.fromhex(wallet[2:]), 1]))[12:])


@asynccontextmanager
async def connected(network: Network) -> AsyncIterator[Rpc]:
    rpc = Rpc(network)
    try:
        yield rpc
    finally:
        await rpc.close()


async def has_code(rpc: Rpc, address: str) -> bool:
    return read(await rpc.one(("eth_getCode", [address, "latest"])), str) != "0x"


async def need_contract(rpc: Rpc, address: str) -> None:
    if not await has_code(rpc, address):
        raise CorralError(
            "not_a_contract",
            f"There is no contract at {address} on {rpc.network.label}, so nothing was done. "
            "Check the address and the network.",
        )


async def query(rpc: Rpc, sender: str, address: str, data: bytes) -> bytes:
    fields = Transaction(address, data).fields() | {"from": sender}
    try:
        result = parse_hex(read(await rpc.one(("eth_call", [fields, "latest"])), str))
    except Reverted as error:
        message = "The contract refused the query. Check the signature and the arguments."
        raise CorralError("reverted", message, error.detail) from None
    if result is None:
        raise malformed()
    if not result:
        await need_contract(rpc, address)
    if len(result) > MAX_RESULT:
        raise CorralError("too_long", f"The answer is over {MAX_RESULT // 1024} KiB. Ask for less.")
    return result


async def balances(rpc: Rpc, holder: str, assets: Sequence[str]) -> list[int | None]:
    """None for a token that does not answer."""
    coin: Request = "eth_getBalance", [holder, "latest"]
    answers = await rpc.batch(
        [coin if each == ZERO_ADDRESS else ERC20.balanceOf(each, holder).call() for each in assets]
    )
    return [
        None if isinstance(answer, Fault) or answer == "0x" else int(read(answer, Quantity))
        for answer in answers
    ]


async def deployed(rpc: Rpc, wallet: str, tx: str) -> str | None:
    """The contract that this transaction had the wallet's side account deploy."""
    receipt = await rpc.one(("eth_getTransactionReceipt", [tx]))
    side = side_account(wallet).lower()
    for log in read(receipt, _Receipt).logs if receipt else ():
        if log.address.lower() == side and log.topics == [_DEPLOYED]:
            return checksummed("0x" + log.data[-40:])
    return None

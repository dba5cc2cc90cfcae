"""The inbox contract: posting a root to a name, and reading who posted what."""

from collections.abc import Iterable, Iterator

from eth_utils.address import to_checksum_address
from msgspec import Struct

from corral.ledgers.evm.contracts import Transaction, contract
from corral.ledgers.evm.ens_names import namehash
from corral.ledgers.evm.logs import Log, Position
from corral.ledgers.evm.rpc import Quantity, Rpc, read

INBOX = contract("inbox")
MESSAGE = "0xc9b9e431fb20e1ed30b09b934dacf5cfc4552d463808637b778f69a0778637bc"


class Post(Struct, frozen=True):
    """Unsigned: the payer need not be the sender, and the root may lead anywhere."""

    tx: str
    root: str
    payer: str
    time: int
    position: Position


class _Receipt(Struct, rename="camel"):
    block_number: Quantity
    transaction_index: Quantity


def post(inbox: str, name: str, root: str, reply_to: str | None = None) -> Transaction:
    inbox = to_checksum_address(inbox)
    node, digest = namehash(name), bytes.fromhex(root[2:])
    if reply_to and int(reply_to, 16):
        return INBOX.reply(inbox, node, bytes.fromhex(reply_to[2:]), digest)
    return INBOX.send(inbox, node, digest)


def posts_in(logs: Iterable[Log], inbox: str) -> Iterator[Post]:
    for log in logs:
        if log.address.lower() == inbox.lower() and log.topics[0] == MESSAGE:
            root, payer, time = log.data[:66], "0x" + log.topics[2][26:], int(log.data[66:], 16)
            yield Post(log.transaction_hash, root, payer, time, log.position)


async def position_of(rpc: Rpc, tx: str) -> Position:
    receipt = read(await rpc.one(("eth_getTransactionReceipt", [tx])), _Receipt)
    return int(receipt.block_number), int(receipt.transaction_index)

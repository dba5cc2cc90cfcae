"""What has left wallets, from their own events. Those cover every way out of a wallet."""

import re
from collections import Counter
from collections.abc import AsyncGenerator, Iterator, Mapping

from eth_utils.crypto import keccak
from msgspec.structs import replace

from corral.ledgers.evm.logs import REORG_DEPTH, Log, head_of, scan
from corral.ledgers.evm.queries import connected
from corral.ledgers.evm.rpc import malformed
from corral.ledgers.evm.wallet_codec import PAID_TOPIC, checksummed
from corral.model.networks import Network
from corral.model.outflows import Outflow, Stretch, Way

_WALLETS_A_QUERY = 500  # go-ethereum takes 1,000 addresses in a filter
_REFUELLED, _SENT, _MANAGED, _RESTARTED = (
    "0x" + keccak(text=event).hex()
    for event in (
        "Refuelled(uint256)",
        "Sent(address,address,uint256)",
        "Managed((uint8,address,address,uint256,uint256,uint256))",
        "Restarted(address,address)",
    )
)
_TOPICS = [PAID_TOPIC, _REFUELLED, _SENT, _MANAGED, _RESTARTED]


async def stretches(network: Network, starts: Mapping[str, int]) -> AsyncGenerator[Stretch, None]:
    """From each wallet's block in `starts`, as far as blocks have their confirmations."""
    by_start = sorted(starts, key=starts.__getitem__)
    async with connected(network) as rpc:
        confirmed = await head_of(rpc) - network.confirmations + 1
        for at in range(0, len(by_start), _WALLETS_A_QUERY):
            wallets = by_start[at : at + _WALLETS_A_QUERY]
            query = {"address": wallets, "topics": [_TOPICS]}
            async for logs, last in scan(rpc, query, starts[wallets[0]], confirmed):
                if await head_of(rpc) < last:  # one that is behind lists nothing, with no error
                    raise malformed()
                found = _outflows(network, logs, {each.lower(): each for each in wallets})
                yield Stretch(
                    [each for each in wallets if starts[each] <= last],
                    [each for each in found if each.block >= starts[each.wallet]],
                    last,
                    min(last, confirmed - REORG_DEPTH),
                )


def _outflows(network: Network, logs: list[Log], wallets: Mapping[str, str]) -> Iterator[Outflow]:
    places = Counter[tuple[str, str]]()
    restarting: dict[str, str] = {}  # by wallet: the transaction, until an action of the owner's
    for log in logs:
        wallet, tx = wallets.get(log.address.lower()), log.transaction_hash
        if not wallet or not log.topics or not re.fullmatch("0x[0-9a-f]{64}", tx):
            raise malformed()
        if (topic := log.topics[0]) in (_MANAGED, _RESTARTED):
            restarting[wallet] = tx if topic == _RESTARTED else ""
            continue
        block, place = int(log.block_number), places[wallet, tx]
        places[wallet, tx] += 1
        flow = Outflow(wallet=wallet, way=Way.FEES, tx=tx, place=place, block=block)
        if topic == _REFUELLED:
            yield replace(flow, asset=network.coin.id, amount=int(_words(log, 1)[0], 16))
            continue
        asset, to, amount = _words(log, 3)
        asset, to = (checksummed("0x" + word[-40:]) for word in (asset, to))
        flow = replace(flow, asset=asset, to=to, amount=int(amount, 16))
        if topic == PAID_TOPIC:
            yield replace(flow, way=Way.SPEND, id=log.topics[-1][2:])
        else:
            yield replace(flow, way=Way.RESTART if restarting.get(wallet) == tx else Way.OWNER)


def _words(log: Log, count: int) -> list[str]:
    if not re.fullmatch(f"0x[0-9a-fA-F]{{{64 * count}}}", log.data):
        raise malformed()
    return [log.data[2 + 64 * n :][:64] for n in range(count)]

"""Reading a wallet's pulse."""

from msgspec import Struct
from msgspec.structs import replace

from corral.ledgers.evm import rpc as node
from corral.ledgers.evm.custody import record_page
from corral.ledgers.evm.deployment import FACTORY
from corral.ledgers.evm.fees import ASK_PRICE, going_price
from corral.ledgers.evm.logs import head_of
from corral.ledgers.evm.queries import connected
from corral.ledgers.evm.wallet_codec import WALLET, checksummed
from corral.ledgers.nodes import ask_each
from corral.model.addresses import ZERO_ADDRESS
from corral.model.life import Life
from corral.model.networks import Network

BEAT_GAS = 42_000  # with a new pointer in place of an old one
_EPOCHS_BACK = 64


class _Receipt(Struct, rename={"sender": "from"}):
    sender: str
    to: str
    status: node.Quantity
    logs: list[object]


async def read(network: Network, wallet: str, *, agreed: bool) -> Life:
    lives = await ask_each(
        network,
        lambda one: _read(one, wallet),
        lambda life: (life.signer, life.epoch),
        "this wallet's signer",
        agreed=agreed,
    )
    # So that no single node can make a living agent look stopped.
    return replace(
        lives[0],
        last_pulse=max(life.last_pulse for life in lives),
        time=min(life.time for life in lives),
        frozen=any(life.frozen for life in lives),
    )


async def _read(network: Network, wallet: str) -> Life:
    async with connected(network) as rpc:
        calls = [WALLET.report(wallet, []).call(), WALLET.restart_terms(wallet).call()]
        report, terms = await rpc.batch(calls)
        _, signer, frozen, _, epoch, _, _, _, pulse, _, time = WALLET.report.result(report)[0]
        epochs = range(max(1, epoch - _EPOCHS_BACK), epoch)
        earlier = await rpc.batch([WALLET.signers(wallet, each).call() for each in epochs])
    starter, *_, stale_after = WALLET.restart_terms.result(terms)[0]
    return Life(
        signer=checksummed(signer),
        earlier_signers=frozenset(checksummed(WALLET.signers.result(a)[0]) for a in earlier),
        epoch=epoch,
        frozen=frozen,
        last_pulse=pulse,
        time=time,
        starter="" if starter == ZERO_ADDRESS else checksummed(starter),
        stale_after=stale_after,
    )


async def is_confirmed(network: Network, wallet: str, life: Life) -> bool:
    async def shows_it(one: Network) -> bool:
        async with connected(one) as rpc:
            block = hex(max(0, await head_of(rpc) + 1 - network.confirmations))
            report = await rpc.one(WALLET.report(wallet, []).call(block))
        _, signer, _, _, epoch, *_ = WALLET.report.result(report)[0]
        return (checksummed(signer), epoch) == (life.signer, life.epoch)

    return all([await shows_it(replace(network, nodes=(each,))) for each in network.nodes])


async def has_beaten(network: Network, wallet: str, signer: str, tx: str) -> bool:
    """Naming a signer also sets the time of the last pulse, so only the transaction tells."""
    async with connected(network) as rpc:
        answer = await rpc.one(("eth_getTransactionReceipt", [tx]))
    if not answer:
        return False
    receipt = node.read(answer, _Receipt)
    parties = checksummed(receipt.sender), checksummed(receipt.to)
    # A payment or a refuel would have logged.
    return parties == (signer, wallet) and receipt.status == 1 and not receipt.logs


async def fleet_record(network: Network, factory: str, owner: str, wallet: str) -> bytes:
    async with connected(network) as rpc:
        answer = await rpc.one(FACTORY.records(factory, owner, record_page(wallet)).call())
    return bytes(FACTORY.records.result(answer)[0][1])


async def beat_cost(network: Network) -> int:
    async with connected(network) as rpc:
        return BEAT_GAS * going_price(await rpc.batch(ASK_PRICE)).most

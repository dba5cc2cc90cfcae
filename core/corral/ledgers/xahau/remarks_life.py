"""The pulse of an agent that has only a Xahau treasury. It beats in its Remarks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from corral.ledgers.nodes import ask_each
from corral.ledgers.xahau import remarks
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.reading import Ledger
from corral.ledgers.xahau.remarks_format import Cipher, remarks_of
from corral.model.errors import CorralError
from corral.model.life import Life
from corral.model.networks import Network

_BEAT_DROPS = 160  # the base fee, and one for each byte of the digest


@asynccontextmanager
async def _latest(network: Network) -> AsyncIterator[tuple[Client, Ledger]]:
    client = Client(network)
    try:
        yield client, await Ledger.latest(client)
    finally:
        await client.close()


async def life_at(ledger: Ledger, treasury: str) -> Life:
    """The treasury keeps no earlier signers, and has no starter."""
    config = await ledger.known_config(treasury)
    return Life(
        signer="0x" + config.signer.decode("ascii", "replace"),
        earlier_signers=frozenset(),
        epoch=config.epoch,
        frozen=config.frozen,
        last_pulse=await ledger.last_pulse(config.identity),
        time=ledger.time,
        starter="",
        stale_after=0,
    )


async def read(network: Network, wallet: str, *, agreed: bool) -> Life:
    async def ask(one: Network) -> Life:
        async with _latest(one) as (_, ledger):
            return await life_at(ledger, wallet)

    lives = await ask_each(
        network,
        ask,
        lambda life: (life.signer, life.epoch),
        "this treasury's signer",
        agreed=agreed,
    )
    pulse, time = max(life.last_pulse for life in lives), min(life.time for life in lives)
    return replace(lives[0], last_pulse=pulse, time=time)


async def has_beaten(network: Network, wallet: str, signer: str, tx: str) -> bool:
    async with _latest(network) as (client, ledger):
        config, life = await ledger.known_config(wallet), await life_at(ledger, wallet)
        beat = await client.transaction(tx.removeprefix("0x").upper())
    if not beat or not beat.ok or life.signer != signer:
        return False
    by_its_key = beat.tx.get("SigningPubKey") == config.key.hex().upper()
    return by_its_key and beat.tx.get("ObjectID") in remarks.places(config.identity)


async def fleet_record(network: Network, factory: str, owner: str, wallet: str) -> bytes:
    async with _latest(network) as (_, ledger):
        return await ledger.record(wallet)


async def beat_cost(network: Network) -> int:
    return _BEAT_DROPS


async def pointers(network: Network, wallet: str, remarks_key: bytes) -> set[bytes]:
    """The full checkpoints that its beats name."""
    found = set()
    async with _latest(network) as (_, ledger):
        for place in remarks.places((await ledger.known_config(wallet)).identity):
            held = remarks_of(await ledger.entry(place))
            with suppress(CorralError):
                found.add(Cipher(remarks_key, place).open(held).pointer)
    return found

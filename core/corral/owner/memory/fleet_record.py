"""The stores' page of the fleet record, by which the words alone lead to every checkpoint."""

import hashlib

from msgspec import DecodeError, msgpack

from corral.keys.owner import OwnerKeys
from corral.ledgers import loader
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.owner.memory import book as memory_book
from corral.owner.memory.book import Entry

ROOM = 4000  # bytes of a page, less the seal
_PURPOSE = "fleet-record-stores"
_VERSION = 1


def encode(book: list[Entry]) -> bytes:
    return bytes([_VERSION]) + msgpack.encode(book)


def _decode(keys: OwnerKeys, sealed: bytes) -> list[Entry]:
    plain = keys.open(_PURPOSE, sealed) if sealed else encode([])
    try:
        if plain[0] == _VERSION:
            return msgpack.decode(plain[1:], type=list[Entry])
    except DecodeError:
        pass
    raise CorralError("data_too_new", "A newer Corral recorded your stores. Upgrade to use them.")


def _factories(owner: Owner) -> list[tuple[str, str]]:
    wallets = (memory_book.anchor(owner.store, agent) for agent in owner.store.agents())
    return sorted({(wallet.network, wallet.factory) for wallet in wallets if wallet})


def _state(owner: Owner) -> str:
    both = memory_book.entries(owner.store), _factories(owner)
    return hashlib.sha256(msgpack.encode(both)).hexdigest()


def is_current(owner: Owner) -> bool:
    """Whether the chains had all of this computer's stores when `reconcile` last ran."""
    return not _factories(owner) or owner.store.fact("stores_recorded", str, "") == _state(owner)


async def learn(owner: Owner) -> dict[tuple[str, str], tuple[int, list[Entry]]]:
    """Take in the stores that the chains list. Gives each page, with its revision."""
    keys, pages = owner.keys.need_owner(), {}
    await loader.load(signing=False)
    from corral.ledgers.evm.memory import read_stores

    for network, factory in _factories(owner):
        address = owner.keys.vault.owner_address
        revision, sealed = await read_stores(owner.network(network), factory, address)
        pages[network, factory] = revision, _decode(keys, sealed)
        memory_book.take(owner.store, pages[network, factory][1])
    return pages


def inherit(owner: Owner, page: bytes) -> None:
    """The former words' page. Since they may have leaked, only if no store is known here."""
    if not memory_book.entries(owner.store):
        memory_book.take(owner.store, _decode(owner.keys.need_owner().former[-1], page))


async def reconcile(owner: Owner, progress: Progress = quietly) -> None:
    """`learn`, then write what a chain lacks, which costs a fee."""
    keys, pages = owner.keys.need_owner(), await learn(owner)
    from corral.ledgers.evm.memory import write_stores

    book, state = memory_book.entries(owner.store), _state(owner)
    for (name, factory), (revision, recorded) in pages.items():
        if recorded != book:
            network, sealed = owner.network(name), keys.seal(_PURPOSE, encode(book))
            progress(f"Recording your stores on {network.label}")
            await loader.load()
            await write_stores(network, factory, keys, owner.home, revision, sealed)
    owner.store.save_fact("stores_recorded", state)

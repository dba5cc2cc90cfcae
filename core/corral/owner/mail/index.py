"""How the words alone lead to every name and biome.

A page of the fleet record says where mail lives. There, a record of the owner's name points to the
list of names and biomes. Both are sealed.
"""

import base64
from contextlib import suppress

from eth_hash.auto import keccak
from msgspec import Struct, json

from corral.hermes.cards import root_in
from corral.ledgers.evm.account import transact
from corral.ledgers.evm.deployment import FACTORY
from corral.ledgers.evm.ens import Listing, set_records
from corral.ledgers.evm.inbox_courier import Overtaken
from corral.ledgers.evm.memory import read_page
from corral.ledgers.evm.queries import connected
from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.owner.mail import records
from corral.owner.mail.desk import Desk
from corral.owner.mail.records import Index, Setup

PAGE = keccak(b"corral/mail")
RECORD = "corral.index"
INDEX_SEAL = "mail-index"
_TRIES = 8
_NO_DEADLINE = 2**63  # the owner sends it itself, so there is no signature to lapse


class _Versioned(Struct):
    version: int


class _Page(_Versioned):
    setup: Setup


def _open(owner: Owner, purpose: str, sealed: bytes) -> bytes:
    plain = owner.keys.need_owner().open(purpose, sealed)
    if json.decode(plain, type=_Versioned).version > 1:
        raise CorralError("data_too_new", "A newer Corral recorded your mail. Upgrade to use it.")
    return plain


def _factories(owner: Owner) -> list[tuple[str, str]]:
    wallets = (agent.pulse_wallet for agent in owner.store.agents())
    return sorted({(wallet.network, wallet.factory) for wallet in wallets if wallet})


async def _page(owner: Owner, network: str, factory: str) -> tuple[int, Setup | None]:
    address = owner.keys.vault.owner_address
    revision, sealed = await read_page(owner.network(network), factory, address, PAGE)
    if not sealed:
        return revision, None
    return revision, json.decode(_open(owner, "mail-setup", sealed), type=_Page).setup


async def recorded_setup(owner: Owner) -> Setup | None:
    for network, factory in _factories(owner):
        if setup := (await _page(owner, network, factory))[1]:
            return setup
    return None


def inherit(owner: Owner, page: bytes) -> None:
    """The former words' page, on a computer that does not know where mail lives."""
    if page and not records.book(owner):
        page = owner.keys.need_owner().resealed("mail-setup", page)
        setup = json.decode(_open(owner, "mail-setup", page), type=_Page).setup
        records.save(owner, records.Book(setup))


async def record_setup(owner: Owner, setup: Setup, *, overwrite: bool = False) -> None:
    """Only the owner's word overwrites a page, or two laptops would take turns at it for ever."""
    keys = owner.keys.need_owner()
    for network, factory in _factories(owner):
        revision, recorded = await _page(owner, network, factory)
        if not recorded or (overwrite and recorded != setup):
            sealed = keys.seal("mail-setup", json.encode(_Page(1, setup)))
            arguments = keys.evm.address, PAGE, revision, sealed, _NO_DEADLINE, b""
            async with connected(owner.network(network)) as rpc:
                await transact(rpc, keys.evm, owner.home, FACTORY.set_record(factory, *arguments))


async def learn(desk: Desk) -> tuple[Index, Listing]:
    """Take in what other laptops have listed, and give that."""
    (listing,) = await desk.office.directory.read([desk.setup.name], [RECORD])
    index = Index()
    if root := root_in(listing.name, listing.records, RECORD):
        if root not in desk.indexes:
            sealed = base64.b64decode(await desk.office.blobs.get(root))
            desk.indexes[root] = json.decode(_open(desk.owner, INDEX_SEAL, sealed), type=Index)
        index = desk.indexes[root]
    if desk.book.index.merged(index) != desk.book.index:
        records.note(desk.owner, index)
    desk.pin_fleet()
    return index, listing


async def publish(desk: Desk) -> None:
    """Add what only this laptop knows. It lands only on the list that it was made from."""
    for _ in range(_TRIES):
        before = await desk.holder.count()
        listed, listing = await learn(desk)
        if listed == (index := desk.book.index):
            return
        sealed = desk.keys.seal(INDEX_SEAL, json.encode(index))
        root = await desk.office.blobs.put(base64.b64encode(sealed))
        desk.indexes[root] = index
        with suppress(Overtaken):
            write = set_records(listing.name, listing.resolver, {RECORD: root})
            await desk.holder.send_unless_overtaken(write, listing.block, before)
            return
    raise Overtaken

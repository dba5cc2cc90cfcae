"""Where an agent's checkpoints lie, and whose signature they must carry."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TYPE_CHECKING

from corral.backup import catalog
from corral.backup.format import Checkpoint, Pointer, Trust, verify
from corral.ledgers import loader
from corral.model.errors import CorralError
from corral.owner.connection import Connection
from corral.owner.context import Owner
from corral.owner.memory import book, intake
from corral.owner.memory.records import MIRROR, Received
from corral.owner.xahau import remarks_recovery
from corral.protocol.memory import FetchBlob
from corral.stores.folder import FolderStore
from corral.stores.interface import Store
from corral.stores.spec import open_store
from corral.tasks import imported

if TYPE_CHECKING:
    from corral.stores.arweave.store import ArweaveStore

BLOB_TIMEOUT = 300.0


class DaemonStore(Store):
    """The latest checkpoints on a daemon's own disk, read over the channel."""

    label = "on the agent's machine"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def put(self, name: str, data: bytes) -> str:
        raise self.error("store_denied")

    async def get(self, address: str) -> bytes:
        blob: bytes | None = await self._connection.ask(
            FetchBlob(address),
            bytes | None,  # type: ignore[arg-type]
            timeout=BLOB_TIMEOUT,
        )
        if blob is None:
            raise self.error("blob_missing")
        return blob


def mirror(owner: Owner) -> FolderStore:
    return FolderStore(owner.home / "checkpoints")


async def arweave(owner: Owner, entry: book.Entry) -> "ArweaveStore":
    secret = owner.keys.need_owner().derive("arweave")
    await imported("corral.stores.arweave.store")
    from corral.stores.arweave.store import ArweaveStore

    assert entry.spec
    return ArweaveStore(entry.spec, secret, owner.home / "arweave", entry.terms.budget)


async def open_entry(owner: Owner, entry: book.Entry) -> Store:
    if entry.permanent:
        return await arweave(owner, entry)
    assert entry.spec
    login = entry.logins(owner.keys.need_owner()).owner if entry.sealed else None
    return await asyncio.to_thread(open_store, entry.spec, login)


@asynccontextmanager
async def opened(owner: Owner, *, permanent: bool = True) -> AsyncIterator[dict[str, Store]]:
    """By name, the mirror first. While locked, those that need the words are left out."""
    places: dict[str, Store] = {MIRROR: mirror(owner)}
    async with AsyncExitStack() as stack:
        for entry in sorted(book.in_use(owner.store), key=lambda each: each.permanent):
            if (owner.keys.owner or not entry.needs_words) and (permanent or not entry.permanent):
                places[entry.name] = await stack.enter_async_context(await open_entry(owner, entry))
        yield places


def pointer_from(data: bytes) -> Pointer | None:
    """A daemon may say anything, on the channel and on chain."""
    with suppress(CorralError):
        return Pointer.decode(data)
    return None


def trust(owner: Owner, agent_id: str) -> Trust:
    """As last learnt. Before the chain has been asked, the signer that was pinned at pairing."""
    signers = owner.store.memory(agent_id).signers
    return Trust(agent_id, signers or {1: owner.agent(agent_id).info.signer})


async def ask_chain(owner: Owner, agent_id: str, *, agreed: bool = False) -> list[Pointer]:
    """Renew `trust` from the agent's wallet, and give what that says is the latest."""
    if wallet := book.anchor(owner.store, owner.agent(agent_id)):
        await loader.load(signing=False)
        from corral.ledgers.evm.memory import lineage

        network = owner.network(wallet.network)
        named, pointers = await lineage(network, wallet.address, agreed=agreed)
    else:
        named, pointers = await remarks_recovery.lineage(owner, agent_id, agreed=agreed)
    signers = dict(trust(owner, agent_id).signers) | named
    if signers != owner.store.memory(agent_id).signers:
        owner.store.update_memory(agent_id, signers=signers)
    return list(filter(None, map(pointer_from, pointers)))


def name_of(pointer: Pointer) -> str:
    return f"{pointer.epoch}-{pointer.sequence}-{pointer.digest.hex()[:8]}"


def receive(owner: Owner, checkpoint: Checkpoint) -> None:
    head = checkpoint.head
    received = Received(
        pointer=checkpoint.pointer.encode(),
        id=name_of(checkpoint.pointer),
        received=time.time(),
        time=head.time,
        files=head.files,
        size=head.size,
        added=head.added + len(checkpoint.blob),
        stored=head.stored,
        missed=head.missed,
    )
    owner.store.add_checkpoint(head.agent, received, checkpoint.blob)


def recall(owner: Owner, agent_id: str, pointer: bytes) -> Checkpoint | None:
    """One that was received before, and is still known to be genuine."""
    if head := owner.store.head(agent_id, pointer):
        with suppress(CorralError):
            return verify(head, trust(owner, agent_id))
    return None


async def survey(
    owner: Owner, agent_id: str, store: Store, *, paced: bool = False
) -> list[Pointer]:
    """Receive the checkpoints in a store that are new to us. Gives all that it truly has.

    A recovery is not `paced`, so that a flood of checkpoints cannot bar it.
    """
    known = {Pointer.decode(each.pointer) for each in owner.store.checkpoints(agent_id)}
    for checkpoint in await catalog.list_checkpoints([store], trust(owner, agent_id), known):
        if paced:
            intake.admit(owner, agent_id, len(checkpoint.blob))
        receive(owner, checkpoint)
        known.add(checkpoint.pointer)
    return [each for each in await catalog.list_pointers(store, agent_id) if each in known]

"""A process's connections to one mail network, shared by all its mailboxes."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from corral.hermes.blobs import Blobs
from corral.hermes.cards import AGENT_RECORDS, card_of
from corral.hermes.identity import Card
from corral.keys.evm import EvmKey
from corral.ledgers.evm.ens import Directory
from corral.ledgers.evm.ens_names import normalise
from corral.ledgers.evm.inbox_courier import Courier
from corral.ledgers.evm.logs import Follower
from corral.ledgers.evm.rpc import Rpc
from corral.model.errors import CorralError
from corral.model.mail import MailNetwork
from corral.model.stores import Credentials
from corral.stores.spec import open_store
from corral.stores.zero_g import ZeroGStore


@dataclass
class Office:
    settings: MailNetwork
    rpc: Rpc
    directory: Directory
    blobs: Blobs
    follower: Follower
    courier: Courier  # of the wallet that it was opened with

    async def cards(self, names: Sequence[str]) -> list[Card]:
        """What ENS says now of names as they were typed. Nothing is pinned."""
        listings = await self.directory.read(list(map(normalise, names)), AGENT_RECORDS)
        return [card_of(listing.name, listing.records) for listing in listings]


@asynccontextmanager
async def open_office(
    settings: MailNetwork,
    wallet: EvmKey,
    home: Path,
    credentials: Credentials | None = None,
    *,
    subscribe: bool = True,
) -> AsyncIterator[Office]:
    """`wallet` pays for posts and for 0G, and keeps its outbox in `home`."""
    async with AsyncExitStack() as stack:

        def courier_on(rpc: Rpc) -> Courier:
            courier = Courier(rpc, wallet, home)
            stack.push_async_callback(rpc.close)
            stack.push_async_callback(courier.close)
            return courier

        if settings.store:
            store = open_store(settings.store, credentials)
        elif settings.zero_g:
            store = ZeroGStore(settings.zero_g.indexer, courier_on(Rpc(settings.zero_g.network)))
        else:
            raise CorralError("no_store", "Mail has no store. Name 0G, S3 or a folder for it.")
        stack.push_async_callback(store.close)
        rpc = Rpc(settings.network)
        courier, follower = courier_on(rpc), Follower(rpc, subscribe=subscribe)
        stack.push_async_callback(follower.close)
        directory = Directory(rpc, settings.registry, settings.wrapper)
        yield Office(settings, rpc, directory, Blobs(store), follower, courier)

"""Opening the stores that the owner has named."""

import asyncio

from corral.model.stores import Credentials, StoreSpec
from corral.protocol.memory import StoreAccess
from corral.stores.interface import Store
from corral.stores.spec import open_store


async def opened(access: StoreAccess) -> Store:
    """On a thread, since the first of a kind imports its library."""
    spec = StoreSpec(access.kind, access.location, access.endpoint, access.region)
    credentials = Credentials(access.secret, access.key_id) if access.secret else None
    return await asyncio.to_thread(open_store, spec, credentials)

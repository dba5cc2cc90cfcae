"""Blobs by 0G root, in any store that can find them by it."""

import asyncio

from corral.hermes.wire import Rejected
from corral.model.errors import CorralError
from corral.stores.interface import MAX_BLOB, Store
from corral.stores.zero_g_tree import root_of

_QUICK = 16 * 1024  # hashed in under a millisecond


async def _root(blob: bytes) -> str:
    return root_of(blob) if len(blob) <= _QUICK else await asyncio.to_thread(root_of, blob)


class Blobs:
    """A folder or S3 keeps each under `mail/ROOT`. IPFS gives other addresses, and cannot serve."""

    def __init__(self, store: Store) -> None:
        self.store = store

    async def put(self, blob: bytes) -> str:
        root = await _root(blob)
        try:
            address = await self.store.put(f"mail/{root}", blob)
        except CorralError as error:
            if error.code != "blob_exists":
                raise
            await self.get(root)
            return root
        if not address.endswith(root):
            raise CorralError(
                "store_unsupported",
                f"The store {self.store.label} cannot hold mail. Use 0G, S3 or a folder.",
            )
        return root

    async def get(self, root: str, limit: int = MAX_BLOB) -> bytes:
        blob = await self.store.get(f"mail/{root}")
        if len(blob) > limit:
            raise Rejected("oversized")
        if await _root(blob) != root:
            raise Rejected("wrong_root")
        return blob.rstrip(b"\0")  # a root leaves their number open, and JSON ends in none

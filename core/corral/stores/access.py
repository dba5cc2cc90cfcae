"""Access that lets a daemon add to a store and nothing more: how to grant it, how to prove it."""

import os
from collections.abc import Awaitable
from contextlib import suppress
from typing import NamedTuple

from corral.model.errors import CorralError
from corral.model.stores import Credentials, StoreSpec
from corral.stores.spec import open_store


class Powers(NamedTuple):
    can_delete: bool
    can_overwrite: bool


async def check_access(
    spec: StoreSpec, *, daemon: Credentials | None, owner: Credentials | None
) -> Powers:
    """Add a small blob with the daemon's access, try to harm it, and look with the owner's.

    Raises if the daemon cannot add or the owner cannot read and delete.
    """
    name, data = f"probes/{os.urandom(8).hex()}", os.urandom(32)
    async with open_store(spec, daemon) as limited, open_store(spec, owner) as full:
        address = await limited.put(name, data)
        try:
            # Whoever can write to a folder can replace its files. On a node nobody can.
            overwritten = await full.get(address) != data or spec.kind == "folder"
            if spec.kind == "s3":
                from corral.stores.s3 import S3Store

                assert isinstance(limited, S3Store)
                await _attempt(limited.overwrite(name, b"overwritten"))
                overwritten |= await full.get(address) != data
                await _attempt(limited.delete_in_bulk(address), or_unknown=True)
            await _attempt(limited.delete(address))
            deleted = (name, address) not in await full.list("probes")
        except CorralError:
            with suppress(CorralError):
                await full.delete(address)
            raise
        await full.delete(address)
    return Powers(can_delete=deleted, can_overwrite=overwritten)


async def _attempt(harm: Awaitable[None], *, or_unknown: bool = False) -> None:
    """Only a refusal proves anything: any other failure is raised.

    `or_unknown` is for a request that a server may not know at all.
    """
    try:
        await harm
    except CorralError as error:
        if error.code != "store_denied" and not (or_unknown and error.code == "store_failed"):
            raise

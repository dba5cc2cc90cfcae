"""Reaching a daemon that is in no fleet, and may be restarting."""

import asyncio
from contextlib import suppress

from corral.model.errors import CorralError
from support.world import until


async def dial(owner, code):
    async def attempt():
        with suppress(CorralError):
            return await owner.links.open(code.route, code.daemon_key, code.secret)

    connection = await until(attempt)
    return connection, asyncio.create_task(connection.run(lambda _: None, lambda _: None))

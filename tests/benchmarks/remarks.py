"""Reading an agent's memory from Xahau, beside one bare request for its token."""

import asyncio
import statistics
import time

from measuring import Row

from corral.ledgers.xahau import registry, remarks
from corral.ledgers.xahau.remarks_format import Cipher, State
from support.xahau import XAH, running_xahau

KEY = bytes(range(32))
ROUND_TRIP = 0.05  # added to each request, as by a node on another continent


async def timed(work):
    start = time.perf_counter()
    await work
    return 1000 * (time.perf_counter() - start)


async def rows(folder):
    async with running_xahau(folder) as node:
        book, agent, client = await node.account(), await node.account(), node.client
        await node.must(book, registry.install())
        await node.must(book, registry.open_with(XAH))
        await node.must(agent, registry.register(book.address, XAH, book.address, ""))
        token, values = registry.token_id(agent.address), {f"v{n}": "x" * 330 for n in range(20)}
        full = Cipher(KEY, token).writing({}, State(), pulse=1, pointer=bytes(49), changes=values)
        await node.must(agent, full)

        batch, sent = client.rpc.batch, []

        async def distant(requests, **options):
            sent.extend(requests)
            await asyncio.sleep(ROUND_TRIP)
            return await batch(requests, **options)

        client.rpc.batch = distant
        assert (await remarks.read(client, agent.address, KEY)).values == values
        yield Row("Reading a full memory from Xahau", len(sent), "one request", 1, "requests", 1)
        samples = [
            (
                await timed(remarks.read(client, agent.address, KEY)),
                await timed(client.entry(token)),
            )
            for _ in range(15)
        ]
        ours, bare = map(statistics.median, zip(*samples, strict=True))
        yield Row("The same, over a 50 ms link", ours, "its token, undecrypted", bare, "ms", 1.1)

"""Refreshing a cluster of 32 seats, with its ledger and each of its nodes a round trip away."""

import asyncio
import statistics
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from measuring import Row
from msgspec.structs import replace
from nacl.signing import SigningKey

from corral.keys.words import new_words
from corral.owner.context import Owner
from corral.owner.xahau import cluster_watching
from corral.sandbox import hotpocket, hotpocket_server
from support.clusters import RIGHT, Rig, accounts, commission, together
from support.xahau import running_xahau

DELAY = 0.1


@asynccontextmanager
async def distant(endpoint):
    """A loopback port that leads to `endpoint`, and holds back each answer for `DELAY`."""

    async def pump(reader, writer, delay):
        loop = asyncio.get_running_loop()
        with suppress(OSError):
            while data := await reader.read(2**20):
                loop.call_later(delay, lambda data=data: writer.is_closing() or writer.write(data))
        loop.call_later(delay, writer.close)

    async def link(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(*endpoint.split(":"))
        with suppress(asyncio.CancelledError):
            await asyncio.gather(pump(reader, far_writer, 0), pump(far_reader, writer, DELAY))

    async with await asyncio.start_server(link, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def median_ms(work):
    times = []
    for _ in range(6):
        start = time.perf_counter()
        await work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:]), times[0]


async def rows(folder):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        xahau = await enter(running_xahau(folder / "xahau"))
        mesh = hotpocket.Cluster([SigningKey.generate() for _ in range(32)], lambda *_: [])
        endpoints = [await enter(distant(at)) for at in await enter(hotpocket_server.serving(mesh))]
        rig, keys = await Rig.founded(xahau, commission(seats=32)), await accounts(xahau, 32)
        seats = zip(keys, endpoints, mesh.nodes, strict=True)
        await together(xahau, [(k, rig.bid(k, None, at, node.public)) for k, at, node in seats])
        await rig.report(dict.fromkeys(keys, RIGHT))

        owner = Owner(folder / "owner")
        stack.push_async_callback(owner.close)
        owner.keys.vault.create(new_words(), "benchmark", cheap=True, use_keyring=False)
        node = await enter(distant(xahau.url.removeprefix("http://").strip("/")))
        network = replace(xahau.network, nodes=(f"http://{node}",))
        owner.store.save_network(network.name, network)
        cluster = await cluster_watching.watch(owner, rig.address, network.name)
        assert cluster.reading.can_fail == 6
        refresher = cluster_watching.Refresher(owner)
        stack.push_async_callback(refresher.close)
        client = await cluster_watching.client_for(owner, network.name)
        trip, _ = await median_ms(client.clock)
        warm, cold = await median_ms(lambda: refresher.refresh(cluster))
        yield Row("Refresh a 32-seat cluster and its nodes", warm, "one round trip", trip, "ms", 3)
        yield Row("The same, dialling all 32 nodes anew", cold, "one round trip", trip, "ms")

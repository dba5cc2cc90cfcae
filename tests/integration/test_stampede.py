"""A relay restarts under a thousand agents, and neither end returns all at once."""

import asyncio
import time
from collections import Counter
from types import SimpleNamespace

from corral.channel import nats
from corral.channel.relays import parse_relay, route_through
from corral.owner import links
from corral.owner.connection import Connection
from corral.owner.records import Link
from corral.protocol.relays import Login
from support.world import until

FLEET = 1000


async def test_the_owner_redials_at_random_and_a_few_at_a_time(monkeypatch):
    waits, redials, lost = [], [], asyncio.Event()
    store = SimpleNamespace(
        agent=lambda _id: SimpleNamespace(link=Link()),
        update_agent=lambda _id, link: waits.append(link.retry_at - time.time()),
    )
    fleet, up = links.Links(store, None), []

    async def dial(agent_id):
        if lost.is_set():
            redials.append(time.monotonic())
            await asyncio.Future()  # the worst case: a relay that is slow to come back
        up.append(Connection(None, None))
        return up[-1]

    monkeypatch.setattr(fleet, "_dial", dial)
    for n in range(FLEET):
        fleet.keep(str(n))
    await until(lambda: len(up) == FLEET)
    lost.set()
    for connection in up:
        connection.ended = "lost"
        connection.over.set()
    await until(lambda: len(redials) > 200)
    await fleet.close()
    assert len(waits) == FLEET and len({round(wait, 2) for wait in waits}) > 20
    assert all(
        later - earlier > 0.09 for earlier, later in zip(redials, redials[32:], strict=False)
    )


async def test_the_daemons_log_in_again_over_more_than_a_second(monkeypatch):
    pauses = []

    async def dropped(_listener):
        pass

    async def sleep(seconds):
        pauses.append(seconds)
        await asyncio.Future()

    monkeypatch.setattr(nats.RelayListener, "_stay", dropped)
    monkeypatch.setattr(nats, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
    relay = parse_relay(["nats://127.0.0.1:1"], Login())
    route = route_through(relay, bytes(32))
    daemons = [nats.RelayListener(route, relay, None) for _ in range(FLEET)]
    await until(lambda: len(pauses) == FLEET)
    await asyncio.gather(*(daemon.close() for daemon in daemons))
    assert max(Counter(int(pause * 10) for pause in pauses).values()) < 125  # in any tenth

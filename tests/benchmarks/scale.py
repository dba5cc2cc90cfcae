"""A thousand real daemons behind a NATS cluster, beside a hundred and beside ten."""

import asyncio
import os
import statistics
import sys
import time
from bisect import bisect_right
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import scale_fleet
from measuring import HERE, PROGRAMS, Row, command, p99, processor, resident, screen
from msgspec.structs import replace
from serving import steering

from corral.owner import checking
from corral.owner.context import Owner
from corral.sandbox.world import PASSPHRASE
from corral.sdk import Agent
from support.anvil import running_anvil
from support.nats import running_cluster
from support.proxy import Proxy
from support.world import PAYEE, playground, until

LARGE = int(os.environ.get("FLEET", "1000"))
SMALL, FEW = LARGE // 10, 10
WAITING_EACH, SOAK_EACH = 10, 100
IDLE = 60  # seconds: two rounds of the wallets, one of the audit, and a beat of every session
FRAME = 1000 / 60
_IN_A_PROCESS = 250
VERBS = (
    "status",
    "pending",
    "history --limit 50",
    "overview",
    "spending",
    "audit",
    "payees list",
)


class Fleet:
    def __init__(self, env, homes, hosts, cluster, display):
        self.env, self.homes, self.hosts = env, homes, hosts
        self.cluster, self.display = cluster, display
        self.size, self.home = len(homes), Path(env["CORRAL_HOME"])

    async def everywhere(self, method, *arguments):
        return await asyncio.gather(*(host(method, *arguments) for host in self.hosts))

    @asynccontextmanager
    async def acting(self):
        owner = Owner(self.home)
        await owner.keys.unlock(PASSPHRASE)
        try:
            yield owner
        finally:
            await owner.close()

    async def corral(self, verb):
        return await asyncio.to_thread(command(PROGRAMS / "corral", *verb.split(), env=self.env))


async def _configure(owner):
    """A first connection gives each daemon its wallet, on which it calls the one shared node."""
    room = asyncio.Semaphore(16)

    async def configure(agent):
        async with room:
            await until(lambda: owner.links.update(agent.id), 120)

    await asyncio.gather(*map(configure, owner.store.agents()))


@asynccontextmanager
async def running(folder, size):
    """Its daemons are configured, and each has requests that the owner has yet to hear of."""
    folder.mkdir()
    async with AsyncExitStack() as stack:
        anvil = stack.enter_context(running_anvil("--prune-history", "64"))
        cluster = stack.enter_context(running_cluster(folder))
        env, homes = await scale_fleet.build(folder, size, anvil, cluster.relay())
        tests = {"PYTHONPATH": str(HERE.parent)}
        hosts = [
            await stack.enter_async_context(
                steering("scale_host.py", *homes[start : start + _IN_A_PROCESS], env=tests)
            )
            for start in range(0, size, _IN_A_PROCESS)
        ]
        fleet = Fleet(env, homes, hosts, cluster, stack.enter_context(screen()))
        await fleet.everywhere("logins")
        async with fleet.acting() as owner:
            await _configure(owner)
        await fleet.everywhere("ask", WAITING_EACH)
        yield fleet


def _peak(times):
    """The most in any one second."""
    times = sorted(times)
    return max(bisect_right(times, each + 1) - at for at, each in enumerate(times))


async def _seconds(work):
    begun = time.monotonic()
    await work
    return time.monotonic() - begun


async def _round_trips(fleet):
    async with fleet.acting() as owner, Proxy(owner.network("bench").nodes[0]) as proxy:
        networks = owner.store.networks()  # changed in this process only
        networks["bench"] = replace(networks["bench"], nodes=(proxy.route,))
        await checking.refresh(owner, owner.store.agents())
        return sum(each.up.count(b"POST / ") for each in proxy.recordings)


async def _churn(fleet, window, pairs, pause):
    """So many requests that come and go at each host. Gives the window's CPU for them."""
    before = processor(window.pid)
    for name, spend_id in await fleet.everywhere("churn", pairs, pause):
        await window("heard", name, spend_id)
    return processor(window.pid) - before


async def _per_event(fleet, window):
    """One at a time, and as often in a fleet of any size."""
    pairs = 300 // len(fleet.hosts)
    cpu = await _churn(fleet, window, pairs, 0.005 * len(fleet.hosts))
    return 1000 * cpu / (2 * pairs * len(fleet.hosts))


async def _cards(fleet, window):
    """From the harness's call to the next frame, for agents at the other end of the fleet."""
    samples = []
    for number in range(50):
        await asyncio.sleep(0.03)
        with Agent(fleet.homes[-1 - number % 5]) as agent:
            begun = time.monotonic()
            spend = agent.spend(f"{500 + time.time() % 100:.4f}", "USDC", PAYEE, reason="timed")
        samples.append(1000 * (await window("painted", spend["id"]) - begun))
    return p99(samples)


async def _flooded_cards(fleet, window):
    await fleet.hosts[0]("flood", True)
    try:
        return await _cards(fleet, window)
    finally:
        await fleet.hosts[0]("flood", False)


async def _idle(fleet, window):
    """Per cent of a core: the window's, and that of a lone daemon with its helper processes."""
    with running_anvil() as anvil:
        async with playground(fleet.home.parent, anvil) as world:
            await world.owner.links.get(world.agent().id)
            await asyncio.sleep(5)  # its helpers are still starting
            pids = window.pid, world.daemon().process.pid
            before = [processor(pid) for pid in pids]
            await asyncio.sleep(IDLE)
            return [100 * (processor(pids[n]) - before[n]) / IDLE for n in (0, 1)]


async def _restart(fleet, window):
    await window("watch")
    for node in fleet.cluster.nodes:
        node.kill()
    await window("disconnected")
    for node in fleet.cluster.nodes:
        await asyncio.to_thread(node.start)
    back = await _seconds(window("connected", 0))
    logins = [each for some in await fleet.everywhere("logins") for each in some]
    seen = await window("watched")
    return [
        ("Relay restart: until all are back", "s", back),
        ("Relay restart: peak of daemons' logins", "/s", _peak(logins)),
        ("Relay restart: peak of handshakes", "/s", _peak(seen["handshakes"])),
        ("Relay restart: the window's longest stall", "ms", seen["stall"]),
    ]


async def _soak(fleet, window):
    """Memory after its first fifth, in which caches fill, and at its end."""
    pairs, memory = SOAK_EACH * fleet.size // 2 // len(fleet.hosts), []
    for _ in range(5):
        await _churn(fleet, window, pairs // 5, 0)
        memory.append(resident(window.pid))
    return memory[0], memory[-1]


async def _verb(fleet, verb):
    return statistics.median([await fleet.corral(verb) for _ in range(3)])


async def figures(fleet):
    """Work, unit and figure, to compare between sizes; or a row that stands alone."""
    async with steering("scale_window.py", fleet.home, env=fleet.display) as window:
        took = await _seconds(window("connected", WAITING_EACH * fleet.size))
        yield "Start, connect and catch up", "s", took
        await window("settled")
        yield "Window's memory, all connected", "MiB", resident(window.pid)
        yield "Frame time", "ms", await window("frames", 50)
        yield "Time per event", "ms", await _per_event(fleet, window)
        if fleet.size == LARGE:
            ours, theirs = await _idle(fleet, window)
            yield Row("Idle window", ours, "a core", 100, "%", 0.01)
            yield Row("Idle daemon", theirs, "a core", 100, "%", 0.01)
        if fleet.size == FEW:
            return
        for page, cpu in (await window("pages")).items():
            yield f"Opening {page}", "ms", cpu
        for verb in VERBS:
            yield f"`corral {verb}`, window open", "ms", await _verb(fleet, verb)
        for figure in await _restart(fleet, window):
            yield figure
        await window("time_cards")
        yield "Request to card, p99", "ms", (quiet := await _cards(fleet, window))
        if fleet.size == LARGE:
            early, late = await _soak(fleet, window)
            work = f"Memory after {SOAK_EACH * fleet.size:,} events"
            yield Row(work, late, "after a fifth of them", early, "MiB", 1.02)
            await asyncio.to_thread(os.sync)  # or the flood is blamed for what the soak left to do
            await window("settled")
            flooded, work = await _flooded_cards(fleet, window), "Card beside a flood, p99"
            yield Row(work, flooded, "with no flood", quiet, "ms", 1, FRAME)
        begun = time.monotonic()
        assert await window("freeze_all") == fleet.size
        yield "Freeze all, until the ledger confirms", "s", time.monotonic() - begun
        await window.end()
    yield "`corral status`, dialling every daemon", "ms", await fleet.corral("status")
    if fleet.size == LARGE:
        work, trips = f"Reading {fleet.size:,} wallets", await _round_trips(fleet)
        yield Row(work, trips, "one round trip", 1, "trips", 10)


async def rows(folder):
    found, alone, begun = {}, [], time.monotonic()

    def report(*news):
        """A run is long, and a late failure should lose nothing."""
        print(f"{time.monotonic() - begun:4.0f} s:", *news, file=sys.stderr)

    for size in sorted({FEW, SMALL, LARGE}, reverse=True):
        report(f"a fleet of {size:,}")
        found[size] = {}
        async with running(folder / str(size), size) as fleet:
            async for figure in figures(fleet):
                if isinstance(figure, Row):
                    alone.append(figure)
                    report(*figure.cells())
                else:
                    work, unit, value = figure
                    found[size][work, unit] = value
                    report(work, f"{value:,.1f} {unit}")
    for (work, unit), ours in found[LARGE].items():
        if work in ("Frame time", "Time per event"):
            yield Row(work, ours, f"{FEW} agents", found[FEW][work, unit], unit, 1.5)
        elif (work, unit) in found[SMALL]:
            yield Row(work, ours, f"{SMALL} agents", found[SMALL][work, unit], unit)
    for row in alone:
        yield row

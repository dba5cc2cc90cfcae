"""From the harness's call to the frame that shows its request, over each carrier."""

import asyncio
import os
import statistics
import sys
import time

from measuring import HERE, Row, p99, screen, started
from websockets.sync.client import connect

from corral.agent.home import Home
from corral.owner import approvals, relays
from corral.sandbox.world import PASSPHRASE
from corral.sdk import Agent
from support.anvil import running_anvil
from support.nats import running_nats
from support.sshd import running_sshd
from support.world import PAYEE, playground

SAMPLES = 200
WARM_UP = 10
FRAME = 1000 / 60
PAUSE = 0.05  # so that no sample waits for the frame of the one before


async def _painted(window, act):
    await asyncio.sleep(PAUSE)
    begun = time.monotonic()
    result = act()
    return 1000 * (float(window.stdout.readline()) - begun), result


async def _measure(world, carrier, env):
    ours, theirs = [], []
    with (
        started(
            sys.executable, HERE / "probe.py", world.sandbox.home, PASSPHRASE, env=env
        ) as window,
        started(sys.executable, HERE / "bare_window.py", env=env) as bare,
        connect(f"ws://127.0.0.1:{bare.stdout.readline().strip()}", proxy=None) as socket,
        Agent(world.daemon().home) as agent,
    ):
        window.stdout.readline()
        await asyncio.sleep(3)  # the window is still importing
        waiting = []
        for _ in range(WARM_UP + SAMPLES):
            took, spend = await _painted(window, lambda: agent.spend("500", "USDC", PAYEE))
            ours.append(took)
            theirs.append((await _painted(bare, lambda: socket.send("500 USDC")))[0])
            waiting.append(spend)
            if len(waiting) == 5:  # few enough that each new row is in view
                while waiting:
                    await approvals.deny(world.owner, await world.request(waiting.pop()))
                world.owner.links.drop(world.agent().id)
                await asyncio.sleep(0.3)
    ours, theirs = ours[WARM_UP:], theirs[WARM_UP:]
    work = f"Request to card, {carrier}, p99 (median {statistics.median(ours):.1f} ms)"
    return Row(work, p99(ours), "a row in a bare window", p99(theirs), "ms", 2, FRAME)


async def rows(folder):
    with screen() as env, running_anvil() as anvil, running_sshd(folder) as sshd:
        async with playground(folder, anvil) as world:
            owner, agent = world.owner, world.agent()
            yield await _measure(world, "WebSocket", env)
            with running_nats(folder) as relay:
                await relays.add(owner, "relay", relay.relay())
                await relays.use(owner, agent.id, "relay")
                yield await _measure(world, "NATS", env)
                await relays.use(owner, agent.id, None)

            socket = Home(world.daemon().home).path / "owner.sock"
            owner.store.update_agent(agent.id, route=f"ssh://{sshd.target()}{socket}")
            owner.links.drop(agent.id)
            os.environ.update(sshd.env)
            yield await _measure(world, "SSH", env)

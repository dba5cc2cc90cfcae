"""From the button to the first pulse, on the sandbox's host, beside one daemon's start."""

import os
import shutil
import statistics
import time

from measuring import Row

from corral.owner.memory import checkpoints
from corral.owner.recovery import recovering
from corral.sandbox.daemons import DaemonProcess
from support.anvil import running_anvil
from support.recovery import hosting
from support.world import playground, until

ROUNDS = 5
MEGABYTES = 20


async def _start(home):
    began = time.perf_counter()
    daemon = DaemonProcess("floor", home, None)
    await daemon.ready()
    took = time.perf_counter() - began
    await daemon.stop()
    return took


async def _round(world, host, daemon):
    owner, agent_id = world.owner, world.agent().id
    await checkpoints.backup(owner, agent_id)
    await daemon.stop()
    shutil.rmtree(daemon.home)
    await until(lambda: not world.agent().link.up)
    began = time.perf_counter()
    review = await recovering.review(owner, host, agent_id, force=True)
    reviewed = time.perf_counter()
    done = await recovering.carry_out(owner, host, review)
    return {
        "button to first pulse": time.perf_counter() - began,
        "finding what will be lost": reviewed - began,
        **{step.label.lower(): took for step, took in done.seconds.items()},
    }


async def rows(folder):
    with running_anvil() as anvil:
        async with playground(folder, anvil) as world, hosting(folder / "spare") as host:
            for number in range(MEGABYTES * 10):
                (world.daemon().home / f"workspace/{number}").write_bytes(os.urandom(100_000))
            samples, starts = [], []
            for number in range(ROUNDS):
                samples.append(await _round(world, host, [world.daemon(), *host.daemons][-1]))
                starts.append(await _start(folder / f"floor-{number}"))
    floor = 1000 * statistics.median(starts)
    for step in samples[0]:
        ours = 1000 * statistics.median(sample[step] for sample in samples)
        yield Row(f"Recovery, {MEGABYTES} MB: {step}", ours, "a new daemon's start", floor, "ms")

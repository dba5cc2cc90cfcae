"""Drives real processes through seeded faults, and checks the outcome. See docs/faults.md."""

import argparse
import asyncio
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from faults import kinds
from faults.settling import PATIENCE, settle
from faults.stage import staged
from faults.work import Work

AT_ONCE = 3  # faults
_STORM, _CALM = 8, 5  # seconds; without a lull, no recovery would get to its later steps


@dataclass
class Result:
    seed: int
    landed: Counter = field(default_factory=Counter)  # by kind, those that took effect
    done: Counter = field(default_factory=Counter)
    story: list = field(default_factory=list)
    problems: list = field(default_factory=list)

    def note(self, text):
        self.story.append(f"{time.strftime('%X')} {text}")

    def report(self):
        return "\n".join([f"Seed {self.seed}:", *self.story, f"Seed {self.seed}:", *self.problems])


async def _strike(stage, fault, result):
    result.note(f"begin {fault}")
    landed = bool(await kinds.KINDS[fault.kind](stage, fault))
    result.note(f"{'landed' if landed else 'missed'} {fault}")
    result.landed[fault.kind] += landed
    return landed


async def _drive(stage, result, strikers, chores, pause, opening=None):
    work = Work(stage, result.seed, result.note)
    spawn = work.tasks.spawn
    try:
        spawn(work.keep_deciding())
        lanes = [spawn(work.keep_spending(agent, n)) for agent in stage.agents for n in range(2)]
        if opening:
            await opening
        lanes += [spawn(work.do_chores(each, chores(work, each), pause)) for each in stage.agents]
        await asyncio.gather(*map(spawn, strikers))
        result.note("All faults are healed.")
        result.problems += await settle(work, lanes)
        result.done = work.done
    finally:
        await work.tasks.close()
    return result


async def long_run(folder, seed, faults):
    """Two agents, until so many faults have taken effect."""
    result, schedule = Result(seed), kinds.schedule(seed, agents=2)
    began = time.monotonic()

    async def keep_striking():
        while result.landed.total() < faults:
            await _strike(stage, fault := next(schedule), result)
            await asyncio.sleep(fault.size / 2)
            if (into := (time.monotonic() - began) % (_STORM + _CALM)) > _STORM:
                await asyncio.sleep(_STORM + _CALM - into)

    async with staged(folder, ("scout", "scribe"), automatic=seed % 2 == 0) as stage:
        strikers = [keep_striking() for _ in range(AT_ONCE)]
        return await _drive(stage, result, strikers, Work.endless_chores, pause=2)


async def short_run(folder, seed):
    """One agent, one of each chore, and each kind of fault until it has taken effect."""
    result, chance = Result(seed), random.Random(seed)
    # Before the deep one, or it could drop an owner's transaction that was just mined again.
    first = ["reorg_unconfirmed"]
    rest = [
        each for each in chance.sample(list(kinds.KINDS), len(kinds.KINDS)) if each not in first
    ]

    async def keep_striking(waiting):
        while waiting and time.monotonic() < give_up:
            fault = kinds.Fault(waiting.pop(), 0, chance.uniform(0.05, 0.4), chance.random())
            if not await _strike(stage, fault, result):
                waiting.insert(0, fault.kind)

    async with staged(folder, ("scout",)) as stage:
        give_up, chores = time.monotonic() + PATIENCE, ("back_up", "rotate", "recover")
        strikers = [keep_striking(rest) for _ in range(AT_ONCE)]
        return await _drive(stage, result, strikers, lambda *_: chores, 0, keep_striking(first))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", default=[1, 2, 3, 4])
    parser.add_argument("--faults", type=int, default=250, help="for each seed")
    options, landed, done, failed = parser.parse_args(), Counter(), Counter(), False
    for seed in options.seeds:
        folder, began = Path(tempfile.mkdtemp(prefix="faults-")), time.monotonic()
        result = asyncio.run(long_run(folder / "world", seed, options.faults))
        landed, done, failed = landed + result.landed, done + result.done, failed or result.problems
        if result.problems:
            print(result.report(), f"The logs are in {folder}.", sep="\n")
        else:
            shutil.rmtree(folder)
        figures = f"{result.landed.total()} faults in {time.monotonic() - began:.0f} s"
        print(f"Seed {seed}: {figures}, {len(result.problems)} problems.", flush=True)
    for name, count in (*sorted(landed.items()), ("faults", landed.total()), *sorted(done.items())):
        print(f"{count:6} {name}")
    print(f"{sum(os.times()[:4]):6.0f} s of CPU")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

"""Checkpoints beside restic: first backup, a minute's changes and restore, on the same homes.

python tests/benchmarks/backups.py [20 200 2000 tiny] [--generator PROGRAM]

Each side writes one durable copy to a local folder. restic starts afresh each time, as it does
in use; Corral's daemon is already running, and starts its worker each time.
"""

import argparse
import asyncio
import filecmp
import json
import os
import random
import resource
import shutil
import sqlite3
import statistics
import string
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import accumulate
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.backups import Rig, spawn
from support.ipfs import program

TARGET = 0.5
TINY_FILES = 100_000
MB = 1_000_000


class Home:
    """By size: half a database, a quarter sessions, a tenth notes, and the rest media."""

    def __init__(self, path, shape, generator):
        self.path, self.shape, self.generator = path, shape, generator
        self.random = random.Random(1)
        letters = (self.random.choices(string.ascii_lowercase, k=2 + n % 8) for n in range(8000))
        self.words = ["".join(word) for word in letters]
        self.weights = list(accumulate(1 / (1 + rank) for rank in range(8000)))

    def text(self, size):
        return " ".join(self.random.choices(self.words, cum_weights=self.weights, k=size // 6))

    def create(self):
        if self.shape == "tiny":
            return self.notes(range(TINY_FILES), 200)
        if self.generator:
            return subprocess.check_call([self.generator, self.path, "--megabytes", self.shape])
        size = int(self.shape) * MB
        self.notes(range(size // 40_000), 4000)
        self.converse(size // 2000, dict.fromkeys(range(size // 4 // MB + 1), 1000))
        for n in range(size * 15 // 100 // MB):
            (self.path / f"{n}.jpg").write_bytes(self.random.randbytes(MB))
        return None

    def work(self, minute):
        if self.shape == "tiny":
            self.notes(self.random.sample(range(TINY_FILES), 20), 200)
        elif self.generator:
            subprocess.check_call([self.generator, self.path, "--work", "--seed", str(2 + minute)])
        else:
            self.notes([minute], 4000)
            self.converse(20, {0: 20})

    def notes(self, numbers, size):
        for n in numbers:
            folder = self.path / "notes" / str(n // 500)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{n}.md").write_text(self.text(size))

    def converse(self, messages, turns):
        with closing(sqlite3.connect(self.path / "state.db")) as db, db:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("CREATE TABLE IF NOT EXISTS said (text)")
            db.executemany(
                "INSERT INTO said VALUES (?)", ([self.text(900)] for _ in range(messages))
            )
        for session, count in turns.items():
            with (self.path / f"{session}.jsonl").open("a") as file:
                file.writelines(json.dumps({"text": self.text(950)}) + "\n" for _ in range(count))


def _cpu():
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in used)


async def _timed(work):
    os.sync()  # so that neither side waits for the other's writes
    cpu, start = _cpu(), time.perf_counter()
    await work
    return time.perf_counter() - start, _cpu() - cpu


def _sizes(folder):
    return {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}


async def _round(home, scratch, number, record):
    env = os.environ | {
        "RESTIC_PASSWORD": "benchmark",
        "RESTIC_REPOSITORY": str(scratch / "restic"),
        "RESTIC_CACHE_DIR": str(scratch / "cache"),
    }

    async def restic(*args):
        subprocess.run([program("restic"), "-q", *args], env=env, check=True, capture_output=True)

    async def restore():
        await (await rig.open()).workspace.restore(scratch / "ours", spawn=spawn)

    await restic("init")
    rig = Rig(scratch, home.path)
    folders = (rig.writer.local.path, scratch / "restic")
    for work in ("first backup", "a minute's changes"):
        before = [_sizes(folder) for folder in folders]
        record(work, await _timed(rig.checkpoint()), await _timed(restic("backup", home.path)))
        if work == "first backup":
            home.work(number)
    added = [
        sum(size for path, size in _sizes(folder).items() if path not in old)
        for folder, old in zip(folders, before, strict=True)
    ]
    record("bytes of a minute's changes", (added[0], 0), (added[1], 0))
    theirs = restic("restore", "latest", "--target", scratch / "theirs")
    record("restore", await _timed(restore()), await _timed(theirs))
    for path in _sizes(home.path):
        assert filecmp.cmp(path, scratch / "ours" / path.relative_to(home.path), shallow=False)
    rig.writer.close()


def _rows(shape, generator, rounds):
    samples = {}

    def record(work, ours, theirs):
        samples.setdefault(work, []).append((*ours, *theirs))

    with tempfile.TemporaryDirectory(prefix="corral-backups-") as folder:
        home = Home(Path(folder, "home"), shape, generator)
        home.create()
        for number in range(rounds):
            (scratch := Path(folder, "round")).mkdir()
            asyncio.run(_round(home, scratch, number, record))
            shutil.rmtree(scratch)
    for work, taken in samples.items():
        ours, our_cpu, theirs, their_cpu = map(statistics.median, zip(*taken, strict=True))
        yield {
            "work": f"{work}, {f'{TINY_FILES:,} tiny files' if shape == 'tiny' else f'{shape} MB'}",
            "unit": "bytes" if work.startswith("bytes") else "s",
            "corral": ours,
            "restic": theirs,
            "ratio": ours / theirs,
            "target": TARGET,
            "cpu_ratio": our_cpu / their_cpu if their_cpu else None,
        }


def measure(shapes=("20", "200"), generator=None, rounds=3):
    """One row for each shape and kind of work, with the medians of `rounds`.

    A shape is a size in megabytes, or "tiny". `generator` is a program that writes the homes
    instead, run as `PROGRAM DIR --megabytes N` and `PROGRAM DIR --work --seed N`.
    """
    return [row for shape in shapes for row in _rows(str(shape), generator, rounds)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["20", "200"])
    parser.add_argument("--generator")
    parser.add_argument("--rounds", type=int, default=3)
    for row in measure(**vars(parser.parse_args())):
        cpu = f"  CPU {row['cpu_ratio']:.2f}x" if row["cpu_ratio"] else ""
        print("{work:50} {corral:12,.2f} {restic:12,.2f} {unit:5} {ratio:.2f}x".format(**row) + cpu)

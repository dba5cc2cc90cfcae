"""Checkpoints beside restic: first backup, a minute's changes and restore, on the same homes.

HOME_SHAPES lists sizes in megabytes, or "tiny". HOME_GENERATOR names a program that writes the
homes instead, run as `PROGRAM DIR --megabytes N` and `PROGRAM DIR --work --seed N`.

Each side writes one durable copy to a local folder. restic starts afresh each time, as it does
in use; Corral's daemon is already running, and starts its worker each time.
"""

import asyncio
import filecmp
import json
import os
import random
import shutil
import sqlite3
import statistics
import string
import subprocess
import tempfile
import time
from contextlib import closing
from itertools import accumulate
from pathlib import Path

from measuring import Row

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


async def _timed(work):
    os.sync()  # so that neither side waits for the other's writes
    start = time.perf_counter()
    await work
    return time.perf_counter() - start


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
    record("bytes of a minute's changes", *added)
    theirs = restic("restore", "latest", "--target", scratch / "theirs")
    record("restore", await _timed(restore()), await _timed(theirs))
    for path in _sizes(home.path):
        assert filecmp.cmp(path, scratch / "ours" / path.relative_to(home.path), shallow=False)
    rig.writer.close()


def _rows(shape, generator, rounds):
    samples = {}

    def record(work, ours, theirs):
        samples.setdefault(work, []).append((ours, theirs))

    with tempfile.TemporaryDirectory(prefix="corral-backups-") as folder:
        home = Home(Path(folder, "home"), shape, generator)
        home.create()
        for number in range(rounds):
            (scratch := Path(folder, "round")).mkdir()
            asyncio.run(_round(home, scratch, number, record))
            shutil.rmtree(scratch)
    size = f"{TINY_FILES:,} tiny files" if shape == "tiny" else f"{shape} MB"
    for work, taken in samples.items():
        ours, theirs = map(statistics.median, zip(*taken, strict=True))
        scale, unit = (1 / 1000, "kB") if work.startswith("bytes") else (1000, "ms")
        yield Row(
            f"{work.capitalize()}, {size}", ours * scale, "restic", theirs * scale, unit, TARGET
        )


async def rows(_folder):
    generator = os.environ.get("HOME_GENERATOR")
    for shape in os.environ.get("HOME_SHAPES", "20 200").split():
        rounds = 3 if shape.isdigit() and int(shape) <= 200 else 1
        for row in await asyncio.to_thread(list, _rows(shape, generator, rounds)):
            yield row

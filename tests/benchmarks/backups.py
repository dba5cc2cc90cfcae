"""Checkpoints beside restic: first backup, a minute's changes and restore, on the same homes.

HOME_SHAPES lists sizes in megabytes, or "tiny". HOME_GENERATOR names a program that writes the
homes instead, run as `PROGRAM DIR --megabytes N` and `PROGRAM DIR --work --seed N`.

Both are timed as commands. `corral backup` has its daemon write a checkpoint and send it to a
folder store, then reads that copy back; restic writes one copy. A whole recovery also starts a
daemon and replaces the signer, so the restore is timed by itself as well.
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

from measuring import PROGRAMS, Row, command

from support.anvil import running_anvil
from support.backups import Rig, spawn
from support.ipfs import program
from support.world import playground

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


def _timed(run):
    os.sync()  # so that neither side waits for the other's writes
    return run()


def _sizes(folder):
    return {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}


async def _round(source, scratch, anvil):
    """Each kind of work, with Corral's figure and restic's."""
    async with playground(scratch, anvil) as world:
        workspace, taken = world.daemon().home / "workspace", {}
        shutil.copytree(source.path, workspace, dirs_exist_ok=True, symlinks=True)
        env = {"RESTIC_PASSWORD": "-", "RESTIC_REPOSITORY": str(scratch / "restic")}
        env |= world.sandbox.env | {"RESTIC_CACHE_DIR": str(scratch / "cache")}

        async def timed(*argv):  # on a thread, since this process is the sandbox's host
            return await asyncio.to_thread(_timed, command(*argv, env=env))

        corral, restic = PROGRAMS / "corral", program("restic")
        folders = world.sandbox.folder / "store", scratch / "restic"
        await timed(restic, "init")
        for work in ("First backup", "A minute's changes"):
            if taken:
                Home(workspace, source.shape, source.generator).work(0)
            before = [_sizes(folder) for folder in folders]
            ours = await timed(corral, "backup", "scout")
            taken[work] = ours, await timed(restic, "backup", workspace)
        taken["Bytes of a minute's changes"] = [
            sum(size for path, size in _sizes(folder).items() if path not in old) / 1000
            for folder, old in zip(folders, before, strict=True)
        ]

        world.kill()
        shutil.rmtree(world.daemon().home)
        ours = await timed(corral, "recover", "scout", "--force", "--yes")
        theirs = await timed(restic, "restore", f"latest:{workspace}", "--target", scratch / "back")
        taken["Whole recovery"] = ours, theirs
        recovered = Path(world.agent().info.workspace)
        for path in _sizes(recovered):
            assert filecmp.cmp(path, scratch / "back" / path.relative_to(recovered), shallow=False)

        rig = Rig(scratch / "rig", recovered)
        await rig.checkpoint()
        os.sync()
        begun = time.perf_counter()
        await (await rig.open()).workspace.restore(scratch / "alone", spawn=spawn)
        taken["Restoring the files alone"] = 1000 * (time.perf_counter() - begun), theirs
        rig.writer.close()
    return taken


async def rows(folder):
    for shape in os.environ.get("HOME_SHAPES", "20 200").split():
        source, rounds = Home(folder / shape, shape, os.environ.get("HOME_GENERATOR")), []
        source.create()
        for _ in range(3 if shape.isdigit() and int(shape) <= 200 else 1):
            with running_anvil() as anvil, tempfile.TemporaryDirectory(dir=folder) as scratch:
                (Path(scratch) / "rig").mkdir()
                rounds.append(await _round(source, Path(scratch), anvil))
        shutil.rmtree(source.path)
        size = f"{TINY_FILES:,} tiny files" if shape == "tiny" else f"{shape} MB"
        for work in rounds[0]:
            ours, theirs = (
                statistics.median(each[work][side] for each in rounds) for side in (0, 1)
            )
            unit, target = "kB" if "Bytes" in work else "ms", None if "Whole" in work else TARGET
            yield Row(f"{work}, {size}", ours, "restic", theirs, unit, target)

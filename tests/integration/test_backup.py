"""Writing checkpoints and getting everything back."""

import asyncio
import errno
import os
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import aclosing, closing

import pytest

from corral.backup import catalog, sealing
from corral.backup.export import export
from corral.backup.format import Manifest, Pointer
from corral.backup.reader import Opened
from corral.backup.remote import stirrings
from corral.backup.thinning import thin
from corral.stores.folder import FolderStore
from support.backups import SECRET, Rig, open_checkpoint, picture, refused, spawn
from support.ipfs import program

MB = 1_000_000


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def furnish(rig):
    odd = ["new\nline", os.fsdecode(b"\xff\xfe"), "-rf", " ", "back\\slash", "🐎" * 60, "..."]
    rig.write({f"odd/{name}": os.fsencode(name) for name in odd})
    rig.write({"boot.sh": b"#!/bin/sh", "empty": b"", "ro/large": os.urandom(3 * MB)})
    root = rig.workspace
    (root / "hollow" / "within").mkdir(parents=True)
    for name, target in {"near": "boot.sh", "far": "/etc", "broken": "../nowhere"}.items():
        (root / name).symlink_to(target)
    for name, mode in {"boot.sh": 0o750, "ro/large": 0o400, "ro": 0o555}.items():
        (root / name).chmod(mode)
    os.utime(root / "empty", ns=(0, 1_234_567_890_123_456_789))


def database(path, mode):
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript(f"PRAGMA journal_mode = {mode}; CREATE TABLE t (n, filler)")
    return db


def ask(path, query):
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return db.execute(query).fetchone()


@pytest.mark.parametrize("by", [None, spawn])
async def test_everything_survives_given_only_a_manifest_and_packs(rig, tmp_path, by):
    furnish(rig)
    checkpoint = await rig.checkpoint(soul=b"private soul")
    assert len(checkpoint.pointer.encode()) <= 256
    assert Pointer.decode(checkpoint.pointer.encode()) == checkpoint.pointer
    pushed = FolderStore(tmp_path / "pushed")
    await catalog.copy(checkpoint, [rig.writer.local], pushed)
    handed = (await rig.open()).manifest.encode()
    files = Opened([pushed], Manifest.decode(handed)).workspace
    await files.restore(tmp_path / "new", spawn=by)
    assert picture(tmp_path / "new") == picture(rig.workspace)
    with refused("folder_not_empty"):
        await files.restore(tmp_path / "new", spawn=by)
    assert picture(tmp_path / "new") == picture(rig.workspace)
    await files.restore(tmp_path / "one", only="ro/large", spawn=by)
    assert picture(tmp_path / "one").keys() == {"ro", "ro/large"}
    stored = b"".join(path.read_bytes() for path in pushed.path.rglob("*") if path.is_file())
    assert b"private soul" not in stored and b"boot.sh" not in stored


async def test_stock_tools_open_an_export(rig, tmp_path):
    furnish(rig)
    await rig.checkpoint(soul=b"soul")
    recipients = [sealing.recipient_of(SECRET)]
    await export(await rig.open(), tmp_path / "out.age", recipients)
    (tmp_path / "key").write_text(sealing.identity_of(SECRET))
    (tmp_path / "x").mkdir()
    data = subprocess.check_output([program("age"), "-d", "-i", "key", "out.age"], cwd=tmp_path)
    data = subprocess.check_output([program("zstd"), "-d"], input=data)
    subprocess.run(["tar", "-xp", "-C", tmp_path / "x"], input=data, check=True)
    assert picture(tmp_path / "x" / "workspace") == picture(rig.workspace)
    assert (tmp_path / "x" / "private" / "soul").read_bytes() == b"soul"
    with refused("export_failed"):
        await export(await rig.open(), tmp_path / "out.age", recipients)
    await rig.writer.local.delete(list(rig.writer.current.packs)[1])
    with refused("checkpoint_damaged"):
        await export(await rig.open(), tmp_path / "torn.age", recipients)
    assert not [*tmp_path.glob("torn*"), *tmp_path.glob(".corral*")]


async def test_only_changes_are_written_even_after_a_restart(rig):
    data = os.urandom(4 * MB)
    rig.write({"big": data, "moved": os.urandom(MB), "note": b"aaaa", "gone": b"x", "d/f": b""})
    with closing(database(rig.workspace / "chat", "WAL")) as db:
        db.execute("INSERT INTO t VALUES (1, randomblob(3000000))")
        first = await rig.checkpoint(soul=b"same")
        old = (await rig.open()).workspace
        await old.entries()
        stored = picture(rig.writer.local.path)
        rig.restart()
        os.utime(rig.workspace / "d")
        assert await rig.checkpoint(soul=b"same") is None
        assert picture(rig.writer.local.path) == stored
        db.execute("INSERT INTO t VALUES (2, '')")
        stamp = (rig.workspace / "note").stat().st_mtime_ns
        rig.write({"big": data[:MB] + b"inserted" + data[MB:] + b"appended", "note": b"bbbb"})
        os.utime(rig.workspace / "note", ns=(stamp, stamp))
        (rig.workspace / "moved").rename(rig.workspace / "renamed")
        (rig.workspace / "gone").unlink()
        second = await rig.checkpoint(soul=b"same")
    assert (first.pointer[:2], second.pointer[:2]) == ((1, 1), (1, 2))
    assert second.head.added < 0.7 * MB < 8 * MB < second.head.stored
    new = (await rig.open()).workspace
    assert {change.entry.name: change.what for change in await new.changes_since(old)} == {
        **dict.fromkeys(["big", "chat", "note"], "changed"),
        "gone": "removed",
        "moved": "removed",
        "renamed": "added",
    }
    assert await new.read("big", 10) == data[:10]
    assert await new.read("big", 9 * MB) == (rig.workspace / "big").read_bytes()
    for name in ("gone", "d"):
        with refused("no_such_file"):
            await new.read(name, 1)


IMPATIENT = """
from corral.backup import databases, worker
databases._BUSY_SECONDS = 0
worker.main()
"""
BUSY = """
import sqlite3, sys, time
db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=60)
db.execute("PRAGMA synchronous = OFF")
db.execute("PRAGMA wal_autocheckpoint = 8")
while True:
    db.executescript('''BEGIN IMMEDIATE; UPDATE t SET n = n + 1 WHERE rowid = 1;
        UPDATE t SET n = n - 1 WHERE rowid = 2000; COMMIT''')
    time.sleep(0.001)
"""


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
async def test_a_database_is_whole_while_it_is_written_to(rig, tmp_path, mode):
    path = rig.workspace / "no extension?#"
    with closing(database(path, mode)) as db:
        db.execute("BEGIN")
        db.executemany("INSERT INTO t VALUES (?, randomblob(2000))", [(0,)] * 2000)
        db.execute("COMMIT")
    with subprocess.Popen([sys.executable, "-c", BUSY, path]) as busy:
        try:
            for n in range(3):
                while not await rig.checkpoint():
                    assert busy.poll() is None
                await (await rig.open()).workspace.restore(tmp_path / str(n))
                assert [file.name for file in (tmp_path / str(n)).iterdir()] == [path.name]
                assert ask(tmp_path / str(n) / path.name, "SELECT sum(n) FROM t") == (0,)
        finally:
            busy.kill()


async def test_a_log_that_an_old_reader_holds_back_is_included(rig, tmp_path):
    path = rig.workspace / "db"
    rig.write({"fake": b"SQLite format 3\0 but not", "fake-wal": b"kept"})
    with closing(database(path, "WAL")) as db, closing(sqlite3.connect(path)) as reader:
        reader.executescript("BEGIN; SELECT * FROM t")
        db.executescript("INSERT INTO t VALUES (1, ''); BEGIN; INSERT INTO t VALUES (10, '')")
        await rig.checkpoint()
    await (await rig.open()).workspace.restore(tmp_path / "new")
    assert ask(tmp_path / "new" / "db", "SELECT sum(n) FROM t") == (1,)
    assert (tmp_path / "new" / "fake").read_bytes().endswith(b"but not")
    assert [note.path for note in (await rig.open()).workspace.notes] == ["fake"]


async def test_a_locked_database_keeps_its_earlier_copy_and_says_so(rig):
    rig.spawn = lambda argv: spawn([argv[0], "-c", IMPATIENT, *argv[-2:]])
    with closing(database(rig.workspace / "db", "DELETE")) as db:
        await rig.checkpoint()
        db.executescript("INSERT INTO t VALUES (1, ''); BEGIN EXCLUSIVE")
        assert (await rig.checkpoint()).head.missed == 1
        assert "earlier copy" in (await rig.open()).workspace.notes[0].reason
        assert await rig.checkpoint() is None
    assert (await rig.checkpoint()).head.missed == 0


async def test_the_private_part_holds_the_live_journal_and_leaves_its_locks(rig, tmp_path):
    (tmp_path / "shelf" / "in").mkdir(parents=True)
    (tmp_path / "shelf" / "in" / "a.pid").write_bytes(data := os.urandom(3 * MB))
    path = tmp_path / "journal.db"
    private = {"journal": path, "shelf": tmp_path / "shelf", "none": tmp_path / "no", "s": b""}
    with closing(database(path, "WAL")) as db:
        await rig.checkpoint(**private)
        assert await rig.checkpoint(**private) is None
        other = (
            "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('SELECT * FROM t')"
        )
        subprocess.run([sys.executable, "-c", other + "; c.close()", path], check=True)
        assert (tmp_path / "journal.db-wal").exists()  # or it took itself for the last user
        db.execute("INSERT INTO t VALUES (7, '')")
        assert (await rig.checkpoint(**private)).head.added < 100_000
    opened = await rig.open()
    assert await opened.workspace.entries() == []
    await opened.private.restore(tmp_path / "own")
    assert picture(tmp_path / "own").keys() == {
        "journal",
        "s",
        "shelf",
        "shelf/in",
        "shelf/in/a.pid",
    }
    assert (tmp_path / "own" / "shelf" / "in" / "a.pid").read_bytes() == data
    assert ask(tmp_path / "own" / "journal", "SELECT n FROM t") == (7,)


async def test_caches_are_left_out_and_their_namesakes_are_not(rig):
    kept = [
        *("uv.lock", "logs/2027-01-01.md", "notes/cache/idea", "notes/ship.log", "plant/loop.pid"),
        *("checkpoints/model", "backups/mine", "venv/notes", "node_modules/mine", "orphan-wal"),
        *("app/package.json", "mixed/pyvenv.cfg", "mixed/thesis", "fake/CACHEDIR.TAG"),
        *(".hermes/.env", ".hermes/skills/logs/SKILL.md", ".openclaw/workspace/logs/a.log"),
    ]
    dropped = [
        *("gateway.pid", "gateway.lock", "logs/agent.log.1", ".cache/pip/x", "a/__pycache__/x"),
        *("app/node_modules/x", ".venv/pyvenv.cfg", ".venv/lib/x", "target/CACHEDIR.TAG"),
        *(".hermes/logs/x", ".hermes/processes.json", ".hermes/profiles/p/gateway.pid"),
        *(".openclaw/logs/a.log", ".openclaw/cache/x"),
    ]
    rig.write(dict.fromkeys(kept + dropped, b"x"))
    rig.write({"target/CACHEDIR.TAG": b"Signature: 8a477f597d28d172789f06886806bc55\n"})
    os.mkfifo(rig.workspace / "pipe")
    await rig.checkpoint()
    entries = await (await rig.open()).workspace.entries()
    assert {entry.name for entry in entries if entry.size} == set(kept)
    rig.write({"logs/agent.log.1": b"more"})
    assert await rig.checkpoint() is None


async def test_a_store_that_was_down_catches_up(rig, tmp_path):
    stores = {"up": FolderStore(tmp_path / "up"), "down": FolderStore(tmp_path / "disk" / "down")}
    for name in "abc":
        rig.write({name: os.urandom(MB)})
        newest = await rig.checkpoint()
        assert await rig.writer.send("up", stores["up"]) == newest
        with refused("store_unreachable"):
            await rig.writer.send("down", stores["down"])
    (tmp_path / "disk").mkdir()
    rig.restart()
    assert await rig.writer.send("down", stores["down"]) == newest
    assert await catalog.newest_whole([stores["down"]], rig.trust, newest.pointer) == newest
    assert len(await catalog.list_checkpoints([stores["up"]], rig.trust)) == 3


async def test_a_full_disk_or_a_crash_leaves_the_last_checkpoint_current(
    rig, tmp_path, monkeypatch
):
    rig.write({"a": b"good"})
    good = await rig.checkpoint()
    stored = await rig.writer.local.list(rig.trust.agent)
    rig.write({"b": os.urandom(8 * MB)})
    room = iter(range(4))

    def filling(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, refused("store_full"):
        patch.setattr(os, "fsync", filling)
        await rig.checkpoint()
    assert await rig.writer.local.list(rig.trust.agent) == stored

    def crash(*_):
        raise SystemError

    with monkeypatch.context() as patch, pytest.raises(SystemError):
        patch.setattr("corral.backup.index.Index.save", crash)
        patch.setattr("corral.backup.writer.Writer._sweep", crash)
        await rig.checkpoint()
    rig.restart()
    assert rig.writer.current == good
    assert (await rig.checkpoint()).pointer.sequence == 2
    await (await rig.open()).workspace.restore(tmp_path / "new")
    assert picture(tmp_path / "new") == picture(rig.workspace)


async def test_a_vanished_workspace_is_no_empty_checkpoint(rig, tmp_path):
    good = await rig.checkpoint()
    rig.workspace.rmdir()
    with refused("backup_worker_failed"):
        await rig.checkpoint()
    assert rig.writer.current == good


async def test_damage_to_the_daemons_own_copy_heals(rig, tmp_path):
    rig.write({"a": b"memory"})
    await rig.writer.local.delete(next(iter((await rig.checkpoint()).packs)))
    store = FolderStore(tmp_path / "store")
    with refused("checkpoint_damaged"):
        await rig.writer.send("store", store)
    await rig.checkpoint()
    await rig.writer.send("store", store)
    assert await (await rig.open(stores=[store])).workspace.read("a", 9) == b"memory"


async def test_a_new_starter_or_epoch_makes_a_new_checkpoint(rig):
    first, starter = await rig.checkpoint(), bytes(32)
    with refused("wrong_words"):
        await open_checkpoint([rig.writer.local], rig.trust, first.pointer, starter)
    rig.writer.recipients = [*rig.writer.recipients, sealing.recipient_of(starter)]
    resealed = await rig.checkpoint()
    assert resealed.packs == first.packs
    assert sealing.unseal(resealed, starter) == sealing.unseal(resealed, SECRET)
    rig.write({"a": b"a"})
    last = await rig.checkpoint()
    rig.restart(epoch=2)
    reborn = await rig.checkpoint()
    assert reborn.pointer[:2] == (2, 1) and not reborn.packs.keys() & last.packs.keys()


async def test_thinning_frees_space_under_a_working_daemon(rig, tmp_path):
    store, made = FolderStore(tmp_path / "store"), []
    rig.write({"steady": os.urandom(2 * MB)})
    for n in range(20):
        rig.write({"churn": os.urandom(100_000), f"notes/{n}": b"note"})
        made.append(await rig.checkpoint())
        await rig.writer.send("store", store)
    assert len(made[-1].packs) < 10 < len(made[15].packs)  # small packs were merged
    # The owner has not heard of the last two, and asks for too much.
    await thin(store, rig.trust, keep=made[:1], drop=made[1:-2])
    left = [made[-1], made[-2], made[0]]
    assert await catalog.list_checkpoints([store], rig.trust) == left
    assert {blob.name for blob in await store.list(rig.trust.agent)} == {
        name for checkpoint in left for name in (checkpoint.name, *checkpoint.packs)
    }
    await thin(store, rig.trust, keep=[], drop=made)
    rig.write({"later": b"x"})
    await rig.checkpoint()
    await rig.writer.send("store", store)
    await (await rig.open(stores=[store])).workspace.restore(tmp_path / "new")
    assert picture(tmp_path / "new") == picture(rig.workspace)


async def test_memory_does_not_grow_with_a_file(rig, tmp_path):
    with (rig.workspace / "large").open("wb") as file:
        file.writelines([os.urandom(MB)] * 120)
    tracemalloc.start()
    try:
        await rig.checkpoint()
        await (await rig.open()).workspace.restore(tmp_path / "new")
        assert tracemalloc.get_traced_memory()[1] < 30 * MB
    finally:
        tracemalloc.stop()


async def test_a_change_is_noticed_at_once(rig):
    async with aclosing(stirrings(spawn, rig.workspace)) as stirred, asyncio.timeout(15):
        await anext(stirred)
        rig.write({"deep/down/note": b"x"})
        await anext(stirred)

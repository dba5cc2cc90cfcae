"""Checkpoints from the owner's side: the CLI, the window's watch, and a new daemon."""

import asyncio
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from corral.agent.home import Home
from corral.agent.listening import pairing_code
from corral.agent.memory import service
from corral.channel.pairing import PairingCode
from corral.model.errors import CorralError
from corral.model.stores import StoreSpec
from corral.owner import computer, fleet
from corral.owner.context import Owner
from corral.owner.doctor import memory as doctor_memory
from corral.owner.memory import checkpoints
from corral.owner.memory import copies as memory_copies
from corral.owner.memory import drill as memory_drill
from corral.owner.memory import files as memory_files
from corral.owner.memory import handover as memory_handover
from corral.owner.memory import health as memory_health
from corral.owner.memory import restore as memory_restore
from corral.owner.memory import stores as memory_stores
from corral.owner.memory import watch as memory_watch
from corral.owner.memory.records import MIRROR
from corral.protocol.memory import Release
from corral.sandbox.daemons import DaemonProcess
from corral.sandbox.memory import set_up
from corral.sdk import Agent
from support import users
from support.ipfs import program
from support.memory import dial
from support.world import until


async def prepared(world):
    await set_up(world.owner, world.sandbox.folder, automatic=False)
    return world.owner, world.agent().id, world.daemon().home / "workspace"


def packs(folder):
    return set(folder.glob("*/packs/*"))


async def test_the_verbs(world, tmp_path):
    owner, agent_id, workspace = await prepared(world)
    (workspace / "notes").mkdir()
    (workspace / "notes/plan.md").write_text("first \x1b[2J")
    (workspace / "big").write_bytes(big := os.urandom(2_500_000))
    first = (await world.corral("backup", "scout", "--json")).json
    assert first.keys() == {"id", "bytes_written", "seconds"} and first["bytes_written"] > len(big)
    again = await checkpoints.backup(owner, agent_id)
    assert (again.id, again.bytes_written, again.copies) == (first["id"], 0, ("sandbox",))

    (workspace / "notes/plan.md").write_text("second")
    (workspace / "big").unlink()
    await checkpoints.backup(owner, agent_id)

    async def verb(name, *more):
        return await world.corral("memory", name, "scout", *more)

    changes = (await verb("diff", "1-1", "--json")).json
    assert [(c["what"], c["path"]) for c in changes] == [
        ("removed", "big"),
        ("changed", "notes/plan.md"),
    ]
    assert (await verb("show", "./notes/plan.md", "--checkpoint", "1-1")).out.strip() == (
        "first <U+001B>[2J"
    )
    assert "notes/plan.md" in (await verb("files", "notes/")).out
    listed = (await verb("list")).out
    assert first["id"] in listed and "daemon's own records" in listed
    assert (
        await verb("restore", "big", "--checkpoint", "1-1", "--into-workspace", "-y")
    ).status == 0
    assert (workspace / "big").read_bytes() == big
    saved = await memory_files.save_file(owner, agent_id, "1-1", "big", tmp_path)
    assert saved.read_bytes() == big
    with pytest.raises(CorralError, match="not taken"):
        await memory_files.save_file(owner, agent_id, None, "notes/plan.md", saved)
    with pytest.raises(CorralError, match="no such checkpoint"):
        await memory_files.browse(owner, agent_id, "9-9")

    shutil.rmtree(workspace / "notes")
    (workspace / "notes").symlink_to(tmp_path)
    with pytest.raises(CorralError, match="could not be put back"):
        await memory_files.put_back(owner, agent_id, "1-1", "notes/plan.md")
    assert not (tmp_path / "plan.md").exists()

    archive, key = tmp_path / "out.age", tmp_path / "key"
    ran = await world.corral("backup", "export", "scout", archive, "--key-file", key)
    assert ran.status == 0, ran.err
    line = f"{program('age')} -d -i key out.age | {program('zstd')} -d | tar -x"
    subprocess.run(line, shell=True, cwd=tmp_path, check=True)
    assert (tmp_path / "workspace/big").read_bytes() == big
    assert [each.name for each in (tmp_path / "private").iterdir()] == ["journal.db"]
    with closing(sqlite3.connect(tmp_path / "private/journal.db")) as journal:
        facts = {name for (name,) in journal.execute("SELECT name FROM facts")}
    assert "wallets" in facts and not facts & {"codes", "route"}
    assert (await verb("drill", "--json")).json["ok"]


async def test_damage_is_mended_or_named_and_old_ones_are_thinned(world):
    owner, agent_id, workspace = await prepared(world)
    store, mirror = world.sandbox.folder / "store", owner.home / "checkpoints"
    made = []
    for _ in range(4):
        (workspace / "data").write_bytes(os.urandom(50_000))
        before = packs(store)
        made.append((await checkpoints.backup(owner, agent_id)).id)
        await checkpoints.sync(owner, agent_id)
    newest = packs(store) - before
    assert checkpoints.timeline(owner, agent_id)[0].copies == ("sandbox", MIRROR)

    for pack in newest:
        pack.write_bytes(b"rot")
    assert (await memory_restore.find(owner, agent_id)).id == made[-1]
    assert memory_drill.is_due(owner, agent_id)
    drill = await memory_drill.drill(owner, agent_id)
    assert drill.ok and "mended" in drill.summary and not memory_drill.is_due(owner, agent_id)
    assert all(pack.stat().st_size > 3 for pack in newest)

    before = packs(store)
    assert await memory_copies.tidy(owner, agent_id, time.time() + 3600) == 0
    assert await memory_copies.tidy(owner, agent_id, time.time() + 40 * 86400) == 2
    assert [each.id for each in checkpoints.timeline(owner, agent_id)] == [made[3], made[0]]
    assert packs(store) < before and len(packs(mirror)) == len(packs(store))
    assert not memory_health.health(owner, agent_id).alert
    assert "idle" in memory_health.health(owner, agent_id, time.time() + 8 * 86400).alert

    next(store.glob("*/heads/1-4-*")).unlink()
    for pack in newest:
        pack.unlink()
        (mirror / pack.relative_to(store)).unlink()
    assert not (await memory_drill.drill(owner, agent_id)).ok
    found = await memory_restore.find(owner, agent_id)
    assert found.id == made[0] and "1 later checkpoint" in found.loss
    assert "sandbox has only an older" in found.warnings[0] and made[3] in found.warnings[1]
    assert "drill_failed" in [each.code for each in doctor_memory.copies(owner, [world.agent()])]


async def test_copies_that_are_found_gone_stop_counting(world, tmp_path):
    owner, agent_id, workspace = await prepared(world)
    disk = tmp_path / "disk"
    with pytest.raises(CorralError, match=r"there is no folder .*disk\. "):
        await memory_stores.add(owner, "disk", StoreSpec("folder", str(disk / "corral")))
    disk.mkdir()
    await memory_stores.add(owner, "disk", StoreSpec("folder", str(disk / "corral")))
    for text in "ab":
        (workspace / "data").write_text(text)
        await checkpoints.backup(owner, agent_id)
        await checkpoints.sync(owner, agent_id)

    def copies():
        return [each.copies for each in checkpoints.timeline(owner, agent_id)]

    shutil.rmtree(owner.home / "checkpoints")
    drill = await memory_drill.drill(owner, agent_id)
    assert "1 file and the daemon's own records" in drill.summary
    assert copies() == [("disk", "sandbox", MIRROR), ("disk", "sandbox")]

    shutil.rmtree(owner.home / "checkpoints")
    for pack in packs(world.sandbox.folder / "store"):
        pack.unlink()
    unplugged = disk.rename(tmp_path / "unplugged")
    with pytest.raises(CorralError, match="every checkpoint"):
        await memory_restore.find(owner, agent_id)
    assert copies() == [("disk",)] * 2

    unplugged.rename(disk)
    shutil.rmtree(disk / "corral")
    assert not (await memory_drill.drill(owner, agent_id)).ok
    assert copies() == [()] * 2 and "no copy" in memory_health.health(owner, agent_id).summary


@pytest.mark.parametrize("source", ["words", "mirror"])
async def test_a_fresh_daemon_adopts_an_older_checkpoint_with_the_newest_journal(
    world, tmp_path, source
):
    owner, agent_id, workspace = await prepared(world)
    if source == "mirror":
        await memory_stores.remove(owner, "sandbox")
    (workspace / "boot.sh").write_text("touch booted")
    (workspace / "bulk").write_bytes(bulk := os.urandom(8_000_000))
    await computer.set_soul(owner, agent_id, "Be kind.")
    good = await checkpoints.backup(owner, agent_id)
    (workspace / "poison").touch()
    await computer.set_soul(owner, agent_id, "Be cruel.")
    waiting = await world.spend("60")
    await checkpoints.backup(owner, agent_id)
    world.kill()
    shutil.rmtree(world.daemon().home)

    words, laptop = owner.keys.need_owner().words, Owner(tmp_path / "new laptop")
    fresh = DaemonProcess("fresh", tmp_path / "fresh")
    try:
        if source == "words":
            owner = laptop
            owner.keys.vault.create(words, "passphrase", cheap=True, use_keyring=False)
            await owner.keys.unlock("passphrase")
            owner.store.save_network("sandbox", world.sandbox.network)
            await fleet.discover(owner, "sandbox")
        found = await memory_restore.find(owner, agent_id, good.id)
        await fresh.ready()
        code = PairingCode.parse(pairing_code(Home(fresh.home), None))

        async def restore():
            connection, reading = await dial(owner, code)
            try:
                agent = owner.agent(agent_id)
                await memory_handover.restore_into(owner, connection, agent, found.checkpoint, 2)
            finally:
                await connection.close()
                await reading

        (mine := fresh.home / "workspace/mine").touch()
        with pytest.raises(CorralError, match="left as it is"):
            await restore()
        mine.unlink()
        cut = asyncio.create_task(restore())
        while not (mine.with_name("bulk").exists() or cut.done()):
            await asyncio.sleep(0.001)
        fresh.process.kill()  # with half of the workspace written
        await asyncio.gather(cut, fresh.stop(), return_exceptions=True)
        fresh.start("--listen", code.route)
        await fresh.ready()
        await restore()
        await restore()
        connection, reading = await dial(owner, code)
        assert connection.info.held and not (fresh.home / "soul.md").read_text()
        assert {each.name for each in mine.parent.iterdir()} - {"booted"} == {"boot.sh", "bulk"}
        assert mine.with_name("bulk").read_bytes() == bulk
        await connection.call(Release(), owner.keys.need_owner())
        await until(lambda: (fresh.home / "soul.md").read_text() == "Be kind.")
        await until((mine.parent / "booted").exists)
        with Agent(fresh.home) as harness:
            assert waiting["id"] in str(harness.call("wallet.history"))
        await connection.close()
        await reading
    finally:
        await fresh.stop()
        await laptop.close()
    assert "Traceback" not in fresh.log.read_text()


async def test_changes_are_kept_unasked_and_mirrored_while_locked(tmp_path, monkeypatch):
    monkeypatch.setattr(service, "TICK", 0.02)
    monkeypatch.setattr(service, "PACE", 0.05)
    async with users.supervised(tmp_path) as scout:
        owner, daemon = scout.owner, scout.daemon
        watching = asyncio.create_task(memory_watch.watch(owner))

        async def mirrored_after(pointer):
            await until(lambda: daemon.memory.pointer > pointer)
            await until(lambda: memory_health.health(owner, scout.id).current)
            await until(lambda: checkpoints.timeline(owner, scout.id)[0].pointer > pointer)
            return daemon.memory.pointer

        pointer = await mirrored_after(b"")
        owner.keys.lock()
        (scout.workspace / "thought").write_text("new")
        pointer = await mirrored_after(pointer)
        daemon.journal.save_fact("soul", "Be kind.")
        pointer = await mirrored_after(pointer)
        daemon.admission.new_secret()
        assert not (await daemon.memory.checkpoint()).new and daemon.memory.pointer == pointer
        assert len(list(daemon.home.state.glob("memory/store/*/heads/*"))) <= 2
        watching.cancel()
        await asyncio.wait([watching])

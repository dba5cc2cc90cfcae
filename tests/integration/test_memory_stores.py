"""Checkpoints in real S3 and IPFS servers, and between real Unix users."""

import asyncio
import json
import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from corral.backup.format import Pointer
from corral.channel.pairing import PairingCode
from corral.model.errors import CorralError
from corral.owner.memory import checkpoints
from corral.owner.memory import files as memory_files
from corral.owner.memory import handover as memory_handover
from corral.owner.memory import restore as memory_restore
from corral.owner.memory import stores as memory_stores
from corral.owner.memory.records import MIRROR
from corral.protocol.memory import Release, TakeCheckpoint, Taken
from corral.stores.spec import parse_store
from support import users
from support.ipfs import running_ipfs
from support.memory import dial
from support.s3 import running_s3
from support.world import until


@pytest.fixture
def servers(tmp_path_factory):
    with (
        running_s3(tmp_path_factory.mktemp("s3")) as s3,
        running_ipfs(tmp_path_factory.mktemp("ipfs")) as ipfs,
    ):
        yield s3, ipfs


async def test_several_stores_at_once_each_add_only(servers, tmp_path):
    s3, ipfs = servers
    async with users.supervised(tmp_path) as scout:
        owner = scout.owner
        with pytest.raises(CorralError, match="can delete"):
            await memory_stores.add(owner, "cloud", s3.spec, s3.owner, s3.writer)
        await memory_stores.add(owner, " Cloud", s3.spec, s3.owner, s3.daemon)
        await memory_stores.add(owner, "node", ipfs.spec, ipfs.owner, ipfs.daemon)
        await memory_stores.add(owner, "disk", parse_store(str(tmp_path / "disk")))
        with pytest.raises(CorralError, match="go without one"):  # all are on this machine
            memory_stores.need_store_elsewhere(owner, "me@server", waived=False)
        (scout.workspace / "thought").write_text("kept")
        done = await checkpoints.backup(owner, scout.id)
        assert {*done.copies} - {MIRROR} == {"cloud", "disk", "node"} and not done.warnings
        assert b"owner-secret" not in scout.daemon.journal.database.value(
            "SELECT CAST(group_concat(body) AS BLOB) FROM facts"
        )
        assert not any(b"-secret" in each.read_bytes() for each in owner.home.glob("owner.db*"))

        shutil.rmtree(tmp_path / "disk")
        await memory_stores.remove(owner, "cloud")
        assert (await memory_restore.find(owner, scout.id)).id == done.id
        assert (await memory_files.preview(owner, scout.id, None, "thought")).text == "kept"


async def test_the_harness_gets_at_nothing_of_the_daemons_through_a_checkpoint(world):
    owner, agent_id = world.owner, world.agent().id
    await world.daemon().stop()
    with users.host() as host:
        home = host.folder / "scout"
        shutil.move(world.daemon().home, home)
        signer = home / "state/identity.json"
        (home / "workspace/link").symlink_to(signer)
        (home / "workspace/state").symlink_to(signer.parent)
        (home / "workspace/mine").write_text("mine")

        async def backed_up():
            with suppress(CorralError):
                return await checkpoints.backup(owner, agent_id)

        def keep(folder):
            env = os.environ | {"CORRAL_AGENT_HOME": str(folder)}
            return subprocess.Popen(host.keep_command(), env=env)

        keepers = [keep(home)]
        try:
            first = await until(backed_up)
            items = await memory_files.browse(owner, agent_id)
            assert {i.path: i.kind for i in items} == {
                "link": "link",
                "mine": "file",
                "state": "link",
            }
            os.link(signer, home / "workspace/hard")  # more than a harness could arrange
            (home / "workspace/mine").unlink()
            await memory_files.put_back(owner, agent_id, first.id, "mine")
            assert (home / "workspace/mine").owner() == host.harness
            assert "hard" not in [each.path for each in await memory_files.browse(owner, agent_id)]
            for path in (home / "state/memory").rglob("*"):
                assert host.run(host.harness, "test", "-r", path, home=home).returncode

            fresh = host.folder / "fresh"
            keepers.append(keep(fresh))
            await until((fresh / "agent.sock").exists)
            pair = [host.python, "-m", "corral.cli.agent", "pair", "--json"]
            code = PairingCode.parse(
                json.loads(host.run(host.daemon, *pair, home=fresh).stdout)["code"]
            )
            found = await memory_restore.find(owner, agent_id)
            for _ in range(2):  # the second time it has restarted, under the same keeper
                connection, reading = await dial(owner, code)
                held = connection.info.held
                await memory_handover.restore_into(
                    owner, connection, world.agent(), found.checkpoint, 2
                )
                await reading
            assert held and (fresh / "workspace/link").is_symlink()
            connection, reading = await dial(owner, code)
            await connection.call(Release(), owner.keys.need_owner())
            taken = await connection.ask(TakeCheckpoint(), Taken)
            assert Pointer.decode(taken.pointer)[:2] == (2, 1)
            await connection.close()
            await reading
        finally:
            for keeper in keepers:
                keeper.terminate()
                await asyncio.to_thread(keeper.wait, 60)

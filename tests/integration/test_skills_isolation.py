"""Skills under real Unix users: what the harness cannot read, no skill reads for it."""

import asyncio
import os
import shutil
import subprocess

import pytest

from corral.model.errors import CorralError
from corral.owner import skills
from corral.sdk import Agent
from support import users
from support.world import until

PLUGIN = """
import os, pwd
IMPORTED_BY = pwd.getpwuid(os.geteuid()).pw_name
def who():
    return IMPORTED_BY
who.__doc__ = IMPORTED_BY
"""


async def test_no_skill_reaches_the_signer(world):
    await world.daemon().stop()
    with users.host() as host:
        home, site = host.folder / "scout", next(host.python.parents[1].glob("lib/*/site-packages"))
        shutil.move(world.daemon().home, home)
        (info := site / "plugin-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[corral.skills]\nwho = plugin:who\n")
        (site / "plugin.py").write_text(PLUGIN)
        env = os.environ | {"CORRAL_AGENT_HOME": str(home)}
        keeper = subprocess.Popen(host.keep_command(), env=env)
        try:
            await until((home / "agent.sock").exists)
            await check(world, host, home)
        finally:
            keeper.terminate()
            await asyncio.to_thread(keeper.wait, 60)


async def check(world, host, home):
    signer, here = home / "state/identity.json", home / "workspace"
    before = signer.read_bytes()

    def call(skill, **arguments):
        with Agent(home) as agent:
            return agent.call(skill, **arguments)

    def refusal(skill, **arguments):
        with pytest.raises(CorralError) as caught:
            call(skill, **arguments)
        return caught.value

    host.run(host.harness, "ln", "-s", signer, here / "link", home=home).check_returncode()
    for path in (str(signer), "../state/identity.json", "link"):
        assert refusal("storage.upload", path=path).code in ("outside_workspace", "bad_file")
    # Only root can make this link. It passes the check of the path, so the user alone stops it.
    (here / "hard").hardlink_to(signer)
    for skill in ("storage.upload", "storage.receive"):
        assert "Permission denied" in refusal(skill, path="hard").message
    assert call("storage.list")["files"] == []

    host.run(host.harness, "touch", here / "mine", home=home).check_returncode()
    address = call("storage.upload", path="mine")["address"]
    refusal("storage.download", address=address, path="link", overwrite=True)
    call("storage.download", address=address, path="copy")
    assert (here / "copy").owner() == host.harness and signer.read_bytes() == before

    assert call("meta.skills")[-1]["description"] == call("who") == host.harness
    peek = {"name": "peek", "command": ["cat", str(signer)], "description": "Read the signer."}
    await skills.add(world.owner, world.agent().id, **peek)
    assert "Permission denied" in refusal("peek").detail

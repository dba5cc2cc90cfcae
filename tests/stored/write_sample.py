"""Write what this version stores into tests/stored/VERSION.tar.xz. Run it at each release.

Its words are made for it, and guard only play money on a chain that ends with this program.
"""

import asyncio
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from msgspec.structs import replace

from corral import __version__
from support.anvil import running_anvil
from support.world import PAYEE, playground

FOLDER = Path(tempfile.gettempdir()) / "corral-sample"  # some records hold this path
NO_NODE = "http://127.0.0.1:1"
FILES = {"notes/plan.md": "Find three cheap hosts.\n", "naïve name.txt": "größer\n" * 3}


async def live(world):
    """Gives what a later version has to find again."""

    async def corral(*arguments):
        ran = await world.corral(*arguments, "--json", "--yes")
        assert ran.status == 0, ran.out
        return ran.json

    await corral("payees", "add", "Acme Hosting", PAYEE, "--tag", "cloud")
    await corral("tag", "add", "research", "scout")
    await corral("template", "save", "thrifty", "scout")
    await world.spend("5", key="under")
    await corral("approve", (await world.spend("500", key="approved"))["id"])
    await corral("deny", (await world.spend("600", key="denied"))["id"])
    await world.sdk("write_journal", "A quiet day.")
    workspace = world.daemon().home / "workspace"
    for name, text in FILES.items():
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_text(text, encoding="utf-8")
    checkpoint = (await corral("backup", "scout"))["id"]
    expected = {
        "owner": world.owner.keys.vault.owner_address,
        "signer": world.agent().info.signer,
        "history": await corral("history"),
        "audit": await corral("audit"),
        "checkpoint": checkpoint,
        "files": FILES,
    }
    # These ports will be someone else's when the sample is opened.
    world.owner.store.save_network("sandbox", replace(world.sandbox.network, nodes=(NO_NODE,)))
    await world.corral("status")
    world.owner.store.update_agent(world.agent().id, route="ws://127.0.0.1:1")
    return expected


def kept(member):
    if member.name.endswith((".log", ".lock")):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


async def main():
    FOLDER.mkdir()
    try:
        with running_anvil() as anvil:
            async with playground(FOLDER, anvil) as world:
                expected = await live(world)
        (FOLDER / "world/expected.json").write_text(json.dumps(expected, indent=1))
        with tarfile.open(Path(__file__).with_name(f"{__version__}.tar.xz"), "w:xz") as archive:
            archive.add(FOLDER / "world", "world", filter=kept)
    finally:
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    asyncio.run(main())

"""What each release stored opens whole, and what a later one stored is refused untouched."""

import asyncio
import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from corral import __version__
from corral.keys.vault import Vault
from corral.model.stores import StoreSpec
from corral.owner.context import Owner
from corral.owner.memory import book, files
from corral.sandbox.daemons import DaemonProcess
from corral.sdk import Agent
from support.world import run

SAMPLES = sorted(Path(__file__).parent.glob("*.tar.xz"))
CURRENT = Path(__file__).with_name(f"{__version__}.tar.xz")


class Sample:
    def __init__(self, archive, folder):
        with tarfile.open(archive) as opened:
            opened.extractall(folder, filter="tar")
        self.root = folder / "world"
        self.owner, self.daemon = self.root / "owner", self.root / "agents/scout"
        self.expected = json.loads((self.root / "expected.json").read_text())
        self.passphrase = (self.root / "passphrase").read_text()

    async def corral(self, *arguments):
        env = {"CORRAL_HOME": self.owner, "CORRAL_PASSPHRASE_FILE": self.root / "passphrase"}
        return await run("corral", *arguments, "--json", env=env)


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def sample(request, tmp_path):
    return Sample(request.param, tmp_path)


def holds(found, expected):
    """A later version may add fields."""
    return [{key: a[key] for key in b} for a, b in zip(found, expected, strict=True)] == expected


async def test_the_vault_the_database_and_the_checkpoint_open(sample, tmp_path):
    expected = sample.expected
    keys, _device = Vault(sample.owner).unlock(sample.passphrase)
    assert keys.words == (sample.root / "words").read_text().strip()
    assert keys.evm.address == expected["owner"]

    assert holds((await sample.corral("history")).json, expected["history"])
    assert holds((await sample.corral("audit")).json, expected["audit"])
    assert (await sample.corral("audit", "verify")).status == 0
    assert "Acme Hosting" in (await sample.corral("payees", "list")).out
    assert "thrifty" in (await sample.corral("template", "list")).out
    assert "research" in (await sample.corral("tag", "list")).out

    owner = Owner(sample.owner)
    try:
        await owner.keys.unlock(sample.passphrase)
        (agent,) = owner.store.agents()
        moved = StoreSpec("folder", str(sample.root / "store"))
        book.take(owner.store, [book.Entry("sandbox", 2, moved, direct=True)])
        for name, text in expected["files"].items():
            saved = await files.save_file(owner, agent.id, expected["checkpoint"], name, tmp_path)
            assert saved.read_text(encoding="utf-8") == text
    finally:
        await owner.close()


async def test_a_daemon_starts_in_the_home(sample):
    daemon = DaemonProcess("scout", sample.daemon)
    try:
        await daemon.ready()
        with Agent(sample.daemon) as agent:
            status, spends, journal = await asyncio.to_thread(
                lambda: (agent.status(), agent.history(), agent.journal())
            )
    finally:
        await daemon.stop()
    assert status["signer"] == sample.expected["signer"]
    states = {spend["id"]: spend["state"] for spend in sample.expected["history"]}
    assert {spend["id"]: spend["state"] for spend in spends} == states
    assert [entry["text"] for entry in journal] == ["A quiet day."]
    assert "Traceback" not in daemon.log.read_text()


def age(path):
    """Make it look as if a later version wrote it."""
    if path.suffix == ".json":
        path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 99, "new": 1}))
    else:
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    "name",
    [
        "owner/vault.json",
        "owner/owner.db",
        "agents/scout/state/identity.json",
        "agents/scout/state/journal.db",
    ],
)
async def test_a_file_from_a_newer_version_is_refused_untouched(name, tmp_path):
    sample = Sample(CURRENT, tmp_path)
    age(path := sample.root / name)
    before = path.read_bytes()
    if name.startswith("owner"):
        ran = await sample.corral("audit", "export", tmp_path / "audit.json")
    else:
        ran = await run("corral-agent", "run", "--json", env={"CORRAL_AGENT_HOME": sample.daemon})
    assert ran.status == 1 and ran.code.endswith("too_new"), ran.out
    assert path.read_bytes() == before

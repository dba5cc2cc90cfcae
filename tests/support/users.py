"""Throwaway Unix users, and daemons to supervise with: kept by root, or in this process."""

import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from corral.agent.daemon import Daemon, running
from corral.agent.home import Home
from corral.agent.listening import pairing_code
from corral.keys.words import new_words
from corral.owner import computer, fleet
from corral.owner.context import Owner
from corral.protocol.computer import HarnessSettings, Preset
from support.world import until

TOOLS = Path(__file__).parents[2] / ".tools"


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def custom(command="", **more):
    return HarnessSettings(preset=Preset.CUSTOM, command=command, **more)


async def logged(owner, agent_id, text, seconds=40):
    """The log's last page, once it holds `text`."""

    async def page():
        found = (await computer.log(owner, agent_id)).text
        return found if text in found else None

    try:
        return await until(page, seconds)
    except AssertionError:
        pytest.fail(f"{text!r} is not in the log:\n{(await computer.log(owner, agent_id)).text}")


@dataclass
class Supervised:
    daemon: Daemon
    owner: Owner
    id: str

    @property
    def workspace(self):
        return self.daemon.home.workspace

    async def configure(self, settings):
        await computer.configure(self.owner, self.id, settings)

    async def logged(self, text):
        return await logged(self.owner, self.id, text)


@asynccontextmanager
async def supervised(folder, same_user=True):
    """A paired daemon without a ledger."""
    home, owner = Home(folder / "an agent's home"), Owner(folder / "owner")
    async with running(home, "ws://127.0.0.1:0", same_user=same_user) as daemon:
        try:
            owner.keys.vault.create(new_words(), "passphrase", cheap=True, use_keyring=False)
            await owner.keys.unlock("passphrase")
            agent = await fleet.pair(owner, pairing_code(home, None), "scout")
            yield Supervised(daemon, owner, agent.id)
        finally:
            await owner.close()


@dataclass
class Host:
    folder: Path  # root's, and open to all
    python: Path  # one that every user can run, with this environment's packages
    daemon: str
    harness: str
    stranger: str

    def run(self, user, *argv, home):
        return subprocess.run(
            list(map(str, argv)),
            user=user,
            group=user,
            extra_groups=[],
            cwd="/",
            env={"PATH": os.defpath, "CORRAL_AGENT_HOME": str(home)},
            capture_output=True,
            text=True,
            timeout=60,
        )

    def keep_command(self, daemon=None, harness=None):
        users = ["--user", daemon or self.daemon, "--harness-user", harness or self.harness]
        return [self.python, "-m", "corral.cli.agent", "keep", "--json", *users]


@contextmanager
def host():
    if sys.platform != "linux" or os.geteuid():
        pytest.skip("making Unix users takes root on Linux")
    folder, users = Path(tempfile.mkdtemp(prefix="corral-host-")), []
    try:
        folder.chmod(0o755)
        for role in ("daemon", "harness", "stranger"):
            # Apart, by name and by number, from the users that deploy tests make at the same time.
            name, uid = f"test-{os.urandom(3).hex()}-{role}", random.randrange(20_000, 60_000)
            subprocess.run(["useradd", "-u", str(uid), "--user-group", "-M", name], check=True)
            users.append(name)
        yield Host(folder, _shared_python(folder / "venv", users[0]), *users)
    finally:
        for name in users:
            subprocess.run(["userdel", name], check=True)
        shutil.rmtree(folder)


def _shared_python(venv, user):
    """This Python may lie in a folder that only root can enter."""
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    for base in (Path(sys.executable).resolve(), Path("/usr/bin", version)):
        if subprocess.run(["test", "-x", base], user=user, group=user, extra_groups=[]).returncode:
            continue
        subprocess.run([base, "-m", "venv", "--without-pip", venv], check=True, umask=0o022)
        ours = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
        (venv / "lib" / version / "site-packages" / "ours.pth").write_text(ours)
        check = [venv / "bin/python", "-c", "import corral, msgspec"]
        if not subprocess.run(check, user=user, group=user, extra_groups=[], cwd="/").returncode:
            return venv / "bin/python"
    return pytest.skip(f"other users cannot run a {version} that reads this checkout")

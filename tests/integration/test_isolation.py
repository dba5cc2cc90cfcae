"""The daemon under `keep`, with real Unix users."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
from contextlib import asynccontextmanager

import psutil
import pytest

from corral.model.errors import CorralError
from corral.owner import computer
from support import users
from support.users import custom, gone, logged
from support.world import PAYEE, until

# Run as the harness. Each attempt prints how it was stopped, or "done".
ATTEMPTS = """
import json, os, subprocess, sys
from pathlib import Path
from corral.sdk import Agent, CorralError

home, daemon = Path(os.environ["CORRAL_AGENT_HOME"]), Path("/proc", os.environ["DAEMON"])
signer, soul = home / "state/identity.json", Path(os.environ["CORRAL_SOUL"])
Path("link").symlink_to(signer)
Path("mine").touch()
spend = Agent().spend("60", "USDC", os.environ["PAYEE"])
pair = [sys.executable, "-m", "corral.cli.agent", "pair"]
attempts = {
    "read the signer": signer.read_bytes,
    "read it by symlink": Path("link").read_bytes,
    "read it by hard link": lambda: os.link(signer, "hard"),
    "read it by /proc": (daemon / "root" / signer.relative_to("/")).read_bytes,
    "read the daemon's memory": (daemon / "mem").open,
    "read its environment": (daemon / "environ").read_bytes,
    "use its open files": lambda: os.readlink(daemon / "fd/0"),
    "signal it": lambda: os.kill(int(daemon.name), 0),
    "change the journal": lambda: (home / "state/journal.db").open("ab"),
    "plant a log": lambda: (home / "state/log/9.log").symlink_to(signer),
    "move the state": lambda: (home / "state").rename(home / "old"),
    "move the workspace": lambda: (home / "workspace").rename(home / "old"),
    "change the soul": lambda: soul.open("a"),
    "loosen the soul": lambda: soul.chmod(0o666),
    "replace the soul": lambda: Path("mine").replace(soul),
    "replace its socket": lambda: Path("mine").replace(home / "agent.sock"),
    "remove the real socket": (home / "agent.sock").resolve().unlink,
    "replace the owner's socket": lambda: Path("mine").replace(home / "owner.sock"),
    "change the pid file": lambda: (home / "keep.pid").open("a"),
    "make a pairing code": lambda: subprocess.run(pair, check=True, capture_output=True),
    "approve": lambda: Agent().call("wallet.approve", id=spend["id"]),
}
found = {}
for name, attempt in attempts.items():
    try:
        attempt()
        found[name] = "done"
    except (PermissionError, CorralError, subprocess.CalledProcessError):
        found[name] = "refused"
Path("cron.tab").symlink_to(signer)
status = Path("/proc/self/status").read_text()
report = {"attempts": found, "spend": spend, "soul": soul.read_text(), "status": status}
report["files"] = [os.path.realpath(each) for each in Path("/proc/self/fd").iterdir()]
with open("/dev/stderr", "w") as stderr:
    print("report", json.dumps(report), "end", file=stderr)
"""


@pytest.fixture(scope="module")
def host():
    with users.host() as made:
        yield made


@asynccontextmanager
async def kept(host, home):
    with (host.folder / "keep.log").open("w+") as log:
        env = os.environ | {"CORRAL_AGENT_HOME": str(home)}
        keeper = subprocess.Popen(host.keep_command(), env=env, stdout=log, stderr=log)
        try:
            await until(lambda: keeper.poll() is not None or (home / "agent.sock").exists())
            assert keeper.poll() is None
            yield keeper
        finally:
            family = [] if gone(keeper.pid) else psutil.Process(keeper.pid).children(recursive=True)
            keeper.terminate()
            await asyncio.to_thread(keeper.wait, 60)
            print(said := (host.folder / "keep.log").read_text())
        assert "Traceback" not in said and all(gone(each.pid) for each in family)


def run_by(keeper, user):
    def theirs(process):
        try:
            return process.username() == user
        except psutil.NoSuchProcess:
            return False

    return list(filter(theirs, psutil.Process(keeper.pid).children(recursive=True)))


async def test_the_harness_can_ask_and_nothing_more(host, world):
    await world.daemon().stop()
    home = host.folder / ("a long name " * 9).strip() / "scout"
    shutil.move(world.daemon().home, home.parent.mkdir() or home)
    (home / "workspace/attempts.py").write_text(ATTEMPTS)
    owner, agent_id = world.owner, world.agent().id

    async def harness():
        try:
            return (await computer.inspect(owner, agent_id)).harness
        except CorralError:
            return None

    async with kept(host, home) as keeper:
        assert (await until(harness)).isolated
        [daemon] = run_by(keeper, host.daemon)
        await computer.set_soul(owner, agent_id, "Be kind.")
        environment = {"DAEMON": str(daemon.pid), "PAYEE": PAYEE}
        command = "[ -e link ] || [ -e mine ] || python attempts.py; setsid sleep 600 & wait"
        await computer.configure(owner, agent_id, custom(command, environment=environment))
        text = await logged(owner, agent_id, "} end")
        report = json.loads(text.partition("report ")[2].partition("} end")[0] + "}")

        assert report["attempts"] == dict.fromkeys(report["attempts"], "refused")
        assert report["spend"]["state"] == "pending" and world.balance() == 0
        assert report["soul"] == "Be kind."
        assert not [file for file in report["files"] if "socket" in file or "state" in file]
        assert "CapEff:\t0000000000000000" in report["status"]
        await logged(owner, agent_id, "cron.tab: It cannot be read: Permission denied")

        def connects(user, name):
            code = "import os, socket, sys; socket.socket(socket.AF_UNIX).connect(%s)"
            code %= "os.path.realpath(sys.argv[1])"
            return not host.run(user, host.python, "-c", code, home / name, home=home).returncode

        assert connects(host.harness, "agent.sock") and not connects(host.stranger, "agent.sock")
        assert connects(host.stranger, "owner.sock")  # as an SSH login would
        assert host.run(host.stranger, "cat", home / "soul.md", home=home).returncode
        assert host.run(host.daemon, "ls", home / "workspace", home=home).returncode

        programs = run_by(keeper, host.harness)
        assert "sleep" in [each.name() for each in programs]
        daemon.kill()
        await until(lambda: all(gone(each.pid) for each in programs))
        await until(lambda: run_by(keeper, host.harness))
        assert (await until(harness)).user == host.harness
    assert keeper.returncode == 0 and (home / "keep.pid").read_text() == ""


async def test_one_keeper_a_home_and_nothing_outlives_it(host):
    home = host.folder / "new" / "home"
    async with kept(host, home) as keeper:
        assert int((home / "keep.pid").read_text()) == keeper.pid
        second = host.run("root", *host.keep_command(), home=home)
        assert json.loads(second.stdout)["error"]["code"] == "already_running"
        await until(lambda: run_by(keeper, host.harness))
        family = psutil.Process(keeper.pid).children(recursive=True)
        keeper.send_signal(signal.SIGKILL)
        await until(lambda: all(gone(each.pid) for each in family))


def test_keep_refuses_what_would_not_isolate(host):
    def code(*names, user="root", home=host.folder / "unused"):
        ran = host.run(user, *host.keep_command(*names), home=home)
        return json.loads(ran.stdout)["error"]["code"]

    assert code(user=host.stranger) == "not_root"
    for harness in (host.daemon, "root", "no such 'user'"):
        assert code(host.daemon, harness) == "bad_user"
    assert not (host.folder / "unused").exists()
    (theirs := host.folder / "theirs").mkdir()
    shutil.chown(theirs, host.harness)
    assert code(home=theirs / "home") == "bad_home"
    assert code(home=host.folder / "venv") == "bad_home"

"""An ordinary user who has unpacked the Linux bundle, and has no program at all on the path."""

import json
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

BUILT = Path(__file__).parents[2] / "dist" / "corral"


class User:
    def __init__(self, app, home):
        self.app, self.home = app, home
        self.env = {"HOME": str(home), "TMPDIR": str(home), "PATH": str(home / "nothing")}
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self._ids = account.pw_uid, account.pw_gid
        self._switch = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        self.own(home)

    def own(self, folder):
        for path in (folder, *folder.rglob("*")):
            os.chown(path, *self._ids)

    @contextmanager
    def started(self, program, *arguments, env={}, **options):  # noqa: B006
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True} | options
        options |= self._switch if os.geteuid() == 0 else {}
        command = [self.app / program, *map(str, arguments)]
        with subprocess.Popen(command, env=self.env | env, cwd=self.home, **options) as process:
            try:
                yield process
            finally:
                process.terminate()

    def run(self, program, *arguments, env={}):  # noqa: B006
        with self.started(program, *arguments, "--json", "--yes", env=env) as process:
            said = process.communicate()[0]
        assert process.returncode == 0, said
        return json.loads(said)

    @contextmanager
    def sandbox(self, *options):
        with self.started("corral", "sandbox", "up", "play", "--json", *options) as process:
            ready = json.loads(process.stdout.readline())
            assert "env" in ready, ready
            yield ready


@pytest.fixture(scope="session")
def app():
    """A copy, since it has to run from wherever it is put."""
    if not (BUILT / "corral").exists():
        pytest.skip("no bundle is built: run `python3 packaging/bundle.py`")
    with tempfile.TemporaryDirectory(prefix="bundle-") as folder:
        Path(folder).chmod(0o755)
        yield shutil.copytree(BUILT, Path(folder, "my programs"), symlinks=True)


@pytest.fixture
def user(app):
    with tempfile.TemporaryDirectory(prefix="user-") as home:
        yield User(app, Path(home))

"""A real Kubo node, offline and on loopback."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from corral.model.stores import Credentials
from corral.stores.spec import parse_store
from support.anvil import TOOLS


def program(name):
    found = shutil.which(name, path=os.pathsep.join([str(TOOLS / "bin"), *os.get_exec_path()]))
    if found is None:
        raise RuntimeError(f"{name} is not installed. Run the set-up command in README.md.")
    return found


@contextmanager
def running_ipfs(folder):
    """Yields `spec`, and the credentials `owner` (everything) and `daemon` (add only)."""
    ipfs = program("ipfs")
    env = os.environ | {"IPFS_PATH": str(folder), "IPFS_TELEMETRY": "off"}
    init = [ipfs, "init", "--empty-repo", "--profile=test,autoconf-off"]
    subprocess.run(init, env=env, check=True, capture_output=True)
    config = json.loads((folder / "config").read_text())
    config["Addresses"] |= {"API": "/ip4/127.0.0.1/tcp/0", "Gateway": [], "Swarm": []}
    config["API"]["Authorizations"] = {
        "owner": {"AuthSecret": "basic:owner:owner-secret", "AllowedPaths": ["/api/v0"]},
        "daemon": {"AuthSecret": "bearer:daemon-secret", "AllowedPaths": ["/api/v0/add"]},
    }
    (folder / "config").write_text(json.dumps(config))
    with subprocess.Popen(
        [ipfs, "daemon", "--offline"], env=env, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert any("Daemon is ready" in line for line in process.stdout), "Kubo did not start"
            yield SimpleNamespace(
                spec=parse_store((folder / "api").read_text()),
                owner=Credentials("owner-secret", "owner"),
                daemon=Credentials("daemon-secret"),
            )
        finally:
            process.kill()

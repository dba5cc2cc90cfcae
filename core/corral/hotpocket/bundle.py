"""The zip that an Evernode instance's bootstrap contract takes. It holds no secret."""

import io
import zipfile
from importlib.resources import files

from msgspec import json

from corral.hosts.build import Build
from corral.hotpocket.site import Lease, State

IMAGE = "evernode/sashimono:hp.0.6.4-ubt.20.04-njs.20"
# Nodes peer only under one id, and a lease is taken before its cluster is known.
CONTRACT_ID = "c0aa1c0a-6f1d-4b53-9c7e-2d5a8e41b907"
# With discovery on, a node ignores the peers that its contract names.
LEASE_CONFIG = {"mesh": {"peer_discovery": {"enabled": False}}}


def _resource(name: str) -> bytes:
    return (files("corral_resources") / name).read_bytes()


def runtime() -> dict[str, object]:
    """What the instance downloads before it has a Python, each file with its hash."""
    pins = json.decode(_resource("bundle/runtime.json"))
    return {"micromamba": pins["micromamba"], "channel": "conda-forge", "python": pins["python"]}


def manifest(build: Build) -> bytes:
    builder = _resource("host/builder.txt").decode()
    return json.encode({"id": build.id, "builder": builder, "requirements": build.requirements})


def make(build: Build, lease: Lease, downloads: dict[str, object]) -> bytes:
    """What lies under `site/` leaves the replicated state as the bundle is installed."""
    config = {"bin_path": "/bin/sh", "bin_args": "start.sh", "version": "corral-1"}
    content = {
        "contract.config": json.encode(config),
        "state.json": json.encode(State(seats={lease.node: lease.owner}), order="sorted"),
        **{name: _resource(f"bundle/{name}") for name in ("install.sh", "start.sh", "contract.py")},
        **{f"site/{name}": _resource(f"bundle/{name}") for name in ("setup.js", "keep.sh")},
        "site/lease.json": json.encode(lease),
        "site/runtime.json": json.encode(downloads),
        "site/build.json": manifest(build),
        "site/code.zip": build.code,
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in content.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            # A checkout on Windows may have given the scripts its line ends.
            plain = data.replace(b"\r\n", b"\n") if name.endswith(".sh") else data
            archive.writestr(entry, plain, zipfile.ZIP_DEFLATED)
    return packed.getvalue()

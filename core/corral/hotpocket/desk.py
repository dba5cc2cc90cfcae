"""What the lease's owner asks of an instance apart from its daemon, and the instance's answers.

Each request is a read, which only this node sees and no ledger keeps. A node's TLS proves nothing
and its handshake can be relayed, so both ways travel in a box between the owner's key and the
node's. A request's serial makes it good once, and its id ties the answer to it.
"""

import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from nacl.exceptions import CryptoError
from nacl.public import Box
from nacl.signing import SigningKey, VerifyKey

from corral.hotpocket.site import Failure, Site, Versioned, load
from corral.keys.files import write_private

Action = Literal["status", "pair", "put", "fill", "upgrade", "settle", "roll_back"]
_PATIENCE = 240  # a node ends a read after 300 s


class Request(Struct, frozen=True):
    id: bytes
    serial: int
    action: Action
    offset: int = 0
    data: bytes = b""


class Reply(Struct, frozen=True):
    id: bytes
    result: Any = None
    failure: Failure | None = None


class Status(Struct, frozen=True):
    build: str
    answering: bool
    installing: bool
    failure: Failure | None
    log: str


class _Serial(Versioned, frozen=True):
    serial: int = 0


def box(own: SigningKey, other: str) -> Box:
    public = VerifyKey(bytes.fromhex(other)[1:]).to_curve25519_public_key()
    return Box(own.to_curve25519_private_key(), public)


def serve(path: Path, node_seed: bytes, sealed: bytes) -> bytes:
    site = Site.at(path)
    between = box(SigningKey(node_seed), site.lease.owner)
    try:
        request = msgspec.msgpack.decode(between.decrypt(sealed), type=Request)
    except (CryptoError, ValueError):
        return b"refused"
    try:
        if request.serial <= (load(path / "serial.json", _Serial) or _Serial()).serial:
            return b"refused"
        write_private(path / "serial.json", msgspec.json.encode(_Serial(serial=request.serial)))
        reply = Reply(request.id, _act(site, request))
    except (OSError, subprocess.SubprocessError) as error:
        said = getattr(error, "stderr", None) or str(error).encode()
        reply = Reply(request.id, None, Failure("host_failed", said.decode(errors="replace")))
    return bytes(between.encrypt(msgspec.msgpack.encode(reply)))


def _run(site: Site, *command: str | Path) -> bytes:
    env = {"PATH": "/usr/bin:/bin", "CORRAL_AGENT_HOME": str(site.path / "home")}
    return subprocess.check_output(
        command, cwd=site.path, env=env, stderr=subprocess.PIPE, timeout=_PATIENCE
    )


def _act(site: Site, request: Request) -> object:
    from corral_resources.bundle import installer

    path, upload = site.path, site.path / "upload"
    match request.action:
        case "status":
            busy = subprocess.call(["flock", "-n", path / "setup.lock", "true"]) != 0
            logs = ""
            for name in ("daemon.log.1", "daemon.log"):
                with suppress(FileNotFoundError):  # the keeper renames them
                    logs += (path / name).read_text(errors="replace")
            build = (path / installer.CURRENT).readlink().name.rpartition("-")[0]
            failure = load(path / "failure.json", Failure)
            return Status(build, installer.answering(path), busy, failure, logs[-800:])
        case "pair":
            program = path / installer.CURRENT / "bin/corral-agent"
            said = _run(site, program, "pair", "--json", "--route", site.lease.route)
            return msgspec.json.decode(said)["code"]
        case "put":
            with upload.open("ab") as file:
                file.truncate(request.offset)
                file.write(request.data)
        case "fill":
            _run(site, "tar", "-xzf", upload, "-C", "home/workspace")
            upload.unlink()
        case "upgrade":
            _start_installer(path, request.data)
        case "settle":
            installer.settle(path)
        case "roll_back":
            return installer.roll_back(path)
    return None


def _start_installer(path: Path, manifest: bytes) -> None:
    """It outlives this read, and holds the lock until it ends."""
    import fcntl

    with (path / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        (path / "upload").replace(path / "code.zip")
        (path / "build.json").write_bytes(manifest)
        (path / "failure.json").unlink(missing_ok=True)
        subprocess.Popen(
            [path / "python/bin/python", "-s", "-m", "corral_resources.bundle.installer"],
            cwd=path,
            env=os.environ | {"HOME": str(path), "PYTHONPATH": str(path / "code.zip")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )

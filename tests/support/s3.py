"""A real S3 server, SeaweedFS, on loopback and without telemetry."""

import asyncio
import hmac
import json
import os
import socket
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager
from hashlib import sha256
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

from corral.model.errors import CorralError
from corral.model.stores import Credentials
from corral.stores.spec import open_store, parse_store
from support.ipfs import program

HOST = "127.0.0.1"
START_SECONDS = 90


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def _identities():
    rights = {"owner": ["Admin", "Read", "Write", "List"], "writer": ["Write"], "daemon": []}
    return [
        {
            "name": name,
            "actions": actions,
            "credentials": [{"accessKey": f"{name}-key", "secretKey": f"{name}-secret"}],
        }
        for name, actions in rights.items()
    ]


def _put_as_owner(server, query, body):
    """obstore cannot make a bucket or set its policy, so this signs such a request itself."""
    host = server.spec.endpoint.removeprefix("http://")
    now, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), sha256(body).hexdigest()
    headers = {"host": host, "x-amz-content-sha256": digest, "x-amz-date": now}
    lines, signed = "".join(f"{k}:{v}\n" for k, v in headers.items()), ";".join(headers)
    request = sha256(f"PUT\n/corral\n{query}\n{lines}\n{signed}\n{digest}".encode()).hexdigest()
    scope = f"{now[:8]}/us-east-1/s3/aws4_request"
    key = f"AWS4{server.owner.secret}".encode()
    for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{request}"):
        key = hmac.digest(key, part.encode(), "sha256")
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={server.owner.key_id}/{scope}, "
        f"SignedHeaders={signed}, Signature={key.hex()}"
    )
    with closing(HTTPConnection(host, timeout=30)) as connection:
        connection.request("PUT", f"/corral?{query}", body, headers)
        answer = connection.getresponse()
        if answer.status not in (200, 204, 409):
            raise OSError(answer.read())


async def _until_writable(server, process):
    deadline = time.monotonic() + START_SECONDS
    # SeaweedFS does not know the condition that forbids overwriting.
    only_puts = {
        "Effect": "Allow",
        "Principal": "arn:aws:iam::*:user/daemon",
        "Action": ["s3:PutObject"],
        "Resource": [f"arn:aws:s3:::{server.spec.location}/*"],
    }
    policy = {"Version": "2012-10-17", "Statement": [only_puts]}
    async with open_store(server.spec, server.daemon) as store:
        while True:
            try:
                _put_as_owner(server, "", b"")
                _put_as_owner(server, "policy=", json.dumps(policy).encode())
                return await store.put(f"ready/{time.monotonic_ns()}", bytes(100_000))
            except (OSError, CorralError):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.1)


@contextmanager
def running_s3(folder):
    """Yields `spec`, and the credentials `owner`, `writer` (any write) and `daemon` (puts only)."""
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    server = SimpleNamespace(
        spec=parse_store("s3://corral/fleet", endpoint=f"http://{HOST}:{ports['s3.port']}"),
        **{n: Credentials(f"{n}-secret", f"{n}-key") for n in ("owner", "writer", "daemon")},
    )
    (folder / "s3.json").write_text(json.dumps({"identities": _identities()}))
    options = ports | {
        "dir": folder,
        "ip": HOST,
        "ip.bind": HOST,
        "s3.ip.bind": HOST,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 1000,
        "master.peers": "none",
        "volume.max": 100,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [program("weed"), "server", *(f"-{name}={value}" for name, value in options.items())]
    # It makes seven volumes by default, and a second one only 15 s after it has started.
    env = os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as process,
    ):
        try:
            asyncio.run(_until_writable(server, process))
            yield server
        finally:
            process.kill()
            for name, port in ports.items():  # it opens these beside its ports, unasked
                kind = name.replace(".port", "").replace(".", "-")
                Path(f"/tmp/seaweedfs-{kind}-{port}.sock").unlink(missing_ok=True)

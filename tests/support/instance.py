"""Evernode instances on loopback, whose contract is a real process under HotPocket's interface.

The bootstrap contract is imitated. Python and the libraries are this environment's, unless `bare`.
"""

import asyncio
import fcntl
import io
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from unittest import mock

import bson
from nacl.signing import SigningKey

from corral.hosts.build import this_build
from corral.hotpocket import wire
from corral.hotpocket.bundle import CONTRACT_ID
from corral.hotpocket.instance import Place
from corral.sandbox.hotpocket import VERSION, Cluster
from corral.sandbox.hotpocket_server import serving
from corral_resources.bundle.installer import CURRENT, DAEMON
from corral_resources.host import builds


class Machine:
    """One instance's /contract folder."""

    def __init__(self, folder, key, owner, environment=None):
        self.key, self.public, self.owner = key, wire.public_key(key), owner
        self.site, self.state = folder / "corral", folder / "contract_fs/mnt/rw/state"
        self.state.mkdir(parents=True)
        self.patch_file = self.state.parent / "patch.cfg"
        self.controls = []
        patch = {
            "version": "1.0",
            "unl": [self.public],
            "bin_path": "bootstrap_contract",
            "bin_args": owner,
            "environment": environment or {},
            "consensus": {"mode": "public", "roundtime": 2000, "stage_slice": 25, "threshold": 80},
        }
        self.patch_file.write_text(json.dumps(patch))

    @property
    def patch(self):
        return json.loads(self.patch_file.read_text())

    @property
    def replicated(self):
        files = sorted(each for each in self.state.parent.rglob("*") if each.is_file())
        return {str(each.relative_to(self.state.parent)): each.read_bytes() for each in files}

    def sync_from(self, other):
        shutil.rmtree(self.state.parent)
        shutil.copytree(other.state.parent, self.state.parent)

    def preinstall(self, build):
        programs, prefix = self.site / "programs", Path(sys.prefix)
        folder = programs / "builds" / f"{build.id}-0000"
        with mock.patch.object(sys, "executable", str(self.site / "python/bin/python")):
            libraries = builds.libraries_for(build.requirements, programs)
        for place in (self.site / "python", folder, libraries):
            place.mkdir(parents=True)
            (place / ".whole").touch()
            for name in ("bin", "lib", "pyvenv.cfg"):
                (place / name).symlink_to(prefix / name)
        (folder / "libraries").symlink_to(libraries)
        (self.site / CURRENT).parent.mkdir(parents=True)
        for name in (CURRENT, DAEMON):
            (self.site / name).symlink_to(folder)

    def unpack(self, content):
        """Gives the bootstrap contract's word for the result."""
        try:
            zipfile.ZipFile(io.BytesIO(content)).extractall(self.state)
        except zipfile.BadZipFile:
            return "UnzipFailed"
        config = json.loads((self.state / "contract.config").read_text())
        (self.state / "contract.config").unlink()
        result, script = "UploadSuccess", self.state / "install.sh"
        if not (self.state / config["bin_path"]).is_file():
            result = "BinaryNotFound"
        elif script.exists():
            script.chmod(0o755)
            if subprocess.run(script, cwd=self.state, env={}, capture_output=True).returncode:
                result = "InstallScriptFailed"
            script.unlink()
        if result == "UploadSuccess":
            self.patch_file.write_text(json.dumps(self.patch | config))
        else:
            shutil.rmtree(self.state)
            self.state.mkdir()
        return result

    def bootstrap(self, user, content):
        asked = bson.decode(content)
        good, message = True, "Bootstrap contract is online"
        if user != self.owner:
            good, message = False, "UserNotAllowed"
        elif asked["type"] == "upload":
            message = self.unpack(asked["content"])
            good = message == "UploadSuccess"
        status = "ok" if good else "fail"
        return bson.encode({"type": f"{asked['type']}Result", "status": status, "message": message})

    def stop(self):
        """Ends the keeper that this machine's contract started, and its daemon with it."""
        with suppress(FileNotFoundError, ProcessLookupError):
            os.killpg(int((self.site / "keeper.pid").read_text()), signal.SIGTERM)
            with (self.site / "keeper.lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)


class _Run:
    def __init__(self, stack, machine, inputs, ledger):
        self.machine, passed = machine, ExitStack()

        def pair(kind):
            ours, theirs = socket.socketpair(type=kind)
            return stack.enter_context(ours), passed.enter_context(theirs).fileno()

        store = os.memfd_create("buffer_store")
        passed.callback(os.close, store)
        self.control, control_fd = pair(socket.SOCK_SEQPACKET)
        self.users, users, offset = {}, {}, 0
        for user, contents in inputs.items():
            self.users[user], output = pair(socket.SOCK_STREAM)
            users[user] = [output]
            for content in contents:
                os.pwrite(store, content, offset)
                users[user].append([offset, len(content)])
                offset += 4096 * (len(content) // 4096 + 1)
        self.written = dict.fromkeys(self.users.values(), b"")
        patch, fds = machine.patch, [store, control_fd, *(each[0] for each in users.values())]
        self.call = {
            "hp_version": VERSION,
            "contract_id": CONTRACT_ID,
            "public_key": machine.public,
            "private_key": "ed" + bytes(machine.key).hex() + machine.public[2:],
            "timestamp": 2000 * (ledger or 0),
            "readonly": ledger is None,
            "control_fd": control_fd,
            "user_in_fd": store,
            "users": users,
            "unl": {key: {"active_on": time.time_ns() // 10**6} for key in patch["unl"]},
        }
        self.npl = None
        if ledger is not None:
            self.npl, npl_fd = pair(socket.SOCK_SEQPACKET)
            self.call |= {"lcl_seq_no": ledger, "lcl_hash": f"{ledger:064x}", "npl_fd": npl_fd}
            fds.append(npl_fd)
        with passed:
            self.process = subprocess.Popen(
                [patch["bin_path"], *patch["bin_args"].split()],
                cwd=machine.state,
                env=patch["environment"],
                stdin=subprocess.PIPE,
                pass_fds=fds,
            )
        with self.process.stdin as stdin:
            stdin.write(json.dumps(self.call).encode())

    def outputs(self):
        found = {}
        for user, channel in self.users.items():
            data = self.written[channel]
            while data:
                end = 4 + int.from_bytes(data[:4])
                found.setdefault(user, []).append(data[4:end])
                data = data[end:]
        return found


def execute(machines, inputs, ledger=None, packets=(), calls=None):
    """One round on each machine at once, or without `ledger` a read. Gives each one's outputs.

    `packets` are what other nodes send, as (key, data). `calls` collects what stdin got.
    """
    with ExitStack() as stack:
        runs = [_Run(stack, machine, inputs, ledger) for machine in machines]

        def broadcast(sender, data):
            for run in runs:
                with suppress(OSError):
                    run.npl.send(sender.encode())
                    run.npl.send(data)

        for packet in packets:
            broadcast(*packet)
        open_ = {s: run for run in runs for s in (run.control, run.npl, *run.written) if s}
        while True:
            ended = all(run.process.poll() is not None for run in runs)
            ready = select.select(list(open_), [], [], 0 if ended else 0.01)[0]
            if ended and not ready:
                break
            for channel in ready:
                run = open_[channel]
                try:
                    data = channel.recv(2**17)
                except ConnectionResetError:  # it left packets unread; its own may follow
                    continue
                if not data:
                    del open_[channel]
                elif channel is run.npl:
                    broadcast(run.machine.public, data)
                elif channel is run.control:
                    run.machine.controls.append(json.loads(data))
                else:
                    run.written[channel] += data
        assert [run.process.returncode for run in runs] == [0] * len(runs)
        if calls is not None:
            calls += [run.call for run in runs]
        return [run.outputs() for run in runs]


class Leased(Cluster):
    """One node, as a host hands it over."""

    def __init__(self, machine):
        super().__init__([machine.key], lambda *_: [])
        self.machine, self._ran = machine, 0.0
        self.idle_seconds = 2  # between rounds that have no input, as on a host

    @property
    def _fresh(self):
        return self.machine.patch["bin_path"] == "bootstrap_contract"

    def read(self, node, user, content):
        if self._fresh:
            return [self.machine.bootstrap(user, content)]
        return execute([self.machine], {user: [content]})[0].get(user, [])

    def run(self, nodes, inputs):
        if self._fresh:
            return [{s: [self.machine.bootstrap(s.user, content)] for s, content in inputs}]
        if not inputs and time.monotonic() - self._ran < self.idle_seconds:
            return [{}]
        given = {s.user: [content for each, content in inputs if each is s] for s, _ in inputs}
        [outputs], self._ran = execute([self.machine], given, len(self.hashes)), time.monotonic()
        return [{session: outputs.get(session.user, []) for session, _ in inputs}]


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@asynccontextmanager
async def leased(folder, owner, *, bare=False, environment=None):
    """Gives the `Place` and the `Leased`."""
    machine = Machine(Path(folder), SigningKey.generate(), owner, environment)
    if not bare:
        machine.preinstall(await asyncio.to_thread(this_build))
    try:
        async with serving(cluster := Leased(machine), 0.1) as [endpoint]:
            port = int(endpoint.rpartition(":")[2])
            yield Place("127.0.0.1", machine.public, port, 22861, _free_port()), cluster
    finally:
        await asyncio.to_thread(machine.stop)


@asynccontextmanager
async def running_instance(folder, owner):
    async with leased(folder, owner) as (place, _):
        yield place

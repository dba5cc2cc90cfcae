"""An Evernode instance, as its lease's owner drives it. Every method can be repeated."""

import asyncio
import io
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

import bson
import msgspec
from msgspec import Struct
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey

from corral.channel.pairing import PairingCode
from corral.hosts.build import Build
from corral.hosts.interface import Needs, Progress
from corral.hotpocket import bundle, desk, wire
from corral.hotpocket.client import MAX_MESSAGE, Connection
from corral.hotpocket.site import About, Failure, Lease
from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow

T = TypeVar("T")
STEPS = _UPLOADING, _INSTALLING, _STARTING = (
    "Uploading the bundle",
    "Installing Corral",
    "Starting the daemon",
)
ONE_USER = (
    "An Evernode instance has one user. The host can read the agent's signer and memory key, and "
    "so can the harness if the host runs a Linux before 6.2. The wallet's limits still hold: set "
    "them with that in mind."
)
# The bootstrap contract reads nothing but BSON. Ours answers any plain read with its `About`.
_HELLO = bson.encode({"type": "status"})
_CHUNK = 2**22
_BOOT_PATIENCE, _START_PATIENCE, _READ_PATIENCE, _INSTALL_PATIENCE = 60, 120, 300, 1800
_FAILURES = {
    "upload_refused": "The instance on {} did not take Corral's bundle. Try another host.",
    "install_failed": "Corral could not be installed on {}. Try another host.",
    "host_disk_full": "The instance on {} has too small a disk. Choose a larger one.",
    "daemon_silent": "The daemon on {} did not start. Try another host.",
    "rolled_back": "The new daemon on {} did not start, so the old one runs again.",
    "input_refused": "The contract on {} did not take the input. Has its node lost its seat?",
    "host_failed": "Something went wrong on {}. Try again.",
}


class _Receipt(Struct):
    number: int


class Place(Struct, frozen=True):
    """From the host's reply to the lease."""

    domain: str
    node_key: str
    user_port: int
    peer_port: int
    gp_tcp_port: int

    def lease(self, owner: str) -> Lease:
        host = f"[{self.domain}]" if ":" in self.domain else self.domain
        inside = "127.0.0.1" if host == "127.0.0.1" else "0.0.0.0"
        return Lease(
            owner=owner,
            node=self.node_key,
            endpoint=f"{host}:{self.user_port}",
            peer_port=self.peer_port,
            listen=f"ws://{inside}:{self.gp_tcp_port}",
            route=f"ws://{host}:{self.gp_tcp_port}",
        )


class Instance:
    def __init__(self, place: Place, owner: SigningKey) -> None:
        self._place, self._owner = place, owner
        self._lease = place.lease(wire.public_key(owner))

    async def provide(self, needs: Needs, progress: Progress) -> None:
        progress(_UPLOADING)
        async with self._connected(_BOOT_PATIENCE) as node:
            if not await self._about(node):
                await self._upload(node, needs)
            progress(_INSTALLING)
            async for _ in _looks(_INSTALL_PATIENCE):
                if (about := await self._about(node)) and about.failure:
                    raise self._refusal(about.failure)
                if about and about.ready:
                    break
            else:
                raise self._refusal(Failure("install_failed", "timed out"))
            progress(_STARTING)
            status = await self._until(node, lambda now: now.answering, _START_PATIENCE)
            if not status.answering:
                raise self._refusal(Failure("daemon_silent", status.log))

    async def pairing_code(self) -> str:
        async with self._connected() as node:
            code = await self._ask(node, "pair", str)
        # This computer dials the code's route, so a host does not get to choose it.
        if PairingCode.parse(code).route != self._lease.route:
            raise self._refusal(Failure("host_failed", "the pairing code names another route"))
        return code

    async def fill(self, archive: Path) -> None:
        async with self._connected() as node:
            with archive.open("rb") as file:
                await self._put(node, file)
            await self._ask(node, "fill", object)

    async def send(self, content: bytes) -> int:
        """Gives the input's number. Unlike the rest, each call is a new one."""
        async with self._connected() as node:
            outputs = await node.submit(content, [self._place.node_key])
        try:
            return msgspec.convert(decode_shallow(outputs[0]), _Receipt).number
        except (IndexError, ValueError):
            raise self._refusal(Failure("input_refused")) from None

    async def upgrade(self, build: Build, progress: Progress) -> bool:
        async with self._connected() as node:
            status = await self._until(node, lambda now: not now.installing, _INSTALL_PATIENCE)
            if status.build == build.id:
                return False
            progress(_INSTALLING)
            await self._put(node, io.BytesIO(build.code))
            await self._ask(node, "upgrade", object, bundle.manifest(build))
            status = await self._until(node, lambda now: not now.installing, _INSTALL_PATIENCE)
        if status.failure or status.build != build.id:
            raise self._refusal(status.failure or Failure("install_failed"))
        return True

    async def settle(self) -> None:
        async with self._connected() as node:
            await self._ask(node, "settle", object)

    async def roll_back(self) -> bool:
        async with self._connected() as node:
            return await self._ask(node, "roll_back", bool)

    def _refusal(self, failure: Failure) -> CorralError:
        code = failure.code if failure.code in _FAILURES else "host_failed"
        return CorralError(code, _FAILURES[code].format(self._place.domain), failure.detail[-800:])

    @asynccontextmanager
    async def _connected(self, patience: float = 0) -> AsyncIterator[Connection]:
        """A host replies to a lease before its new node listens, hence `patience`."""
        place = self._place
        async for _ in _looks(patience):
            try:
                node = await Connection.open(
                    place.domain, place.user_port, place.node_key, self._owner, 20
                )
                break
            except CorralError as error:
                if error.code != "node_unreachable":
                    raise
                last = error
        else:
            raise last
        try:
            yield node
        finally:
            await node.close()

    async def _about(self, node: Connection) -> About | None:
        """None while the bootstrap contract runs."""
        answer = await node.read(_HELLO, 30)
        if not answer.startswith(b'{"'):
            self._accepted(answer)
            return None
        try:
            return msgspec.convert(decode_shallow(answer), About)
        except ValueError:
            raise self._refusal(Failure("host_failed", "it runs another contract")) from None

    def _accepted(self, result: bytes) -> None:
        try:
            said = wire.from_bson(result)
        except ValueError:
            said = {"message": "it runs another contract"}
        if said.get("status") != "ok":
            raise self._refusal(Failure("upload_refused", str(said.get("message"))))

    async def _upload(self, node: Connection, needs: Needs) -> None:
        packed = await asyncio.to_thread(bundle.make, needs.build, self._lease, bundle.runtime())
        if len(packed) > MAX_MESSAGE - 1024:
            raise self._refusal(Failure("upload_refused", "the bundle is over 10 MiB"))
        upload = bson.encode({"type": "upload", "content": packed})
        for result in await node.submit(upload, [self._place.node_key], timeout=_READ_PATIENCE):
            self._accepted(result)

    async def _put(self, node: Connection, file: BinaryIO) -> None:
        offset = 0
        while chunk := file.read(_CHUNK):
            await self._ask(node, "put", object, chunk, offset)
            offset += len(chunk)

    async def _until(
        self, node: Connection, done: Callable[[desk.Status], bool], patience: float
    ) -> desk.Status:
        async for _ in _looks(patience):
            if done(status := await self._ask(node, "status", desk.Status)):
                break
        return status

    async def _ask(
        self,
        node: Connection,
        action: desk.Action,
        kind: type[T],
        data: bytes = b"",
        offset: int = 0,
    ) -> T:
        about = await self._about(node)
        if not about or not about.ready:
            raise self._refusal(Failure("host_failed", "Corral is not installed there"))
        request = desk.Request(secrets.token_bytes(16), about.serial + 1, action, offset, data)
        try:
            between = desk.box(self._owner, self._place.node_key)
            sealed = b"sealed:" + between.encrypt(msgspec.msgpack.encode(request))
            answer = between.decrypt(await node.read(sealed, _READ_PATIENCE))
            reply = msgspec.msgpack.decode(answer, type=desk.Reply)
            if reply.id != request.id:
                raise ValueError("an answer to another request")
            if reply.failure:
                raise self._refusal(reply.failure)
            return msgspec.convert(reply.result, kind)
        except (CryptoError, ValueError, OverflowError, RecursionError):
            raise self._refusal(Failure("host_failed", "the answer is not the node's")) from None


async def _looks(patience: float) -> AsyncIterator[None]:
    """Once at least, and then ever more slowly until the time is up."""
    now, pause = asyncio.get_running_loop().time, 0.5
    deadline = now() + patience
    yield
    while now() < deadline:
        await asyncio.sleep(pause)
        pause = min(1.3 * pause, 5)
        yield

"""The HotPocket stand-in's nodes, each on a loopback port with a self-signed certificate."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from corral.hotpocket.client import MAX_MESSAGE
from corral.sandbox.hotpocket import Cluster, Node, Session
from corral.tasks import Tasks


@asynccontextmanager
async def serving(cluster: Cluster, round_seconds: float | None = None) -> AsyncIterator[list[str]]:
    """Gives each node's endpoint. Without `round_seconds`, the caller makes the rounds pass."""
    async with AsyncExitStack() as stack:
        tls, endpoints, tasks = self_signed(), [], Tasks()
        for node in cluster.nodes:
            attend = partial(_attend, cluster, node)
            listening = serve(attend, "127.0.0.1", 0, ssl=tls, max_size=MAX_MESSAGE)
            server = await stack.enter_async_context(listening)
            endpoints.append(f"127.0.0.1:{next(iter(server.sockets)).getsockname()[1]}")
        stack.push_async_callback(tasks.close)
        if round_seconds:
            tasks.spawn(_keep_time(cluster, round_seconds))
        yield endpoints


async def _keep_time(cluster: Cluster, seconds: float) -> None:
    while True:
        cluster.round()
        await asyncio.sleep(seconds)


async def _attend(cluster: Cluster, node: Node, socket: ServerConnection) -> None:
    outbox = asyncio.Queue[bytes | None]()

    async def write() -> None:
        with suppress(ConnectionClosed):
            while node.running and (frame := await outbox.get()) is not None:
                await socket.send(frame)
        socket.transport.abort()

    session, writer = Session(cluster, node, outbox.put_nowait), asyncio.create_task(write())
    try:
        with suppress(ConnectionClosed):
            while True:
                session.receive(await socket.recv(decode=False))
    finally:
        session.drop()
        await writer


def self_signed() -> ssl.SSLContext:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(365))
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with TemporaryDirectory() as folder:
        path = Path(folder, "node.pem")
        path.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
            + builder.sign(key, hashes.SHA256()).public_bytes(pem)
        )
        context.load_cert_chain(path)
    return context

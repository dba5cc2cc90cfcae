"""The local socket through which the harness calls skills, and can do nothing else."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from corral.channel.socket_file import bound_socket
from corral.model.errors import CorralError
from corral.protocol.local import LOCAL_VERSION, MAX_LINE

Invoke = Callable[[str, dict[str, Any]], Awaitable[object]]
_MAX_CONNECTIONS = 256
log = logging.getLogger(__name__)


class _Request(msgspec.Struct):
    version: int
    skill: str
    arguments: dict[str, Any] = {}


@asynccontextmanager
async def serve_harness(
    path: Path, invoke: Invoke, group: int | None = None
) -> AsyncIterator[None]:
    """Open to this user and to `group`."""
    clients: set[asyncio.Task[Any]] = set()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task
        clients.add(task)
        try:
            # Turned away unheard, or idle callers could use up descriptors that the owner needs.
            if len(clients) > _MAX_CONNECTIONS:
                message = f"{_MAX_CONNECTIONS} calls are open already. Nothing was done; try again."
                writer.write(_error(CorralError("busy", message)))
                return
            with suppress(OSError, asyncio.CancelledError):
                await _converse(reader, writer, invoke)
        finally:
            clients.discard(task)
            writer.close()

    with bound_socket(path, 0o600 if group is None else 0o660) as bound:
        if group is not None:
            os.chown(path, -1, group)
        server = await asyncio.start_unix_server(
            serve, sock=bound, limit=MAX_LINE, backlog=_MAX_CONNECTIONS
        )
        try:
            yield
        finally:
            server.close()
            for client in clients:
                client.cancel()
            await asyncio.gather(*clients, return_exceptions=True)


async def _converse(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, invoke: Invoke
) -> None:
    try:
        while line := await reader.readline():
            writer.write(await _answer(line, invoke))
            await writer.drain()
    except ValueError:
        writer.write(_error(CorralError("too_long", "A call holds 1 MiB at most. Send less.")))


async def _answer(line: bytes, invoke: Invoke) -> bytes:
    try:
        request = msgspec.json.decode(line, type=_Request)
    except (ValueError, RecursionError) as error:
        return _error(CorralError("bad_request", f"That is not a well-formed call: {error}."))
    if request.version != LOCAL_VERSION:
        message = "This client and the daemon are different versions of Corral. Upgrade the older."
        return _error(CorralError("version_mismatch", message))
    try:
        return (
            msgspec.json.encode({"result": await invoke(request.skill, request.arguments)}) + b"\n"
        )
    except CorralError as error:
        return _error(error)
    except Exception:
        log.exception("The skill %r failed", request.skill)
        return _error(CorralError("internal", "The daemon met a fault, which is in its log."))


def _error(error: CorralError) -> bytes:
    return msgspec.json.encode({"error": error.to_json()}) + b"\n"

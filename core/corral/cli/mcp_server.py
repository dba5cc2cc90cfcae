"""The daemon's skills as MCP tools, on standard input and output."""

import asyncio
import json
import sys
from contextlib import suppress
from typing import Any

from anyio import AsyncFile
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from corral import __version__
from corral.model.errors import CorralError
from corral.protocol.skills import tool_name
from corral.sdk import Exchange, connect

_LONGEST_REPLY = 2**28
_INSTRUCTIONS = """\
These tools reach your wallet, your stored files, your journal and your owner. Give each payment \
a key that names what it is for, and repeat that same key whenever you retry: a key never pays \
twice, and a new key is a new payment. A payment over your limits answers "pending" and waits \
for your owner. Do not send it again or split it up; look it up later with wallet_request."""


class _Daemon:
    """Each call in progress has a connection of its own, so one that waits holds up no other."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._spare: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def call(self, skill: str, arguments: dict[str, Any]) -> Any:
        exchange, reply = Exchange(skill, arguments), b""
        streams, self._spare = self._spare, None
        if streams and streams[0].at_eof():  # the daemon has restarted since
            streams[1].close()
            streams = None
        reader, writer = streams or await asyncio.open_unix_connection(
            sock=connect(self._home), limit=_LONGEST_REPLY
        )
        try:
            with suppress(OSError):
                writer.write(exchange.request)
                reply = await reader.readline()
        finally:
            if reply.endswith(b"\n") and not self._spare:
                self._spare = reader, writer
            else:
                writer.close()
        return exchange.result(reply)


class _Output(AsyncFile[str]):
    """Written at once: the package would make two trips to a thread for each reply."""

    async def write(self, text: str) -> int:
        return sys.stdout.buffer.write(text.encode())

    async def flush(self) -> None:
        sys.stdout.buffer.flush()


def _tool(skill: dict[str, Any]) -> types.Tool:
    return types.Tool(
        name=tool_name(skill["name"]),
        description=skill["description"],
        input_schema=skill["schema"],
        annotations=types.ToolAnnotations(read_only_hint=skill["read_only"]),
    )


async def serve(home: str) -> None:
    daemon = _Daemon(home)

    async def list_tools(_context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        try:
            skills = await daemon.call("meta.skills", {})
        except CorralError as error:
            raise MCPError(types.INTERNAL_ERROR, error.message) from None
        return types.ListToolsResult(tools=[_tool(each) for each in skills if not each["problem"]])

    async def call_tool(
        _context: ServerRequestContext[Any], asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            result, failed = await daemon.call(asked.name, asked.arguments or {}), False
        except CorralError as error:
            result, failed = {"error": error.to_json()}, True
        text = types.TextContent(type="text", text=json.dumps(result, ensure_ascii=False))
        return types.CallToolResult(content=[text], is_error=failed)

    server = Server(
        "corral",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server(stdout=_Output(sys.stdout)) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())

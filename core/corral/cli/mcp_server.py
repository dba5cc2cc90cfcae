"""The daemon's skills as MCP tools, on standard input and output."""

import asyncio
import json
from contextlib import closing, suppress
from typing import Any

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


async def _call(home: str, skill: str, arguments: dict[str, Any]) -> Any:
    """On a connection of its own, so that a call that waits holds up no other."""
    exchange, reply = Exchange(skill, arguments), b""
    reader, writer = await asyncio.open_unix_connection(sock=connect(home), limit=_LONGEST_REPLY)
    with closing(writer), suppress(OSError):
        writer.write(exchange.request)
        reply = await reader.readline()
    return exchange.result(reply)


def _tool(skill: dict[str, Any]) -> types.Tool:
    return types.Tool(
        name=tool_name(skill["name"]),
        description=skill["description"],
        input_schema=skill["schema"],
        annotations=types.ToolAnnotations(read_only_hint=skill["read_only"]),
    )


async def serve(home: str) -> None:
    async def list_tools(_context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        try:
            skills = await _call(home, "meta.skills", {})
        except CorralError as error:
            raise MCPError(types.INTERNAL_ERROR, error.message) from None
        return types.ListToolsResult(tools=[_tool(each) for each in skills if not each["problem"]])

    async def call_tool(
        _context: ServerRequestContext[Any], asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            result, failed = await _call(home, asked.name, asked.arguments or {}), False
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
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())

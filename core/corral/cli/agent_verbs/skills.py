"""mcp."""

from argparse import Namespace

from corral.cli.terminal import Verbs
from corral.protocol.local import agent_home


def _mcp(_args: Namespace) -> int:
    import asyncio

    from corral.cli.mcp_server import serve

    asyncio.run(serve(agent_home()))
    return 0


def add(verbs: Verbs) -> None:
    verbs.add("mcp", _mcp, "serve the skills over MCP, on standard input", "corral-agent mcp")

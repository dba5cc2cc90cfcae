"""`corral-agent mcp`, driven by the official client."""

import asyncio
import json
import re
import sys

import pytest
from jsonschema import Draft202012Validator
from mcp import Client, MCPError, StdioServerParameters

from corral.owner import approvals, skills
from support.world import PAYEE, USDC


def client(env, **options):
    arguments = ["-m", "corral.cli.agent", "mcp"]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=env), **options)


async def call(mcp, tool, **arguments):
    result = await mcp.call_tool(tool, arguments)
    value = json.loads(result.content[0].text)
    return value["error"]["code"] if result.is_error else value


async def test_a_model_pays_once_and_cannot_pass_its_limits(world):
    async with client(world.daemon().env, mode="legacy") as mcp:
        tools = {tool.name: tool for tool in (await mcp.list_tools()).tools}
        for name, tool in tools.items():
            assert re.fullmatch("[a-z0-9_]{1,48}", name) and tool.description
            assert tool.input_schema["type"] == "object"
            Draft202012Validator.check_schema(tool.input_schema)
        send = tools["wallet_send"].input_schema
        assert send["required"] == ["amount", "asset", "to", "key"]
        assert all(field["type"] and field["description"] for field in send["properties"].values())
        assert tools["wallet_balance"].annotations.read_only_hint
        assert not tools["wallet_send"].annotations.read_only_hint

        terms = {"amount": "5", "asset": "usdc", "to": PAYEE, "network": None}
        assert await call(mcp, "wallet_send", **terms) == "bad_arguments"
        assert await call(mcp, "wallet_approve", id="1") == "unknown_skill"
        retries = [call(mcp, "wallet_send", **terms, key=key) for key in ("a", "a", " a ")]
        paid = await asyncio.gather(*retries)
        assert {(each["state"], each["id"]) for each in paid} == {("settled", paid[0]["id"])}
        assert world.balance() == 5 * USDC

        large = await call(mcp, "wallet_send", **terms | {"amount": "500"}, key="b")
        assert large["state"] == "pending"
        waits = [call(mcp, "wallet_request", id="b", wait=60) for _ in range(12)]
        waiting = asyncio.gather(*waits)
        assert (await call(mcp, "meta_status"))["pending"] == 1
        request = await world.request(large)
        await approvals.deny(world.owner, request)
        assert {each["state"] for each in await waiting} == {"denied"}

        shout = {"name": "my.shout", "command": ["echo", "HEY"], "description": "Shout."}
        await skills.add(world.owner, request.agent_id, **shout)
        assert (await mcp.list_tools()).tools[-1].name == "my_shout"
        assert await call(mcp, "my_shout") == "HEY"

        await world.restart()
        assert (await call(mcp, "wallet_send", **terms, key="a"))["id"] == paid[0]["id"]
        assert world.balance() == 5 * USDC


async def test_without_a_daemon_the_server_says_so(tmp_path):
    async with client({"CORRAL_AGENT_HOME": str(tmp_path)}) as mcp:
        assert await call(mcp, "meta_status") == "no_daemon"
        with pytest.raises(MCPError, match="corral-agent run"):
            await mcp.list_tools()

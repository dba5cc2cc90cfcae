import asyncio
import json
import subprocess
import time
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from ruamel.yaml import YAML

from corral.agent.supervisor.shell import errand
from corral.owner import approvals, chat, computer
from corral.protocol.computer import HarnessSettings, Preset
from corral.protocol.messages import Said
from support.users import TOOLS, logged, supervised
from support.world import PAYEE, USDC, until

HERMES = TOOLS / "hermes/bin"
CONFIG = """\
# The owner's own notes.
model:
  provider: custom
  default: scripted
  base_url: {url}/v1
  api_key: unused
  context_length: 1000000
platform_toolsets: {{cli: [corral]}}
model_catalog: {{enabled: false}}
curator: {{enabled: false}}
lsp: {{enabled: false}}
security: {{tirith_enabled: false, allow_lazy_installs: false}}
auxiliary: {{title_generation: {{enabled: false}}}}
"""


def register(tmp_path, config):
    (tmp_path / "config.yaml").write_text(config)
    env = {"HERMES_HOME": str(tmp_path), "CORRAL_AGENT_HOME": "/srv/an agent"}
    ran = subprocess.run(errand("register", "hermes"), env=env, capture_output=True, text=True)
    return ran, (tmp_path / "config.yaml").read_text()


@pytest.mark.parametrize(
    "config",
    [
        "# only a note",
        "# note\nmode: 'off'  # why\nmcp_servers:\n",
        "mcp_discovery_timeout: 9\nmcp_servers:\n  mine: {command: x}\n  corral:\n    timeout: 5\n",
    ],
)
def test_registering_with_hermes_keeps_the_rest_of_its_configuration(tmp_path, config):
    _, after = register(tmp_path, config)
    assert set(config.splitlines()) <= set(after.splitlines())
    server = YAML().load(after)["mcp_servers"]["corral"]
    assert server["args"][-1] == "mcp" and server["env"] == {"CORRAL_AGENT_HOME": "/srv/an agent"}
    assert register(tmp_path, after)[1] == after


@pytest.mark.parametrize("config", ["key: [sk-secret", "- sk-secret"])
def test_a_broken_configuration_is_left_alone(tmp_path, config):
    ran, after = register(tmp_path, config)
    assert after == config and "Mend it" in ran.stderr and "sk-secret" not in ran.stderr


async def test_openclaw_is_called_as_its_manual_says(tmp_path):
    """Against a stand-in, which prints how it was called."""
    async with supervised(tmp_path) as agent:
        (program := agent.workspace / ".local/bin/openclaw").parent.mkdir(parents=True)
        program.write_text(
            '#!/bin/sh\necho "called $*"\ncase $1 in\n'
            'gateway) cat "$OPENCLAW_STATE_DIR/workspace/SOUL.md"; sleep 600;;\n'
            'agent) cat "$5";;\nesac'
        )
        program.chmod(0o700)
        await computer.set_soul(agent.owner, agent.id, "Be kind.")
        await agent.configure(HarnessSettings(preset=Preset.OPENCLAW))
        await agent.logged("Be kind.")
        agent.daemon.journal.announce(Said("1", 0, True, "Hello there"))
        text = await agent.logged("Hello there")
        assert 'called mcp set corral {"command":' in text and "called gateway run" in text
        assert "called agent --agent main --message-file /" in text


@asynccontextmanager
async def scripted_model(asked):
    """It calls the send tool, then repeats the tool's answer."""

    async def complete(request):
        asked.append(body := await request.json())
        names = [tool["function"]["name"] for tool in body.get("tools", [])]
        sends = [name for name in names if name.endswith("wallet_send")]
        last = body["messages"][-1]
        message, reason = {"role": "assistant", "content": f"I heard: {last['content']}"}, "stop"
        if sends and last["role"] == "user":
            payment = {"amount": "60", "asset": "USDC", "to": PAYEE, "key": "invoice-7"}
            function = {"name": sends[0], "arguments": json.dumps(payment)}
            call = {"index": 0, "id": "call_1", "type": "function", "function": function}
            message, reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
        choice = {"index": 0, "finish_reason": reason}
        reply = {"id": "1", "created": 0, "model": "scripted"}
        if not body.get("stream"):
            return web.json_response(reply | {"choices": [choice | {"message": message}]})
        chunk = json.dumps(reply | {"choices": [choice | {"delta": message}]})
        text = f"data: {chunk}\n\ndata: [DONE]\n\n"
        return web.Response(text=text, content_type="text/event-stream")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    async with TestServer(app, host="127.0.0.1") as server:
        yield f"http://127.0.0.1:{server.port}"


@asynccontextmanager
async def dead_end(strays):
    """Proxy variables that send any call for another host to a port that only takes note."""

    async def note(reader, writer):
        strays.append(await reader.readline())
        writer.close()

    async with await asyncio.start_server(note, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield {"http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1,localhost"}


def settle_offline(home, url, version):
    """Hermes has no switch for these three look-ups, but skips each while its cache is fresh."""
    (home / "cache").mkdir(parents=True)
    (home / "config.yaml").write_text(CONFIG.format(url=url))
    checked = {"ts": time.time(), "behind": 0, "rev": None, "ver": version}
    (home / ".update_check").write_text(json.dumps(checked))
    for catalogue in ("models_dev_cache.json", "cache/openrouter_model_metadata.json"):
        (home / catalogue).write_text('{"none": {}}')


@pytest.mark.skipif(not HERMES.exists(), reason="Hermes Agent is not in .tools/hermes")
async def test_hermes_agent_asks_to_pay_and_the_owner_approves(world):
    world.kill()
    world.daemon().start("--same-user")
    await world.daemon().ready()
    owner, agent_id, asked, strays = world.owner, world.agent().id, [], []
    home = world.daemon().home / "workspace/.hermes"
    [record] = HERMES.parent.glob("lib/*/site-packages/hermes_agent-*.dist-info")
    version = record.stem.partition("-")[2]

    async with scripted_model(asked) as url, dead_end(strays) as proxies:
        settle_offline(home, url, version)
        await computer.set_soul(owner, agent_id, "You pay the herd's bills.")
        environment = proxies | {"PATH": str(HERMES)}
        await computer.configure(
            owner, agent_id, HarnessSettings(preset=Preset.HERMES, environment=environment)
        )
        sent = await chat.send(owner, agent_id, "Pay invoice 7.")
        await logged(owner, agent_id, "I heard:", 120)
        [answer] = await chat.answers(owner, agent_id, sent.time, 40)
        assert answer.text.startswith("I heard:")

        [request] = await until(lambda: owner.store.inbox(agent_id))
        assert world.balance() == 0
        await approvals.approve(owner, request, acknowledged=True)
        await until(lambda: world.balance() == 60 * USDC)

        found = await computer.inspect(owner, agent_id)
        assert (found.harness.state, found.harness.restarts) == ("running", 0)
        assert ("Hermes Agent", version) in [(part.name, part.version) for part in found.parts]
        await computer.configure(owner, agent_id, HarnessSettings())

    system, *_, prompt = asked[0]["messages"]
    assert "You pay the herd's bills." in system["content"]
    assert "Pay invoice 7." in prompt["content"]
    assert "pending" in asked[-1]["messages"][-1]["content"]
    assert (home / "config.yaml").read_text().startswith("# The owner's own notes.")
    assert not strays

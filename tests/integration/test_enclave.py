"""A starter whose keys come from dstack, through their SDK, and whose Start anyone may press."""

import hashlib
import json
from contextlib import suppress

import aiohttp
import pytest
from msgspec.structs import replace
from ruamel.yaml import YAML

from corral.agent.home import Home
from corral.agent.starter.enclave import enter
from corral.agent.supervisor import keeper
from corral.channel.pairing import PairingCode
from corral.cli import terminal
from corral.cli.agent import parser
from corral.cli.agent_verbs import daemon as daemon_verbs
from corral.hosts import dstack
from corral.model.errors import CorralError
from corral.model.life import Rhythm
from corral.owner.doctor import enclave as doctor
from corral.owner.memory import checkpoints
from corral.owner.recovery import enclave, starter
from corral.owner.recovery import pulse as recovery_pulse
from corral.protocol.enclave import Evidence, report_data
from support.containers import ENTRY, IMAGE
from support.dstack import Guest, answering, deployed, page_is_up
from support.hosts import refusal
from support.recovery import coin, destroy, pass_time
from support.world import PAYEE, run, until

AUTHORITY = bytes(range(32))
COMPOSE = dstack.compose_file(IMAGE, AUTHORITY)
PRESSER = "0x" + "77" * 20


async def press(page, to=PRESSER):
    """The outcome's code, once it is this press's turn."""

    async def once():
        with suppress(aiohttp.ClientConnectionError):  # the daemon restarts in place
            async with aiohttp.request("POST", f"{page}/start", data={"to": to}) as reply:
                return reply.status != 429 and (await reply.json())["code"]

    return await until(once)


async def test_anyone_starts_a_stopped_agent_for_the_bounty(world, tmp_path):
    owner, agent_id = world.owner, world.agent().id
    await recovery_pulse.set_rhythm(owner, agent_id, Rhythm(600, 3600))
    compose = (await world.corral("starter", "compose", "--image", IMAGE)).out
    async with deployed(tmp_path / "enclave", guest := Guest(compose)) as daemon:
        assert await press(daemon.page) == "not_waiting"
        other = IMAGE.replace("abab", "cdcd")
        assert (
            "another image" in (await refusal(enclave.examine(owner, daemon.page, other))).message
        )
        command = "starter", "add", "scout", "--enclave", f" {daemon.page}/ ", "--image", IMAGE
        named = await world.corral(*command, "--bounty", "0.5", "--json", "--yes")
        assert named.json["armed"] and "did not check Intel's signature" in named.err
        shown = (await world.corral("starter", "attest", "scout", "--json")).json
        assert (shown["signer"], shown["compose_hash"]) == (
            named.json["starter"],
            guest.compose_hash,
        )
        assert [each.level for each in await doctor.findings(owner, 30)] == ["ok"]
        async with aiohttp.request("GET", daemon.page) as reply:
            assert "0.5 ETH" in (text := await reply.text()) and "scout" not in text
        assert await press(daemon.page) == "agent_alive"

        (world.daemon().home / "workspace/boot.sh").write_text("echo up >booted")
        await checkpoints.backup(owner, agent_id)
        destroy(world)
        pass_time(world, 4000)
        await daemon.stop()
        assert [each.level for each in await doctor.findings(owner, 30)] == ["warning"]
        daemon.start()
        await page_is_up(daemon)
        assert (await enclave.of_agent(owner, agent_id)).evidence.signer == shown["signer"]
        assert await press(daemon.page, "<b>nobody") == "bad_address"
        assert await press(daemon.page, world.agent().pulse_wallet.factory) == "is_contract"
        assert await press(daemon.page) == "started"
        await until((daemon.home / "workspace/booted").exists)
        assert await press(daemon.page) == "not_waiting"
        assert coin(world, PRESSER) == 5 * 10**17

        await owner.start()
        await until(lambda: world.agent().link.up and world.agent().info.signer == shown["signer"])


async def test_if_nobody_presses_it_starts_by_itself_in_the_end(world, tmp_path):
    owner, agent_id = world.owner, world.agent().id
    await recovery_pulse.set_rhythm(owner, agent_id, Rhythm(2, 15))
    async with deployed(tmp_path / "enclave", Guest(enclave.compose_file(owner, IMAGE))) as daemon:
        found = await enclave.examine(owner, daemon.page, IMAGE)
        await starter.name(owner, agent_id, found, starter.Terms("", "0.5", PAYEE), {})
        destroy(world)
        pass_time(world, 40)
        await until(lambda: coin(world, PAYEE))

    behind_gateway = replace(found, page="https://ab12-7421.gw.example:8443")
    behind_gateway = replace(behind_gateway, evidence=replace(found.evidence, channel_port=7420))
    assert PairingCode.parse(behind_gateway.code).route == "wss://ab12-7420.gw.example:8443"


async def test_the_keys_belong_to_one_instance_of_one_app(tmp_path):
    async def signer(home, guest):
        async with answering(guest) as socket:
            return (await enter(Home(tmp_path / home), socket, 7420)).signer

    first = await signer("a", Guest(COMPOSE))
    assert first == await signer("a", Guest(COMPOSE)) == await signer("wiped", Guest(COMPOSE))
    others = await signer("b", Guest(COMPOSE, name="b")), await signer("c", Guest(COMPOSE, "02"))
    assert len({first, *others}) == 3
    assert (await refusal(signer("a", Guest(COMPOSE, name="b")))).code == "foreign_keys"
    assert (await refusal(signer("d", Guest(COMPOSE, "")))).code == "no_instance"

    options = "--owner", AUTHORITY.hex(), "--listen", "ws://127.0.0.1:1", "--json"
    options += "--page", "http://127.0.0.1:2", "--dstack", tmp_path / "none.sock"
    ran = await run("corral-agent", "run", *options, env={"CORRAL_AGENT_HOME": str(tmp_path / "e")})
    assert ran.code == "no_enclave" and not (tmp_path / "e/state/identity.json").exists()


def evidence(guest, **changes):
    keys = {"daemon_key": "aa" * 32, "signer": PAYEE}
    quote = guest.quote({"report_data": report_data(**keys).hex()})
    whole = Evidence(version=1, channel_port=7420, app_compose=guest.manifest, **keys, **quote)
    return replace(whole, **changes)


def test_every_link_from_the_key_to_the_compose_file_is_checked():
    for guest in (Guest(COMPOSE), Guest(COMPOSE.replace("\n", "\r\n"), event_log_version=2)):
        assert dstack.binding(evidence(guest), AUTHORITY).compose_hash == guest.compose_hash

    good, altered = evidence(Guest(COMPOSE)), Guest(COMPOSE + "  extra:\n")
    claimed = hashlib.sha256(good.app_compose.encode()).hexdigest()
    relabelled = evidence(altered).event_log.replace(altered.compose_hash, claimed)
    altered.events.append(("compose-hash", claimed))
    for cause, wrong in [
        ("no Intel TDX quote", replace(good, quote=good.quote[:1000])),
        ("debug mode", replace(good, quote=good.quote[:336] + "01" + good.quote[338:])),
        ("other keys", replace(good, signer=PRESSER)),
        ("other keys", replace(good, daemon_key="bb" * 32)),
        ("cannot be read", replace(good, event_log=json.dumps([[]]))),
        ("does not lead", evidence(altered, app_compose=good.app_compose, event_log=relabelled)),
        ("another manifest", evidence(altered, app_compose=good.app_compose)),
        ("another compose file", evidence(altered)),
        ("another compose file", evidence(Guest(dstack.compose_file(IMAGE, bytes(32))))),
        ("pre_launch_script", evidence(Guest(COMPOSE, pre_launch_script="true"))),
    ]:
        with pytest.raises(CorralError, match=cause):
            dstack.binding(wrong, AUTHORITY)


def test_the_keeper_hands_the_compose_files_arguments_to_the_daemon(monkeypatch):
    kept, command = [], YAML(typ="safe").load(COMPOSE)["services"]["starter"]["command"]
    monkeypatch.setattr(keeper, "keep", lambda *given: kept.extend(given[-1]))
    monkeypatch.setattr(daemon_verbs, "_start_logging", lambda: None)
    terminal.run(parser(), [*ENTRY[1:], *command])
    assert kept == [
        f"{name}={value}" for name, value in zip(command[::2], command[1::2], strict=True)
    ]

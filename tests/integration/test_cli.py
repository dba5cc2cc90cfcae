"""Both commands as scripts use them."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from support.world import PAYEE, USDC, run

FIELDS = {"id", "agent", "network", "amount", "asset", "to", "tag", "state", "tx"}


async def test_the_sandbox_needs_only_pip_and_stops_cleanly(tmp_path):
    folder = tmp_path / ("a long name with spaces " * 4).strip()
    command = [sys.executable, "-m", "corral_desktop", "sandbox", "up", folder, "--agents", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sandbox:
        try:
            up = json.loads(await asyncio.to_thread(sandbox.stdout.readline))
            owner, (first, second) = up["env"], up["agents"]
            assert set(first) == {"name", "env", "wallet", "workspace", "pid"}

            async def spend(agent, amount):
                arguments = "spend", amount, "USDC", PAYEE, "--key", amount, "--json"
                return (await run("corral-agent", *arguments, env=agent["env"])).json

            assert (await spend(first, "50"))["state"] == "settled"
            big, other = await spend(first, "500"), await spend(second, "500")
            assert set(big) >= FIELDS and big["id"] != other["id"]
            pending = (await run("corral", "pending", "--json", env=owner)).json
            assert [each["id"] for each in pending] == [big["id"], other["id"]]
            paid = (await run("corral", "approve", big["id"], "--yes", "--json", env=owner)).json
            assert (paid["state"], paid["amount"], len(paid["tx"])) == ("settled", "500", 66)

            os.kill(second["pid"], signal.SIGKILL)
            status = (await run("corral", "status", "--json", env=owner)).json
            assert {row["name"]: row["state"] for row in status} == {
                first["name"]: "alive",
                second["name"]: "unreachable",
            }
            frozen = (await run("corral", "freeze", "--all", "--json", env=owner)).json
            assert [row["known_by"] for row in frozen] == ["ledger", "ledger"]
            again = await run("corral", "sandbox", "up", folder, "--json", env={})
            assert (again.status, again.code) == (1, "folder_in_use")
        finally:
            sandbox.terminate()
    assert sandbox.returncode == 0
    assert not psutil.pid_exists(first["pid"])


async def test_deciding_from_the_command_line(world):
    reason = "\x1b[2J\u202e<b>paid</b>\nAPPROVED"
    spend = (
        await world.corral_agent("spend", "500", "usdc", PAYEE, "--reason", reason, "--json")
    ).json
    listed = await world.corral("pending")
    assert "<U+001B>[2J<U+202E><b>paid</b><U+000A>" in listed.out and "\x1b" not in listed.out

    unasked = await world.corral("approve", spend["id"], "--json")
    assert (unasked.status, unasked.code, world.balance()) == (1, "not_confirmed", 0)
    denied = await world.corral("deny", spend["id"][:6], "--reason", "No", "--json")
    assert (denied.status, denied.json["state"]) == (0, "denied")
    told = await world.corral_agent("request", spend["id"], "--json")
    assert (told.status, told.json["denial"]) == (1, "No")
    assert (await world.corral("approve", spend["id"], "-y", "--json")).code == "already_decided"
    assert (await world.corral("approve", "f" * 64, "-y", "--json")).code == "unknown_request"

    await world.spend("0,5", key="small")
    history = (await world.corral("history", "SCOUT", "--json")).json
    assert [(each["amount"], each["state"]) for each in history] == [
        ("0.5", "settled"),
        ("500", "denied"),
    ]
    limits = await world.corral("limits", "scout", "usdc", "--per-payment", "75", "-y", "--json")
    usdc = limits.json["holdings"][1]
    assert (usdc["per_payment"], usdc["per_period"], usdc["left"]) == ("75", "200", "199.5")
    world.kill()
    assert (await world.corral("withdraw", "scout", "1,000.50", "USDC", PAYEE, "-y")).status == 0
    assert world.balance() == 1001 * USDC


async def test_bad_spends_are_refused_and_leave_no_trace(world):
    checksummed = "0x70997970C51812dc3A010C7d01b50e0d17dc79C8"
    for arguments, code in [
        (("-1,5", "USDC", PAYEE), "bad_amount"),
        (("0", "USDC", PAYEE), "bad_amount"),
        (("0.0000001", "USDC", PAYEE), "amount_too_precise"),
        (("12,001", "USDC", PAYEE), "ambiguous_amount"),
        (("1", "DOGE", PAYEE), "unknown_asset"),
        (("1", "USDC", checksummed.replace("C8", "c8")), "bad_checksum"),
        (("1", "USDC", "0x" + "0" * 40), "zero_address"),
        (("1", "USDC", world.usdc.id), "payee_is_token"),
        (("1", "USDC", world.wallet()), "payee_is_wallet"),
        (("1", "USDC", PAYEE, "--network", "base"), "unknown_network"),
        (("1", "USDC", PAYEE, "--tag", "0"), "bad_tag"),
        (("1", "USDC", PAYEE, "--key", ""), "bad_key"),
        (("1", "USDC", PAYEE, "--reason", "x" * 2001), "too_long"),
    ]:
        ran = await world.corral_agent("spend", *arguments, "--json")
        assert (ran.status, ran.code) == (1, code), arguments
    assert await world.sdk("history") == []
    assert (await world.corral_agent("run", "--json")).code == "already_running"
    world.kill()
    assert (await world.corral_agent("spend", "1", "USDC", PAYEE, "--json")).code == "no_daemon"


async def test_keys_from_the_command_line(tmp_path):
    words, old, new = tmp_path / "words", tmp_path / "old", tmp_path / "new"
    old.write_bytes(b"\xef\xbb\xbfcorrect horse\r\n")
    new.write_text("battery staple")
    env = {"CORRAL_HOME": str(tmp_path / "home"), "CORRAL_PASSPHRASE_FILE": str(old)}

    async def corral(*arguments, stdin="", **more):
        return await run("corral", *arguments, "--json", env=env | more, stdin=stdin)

    assert (await corral("status")).code == "no_vault"
    assert (await corral("init")).status == 2
    assert (await corral("init", "--keyring", "--words-file", words)).code == "keyring_unavailable"
    assert not words.exists()
    address = (await corral("init", "--words-file", words)).json["address"]
    assert (await corral("status")).json == []
    assert (await corral("init", "--restore", stdin=words.read_text())).code == "vault_exists"

    assert (await corral("passphrase", CORRAL_NEW_PASSPHRASE_FILE=str(new))).status == 0
    assert (await corral("settings", "--auto-lock", "5m")).code == "wrong_passphrase"
    vault = tmp_path / "home" / "vault.json"
    vault.write_bytes(vault.read_bytes()[:-40])
    assert (await corral("status")).code == "vault_damaged"
    mended = await corral("passphrase", "--words-file", words, CORRAL_NEW_PASSPHRASE_FILE=str(old))
    assert mended.status == 0
    assert (await corral("settings", "--auto-lock", "5 Min")).json["auto_lock"] == 300
    assert json.loads(vault.read_text()) and address in vault.read_text()


@pytest.mark.parametrize(
    ("program", "arguments"),
    [("corral", ["frobnicate"]), ("corral", ["freeze"]), ("corral-agent", ["spend", "1"])],
)
async def test_wrong_usage_exits_with_two(tmp_path, program, arguments):
    ran = await run(program, *arguments, "--json", env={"CORRAL_HOME": str(tmp_path)})
    assert (ran.status, ran.code) == (2, "usage")


async def test_listing_loads_no_slow_library(world):
    ran = await run("corral", "status", env=world.sandbox.env | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in ran.err.splitlines()}
    assert "alive" in ran.out and "corral.owner.store" in loaded
    assert not loaded & {"eth_utils", "aiohttp", "PySide6", "asyncssh", "nats", "keyring"}


async def test_deep_nesting_is_refused_and_the_daemon_lives(world):
    await world.spend("1")  # by now it has imported the ledger's libraries
    reader, writer = await asyncio.open_unix_connection(
        (world.daemon().home / "agent.sock").resolve()
    )
    writer.write(b'{"version":1,"skill":"x","arguments":{"a":' + b"[" * 500_000 + b"\n")
    assert json.loads(await reader.readline())["error"]["code"] == "bad_request"
    writer.close()
    assert (await world.spend("1"))["state"] == "settled"

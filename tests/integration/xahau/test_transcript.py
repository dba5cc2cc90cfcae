"""The stand-in answers a real node's recorded conversation as that node did."""

import json
import subprocess
import sys

import aiohttp

from support.xahau import recorded

# These depend on the node's machine, its clock or its ledger's hash tree.
OF_THE_MACHINE = {"date", "ledger_hash", "engine_result_message", "HookInstructionCount"}
# Of these answers the stand-in gives only the part that says something about the ledger.
PARTIAL = {"fee", "server_info"}


def comparable(value):
    if isinstance(value, list):
        return [comparable(item) for item in value if not is_directory(item)]
    if not isinstance(value, dict):
        return value
    # A node never lists changed Remarks among the previous fields.
    previous = {k: v for k, v in value.get("PreviousFields", {}).items() if k != "Remarks"}
    kept = {k: comparable(v) for k, v in value.items() if k not in OF_THE_MACHINE}
    if "FinalFields" in kept:
        kept = {k: v for k, v in kept.items() if not k.startswith("Previous")} | {"was": previous}
    return kept


def is_directory(item):
    return isinstance(item, dict) and any(
        isinstance(node, dict) and node.get("LedgerEntryType") == "DirectoryNode"
        for node in item.values()
    )


async def test_the_command_replays_a_real_node():
    steps = recorded("node-transcript.json")["steps"]
    command = [sys.executable, "-m", "corral_desktop", "sandbox", "xahau", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["xahau_rpc"]
            async with aiohttp.ClientSession() as http:
                for step in steps:
                    for call in step["calls"]:
                        await replay(http, url, call, step["step"])
        finally:
            process.terminate()
    assert process.returncode == 0


async def replay(http, url, call, step):
    method, theirs = call["method"], call["result"]
    async with http.post(url, json={"method": method, "params": [call["params"]]}) as reply:
        if reply.status != 200:
            assert {"http_status": reply.status, "body": await reply.text()} == theirs, step
            return
        ours = (await reply.json())["result"]
    if method == "server_info":
        ours, theirs = (
            {**info["validated_ledger"], "hash": "", "age": 0}
            | {name: info[name] for name in ("network_id", "complete_ledgers")}
            for info in (ours["info"], theirs["info"])
        )
    if method in PARTIAL:
        theirs = {name: theirs[name] for name in ours}
    assert comparable(ours) == comparable(theirs), f"{step}: {method}"

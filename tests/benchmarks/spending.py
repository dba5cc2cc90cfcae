"""The daemon beside bare web3: start, memory, a spend through each interface, and gas."""

import asyncio
import os
import statistics
import sys
import time

from mcp import Client, StdioServerParameters
from measuring import PROGRAMS, Row, command, helpers, in_turns, milliseconds, resident, started
from web3 import Web3

from corral.ledgers.evm.contracts import contract
from corral.model.errors import CorralError
from corral.sdk import Agent
from support.anvil import running_anvil
from support.world import PAYEE, playground

SPENDS = 40
GAS_OF_ROLES = 116_000  # the least that was measured for a Safe with Zodiac Roles v2


def _bare(world):
    """Sign, send and wait for the receipt. It asks the node for no nonce, fee or gas estimate."""
    web3, token = Web3(Web3.HTTPProvider(world.anvil.url)), contract("play_token")
    account, chain, nonces = web3.eth.account.create(), web3.eth.chain_id, iter(range(10**6))
    world.anvil.call("anvil_setBalance", account.address, hex(10**20))

    def send(transaction):
        fields = {"to": transaction.to, "data": transaction.data, "chainId": chain, "gas": 100_000}
        fees = {"maxFeePerGas": 10**10, "maxPriorityFeePerGas": 10**9, "nonce": next(nonces)}
        tx = web3.eth.send_raw_transaction(account.sign_transaction(fields | fees).raw_transaction)
        assert web3.eth.wait_for_transaction_receipt(tx, poll_latency=0.001)["status"]

    send(token.mint(world.usdc.id, account.address, 10**12))
    return lambda: milliseconds(lambda: send(token.transfer(world.usdc.id, PAYEE, 1)))


def _start(daemon):
    daemon.process.kill()
    daemon.process.wait()
    begun = time.perf_counter()
    daemon.start("--listen", "none")  # as deployed, with no port
    while True:
        try:
            with Agent(daemon.home) as agent:
                agent.status()
            return 1000 * (time.perf_counter() - begun)
        except CorralError:
            time.sleep(0.002)


async def _through_mcp(world, bare):
    program = str(PROGRAMS / "corral-agent")
    server = StdioServerParameters(
        command=program, args=["mcp"], env=os.environ | world.daemon().env
    )
    ours, theirs = [], []
    async with Client(server) as client:
        for number in range(SPENDS):
            arguments = {"amount": "0.1", "asset": "USDC", "to": PAYEE, "key": f"mcp-{number}"}
            begun = time.perf_counter()
            result = await client.call_tool("wallet_send", arguments)
            ours.append(1000 * (time.perf_counter() - begun))
            assert "settled" in result.content[0].text
            theirs.append(bare())
    return statistics.median(ours), statistics.median(theirs)


async def rows(folder):
    with running_anvil() as anvil:
        async with playground(folder, anvil) as world:
            daemon, importing = world.daemon(), command(sys.executable, "-c", "import web3")
            took = in_turns(7, ours=lambda: _start(daemon), theirs=importing)
            beside = "Python importing web3"
            yield Row("Daemon: start to answering", took["ours"], beside, took["theirs"], "ms", 0.5)

            bare, floor, paid = _bare(world), "bare web3", []
            with Agent(daemon.home) as agent:

                def sdk():
                    paid.append(agent.spend("0.1", "USDC", PAYEE))

                took = in_turns(SPENDS, ours=lambda: milliseconds(sdk), theirs=bare)
            assert {spend["state"] for spend in paid} == {"settled"}
            with started(sys.executable, "-c", "import web3; print(flush=True); input()") as idle:
                await asyncio.to_thread(idle.stdout.readline)
                pid = daemon.process.pid
                memory = resident(pid) + helpers(pid), beside, resident(idle.pid)
            yield Row(f"Daemon and helpers: memory after {SPENDS} spends", *memory, "MiB", 1.35)
            yield Row("Under-limit spend, SDK", took["ours"], floor, took["theirs"], "ms", 2)

            ours, theirs = await _through_mcp(world, bare)
            yield Row("Under-limit spend, MCP", ours, floor, theirs, "ms", 2)
            cli = command(PROGRAMS / "corral-agent", "spend", "0.1", "USDC", PAYEE, env=daemon.env)
            took = in_turns(15, ours=cli, theirs=bare, python=command(sys.executable, "-c", ""))
            both = took["theirs"] + took["python"]
            yield Row(
                "Under-limit spend, CLI", took["ours"], f"{floor} + Python's start", both, "ms"
            )

            anvil.call("evm_increaseTime", 86400 // 8)
            dearest = (await world.spend("0.1"))["tx"]
            gas = int(anvil.call("eth_getTransactionReceipt", dearest)["gasUsed"], 16)
            work, peer = "Token spend, first in an eighth", "Safe with Roles (not run)"
            yield Row(work, gas, peer, GAS_OF_ROLES, "gas", round(85_000 / GAS_OF_ROLES, 2))

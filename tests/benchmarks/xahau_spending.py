"""A spend on Xahau, to validated, beside a bare payment. Both run on the sandbox's stand-in."""

import asyncio
import http.client
import itertools
import json
import time

from measuring import Row, in_turns, milliseconds

from corral.model.networks import XAH, node_host
from corral.sandbox.xahau.node import GENESIS
from corral.sdk import Agent
from support.anvil import running_anvil
from support.world import playground

SPENDS = 30


def _bare(network, key, payee):
    """Sign, submit and poll until validated. It asks the node for no sequence or fee."""
    connection = http.client.HTTPConnection(node_host(network.nodes[0]))

    def call(method, **params):
        connection.request("POST", "/", json.dumps({"method": method, "params": [params]}))
        return json.load(connection.getresponse())["result"]

    first = call("account_info", account=key.address)["account_data"]["Sequence"]
    sequences = itertools.count(first)
    fields = {"TransactionType": "Payment", "Account": key.address, "Destination": payee}
    fields |= {"Amount": "1", "Fee": "10", "NetworkID": network.chain_id}

    def pay():
        signed = key.sign(fields | {"Sequence": next(sequences)})
        assert call("submit", tx_blob=signed.blob)["engine_result"] == "tesSUCCESS"
        while not call("tx", transaction=signed.hash).get("validated"):
            time.sleep(0.002)

    return lambda: milliseconds(pay)


def _measure(world, key):
    with Agent(world.daemon().home) as agent:

        def spend():
            assert agent.spend("0.1", "XAH", GENESIS)["state"] == "settled"

        bare = _bare(world.xahau, key, GENESIS)
        return in_turns(SPENDS, ours=lambda: milliseconds(spend), theirs=bare)


async def rows(folder):
    with running_anvil() as anvil:
        async with playground(folder, anvil, xahau=True) as world:
            keys = world.owner.keys.need_owner()
            key = keys.xahau.key("benchmark")
            custody = await world.owner.custody(world.xahau.name)
            await custody.transfer(keys, XAH, XAH.parse("10"), key.address)
            took = await asyncio.to_thread(_measure, world, key)  # the ledger runs on this loop
            beside = "bare submit and wait (one ledger)"
            work = "XAH spend to validated (two ledgers)"
            yield Row(work, took["ours"], beside, took["theirs"], "ms")

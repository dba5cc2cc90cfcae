"""A Xahau node for tests: the stand-in, or the standalone node in CORRAL_TEST_XAHAU_RPC.

Import the `xahau` fixture into a test module. A real node outlives a test, so every test makes
its own accounts, and tests against one must not run in parallel.
"""

import asyncio
import functools
import itertools
import json
import os
import runpy
import shutil
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import msgspec
import pytest

from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.hooks import hook_parameters, set_hook
from corral.ledgers.xahau.rpc import ask_network_id
from corral.ledgers.xahau.sender import Sender
from corral.ledgers.xahau.signing import Key
from corral.model.networks import xahau_network
from corral.sandbox.xahau.node import GENESIS_SEED
from corral.sandbox.xahau.server import serving

REPOSITORY = Path(__file__).parents[2]
XAH = 10**6
NAMESPACE = bytes(32)


def recorded(name):
    """A file of vectors or captures. They are kept beside the repository, not in it."""
    path = REPOSITORY.parent / "shared" / "data" / "xahau" / name
    if not path.exists():
        pytest.skip(f"../shared/data/xahau/{name} is not beside this checkout")
    return json.loads(path.read_text())


@functools.cache
def compile_hook(source):
    if not (shutil.which("clang-14") and shutil.which("wasm-ld-14")):
        pytest.skip("compiling a Hook needs Debian's clang-14 and lld-14")
    return runpy.run_path(str(REPOSITORY / "packaging" / "compile_hooks.py"))["compiled"](source)


def payment(to, amount, **more):
    amount = str(amount) if isinstance(amount, int) else amount
    return {"TransactionType": "Payment", "Destination": to, "Amount": amount, **more}


def invoke(to, **parameters):
    tx = {"TransactionType": "Invoke", "Destination": to}
    return tx | ({"HookParameters": hook_parameters(parameters)} if parameters else {})


def issued(issuer, value, currency="EVR"):
    return {"currency": currency, "issuer": issuer.address, "value": str(value)}


class Xahau:
    def __init__(self, network, home, stand_in):
        self.network, self.home, self.stand_in = network, home, stand_in
        self.url = network.nodes[0]
        self.client = Client(network)
        self.genesis = Key.from_seed(GENESIS_SEED)
        self._labels = itertools.count()
        self._senders = {}

    async def close_ledger(self, count=1):
        for _ in range(count):
            await self.client.call("ledger_accept")

    @asynccontextmanager
    async def closing(self, every=0.02):
        """Ledgers close by themselves meanwhile, for code that waits for them."""

        async def keep_closing():
            while True:
                await asyncio.sleep(every)
                await self.close_ledger()

        task = asyncio.create_task(keep_closing())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])
            if not task.cancelled():
                task.result()

    def advance(self, seconds):
        if not self.stand_in:
            pytest.skip("a real node's clock cannot be moved")
        self.stand_in.advance(seconds)

    def sender(self, key, account=None):
        name = key.address, account or key.address
        if name not in self._senders:
            self._senders[name] = Sender(self.client, key, self.home / key.address, account)
        return self._senders[name]

    async def send(self, key, tx, account=None):
        """Its outcome after one ledger closes. What it emitted lands in the next."""
        sender, label = self.sender(key, account), f"test-{next(self._labels)}"
        await sender.send(label, tx, fee_cap=100 * XAH)
        await self.close_ledger()
        return (await sender.wait(label, 10)).validated()

    async def must(self, key, tx, account=None):
        outcome = await self.send(key, tx, account)
        assert outcome.ok, (outcome.result, [(run.code, run.words) for run in outcome.executions])
        return outcome

    async def landed(self, parent):
        """Close a ledger, and give the outcomes of what `parent` emitted."""
        await self.close_ledger()
        return [emission.outcome for emission in await self.client.emissions(parent)]

    async def fund(self, address, drops=1000 * XAH):
        await self.must(self.genesis, payment(address, drops))

    async def account(self, drops=1000 * XAH):
        """A new key. With no drops its account is not on the ledger."""
        key = Key.from_entropy(os.urandom(16))
        if drops:
            await self.fund(key.address, drops)
        return key

    async def balance(self, address):
        return (await self.client.account(address)).balance

    async def issuer(self):
        """An account whose currencies can pass between their holders."""
        key = await self.account()
        await self.must(key, {"TransactionType": "AccountSet", "SetFlag": 8})
        return key

    async def trust(self, key, issuer, value=0, currency="EVR"):
        """Open a trust line, and have the issuer pay `value` into it."""
        limit = issued(issuer, 10**12, currency)
        await self.must(key, {"TransactionType": "TrustSet", "LimitAmount": limit})
        if value:
            await self.must(issuer, payment(key.address, issued(issuer, value, currency)))

    async def install(
        self, key, code, on=("Invoke",), parameters=None, namespace=NAMESPACE, **more
    ):
        return await self.must(key, set_hook(code, namespace, on, parameters or {}, **more))

    async def close(self):
        for sender in self._senders.values():
            sender.close()
        await self.client.close()


@asynccontextmanager
async def running_xahau(home):
    async with AsyncExitStack() as stack:
        url, stand_in = os.environ.get("CORRAL_TEST_XAHAU_RPC"), None
        if not url:
            stand_in = await stack.enter_async_context(serving())
            url = stand_in.url
        network = xahau_network(
            "xahau-local", "Local Xahau", await ask_network_id(url), (url,), testnet=True
        )
        node = Xahau(msgspec.structs.replace(network, block_seconds=0.04), home, stand_in)
        stack.push_async_callback(node.close)
        yield node


@pytest.fixture
async def xahau(tmp_path):
    async with running_xahau(tmp_path / "xahau") as node:
        yield node

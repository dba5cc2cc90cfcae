"""The sandbox on anvil, with what tests need to act as its owner and its agents."""

import asyncio
import inspect
import json
import os
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass

from corral.owner.context import Owner
from corral.sandbox import world as sandbox
from corral.sdk import Agent

PAYEE = "0x1111111111111111111111111111111111112222"
USDC = 10**6
PROGRAMS = {"corral": "corral_desktop", "corral-agent": "corral.cli.agent"}


async def until(condition, seconds=40):
    """The first true value of `condition`, which may be async."""
    give_up = time.monotonic() + seconds
    while True:
        value = condition()
        if value := (await value if inspect.isawaitable(value) else value):
            return value
        assert time.monotonic() < give_up, f"never held: {inspect.getsource(condition).strip()}"
        await asyncio.sleep(0.02)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def code(self):
        return self.json["error"]["code"]


async def run(program, *arguments, env, stdin=""):
    """`corral` or `corral-agent` as a process, without a terminal."""
    done = await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-m", PROGRAMS[program], *map(str, arguments)],
        env=os.environ | env,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=150,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Ran(done.returncode, done.stdout, done.stderr)


class Playground:
    """Methods act on the first agent unless `agent` names another."""

    def __init__(self, world, anvil, owner):
        self.sandbox = world
        self.anvil = anvil
        self.owner = owner
        self.usdc = world.usdc
        self.xahau = world.xahau  # the network

    def daemon(self, agent=None):
        return next(each for each in self.sandbox.daemons if agent in (None, each.name))

    def agent(self, agent=None):
        name = self.daemon(agent).name
        return next(each for each in self.owner.store.agents() if each.name == name)

    def wallet(self, agent=None):
        return self.sandbox.wallets[self.daemon(agent).name]

    def treasury(self, agent=None):
        return self.sandbox.treasuries[self.daemon(agent).name]

    async def sdk(self, method, *arguments, agent=None, **options):
        def call():
            with Agent(self.daemon(agent).home) as client:
                return getattr(client, method)(*arguments, **options)

        return await asyncio.to_thread(call)

    async def spend(self, amount, asset="USDC", to=PAYEE, **options):
        return await self.sdk("spend", amount, asset, to, **options)

    async def request(self, spend):
        """The owner's record of a spend that the SDK returned, once it has arrived."""
        agent_id = self.agent(spend["agent"]).id
        await self.owner.links.get(agent_id)
        return await until(lambda: self.owner.store.request(agent_id, spend["id"]))

    def balance(self, address=PAYEE):
        """USDC base units, straight from the node."""
        call = {"to": self.usdc.id, "data": "0x70a08231" + address[2:].zfill(64)}
        return int(self.anvil.call("eth_call", call, "latest"), 16)

    async def corral(self, *arguments, **options):
        return await run("corral", *arguments, env=self.sandbox.env, **options)

    async def corral_agent(self, *arguments, agent=None, **options):
        return await run("corral-agent", *arguments, env=self.daemon(agent).env, **options)

    def kill(self, agent=None):
        process = self.daemon(agent).process
        process.kill()
        process.wait()
        process.stdin.close()

    async def restart(self, agent=None):
        self.kill(agent)
        self.daemon(agent).start()
        await self.daemon(agent).ready()


@asynccontextmanager
async def playground(folder, anvil, names=("scout",), rpc=None, xahau=False):
    """`rpc` is a proxy to put between everyone and `anvil`. `xahau` adds that ledger."""
    async with sandbox.running(folder / "world", names, rpc or anvil.url, xahau=xahau) as world:
        owner = Owner(world.home)
        try:
            await owner.keys.unlock(sandbox.PASSPHRASE)
            yield Playground(world, anvil, owner)
        finally:
            await owner.close()
    for daemon in world.daemons:
        assert "Traceback" not in daemon.log.read_text(), daemon.log.read_text()

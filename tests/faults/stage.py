"""One world: a chain, a relay, the owner's app, and a host on which daemons come and go."""

import asyncio
import shutil
import socket
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import astuple, dataclass

from msgspec import json, to_builtins

from corral.agent.home import Home
from corral.agent.listening import pairing_code
from corral.channel.socket_file import bound_socket
from corral.hosts.sandbox import SOCKET, Answer, Ask
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.tasks import Tasks
from faults.chain import BLOCK_SECONDS, CONFIRMATIONS, DEEPEST_REORG, running_chain
from faults.checks import LIMIT
from faults.processes import App, Daemon, Relay
from support.proxy import Proxy


class _Gate(asyncio.Event):
    held = 0

    async def wait(self):
        self.held += not self.is_set()
        return await super().wait()


class Link(Proxy):
    """A proxy that tells what a fault did to it. While its server is away it leads `nowhere`."""

    def __init__(self, nowhere):
        super().__init__(nowhere)
        self._nowhere = nowhere
        self._flowing = _Gate()
        self.resume()

    @property
    def in_use(self):
        return bool(self._links)

    @property
    def held(self):
        return self._flowing.held

    def unplug(self):
        self.target = self._nowhere


@dataclass
class Agent:
    name: str
    daemon: Daemon  # the one that its harness runs beside
    id: str = ""
    wallet: str = ""
    relayed: bool = False


class Stage:
    def __init__(self, folder, chain, closed_port):
        self.folder, self.chain = folder, chain
        self.app = App(folder / "owner")
        self.relay = None
        self.agents = []
        self.daemons = {}  # by slot: all that there ever were
        self.token = self.owner = ""
        self.in_hand = Counter()  # the owner's actions that are under way, by agent name
        self._closed_port = closed_port
        self._links = []

    @property
    def processes(self):
        return [self.app, *filter(None, [self.relay]), *self.daemons.values()]

    def daemons_of(self, agent):
        return [each for slot, each in self.daemons.items() if slot.startswith(agent.name)]

    @contextmanager
    def acting_on(self, agent):
        self.in_hand[agent.name] += 1
        try:
            yield
        finally:
            self.in_hand[agent.name] -= 1

    def busy(self, agent=None):
        """Whether a spend or an action of the owner's is in flight."""
        agents = [agent] if agent else self.agents
        acting = self.app.ready.is_set() and any(self.in_hand[each.name] for each in agents)
        return acting or any(each.daemon.calls for each in agents)

    async def _link(self, scheme):
        self._links.append(await Link(f"{scheme}://127.0.0.1:{self._closed_port}").start())
        return self._links[-1]

    async def _provide(self, slot):
        if slot not in self.daemons:
            link = await self._link("ws")
            self.daemons[slot] = Daemon(self.folder / slot, link)
            self.daemons[slot].start()
        await self.daemons[slot].ready.wait()
        return self.daemons[slot]

    def _pairing_code(self, slot):
        return pairing_code(Home(self.daemons[slot].home), self.daemons[slot].link.route)

    async def serve_host(self, reader, writer):
        """As the sandbox's host does."""
        with closing(writer):
            if not (line := await reader.readline()):
                return
            ask, answer = json.decode(line, type=Ask), Answer()
            try:
                if ask.action == "provide":
                    await self._provide(ask.slot)
                elif ask.action == "pairing_code":
                    answer = Answer(self._pairing_code(ask.slot))
                elif ask.action == "remove" and ask.slot in self.daemons:
                    await self.daemons[ask.slot].stop()
                    shutil.rmtree(self.daemons[ask.slot].home, ignore_errors=True)
            except CorralError as error:
                answer = Answer(failure=error.message)
            writer.write(json.encode(answer) + b"\n")

    async def set_up(self, names, automatic):
        self.relay = Relay(self.folder / "relay.log", await self._link("nats"))
        self.relay.start()
        self.app.start()
        daemons = await asyncio.gather(*map(self._provide, names))
        await self.relay.ready.wait()
        network = Network(
            name="sandbox",
            label="Sandbox",
            chain_id=int(await self.chain.call("eth_chainId"), 16),
            nodes=tuple(self.chain.nodes),
            testnet=True,
            confirmations=CONFIRMATIONS,
            block_seconds=BLOCK_SECONDS,
        )
        codes = [(name, name, self._pairing_code(name)) for name in names]
        relay = self.relay.link.route
        made = await self.app.call(
            "set_up", to_builtins(network), relay, codes, astuple(LIMIT), automatic
        )
        self.token, self.owner = made["token"].lower(), made["owner"].lower()
        for name, daemon, (agent_id, wallet) in zip(names, daemons, made["agents"], strict=True):
            self.agents.append(Agent(name, daemon, agent_id, wallet.lower()))
        await self.app.call("use_relay", self.agents[0].id)
        await self.chain.mine(DEEPEST_REORG)  # so that no reorg takes the contracts or the funds
        self.agents[0].relayed, self.chain.hurry = True, False

    async def close(self):
        await asyncio.gather(*(each.stop() for each in self.processes))
        await asyncio.gather(*(each.close() for each in self._links))


@asynccontextmanager
async def staged(folder, names, *, automatic=False):
    """The first agent is reached through the relay. `automatic` is for checkpoints."""
    folder.mkdir(parents=True)
    async with AsyncExitStack() as stack:
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))  # held, and never listened on
        chain = await stack.enter_async_context(running_chain())
        stage, tasks = Stage(folder, chain, closed.getsockname()[1]), Tasks()
        stack.push_async_callback(stage.close)
        stack.push_async_callback(tasks.close)
        bound = stack.enter_context(bound_socket(folder / SOCKET, 0o600))
        host = await asyncio.start_unix_server(
            lambda *pipes: tasks.spawn(stage.serve_host(*pipes)), sock=bound
        )
        stack.callback(host.close)
        await stage.set_up(names, automatic)
        yield stage

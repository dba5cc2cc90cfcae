"""A mail network on anvil with ENS's own registry and resolver, and people who use it."""

import json
from contextlib import AsyncExitStack, asynccontextmanager

from corral.hermes.editing import publish_name
from corral.hermes.identity import Identity
from corral.hermes.mailbox import Mailbox
from corral.hermes.office import open_office
from corral.keys.evm import EvmKey
from corral.ledgers.evm.inbox import INBOX
from corral.ledgers.evm.inbox_courier import Courier
from corral.ledgers.evm.rpc import Rpc
from corral.model.mail import MailNetwork
from corral.model.networks import Network
from corral.model.stores import StoreSpec
from corral.sandbox.ens import deploy, hand_down
from support.anvil import TOOLS

PARENT = "example.eth"


def code(package, name):
    path = TOOLS / f"node_modules/@ensdomains/{package}/build/contracts/{name}.json"
    return bytes.fromhex(json.loads(path.read_bytes())["bytecode"][2:])


def network(url, chain_id=31337):
    pace = {"confirmations": 1, "block_seconds": 0.2, "fee_cap": 10**17}
    return Network(name="local", label="Local", chain_id=chain_id, nodes=(url,), **pace)


class Town:
    """`holder` is the courier of the key that owns example.eth."""

    def __init__(self, stack, folder, anvil):
        self.stack, self.folder, self.anvil = stack, folder, anvil
        self.rpc = Rpc(network(anvil.url))
        stack.push_async_callback(self.rpc.close)
        self.holder = self.courier(self.funded(), "holder")

    def funded(self, key=None):
        key = key or EvmKey.generate()
        self.anvil.call("anvil_setBalance", key.address, hex(10**20))
        return key

    def courier(self, key, home):
        courier = Courier(self.rpc, key, self.folder / home)
        self.stack.push_async_callback(courier.close)
        return courier

    async def office(self, wallet, home, **options):
        opening = open_office(self.settings, wallet, self.folder / home, **options)
        return await self.stack.enter_async_context(opening)

    async def mailbox(self, me, home, *, subscribe=True, **options):
        office = await self.office(me.wallet, home, subscribe=subscribe)
        box = Mailbox(self.folder / home / "mail.db", me, office, **options)
        return await self.stack.enter_async_context(box)

    async def person(self, label, key=None, **options):
        me = Identity.derive(f"{label}.{PARENT}", self.funded(key))
        box = await self.mailbox(me, label, **options)
        await publish_name(box.office, self.holder, me)
        return box


@asynccontextmanager
async def open_town(folder, anvil):
    async with AsyncExitStack() as stack:
        town = Town(stack, folder, anvil)
        registry = await deploy(town.holder, code("ens", "ENSRegistry"))
        argument = bytes.fromhex(registry[2:].zfill(64))
        resolver = await deploy(town.holder, code("resolver", "PublicResolver") + argument)
        await hand_down(town.holder, registry, resolver, PARENT)
        town.settings = MailNetwork(
            network=town.rpc.network,
            registry=registry,
            inbox=await deploy(town.holder, INBOX.code),
            store=StoreSpec("folder", str(folder / "blobs")),
        )
        yield town

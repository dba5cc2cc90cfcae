"""An owner, a chain and funded agents in one folder, set up by the app's own use cases."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from corral.agent.home import Home
from corral.agent.listening import pairing_code
from corral.keys.files import write_private
from corral.keys.words import new_words
from corral.ledgers import loader
from corral.ledgers.interface import Progress, quietly
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.model.networks import ETH, XAH, Network
from corral.owner import checking, fleet, wallets
from corral.owner.context import Owner
from corral.owner.networks import parse_node
from corral.owner.records import Settings
from corral.sandbox import host, memory, pulse
from corral.sandbox.daemons import DaemonProcess

PASSPHRASE = "play money"
NAMES = ("scout", "scribe", "courier", "trader", "herald", "tinker", "ranger", "steward")


def agent_names(count: int) -> list[str]:
    return [NAMES[n] if n < len(NAMES) else f"agent-{n + 1}" for n in range(count)]


@dataclass
class World:
    folder: Path
    network: Network
    daemons: list[DaemonProcess]
    wallets: dict[str, str]  # by agent name
    xahau: Network | None = None
    treasuries: dict[str, str] = field(default_factory=dict)  # on Xahau, by agent name

    @property
    def home(self) -> Path:
        return self.folder / "owner"

    @property
    def env(self) -> dict[str, str]:
        passphrase_file = self.folder / "passphrase"
        return {"CORRAL_HOME": str(self.home), "CORRAL_PASSPHRASE_FILE": str(passphrase_file)}

    @property
    def words_file(self) -> Path:
        """The owner's 24 words, which guard only play money, for trying a recovery from them."""
        return self.folder / "words"

    @property
    def usdc(self) -> Asset:
        return self.network.asset("USDC")

    @asynccontextmanager
    async def acting(self) -> AsyncIterator[Owner]:
        """As this world's owner, unlocked."""
        owner = Owner(self.home)
        try:
            await owner.keys.unlock(PASSPHRASE)
            yield owner
        finally:
            await owner.close()

    def to_json(self) -> dict[str, object]:
        agents = [
            {
                "name": daemon.name,
                "env": daemon.env,
                "wallet": self.wallets[daemon.name],
                "workspace": str(Home(daemon.home).workspace),
                "pid": daemon.process.pid,
            }
            for daemon in self.daemons
        ]
        rpc = self.network.nodes[0]
        shown = {"env": self.env, "evm_rpc": rpc, "usdc": self.usdc.id, "agents": agents}
        shown["words_file"] = str(self.words_file)
        if not self.xahau:
            return dict(shown)
        for agent, daemon in zip(agents, self.daemons, strict=True):
            agent["treasury"] = self.treasuries[daemon.name]
        return {**shown, "xahau_rpc": self.xahau.nodes[0], "evr": self.xahau.asset("EVR").id}


@asynccontextmanager
async def running(
    folder: Path,
    names: Sequence[str],
    evm_rpc: str | None = None,
    progress: Progress = quietly,
    *,
    xahau: bool = False,
    demo: bool = False,
) -> AsyncIterator[World]:
    """With `xahau`, each agent also has a treasury on a stand-in for that ledger."""
    folder = folder.expanduser().absolute()
    if any(
        (folder / part).exists() for part in ("owner", "agents", "passphrase", "words", "store")
    ):
        raise CorralError(
            "folder_in_use",
            f"{folder} already holds a sandbox, or files with its names. Choose a new folder.",
        )
    if evm_rpc:  # before anything is written, so that the folder can be used again
        await loader.chain_id(evm_rpc := parse_node(evm_rpc))
    async with AsyncExitStack() as stack:
        progress("Starting the agents and the chain")
        daemons = [DaemonProcess(name, folder / "agents" / name) for name in names]
        stack.push_async_callback(_stop, daemons)
        if not evm_rpc:
            from corral.sandbox import chain

            evm_rpc = await stack.enter_async_context(chain.serving())
        network = Network(
            name="sandbox",
            label="Sandbox",
            chain_id=await loader.chain_id(evm_rpc),
            nodes=(evm_rpc,),
            testnet=True,
            confirmations=1,
            block_seconds=0.2,
        )
        world = World(folder, network, daemons, {})
        await _populate(world, progress, demo=demo)
        if xahau:
            await stack.enter_async_context(with_xahau(world, progress))
        await stack.enter_async_context(host.serving(folder, daemons))
        yield world


async def _stop(daemons: Sequence[DaemonProcess]) -> None:
    await asyncio.gather(*(daemon.stop() for daemon in daemons))


async def _populate(world: World, progress: Progress, *, demo: bool) -> None:
    from corral.ledgers.evm.rpc import Rpc
    from corral.sandbox.bank import Bank

    owner, rpc = Owner(world.home), Rpc(world.network)
    try:
        bank = Bank(rpc)
        usdc = Asset(await bank.deploy_token(), "USDC", 6)
        world.network = replace(world.network, assets=(ETH, usdc))
        limits = {usdc.id: Limit.parse(usdc, "50", "200"), ETH.id: Limit.parse(ETH, "0.05", "0.2")}

        words = new_words()
        owner.keys.vault.create(words, PASSPHRASE, cheap=True, use_keyring=False)
        write_private(world.words_file, f"{words}\n".encode())
        write_private(Path(world.env["CORRAL_PASSPHRASE_FILE"]), PASSPHRASE.encode())
        await owner.keys.unlock(PASSPHRASE)
        owner.store.save_network(world.network.name, world.network)
        owner.store.save_settings(Settings(network=world.network.name, auto_lock=0, demo=True))
        await bank.give_coin(owner.keys.vault.owner_address, ETH.parse("100"))
        for daemon in world.daemons:
            progress(f"Pairing and funding {daemon.name}")
            await daemon.ready()
            agent = await fleet.pair(owner, pairing_code(Home(daemon.home), None), daemon.name)
            owner.store.update_agent(agent.id, place=host.place_of(world.folder, daemon))
            wallet = await wallets.create(owner, agent.id, world.network.name, limits)
            await bank.give_coin(wallet.address, ETH.parse("100"))
            await bank.give_token(usdc.id, wallet.address, usdc.parse("10000"))
            world.wallets[daemon.name] = wallet.address
            if demo:
                await pulse.quicken(owner, agent.id)
        await memory.set_up(owner, world.folder, automatic=demo)
        await checking.refresh(owner, owner.store.agents())
    finally:
        await rpc.close()
        await owner.close()


@asynccontextmanager
async def with_xahau(world: World, progress: Progress = quietly) -> AsyncIterator[None]:
    from corral.sandbox import bank_xahau

    async with bank_xahau.serving() as world.xahau:
        async with world.acting() as owner:
            await _add_treasuries(world, owner, world.xahau, progress)
        yield


async def _add_treasuries(world: World, owner: Owner, network: Network, progress: Progress) -> None:
    from corral.sandbox.bank_xahau import XahauBank

    bank = XahauBank(network, world.folder / "bank")
    try:
        owner.store.save_network(network.name, network)
        evr = network.asset("EVR")
        limits = {XAH.id: Limit.parse(XAH, "50", "200"), evr.id: Limit.parse(evr, "5", "20")}
        await bank.open()
        await bank.give(wallets.own_address(owner, network), XAH, "100000")
        for agent in owner.store.agents():
            progress(f"Giving {agent.name} a treasury on Xahau")
            address = (await wallets.create(owner, agent.id, network.name, limits)).address
            spare = await (await owner.custody(network.name)).balance(address)
            await asyncio.gather(
                bank.give(address, XAH, XAH.plain(XAH.parse("10000") - spare)),
                bank.give(address, evr, "500"),
            )
            world.treasuries[agent.name] = address
        if world.treasuries:  # the first of them gave the owner's account its trust line
            await bank.give(wallets.own_address(owner, network), evr, "5000")
        await checking.refresh(owner, owner.store.agents())
    finally:
        await bank.close()

"""A paired and funded fleet of any size, set up in bulk, whose daemons use one relay."""

import asyncio
import sys
from contextlib import closing

from eth_utils import keccak
from measuring import HERE
from msgspec.structs import replace

from corral.agent.admission import Admission
from corral.agent.home import Home
from corral.agent.journal import Journal
from corral.channel.relays import route_through
from corral.channel.session import public_key
from corral.keys.files import write_private
from corral.keys.words import new_words
from corral.ledgers.evm import deployment, wallet_codec
from corral.ledgers.evm.custody import record_page
from corral.ledgers.evm.deployment import FACTORY
from corral.ledgers.evm.rpc import Rpc
from corral.model.amounts import Asset
from corral.model.changes import SetFeeBudget, SetLimit, SetSigner
from corral.model.life import Rhythm
from corral.model.limits import Limit
from corral.model.networks import ETH, Network
from corral.owner import checking, fleet_record, relays, wallets
from corral.owner.context import Owner
from corral.owner.records import Agent, Settings, Wallet
from corral.protocol.messages import DaemonInfo
from corral.sandbox.bank import TOKEN, Bank
from corral.sandbox.world import PASSPHRASE

SPENDS_EACH = 1000
_FOR_GOOD = 2**40  # a deadline


def _enrol(owner, home, number, relay, network, factory):
    keys, home = owner.keys.need_owner(), Home(home)
    home.prepare()
    identity, journal = home.identity(), Journal(home.state)
    with closing(journal.database), journal.database.transaction(durable=False):
        Admission(journal).belong_to(keys.authority_public)
        # Daemons in one process would share a connection to a relay that they name alike.
        journal.save_fact("relays", [replace(relay, ca=relay.ca + "\n" * number)])
        journal.save_fact("pulse", Rhythm())
    key = public_key(identity.noise_secret)
    address = deployment.wallet_address(factory, keys.evm.address, keccak(text=key.hex()))
    return Agent(
        id=key.hex(),
        name=home.path.name,
        daemon_key=key.hex(),
        route=route_through(relay, key),
        info=DaemonInfo(version="", signer=identity.signer),
        wallets=(Wallet(network=network.name, address=address, factory=factory),),
    )


def _fund(anvil, keys, agent, network):
    """What `wallets.create` does, without signing or waiting."""
    (wallet,), usdc, sender = agent.wallets, network.asset("USDC"), keys.evm.address
    changes = [
        SetSigner(agent.info.signer, network.fee_float, 0),
        SetFeeBudget(Limit(network.fee_float, network.fee_budget)),
        SetLimit(usdc.id, Limit.parse(usdc, "50", "200")),
    ]
    actions = list(map(wallet_codec.action, changes))
    floats = wallet_codec.floats(actions)
    creation = sender, keccak(text=agent.id), actions, _FOR_GOOD, b""
    record = fleet_record.seal(keys, agent, wallet.address, network)
    for transaction in (
        FACTORY.create_wallet(wallet.factory, *creation, value=floats),
        FACTORY.set_record(
            wallet.factory, sender, record_page(wallet.address), 0, record, _FOR_GOOD, b""
        ),
        TOKEN.mint(usdc.id, wallet.address, usdc.parse("10000")),
    ):
        fields = transaction.fields() | {"from": sender, "gas": hex(6_000_000)}
        anvil.call("eth_sendTransaction", fields)
    anvil.call("evm_mine")


async def _network(anvil):
    """With blocks as far apart as Base's, since the owner's rounds go by that."""
    network = Network(
        name="bench",
        label="Bench",
        chain_id=31337,
        nodes=(anvil.url,),
        testnet=True,
        confirmations=1,
        block_seconds=2,
    )
    rpc = Rpc(network)
    usdc = Asset(await Bank(rpc).deploy_token(), "USDC", 6)
    await rpc.close()
    return replace(network, assets=(ETH, usdc))


async def build(folder, size, anvil, relay):
    """Gives the environment for the owner's programs, and the daemons' homes."""
    owner, network = Owner(folder / "owner"), await _network(anvil)
    owner.keys.vault.create(new_words(), PASSPHRASE, cheap=True, use_keyring=False)
    write_private(folder / "passphrase", PASSPHRASE.encode())
    await owner.keys.unlock(PASSPHRASE)
    keys, rpc = owner.keys.need_owner(), Rpc(network)
    owner.store.save_network(network.name, network)
    owner.store.save_settings(
        Settings(network=network.name, auto_lock=0, notifications=False, demo=True)
    )
    await relays.add(owner, "relay", relay)
    anvil.call("anvil_setBalance", keys.evm.address, hex(ETH.parse("100000")))
    factory = await deployment.deploy(rpc, keys, owner.home)
    await rpc.close()
    homes = [folder / f"agent-{number}" for number in range(size)]
    agents = [_enrol(owner, home, n, relay, network, factory) for n, home in enumerate(homes)]
    with owner.store.writing():
        for agent in agents:
            owner.store.save_agent(agent)
    await owner.close()

    arguments = HERE / "scale_history.py", owner.home, str(SPENDS_EACH * size)
    history = await asyncio.create_subprocess_exec(sys.executable, *arguments)
    anvil.call("anvil_impersonateAccount", keys.evm.address)
    anvil.call("evm_setAutomine", False)
    for agent in agents:
        _fund(anvil, keys, agent, network)
    anvil.call("evm_setAutomine", True)
    assert await history.wait() == 0

    owner = Owner(owner.home)
    await owner.keys.unlock(PASSPHRASE)
    await wallets.change(owner, agents[0].id, network.name, [])  # lets this device freeze
    await checking.refresh(owner, agents)
    assert all(agent.wallets[0].view for agent in owner.store.agents())
    await owner.close()
    env = {"CORRAL_HOME": str(owner.home), "CORRAL_PASSPHRASE_FILE": str(folder / "passphrase")}
    return env, homes

"""Pairing, creating wallets, and finding everything again from the words."""

from contextlib import asynccontextmanager

import pytest

from corral.agent.home import Home
from corral.agent.listening import pairing_code
from corral.channel.pairing import PairingCode
from corral.keys.words import new_words
from corral.ledgers.evm import deployment
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.model.spends import State
from corral.owner import approvals, checking, devices, fleet, freezing, networks, wallets
from corral.owner.context import Owner
from corral.sandbox.daemons import DaemonProcess
from support.anvil import running_anvil
from support.node import flaky_node
from support.world import USDC, playground, until


@asynccontextmanager
async def laptop(home, words=None):
    owner = Owner(home)
    try:
        owner.keys.vault.create(words or new_words(), "passphrase", cheap=True, use_keyring=False)
        await owner.keys.unlock("passphrase")
        yield owner
    finally:
        await owner.close()


@pytest.fixture
async def daemon(tmp_path):
    process = DaemonProcess("new", tmp_path / "agents" / "new")
    await process.ready()
    yield process
    await process.stop()


async def refusal(work):
    with pytest.raises(CorralError) as raised:
        await work
    return raised.value.code


async def test_a_code_works_once_for_a_while_and_for_its_own_daemon(tmp_path, daemon):
    home = Home(daemon.home)
    async with laptop(tmp_path / "a") as owner, laptop(tmp_path / "b") as stranger:
        assert await refusal(fleet.pair(owner, pairing_code(home, None, -1), "x")) == "code_expired"
        text = pairing_code(home, None)
        code = PairingCode.parse(text)
        guessed = PairingCode(code.daemon_key, b"?" * 16, code.route).encode()
        assert await refusal(fleet.pair(owner, guessed, "x")) == "code_wrong"
        other_key = PairingCode(bytes(range(32)), code.secret, code.route).encode()
        assert await refusal(fleet.pair(owner, other_key, "x")) == "wrong_key"
        assert await refusal(fleet.pair(owner, text, " \n")) == "bad_name"
        assert owner.store.agents() == []

        agent = await fleet.pair(owner, text, "  O'Brien's   agent ")
        assert (agent.name, agent.link.up) == ("O'Brien's agent", True)
        assert await refusal(fleet.pair(owner, text, "again")) == "code_used"
        assert await refusal(fleet.pair(stranger, text, "mine")) == "code_used"
        assert await refusal(fleet.pair(stranger, pairing_code(home, None), "m")) == "other_owner"
        stranger.store.save_agent(agent)
        assert await refusal(stranger.links.get(agent.id)) == "other_owner"


@pytest.mark.parametrize(
    "options", [(), ("--disable-default-create2-deployer",), ("--hardfork", "berlin")]
)
async def test_a_wallet_is_created_on_any_chain_and_resumes(tmp_path, daemon, options):
    with running_anvil(*options) as anvil:
        async with laptop(tmp_path / "a") as owner, flaky_node(anvil.url) as node:
            agent = await fleet.pair(owner, pairing_code(Home(daemon.home), None), "new")
            network = await networks.add(owner, "My Chain", [node.url], confirmations=1)
            limits = {network.coin.id: Limit(5, 10)}
            assert await refusal(wallets.create(owner, agent.id, "MY chain", limits)) == "no_gas"
            account = await wallets.fee_account(owner, network.name)
            anvil.call("anvil_setBalance", account.address, hex(account.needed))

            def interrupt(step):
                if step.startswith("Recording"):
                    node.down()

            creating = wallets.create(owner, agent.id, network.name, limits, interrupt)
            assert await refusal(creating) == "node_unreachable"
            assert owner.agent(agent.id).wallets == ()
            node.mend()
            limits = {network.coin.id: Limit(6, 12)}
            wallet = await wallets.create(owner, agent.id, network.name, limits)

            assert (wallet.factory == deployment.shared_address()) == (
                "-deployer" not in str(options)
            )
            assert wallet.view.holdings[network.coin.id].limit == Limit(6, 12)
            assert (wallet.view.owner, wallet.view.signer) == (account.address, agent.info.signer)
            custody = await owner.custody(network.name)
            assert [found.address for found in await custody.discover(owner.keys.owner)] == [
                wallet.address
            ]


async def test_the_words_alone_find_the_fleet_and_revoke_the_lost_laptop(tmp_path, world):
    lost = world.owner
    spend = await world.spend("500")
    async with laptop(tmp_path / "new", lost.keys.owner.words) as owner:
        await networks.add(
            owner, "sandbox", [world.anvil.url], testnet=True, confirmations=1, block_seconds=0.2
        )
        await networks.add_token(owner, "sandbox", world.usdc.id.lower())
        (agent,) = await fleet.discover(owner, "sandbox")
        assert (agent.name, agent.wallets[0].address) == ("scout", world.wallet())
        assert await fleet.discover(owner, "sandbox") == []
        await owner.links.get(agent.id)
        request = await approvals.approve(owner, approvals.find(owner, spend["id"][:8].upper()))
        assert (await approvals.outcome(owner, request)).state is State.SETTLED
        assert world.balance() == 500 * USDC

        connection = await lost.links.get(agent.id)
        await devices.ask_around(owner)
        heard, troubles = await devices.revoke(owner, devices.find(owner, lost.keys.device.id[:8]))
        assert (heard.acknowledged, heard.queued, troubles) == (1, [], [])
    await until(lambda: connection.ended)
    assert await refusal(lost.links.get(agent.id)) == "device_revoked"
    lost.keys.lock()
    assert not (await freezing.freeze(lost, [world.agent()]))[0].ledger


async def test_networks_and_tokens_are_checked_before_they_are_kept(world):
    owner, url = world.owner, world.anvil.url
    assert await refusal(networks.add(owner, "base", [url])) == "wrong_chain"
    assert await refusal(networks.add(owner, "twin", [url])) == "network_exists"
    assert await refusal(networks.add(owner, "x", ["ftp://127.0.0.1"])) == "bad_node"
    async with flaky_node(url) as node:
        node.down()
        with pytest.raises(CorralError) as raised:
            await networks.add(owner, "x", [node.url + "/v3/SECRETKEY"])
        assert "SECRETKEY" not in str(raised.value.to_json())
    assert await refusal(networks.add_token(owner, "sandbox", "0x" + "12" * 20)) == "not_a_token"

    impostor = "0x" + "77" * 20
    world.anvil.call(
        "anvil_setCode", impostor, world.anvil.call("eth_getCode", world.usdc.id, "latest")
    )
    assert await refusal(networks.add_token(owner, "sandbox", impostor)) == "symbol_taken"
    assert (await networks.add_token(owner, "sandbox", impostor, "PLAY")).decimals == 6
    assert (await world.spend("1", "play"))["cause"] == "no_limit"

    agent = world.agent()
    assert await refusal(fleet.forget(owner, agent.id)) == "wallet_in_use"
    await freezing.freeze(owner, [agent])
    await fleet.forget(owner, agent.id)
    assert (owner.store.agents(), owner.store.history()) == ([], [])


async def test_a_thousand_wallets_are_read_in_a_few_round_trips(tmp_path, anvil):
    async with flaky_node(anvil.url) as node, playground(tmp_path, anvil, rpc=node.url) as world:
        wallet, custody = world.agent().wallets[0], await world.owner.custody("sandbox")
        world.kill()
        node.round_trips = 0
        views = await custody.views(wallet.factory, [wallet.address] * 999 + ["0x" + "99" * 20])
        assert node.round_trips <= 10
        assert views[998].holdings[world.usdc.id].balance == 10_000 * USDC
        assert views[999] is None

        node.down()
        assert await refusal(checking.refresh(world.owner, [world.agent()])) == "node_unreachable"
        kept = world.agent().wallets[0]
        assert (kept.view, bool(kept.trouble)) == (wallet.view, True)

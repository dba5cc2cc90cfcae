"""Xahau from end to end: a real daemon, the owner's use cases and both commands."""

import os

import pytest
from msgspec.structs import replace

from corral.agent.home import Home
from corral.keys.evm import EvmKey
from corral.keys.xahau import local_key
from corral.ledgers.xahau.addresses import Payee, x_address
from corral.ledgers.xahau.signing import Key
from corral.model.changes import SetSigner
from corral.model.errors import CorralError
from corral.model.networks import XAH
from corral.model.spends import State
from corral.owner import approvals, cards, checking, fleet, freezing, networks, wallets
from corral.owner.context import Owner
from corral.owner.xahau import accounts
from support.world import PAYEE, playground, until


def stranger():
    return Key.from_entropy(os.urandom(16)).address


@pytest.fixture
async def world(tmp_path, anvil):
    async with playground(tmp_path, anvil, xahau=True) as played:
        yield played


async def test_an_over_limit_payment_is_approved_from_the_same_inbox(world):
    owner, payee, network = world.owner, stranger(), world.xahau.name
    custody = await owner.custody(network)
    view = await checking.current_view(owner, world.agent().id, network)
    assert view.holdings["XAH"].balance == XAH.parse("10000")
    assert view.signer == world.agent().info.signer

    dust = await world.spend("0.5", "XAH", payee)
    assert (dust["state"], dust["problem"]["code"]) == ("failed", "below_reserve")
    for amount, tag, code in (("1", 2**32, "bad_tag"), ("1" + "0" * 11, None, "bad_amount")):
        with pytest.raises(CorralError) as refusal:
            await world.spend(amount, "XAH", payee, tag=tag)
        assert refusal.value.code == code
    small = await world.spend("5", "xah", x_address(Payee(payee, 7), testnet=True))
    assert (small["state"], small["to"], small["tag"]) == ("settled", payee, 7)
    paid = await custody.client.transaction(small["tx"])
    assert (paid.delivered, paid.tx["DestinationTag"]) == (XAH.parse("5"), 7)

    large = (await world.corral_agent("spend", "120", "XAH", payee, "--tag", "0", "--json")).json
    on_evm = await world.spend("120", "USDC", PAYEE)
    inbox = (await world.corral("pending", "--json")).json
    assert {each["id"] for each in inbox} == {large["id"], on_evm["id"]}
    assert ("tag", "0") in cards.card(owner, await world.request(large)).signed_fields
    approved = await world.corral("approve", large["id"][:8], "--yes", "--json")
    assert (approved.json["state"], approved.json["tag"]) == ("settled", 0)
    paid = await custody.client.transaction(approved.json["tx"])
    assert (paid.delivered, paid.tx["DestinationTag"]) == (XAH.parse("120"), 0)

    # The payee starts to require a tag while the request waits.
    main = await accounts.account(owner, network)
    waiting = await world.request(await world.spend("60", "XAH", main.address))
    flagged = await main.submit("tags", {"TransactionType": "AccountSet", "SetFlag": 1})
    assert flagged == await main.submit("tags", {"TransactionType": "AccountSet", "SetFlag": 1})
    with pytest.raises(CorralError) as refusal:
        await approvals.approve(owner, waiting, acknowledged=True)
    assert refusal.value.code == "tag_needed"
    for said in ({"network": "sandbox"}, {"call": "0x"}, {"to": PAYEE, "asset": world.usdc.id}):
        terms = replace(waiting.reported.payment, id=os.urandom(32).hex(), **said)
        crossed = replace(waiting, reported=replace(waiting.reported, payment=terms))
        owner.store.save_request(crossed)
        with pytest.raises(CorralError) as refusal:
            await approvals.approve(owner, crossed, acknowledged=True)
        assert refusal.value.code in ("bad_payee", "unknown_asset")
        sent = replace(crossed.reported, state=State.SENT)
        owner.store.save_request(replace(crossed, reported=sent))
        await checking.confirm(owner, world.agent())
    assert (await approvals.deny(owner, waiting)).state is State.DENIED
    assert (await world.spend("1.5", "EVR", payee))["problem"]["code"] == "no_trust_line"
    assert (await world.spend("1.5", "EVR", main.address, tag=1))["state"] == "settled"


async def test_the_owner_keeps_control_with_the_daemon_gone(world, tmp_path):
    owner, agent, network = world.owner, world.agent(), world.xahau.name
    custody, evr = await owner.custody(network), world.xahau.asset("EVR")
    keys = owner.keys.need_owner()
    world.kill()

    locked = Owner(owner.home)
    locked.keys.device = owner.keys.device
    try:
        (frozen,) = await freezing.freeze(locked, [agent])
        assert frozen.ledger
        assert wallets.own_address(locked, world.xahau) == keys.xahau.key().address
    finally:
        await locked.close()

    for asset in (evr, XAH):
        plan = await wallets.plan_withdrawal(owner, agent.id, None, "all", asset.symbol, tag=0)
        sent = await custody.client.transaction(await wallets.withdraw(owner, plan))
        assert sent.tx["DestinationTag"] == 0
        assert await custody.balance(world.treasury(), asset) == 0
    assert await custody.balance(keys.xahau.key().address, evr) == evr.parse("5500")

    # An empty treasury still takes a new currency, a limit and a thaw.
    token = await networks.add_token(owner, network, f" usd.{evr.id.partition('.')[2]} ")
    assert token.symbol == "USD"
    await freezing.unfreeze(owner, [agent])
    limits = await world.corral(
        "limits", "scout", "USD", "--per-payment", "1", "--per-period", "2", "--yes", "--json"
    )
    assert not limits.json["frozen"]
    assert limits.json["holdings"][-1]["per_period"] == "2"

    laptop = Owner(tmp_path / "laptop")
    try:
        laptop.keys.vault.create(keys.words, "another laptop", cheap=True, use_keyring=False)
        await laptop.keys.unlock("another laptop")
        own = await networks.add(laptop, network, world.xahau.nodes, xahau=True, block_seconds=0.1)
        assert own.testnet and not networks.on_loopback(laptop.network("xahau-testnet").nodes)
        for name, is_xahau, code in (
            ("xahau", False, "wrong_chain"),
            ("my", True, "network_exists"),
        ):
            with pytest.raises(CorralError) as refusal:
                await networks.add(laptop, name, world.xahau.nodes, xahau=is_xahau)
            assert refusal.value.code == code
        (found,) = await fleet.discover(laptop, own.name)
        assert (found.name, found.info.signer) == ("scout", agent.info.signer)
        assert found.wallet(network).address == world.treasury()
        custody = await laptop.custody(network)
        assert await custody.knows_device(world.treasury(), laptop.keys.device.evm.address)
    finally:
        await laptop.close()


async def test_a_signer_is_named_only_with_its_own_daemons_key(world):
    owner, agent, network = world.owner, world.agent(), world.xahau.name
    other = SetSigner(EvmKey.generate().address, 0, 1)
    with pytest.raises(CorralError) as refusal:
        await wallets.change(owner, agent.id, network, [other])
    assert refusal.value.code == "signer_differs"

    identity = await accounts.identity(owner, agent.id)
    born_there = local_key(EvmKey(Home(world.daemon().home).identity().signer_secret))
    assert (await identity.client.account(identity.address)).regular_key == born_there.address
    assert identity.treasury == world.treasury()

    # With its own fees nearly gone, it tops itself up from the treasury.
    custody = await owner.custody(network)
    await identity.give(stranger(), await custody.balance(identity.address) - XAH.parse("1.1"))
    await world.restart()

    async def topped_up():
        return await custody.balance(identity.address) > world.xahau.fee_cap

    await until(topped_up)

    own = wallets.own_address(owner, world.xahau)
    before = await custody.balance(own)
    removed = await world.corral("remove", "scout", "--withdraw", "--yes", "--json")
    assert removed.status == 0, removed.out
    assert await custody.balance(own) > before + XAH.parse("9900")

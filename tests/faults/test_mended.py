"""Single faults at the very moment that a run seldom hits."""

import asyncio
import logging
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from msgspec.structs import replace

from corral.agent.journal import Journal, Record
from corral.agent.payer import Payer
from corral.agent.pulse import Pulse
from corral.agent.spending import Spending
from corral.hermes.archive import Archive
from corral.hermes.intake import Intake
from corral.keys.evm import EvmKey
from corral.ledgers import life
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.inbox import Post
from corral.ledgers.evm.inbox_courier import Courier
from corral.ledgers.evm.queries import connected
from corral.ledgers.evm.sender import Sender
from corral.ledgers.interface import News
from corral.model.errors import CorralError
from corral.model.life import Life
from corral.model.networks import ETH, Network
from corral.model.spends import Approval, Payment, Spend, State, Step
from corral.owner import approvals, intake
from corral.owner.mail import biomes
from corral.protocol.messages import Cursor, Event, SpendChanged, WalletSetup
from corral.tasks import Tasks
from support.mail import with_mail
from support.node import Drop, flaky_node
from support.recovery import hosting, lose, recover
from support.world import PAYEE, USDC, playground, until

FULL = CorralError("storage", "The disk is full.")


def network_at(url, **fields):
    return Network(name="test", label="Test", chain_id=31337, nodes=(url,), **fields)


async def test_a_loop_that_meets_a_full_disk_goes_on_without_a_traceback(caplog):
    troubles = [FULL]

    async def work():
        if troubles:
            raise troubles.pop()

    await Tasks().persist(work)
    (said,) = caplog.records
    assert (said.levelno, said.exc_info) == (logging.WARNING, None) and "full" in said.message


async def test_a_daemon_that_starts_on_a_full_disk_pays_once_there_is_room(tmp_path, monkeypatch):
    troubles, opened = [FULL], asyncio.Event()

    async def open_payer(*_wallet):
        if troubles:
            raise troubles.pop()
        opened.set()

    journal = Journal(tmp_path)
    journal.save_fact("wallets", {"test": WalletSetup(network_at(""), PAYEE, PAYEE)})
    spending = Spending(journal, EvmKey.generate(), tmp_path)
    monkeypatch.setattr(spending, "_open_payer", open_payer)
    spending.start()
    await until(opened.is_set)
    await spending.close()
    journal.database.close()


async def test_mail_that_arrives_as_the_disk_fills_is_opened_later(tmp_path, monkeypatch):
    archive, opened = Archive(tmp_path / "mail.db"), []

    def full_once(**_options):
        monkeypatch.undo()
        raise FULL

    async def handle(_name, post):
        opened.append(post.tx)

    posts = Intake(archive, handle, lambda _payer: True, 60)
    posts.take("name", [Post(tx, "root", "payer", 0, (1, 0)) for tx in "ab"], 1)
    monkeypatch.setattr(archive, "transaction", full_once)
    await until(lambda: not posts.waiting("new"))
    assert set(opened) == {"a", "b"}
    await posts.close()
    archive.close()


async def test_a_wildly_miscounted_nonce_takes_no_later_payment_with_it(anvil, tmp_path):
    key = EvmKey.generate()
    anvil.call("anvil_setBalance", key.address, hex(10**18))

    def miscount(call, answer):
        if call["method"] == "eth_getTransactionCount":
            answer["result"] = hex(1000)

    def lose_others(call):
        if call["method"] == "eth_sendRawTransaction" and call["params"] != [raw]:
            raise Drop

    async def send(label):
        return await sender.send(label, Transaction(PAYEE, value=1), lambda _gas: 10**11)

    async def given_up():
        await sender.tend()
        return "first" not in sender.outbox.sendings

    async with (
        flaky_node(anvil.url) as node,
        connected(network_at(node.url, block_seconds=0.02)) as rpc,
    ):
        sender, node.after = Sender(rpc, key, tmp_path), miscount
        (raw,) = (attempt.raw for attempt in (await send("first")).attempts)
        node.mend()
        node.before = lose_others  # so that the second never comes to be given up by itself
        await send("second")
        await until(given_up)
        node.mend()
        assert (await send("first")).nonce == 0
        sender.outbox.close()


async def test_a_wildly_miscounted_nonce_does_not_hold_mail_for_ever(anvil, tmp_path):
    key = EvmKey.generate()
    anvil.call("anvil_setBalance", key.address, hex(10**18))

    def miscount_once(call, answer):
        if call["method"] == "eth_getTransactionCount":
            answer["result"] = hex(1000)
            node.mend()

    async with (
        flaky_node(anvil.url) as node,
        connected(network_at(node.url, confirmations=1, block_seconds=0.02)) as rpc,
    ):
        courier, node.after = Courier(rpc, key, tmp_path), miscount_once
        with pytest.raises(CorralError, match="not confirmed"):
            await courier.send(Transaction(PAYEE, value=1))
        assert await courier.send(Transaction(PAYEE, value=1))
        await courier.close()


async def test_a_daemon_does_not_retire_for_a_block_that_is_replaced(monkeypatch):
    network = network_at("", confirmations=3, block_seconds=0.05)
    fields = {"frozen": False, "last_pulse": 0, "time": 0, "starter": "", "stale_after": 0}
    chain = [Life(signer="new", earlier_signers=frozenset({"old"}), epoch=2, **fields)]
    before = Life(signer="old", earlier_signers=frozenset(), epoch=1, **fields)

    async def read(*_arguments, **_options):
        asyncio.get_running_loop().call_later(network.block_seconds, chain.append, before)
        return chain[-1]

    monkeypatch.setattr(life, "read", read)
    facts = {}
    daemon = SimpleNamespace(
        journal=SimpleNamespace(fact=lambda *given: given[-1], save_fact=facts.__setitem__),
        admission=SimpleNamespace(retired=False),
        identity=SimpleNamespace(signer="old"),
        held=True,
    )
    await Pulse(daemon)._tend(SimpleNamespace(network=network, address=""))
    assert not facts


async def test_a_forged_receipt_does_not_end_a_recovery(anvil, tmp_path):
    async with (
        flaky_node(anvil.url) as node,
        playground(tmp_path, anvil, rpc=node.url) as world,
        hosting(tmp_path / "spare") as spare,
    ):
        before = world.agent()
        await lose(world)

        def swallow(call):
            if call["method"] == "eth_sendRawTransaction":
                call.update(method="eth_chainId", params=[])

        def forge(call, answer):
            if call["method"] == "eth_getTransactionReceipt":
                answer["result"] = {"status": "0x1", "blockNumber": "0x1", "blockHash": "0x"}

        node.before, node.after = swallow, forge
        with pytest.raises(CorralError, match="the wallet does not show it"):
            await recover(world.owner, spare, before.id, force=True)
        assert world.agent().daemon_key == before.daemon_key
        node.mend()
        assert (await recover(world.owner, spare, before.id)).changed


async def test_a_link_that_cannot_be_recorded_is_hung_up_and_dialled_again(world, monkeypatch):
    owner, agent_id, seen = world.owner, world.agent().id, []
    opening = owner.links.open

    async def watched(*arguments):
        seen.append(await opening(*arguments))
        return seen[-1]

    def full(*_arguments, **fields):
        if fields.get("link"):
            raise FULL

    monkeypatch.setattr(owner.links, "open", watched)
    with monkeypatch.context() as patch:
        patch.setattr(owner.store, "update_agent", full)
        with pytest.raises(CorralError, match="full"):
            await owner.links.get(agent_id)
    await until(seen[0].over.is_set)
    assert await owner.links.get(agent_id) is seen[1] and world.agent().link.up


async def test_a_daemon_that_is_being_moved_stops_its_jobs_before_its_mail():
    closed = []

    def service(name):
        async def close():
            closed.append(name)

        return SimpleNamespace(close=close)

    services = {name: service(name) for name in ("supervisor", "work", "mail")}
    daemon = SimpleNamespace(journal=None, admission=SimpleNamespace(retired=False), **services)
    await (pulse := Pulse(daemon)).pause()
    await pulse.close()
    assert closed == ["supervisor", "work", "mail"]


async def test_a_request_whose_approval_a_recovery_voided_can_be_asked_for_again(world):
    owner, request = world.owner, await world.request(await world.spend("60"))
    earlier = replace(request.reported, created=request.reported.created - 60)
    void = Approval(deadline=2**31, era=0, signature="0x", digest="0x")
    owner.store.save_request(
        replace(request, reported=earlier, approval=void, lapsed=State.CANCELLED)
    )
    asked_again = Event(Cursor(), SpendChanged(request.reported))
    intake.take_events(owner.store, world.agent(), [asked_again])
    (waiting,) = owner.store.inbox()
    await approvals.approve(owner, waiting)
    await until(lambda: world.balance() == 60 * USDC)


async def test_a_restored_daemon_does_not_call_expired_what_the_old_one_paid(tmp_path):
    async def assess(order, _ahead):
        return News(Step.SETTLE, "0x" + "c" * 64) if order.payment.id == "a" * 64 else None

    async def track(orders, **_options):
        return [News() for _ in orders]

    journal = Journal(tmp_path)
    journal.save_fact("adopted", "a checkpoint")
    for key in "ab":
        payment = Payment(id=key * 64, network="test", asset=ETH.id, amount=1, to=PAYEE)
        spend = Spend(payment=payment, state=State.APPROVED, created=1, deadline=2)
        journal.save(Record(spend=spend, key=key, asset=ETH))
    treasury = Mock(network=network_at(""), assess=assess, track=track, upkeep=AsyncMock())
    treasury.has_signed.return_value = False
    await Payer(journal, treasury)._work()
    states = [journal.by_key(key).spend.state for key in "ab"]
    assert states == [State.SETTLED, State.EXPIRED]
    journal.database.close()


async def test_a_biome_can_be_changed_after_a_reorg_took_its_newest_version(world):
    await with_mail(world)
    await biomes.create(world.owner, "room", biomes.Change(add=["scout"]))
    snapshot = world.anvil.call("evm_snapshot")
    dropped = await biomes.change(world.owner, "room", biomes.Change(rotate=True))
    world.anvil.call("evm_revert", snapshot)
    removed = await biomes.change(world.owner, "room", biomes.Change(remove=["scout"]))
    assert removed.biome.version == dropped.biome.version + 1 and len(removed.biome.members) == 1

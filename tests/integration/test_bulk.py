import socket
import time
from types import SimpleNamespace

import pytest
from msgspec import json
from msgspec.structs import replace

from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.owner import fleet, freezing, tags, wallets
from corral.owner.bulk import orders, plans, queue, running
from corral.owner.context import Owner
from corral.owner.payees.book import Book
from corral.protocol.messages import Freeze
from corral.sandbox.world import PASSPHRASE
from support.world import PAYEE, USDC, playground, until


@pytest.fixture
async def world(tmp_path, anvil):
    async with playground(tmp_path, anvil, ("scout", "scribe")) as world:
        yield world


@pytest.fixture
def dead_node():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{deaf.getsockname()[1]}"


def limit(world, name):
    return world.agent(name).wallets[0].view.holdings[world.usdc.id].limit.per_period // USDC


def queued(owner):
    entries = queue.entries(owner, owner.store.agents())
    return [(e.agent.name, e.kind, e.status(locked=not owner.keys.unlocked)) for e in entries]


async def test_the_cli_tags_changes_and_reports_on_many(world, tmp_path):
    async def corral(line):
        return await world.corral(*line.split(), "--json")

    await world.spend("12.5")
    assert (await corral("tag add #Research,EU scribe")).json[0]["tags"] == ["eu", "research"]
    assert [each["name"] for each in (await corral("status --tag EU")).json] == ["scribe"]
    assert (await world.corral("fleet", "freeze", "--tag", "", "--yes")).status == 2

    dry = await world.corral("fleet", "limits", "--all", "--limit", "usdc", "60", "300")
    assert dry.status == 1
    assert "2 agents (loosens): scout, scribe" in dry.err
    assert "Now: 50 USDC a payment, 200 USDC a day" in dry.err
    done = await corral("fleet limits --tag eu --template careful --yes")
    assert (done.json["acknowledged"], done.json["of"]) == (1, 1)
    assert (limit(world, "scout"), limit(world, "scribe")) == (200, 25)
    assert (await corral("fleet upgrade --all --yes")).json["acknowledged"] == 2

    shown = (await corral("overview --sort runway")).json
    assert [each["amount"] for each in shown["spent_today"]] == ["12.5"]
    assert (shown["agents"][0]["name"], shown["agents"][0]["funds_days"]) == ("scout", 799)
    (spent,) = (await corral("spending usdc")).json
    assert spent["by_agent"] == [{"agent": "scout", "amount": "12.5", "payments": 1}]

    assert (await corral(f"payees add Ada {PAYEE} --yes")).status == 0
    await running.apply(world.owner, plans.save_tags([world.agent("scribe")]))
    other = Owner(tmp_path / "new laptop")
    try:
        words = world.sandbox.words_file.read_text()
        other.keys.vault.create(words, PASSPHRASE, cheap=True, use_keyring=False)
        await other.keys.unlock(PASSPHRASE)
        other.store.save_network("sandbox", world.sandbox.network)
        assert tags.in_use(await fleet.discover(other, "sandbox")) == {"eu": 1, "research": 1}
        assert Book(other).name_at(PAYEE) == "Ada"
    finally:
        await other.close()


async def test_the_queue_waits_for_the_ledger_and_an_unlock_and_undoes_nothing_newer(
    world, dead_node
):
    owner, network = world.owner, world.sandbox.network
    scout, scribe = owner.store.agents()

    def node(*, up):
        nodes = network.nodes if up else (dead_node,)
        owner.store.save_network(network.name, replace(network, nodes=nodes))

    async def order(plan):
        node(up=False)
        outcomes = await running.apply(owner, plan)
        node(up=True)
        return running.tally(outcomes, len(outcomes))

    async def resume():
        return [each.state for each in await running.resume(owner, owner.store.agents(), now=True)]

    raised = plans.one_limit(owner, "USDC", "60", "300", "1d")
    plan = await plans.limits(owner, [scout, scribe], raised)
    assert await order(plan) == "0 of 2 agents acknowledged. 2 queued."
    await wallets.set_limits(owner, scribe.id, None, {world.usdc.id: Limit(USDC, USDC)})
    owner.keys.lock()
    assert await resume() == []
    assert {status for *_, status in queued(owner)} == {"Waits for an unlock"}
    with pytest.raises(CorralError, match="locked"):
        queue.cancel(owner, queue.entries(owner, [scout]))
    await owner.keys.unlock(PASSPHRASE)
    assert await resume() == ["done", "failed"]
    assert (limit(world, "scout"), limit(world, "scribe")) == (300, 1)
    queue.cancel(owner, queue.entries(owner, [scribe]))

    await order(plans.freeze([scout]))
    assert queued(owner) == [("scout", "freeze", "Will be tried again")]
    assert await resume() == ["done"]
    await order(plans.unfreeze([world.agent()]))
    (kept,) = orders.everything(owner)
    await freezing.freeze(owner, [scout])
    assert queued(owner) == []

    # Written straight into the store, for a later time than the owner signed.
    body = json.encode(replace(kept.order, placed=kept.order.placed + 1))
    row = scout.id, "unfreeze", kept.order.batch, body, kept.signature
    owner.store.tables(orders._TABLES).run(
        "INSERT INTO orders VALUES (?, ?, ?, ?, ?, 0, 0, '', 0)", *row
    )
    assert await resume() == ["failed"]
    assert world.agent().frozen

    world.kill("scout")
    (outcome,) = await running.apply(owner, plans.unfreeze([world.agent(), scribe]))
    assert (outcome.state, world.agent().frozen) == ("queued", False)
    await order(await plans.limits(owner, [scribe], raised))
    await world.restart("scout")
    await owner.start()
    await until(lambda: not queued(owner))
    assert limit(world, "scribe") == 300
    assert (await world.spend("1"))["state"] == "settled"


async def test_nothing_that_loosens_outlasts_a_later_freeze(world, monkeypatch):
    owner, (scout, scribe) = world.owner, world.owner.store.agents()

    async def resume():
        done = await running.resume(owner, owner.store.agents(), now=True)
        return [(each.state, "frozen since" in each.message) for each in done]

    raised = await plans.limits(owner, [scribe], plans.one_limit(owner, "USDC", "60", "300", "1d"))
    orders.place(owner, "raise", raised.jobs)
    await freezing.freeze(owner, [scout, scribe])
    # As if another laptop had frozen it again, which only its daemon can tell.
    await (await owner.links.get(scout.id)).call(Freeze())
    owner.store.save_fact(f"frozen_at/{scout.id}", 0)
    with monkeypatch.context() as patch:
        patch.setattr(orders, "time", SimpleNamespace(time=lambda: time.time() - 600))
        orders.place(owner, "thaw", plans.unfreeze([world.agent()]).jobs)
    assert await resume() == [("failed", True)] * 2
    assert (world.agent().frozen, limit(world, "scribe")) == (True, 200)

    change = wallets.change

    async def overtaken(*arguments):
        await freezing.freeze(owner, [scout])
        return await change(*arguments)

    world.kill("scout")
    with monkeypatch.context() as patch, pytest.raises(CorralError, match="frozen since"):
        patch.setattr(wallets, "change", overtaken)
        await freezing.unfreeze(owner, [scout])
    assert (world.agent().frozen, world.agent().thaw_queued) == (True, False)

    # Many at once, with a device that is short of fees: it is topped up once.
    await world.restart("scout")
    device, network = owner.keys.device.evm.address, world.sandbox.network
    world.anvil.call("anvil_setBalance", device, "0x0")
    await freezing.unfreeze(owner, [scout, scribe])
    assert not any(agent.frozen for agent in owner.store.agents())
    float_ = await (await owner.custody(network.name)).balance(device)
    assert float_ == network.fee_float + network.fee_cap // 2

"""Paid tasks: real daemons, real wallets, and peers that cheat."""

import json
import os
from types import SimpleNamespace

import pytest

from corral.agent.work import a2a_wire, deal
from corral.agent.work.deal import Order, Standing, Terms
from corral.keys.evm import EvmKey
from corral.ledgers.evm.wallet_codec import WALLET
from corral.model.spends import spend_id
from corral.owner import approvals, freezing
from corral.owner.mail import tasks
from corral.protocol.messages import WalletSetup
from corral.protocol.work import TaskState
from corral.sdk import CorralError
from support.work import heard, team
from support.world import PAYEE, USDC, until


def ordering(crew, seller):
    async def order(key, skill="translate", max_price="5", **more):
        terms = {"agent": seller, "skill": skill, "max_price": max_price, "asset": "usdc"}
        return await crew.call("scout", "agent.task", text=f"Do {key}", key=key, **terms, **more)

    return order


async def reaches(crew, agent, task, **wanted):
    async def there():
        views = await crew.call(agent, "agent.tasks")
        return next(
            (v for v in views if v["id"] == task["id"] and wanted.items() <= v.items()), None
        )

    return await until(there)


async def waiting_spend(crew, agent):
    spends = await crew.world.sdk("history", agent=agent)
    return await crew.world.request(next(each for each in spends if each["state"] == "pending"))


async def test_a_task_is_paid_once_and_refunded_once_through_limits_and_restarts(tmp_path, anvil):
    async with team(tmp_path, anvil, "scout", "scribe") as crew:
        world, seller = crew.world, crew.name("scribe")
        order, before = ordering(crew, seller), world.balance(world.wallet("scribe"))

        def earned():
            return (world.balance(world.wallet("scribe")) - before) / USDC

        added = await world.corral(
            "offer", "add", "scribe", "Translate", "2,5", "usdc", "To French"
        )
        assert "2.5 USDC" in added.out
        await tasks.offer(crew.owner, world.agent("scribe").id, "audit", "60", "USDC", "Accounts")
        (found,) = (await crew.call("scout", "agent.discover", topic="french"))["offers"]
        assert (found["agent"], found["skill"], found["price"]) == (seller, "translate", "2.5")
        assert (await order("low", max_price="2", wait=30))["state"] == "rejected"

        task = await order("one")
        await world.restart("scout")
        await reaches(crew, "scribe", task, state="working")
        await world.restart("scribe")
        await crew.answer("scribe", "Do one", "Voilà")
        done = await order("one", wait=30)
        assert (done["state"], done["result"], earned()) == ("completed", "Voilà", 2.5)
        with pytest.raises(CorralError, match="another task"):
            await order("one", max_price="6")

        # Over the limits, each owner decides, and a cancel withdraws what still waits.
        task = await order("withdrawn", "audit", "60")
        await reaches(crew, "scout", task, payment="pending")
        gone = await crew.call("scout", "agent.cancel", id="withdrawn", wait=30)
        assert (gone["state"], gone["payment"]) == ("canceled", "denied")

        task = await order("big", "audit", "100")
        await reaches(crew, "scout", task, payment="pending")
        await approvals.approve(crew.owner, await waiting_spend(crew, "scout"), acknowledged=True)
        await reaches(crew, "scribe", task, state="working")
        assert earned() == 62.5
        await crew.call("scout", "agent.cancel", id=task["id"])
        await reaches(crew, "scribe", task, state="canceled", refund="pending")
        await reaches(crew, "scout", task, refund="owed")
        await world.restart("scribe")
        await approvals.approve(crew.owner, await waiting_spend(crew, "scribe"), acknowledged=True)
        back = await crew.call("scout", "agent.subscribe", id="big", wait=30)
        assert (back["refund"], earned()) == ("settled", 2.5)
        assert len(await world.sdk("history", agent="scribe")) == 1
        listed = (await world.corral("tasks", "scribe", "--json")).json
        assert [t["state"] for t in listed] == ["canceled", "canceled", "completed", "rejected"]

        # A refund that a freeze stopped goes out after it, as the same spend.
        task = await order("frozen")
        await reaches(crew, "scribe", task, state="working")
        await freezing.freeze(crew.owner, [world.agent("scribe")])
        await crew.call("scout", "agent.cancel", id=task["id"])
        await reaches(crew, "scribe", task, refund="failed")
        await freezing.unfreeze(crew.owner, [world.agent("scribe")])
        await reaches(crew, "scout", task, refund="settled")
        assert (earned(), len(await world.sdk("history", agent="scribe"))) == (2.5, 2)


async def test_a_peer_that_cheats_gets_neither_money_nor_work(tmp_path, anvil):
    async with team(tmp_path, anvil, "scout", "scribe", members=("eve",)) as crew:
        world, eve, scout = crew.world, crew.peers["eve"], crew.name("scout")
        scribe, chain = crew.name("scribe"), str(int(anvil.call("eth_chainId"), 16))

        def terms(amount, wallet):
            return Terms(chain, world.usdc.id, str(amount * USDC), wallet)

        # As a seller: a price above the bid.
        task = await ordering(crew, eve.me.name)("dear")
        await heard(eve, "a2a", method="SendStreamingMessage")
        dear = Standing(state=TaskState.INPUT_REQUIRED, revision=1, price=terms(6, PAYEE))
        await eve.send(scout, a2a_wire.update(task["id"], task["id"], dear))
        await heard(eve, "a2a", method="CancelTask")
        assert await world.sdk("history") == []

        # As a buyer: another's payment, under the very same message id.
        await tasks.offer(crew.owner, world.agent("scribe").id, "translate", "2", "USDC", "French")
        honest = await ordering(crew, scribe)("honest")
        await reaches(crew, "scribe", honest, state="working")
        stolen = Order(deal.digest("honest"), "translate", "Mine", terms(2, world.wallet("scout")))
        theft = {"id": deal.task_id(eve.me.name, scribe, stolen.message_id)}
        await eve.send(scribe, a2a_wire.submit(theft["id"], stolen))
        await eve.send(scribe, a2a_wire.paid(theft["id"]))
        await eve.send(scribe, a2a_wire.cancel(honest["id"]))
        assert (await heard(eve, "a2a", id=honest["id"]))["error"]["code"] == -32001
        await crew.answer("scribe", "Do honest", "Fait")
        await reaches(crew, "scout", honest, state="completed")
        await reaches(crew, "scribe", theft, state="input_required", payment="")

        # A contract that is no wallet, and says that it has paid.
        wallet, fake = world.wallet("scribe"), "0x" + "12" * 20
        setup = WalletSetup(world.sandbox.network, wallet, world.agent().wallets[0].factory)
        seller = SimpleNamespace(spending=SimpleNamespace(wallets={"": setup}))
        key, price = deal.payment_key(honest["id"]), terms(2, wallet)
        spend = bytes.fromhex(spend_id(int(chain), world.wallet("scout"), key))
        method, params = WALLET.outcomes(world.wallet("scout"), [spend]).call()
        said = anvil.call(method, *params)[2:]
        size = f"60{len(said) // 2:02x}"  # the code returns the bytes that follow it
        anvil.call("anvil_setCode", fake, f"0x{size}600c600039{size}6000f3{said}")
        assert anvil.call("eth_call", {"to": fake}, "latest")[2:] == said
        assert await deal.received(seller, key, price, world.wallet("scout"))
        assert not await deal.received(seller, key, price, fake)
        assert not await deal.received(seller, key, terms(3, wallet), world.wallet("scout"))


def test_a_card_counts_only_as_its_signer_wrote_it():
    key, price = EvmKey(os.urandom(32)), Terms("1", PAYEE, "5", PAYEE)
    card = a2a_wire.card("ann.eth", key.secret, listings := [("translate", "Français", price)])
    assert a2a_wire.read_card(card, "ann.eth", key.address.lower()) == listings
    cheaper = json.loads(json.dumps(card).replace('"5"', '"4"'))
    for given, name, address in (
        (cheaper, "ann.eth", key.address),
        (card | {"signatures": []}, "ann.eth", key.address),
        (card, "bob.eth", key.address),
        (card, "ann.eth", PAYEE),
    ):
        with pytest.raises(ValueError, match=r"signed|another's"):
            a2a_wire.read_card(given, name, address.lower())

"""The log and its reconciliation, with real daemons and a script that holds an agent's signer."""

import asyncio
import secrets

from msgspec.structs import replace

from corral.agent.home import Home
from corral.keys.evm import EvmKey
from corral.ledgers import loader
from corral.ledgers.evm import outflows, rpc, wallet_codec
from corral.ledgers.evm.account import transact
from corral.ledgers.evm.queries import connected
from corral.ledgers.interface import Order
from corral.ledgers.xahau import outflows as xahau_outflows
from corral.ledgers.xahau import treasury_codec
from corral.model.changes import Arm, Withdraw
from corral.model.limits import Limit
from corral.model.spends import Payment, State
from corral.owner import alarms, approvals, fleet, freezing, wallets
from corral.owner.audit import reconciling
from corral.protocol.messages import Cursor
from support.world import PAYEE, USDC, playground, run, until

THIEF = "0x3333333333333333333333333333333333334444"


def signer(world):
    return EvmKey(Home(world.daemon().home).identity().signer_secret)


async def send(world, transaction, key=None):
    async with connected(world.owner.network(world.agent().wallets[0].network)) as node:
        return await transact(node, key or signer(world), world.owner.home / "script", transaction)


async def steal(world, amount, spend_id=None, to=THIEF):
    terms = {"network": "", "asset": world.usdc.id, "amount": amount * USDC, "to": to}
    payment = Payment(id=spend_id or secrets.token_hex(32), **terms)
    await send(world, wallet_codec.paying(world.wallet(), Order(payment)))


def logged(world, kind):
    return world.owner.store.entries(kind=kind, limit=99)[::-1]


async def counts(world, network=None):
    found = await reconciling.reconcile(world.owner)
    (standing,) = [each for each in found if network in (None, each.network.name)]
    assert not standing.trouble
    return standing.waiting, standing.unreported


async def test_an_honest_fleet_is_on_record_and_raises_no_alarm(world, tmp_path):
    owner, agent = world.owner, world.agent()
    await world.spend("5", reason="=1+1")
    asked = await approvals.approve(owner, await world.request(await world.spend("60")))
    await approvals.outcome(owner, asked)
    await approvals.deny(owner, await world.request(await world.spend("70")), "No")
    await wallets.set_limits(owner, agent.id, None, {world.usdc.id: Limit(USDC, 2 * USDC)})
    await wallets.withdraw(owner, await wallets.plan_withdrawal(owner, agent.id, None, "9", "USDC"))
    world.kill()
    await send(world, wallet_codec.WALLET.refuel(world.wallet(), 1000))
    starter = EvmKey.generate()
    world.anvil.call("anvil_setBalance", starter.address, hex(10**18))
    await wallets.change(owner, agent.id, None, [Arm(starter.address, 7, 0, 60)])
    world.anvil.call("evm_increaseTime", 600)
    world.anvil.call("evm_mine")
    await send(world, wallet_codec.WALLET.restart(world.wallet(), PAYEE, PAYEE), starter)
    await freezing.freeze(owner, [agent])

    assert await counts(world) == await counts(world) == (0, 0)
    assert not alarms.standing(owner)
    causes = [e.summary.rpartition(", ")[2] for e in logged(world, "outflow")]
    assert causes[-4:] == [
        "as you ordered.",
        "from its signer's fee budget.",
        *["from its restart reserve."] * 2,
    ]
    await fleet.forget(owner, agent.id)
    listed = (await world.corral("audit", "--agent", "Scout", "--limit", 99, "--json")).json
    assert {(e["kind"], e["authority"], e["amount"]) for e in listed} >= {
        *[("request", "agent", "5"), ("paid", "ledger", "5"), ("approved", "owner", "60")],
        *[("paid", "ledger", "60"), ("denied", "device", "70"), ("limits", "owner", "")],
        *[("withdrawal", "owner", "9"), ("freeze", "device", ""), ("freeze", "ledger", "")],
        *[("signer", "ledger", ""), ("recovery", "owner", ""), ("membership", "owner", "")],
    }
    assert logged(world, "approved")[0].actor == f"device {owner.keys.device.id[:16]}"

    written = (await world.corral("audit", "export", tmp_path / "log.csv", "--json")).json
    elsewhere = {"CORRAL_HOME": str(tmp_path / "nothing")}
    arguments = "audit", "verify", tmp_path / "log.csv", "--owner", written["owner"]
    checked = await run("corral", *arguments, env=elsewhere)
    assert checked.status == 0 and written["head"] in checked.out
    assert not (tmp_path / "nothing").exists()


async def test_a_stolen_signer_or_owner_key_raises_the_alarm(world, monkeypatch):
    owner = world.owner
    first, second = [await world.request(await world.spend(each)) for each in ("60", "70")]
    await steal(world, 3)
    await steal(world, 4, first.id)  # a known id, on other terms
    assert await counts(world) == (0, 2)
    (alarm,) = alarms.standing(owner)
    assert alarm.severe and f"4 USDC for {THIEF}" in alarm.text and "USDC" not in alarm.title
    alarms.dismiss(owner, "outflow")
    assert await counts(world) == (0, 2) and not alarms.standing(owner)

    await approvals.deny(owner, second)
    limit = {world.usdc.id: Limit(100 * USDC, 500 * USDC)}
    await wallets.set_limits(owner, second.agent_id, None, limit)
    await steal(world, 70, second.id, PAYEE)  # the very terms that were denied
    assert await counts(world) == (0, 3) and alarms.standing(owner)
    alarms.dismiss(owner, "outflow")

    # A report that is only late raises nothing for a while, and then only until it arrives.
    await world.spend("6")
    late = await world.request(await world.spend("2"))
    world.kill()
    await owner.links.hang_up(late.agent_id)
    owner.store.save_request(
        replace(late, reported=replace(late.reported, state=State.PENDING), entry=None)
    )
    owner.store.update_agent(late.agent_id, cursor=Cursor())
    assert await counts(world) == (1, 3) and not alarms.standing(owner)
    with monkeypatch.context() as patch:
        patch.setattr(reconciling, "PATIENCE", 0)
        assert await counts(world) == (0, 4)
    assert "has not answered" in alarms.standing(owner)[0].text
    await world.restart()
    assert await counts(world) == (0, 3) and not alarms.standing(owner)

    # What a reorg takes back is not held against the daemon.
    world.kill()
    before = world.anvil.call("evm_snapshot")
    await steal(world, 1)
    assert await counts(world) == (1, 3)
    world.anvil.call("evm_revert", before)
    world.anvil.call("anvil_mine", 3)
    assert await counts(world) == (0, 3)

    custody = await owner.custody(late.reported.payment.network)
    await custody.change(owner.keys.owner, world.wallet(), [Withdraw(world.usdc.id, THIEF, 8)], str)
    done = await world.corral("audit", "reconcile", "--json")
    assert (done.status, done.json[0]["unreported"]) == (1, 4)
    assert "your 24 words" in (await world.corral("alarms")).out

    trips, post = [], rpc._post
    monkeypatch.setattr(rpc, "_post", lambda *given: trips.append(1) or post(*given))
    starts = {"0x" + secrets.token_hex(20): 0 for _ in range(999)} | {world.wallet(): 1}
    found = [f async for each in outflows.stretches(custody.network, starts) for f in each.outflows]
    assert [each.amount for each in found if each.to == THIEF] == [3 * USDC, 4 * USDC, 8]
    assert len(trips) == 5


async def test_a_treasury_on_xahau_is_reconciled_too(tmp_path, anvil, monkeypatch):
    async with playground(tmp_path, anvil, xahau=True) as world:
        owner, agent, network = world.owner, world.agent(), world.xahau
        ours, token = wallets.own_address(owner, network), network.assets[1]
        await asyncio.gather(
            world.spend("2", "XAH", ours, network=network.name, tag=0),
            world.spend("0.5", token.symbol, ours, network=network.name),
        )
        plan = await wallets.plan_withdrawal(owner, agent.id, network.name, "3", "XAH", tag=7)
        await wallets.withdraw(owner, plan)
        assert await counts(world, network.name) == (0, 0)
        assert sorted(e.amount for e in logged(world, "paid")) == ["0.5", "2"]
        assert [e.amount for e in logged(world, "outflow")][-1:] == ["3"]

        script = await loader.open_treasury(
            network, world.treasury(), signer(world), tmp_path / "x"
        )
        try:
            identity = await script.identity()
            await identity.do(treasury_codec.refuelling(world.treasury(), identity.address, 50))
            terms = {"network": network.name, "asset": token.id, "amount": 125 * 10**6, "to": ours}
            await script.send(Order(Payment(id=secrets.token_hex(32), **terms)))

            async def seen():
                return await counts(world, network.name) == (0, 1)

            await until(seen)
        finally:
            await script.close()
        assert f"1.25 {token.symbol} for {ours}" in alarms.standing(owner)[0].text
        assert "fee budget" in logged(world, "outflow")[-1].summary

        # From before the node's history, and in stretches that part a payment from its Invoke.
        monkeypatch.setattr(xahau_outflows, "_MOST", 1)
        parts = [each async for each in xahau_outflows.stretches(network, {world.treasury(): 0})]
        assert len(parts) > 5 and [each.gap for each in parts[:2]] == [True, False]
        assert len([flow for each in parts for flow in each.outflows if flow.id]) == 3

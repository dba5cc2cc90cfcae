import asyncio
import random
import time

import pytest
from msgspec.structs import replace

from corral.model.brakes import Brake, Brakes, Rule
from corral.model.changes import RaiseLimit
from corral.model.errors import CorralError
from corral.model.limits import DAY, Limit, Window
from corral.model.spends import Step
from corral.owner import alarms, checking, freezing
from corral.owner.memory import checkpoints
from corral.owner.policy import applying, brake_book, brakes, ceilings
from corral.owner.policy.templates import Template
from corral.protocol.brakes import SetBrakes
from corral.sdk import Agent
from support.lez import running_lez
from support.recovery import destroy, recover, spare_fixture  # noqa: F401
from support.treasuries import shielding
from support.world import PAYEE, USDC, playground, until


async def set_brakes(world, **rules):
    plans = await applying.plan(world.owner, [world.agent()], Template("", brakes=Brakes(**rules)))
    (applied,) = await applying.apply(world.owner, plans)
    return applied


async def view(world, agent=None):
    return await checking.current_view(world.owner, world.agent(agent).id, None)


async def frozen(world):
    return (await view(world)).frozen


def titles(world):
    return [alarm.title for alarm in alarms.standing(world.owner)]


async def test_the_daemon_trips_each_brake_before_the_next_payment(world):
    await set_brakes(world, burst=Rule(4, 600), failures=Rule(1, 600), near_limit=Rule(2, 600))
    with pytest.raises(CorralError):  # a device alone loosens nothing
        looser = replace(world.agent().info.brakes, brakes=Brakes(), revision=2**60)
        await (await world.owner.links.get(world.agent().id)).call(SetBrakes(looser))
    await world.owner.links.hang_up(world.agent().id)
    for _ in range(2):
        await world.spend("1")
    await world.restart()
    spends = await asyncio.gather(*(world.spend("1") for _ in range(6)))
    assert world.balance() <= 4 * USDC and sum(s["state"] == "failed" for s in spends) >= 4
    await until(lambda: frozen(world))
    assert "The burst brake stopped scout" in (await world.corral("alarms")).out
    shown = (await world.corral("brakes", "scout", "--json")).json
    assert "more than 4 payments within 10 minutes" in shown["tripped"]
    assert titles(world) == ["The burst brake stopped scout"]

    await freezing.unfreeze(world.owner, [world.agent()])
    states = [(await world.spend(amount))["state"] for amount in ("49", "1", "45", "50")]
    assert states == ["settled", "settled", "settled", "failed"]
    await until(lambda: frozen(world))
    assert world.agent().info.trip.brake is Brake.NEAR_LIMIT

    await freezing.unfreeze(world.owner, [world.agent()])
    grumpy = "0x" + "44" * 20
    world.anvil.call("anvil_setCode", grumpy, "0x60006000fd")
    for _ in range(2):
        await world.spend("0.01", "ETH", grumpy)
    assert (await world.spend("1"))["problem"]["code"] == "frozen"
    await until(lambda: frozen(world))
    logged = " ".join(each.summary for each in world.owner.store.entries(kind="brakes", limit=20))
    assert all(f"{brake.label.lower()} brake tripped" in logged for brake in Brake)


async def test_a_recovered_agent_keeps_its_counts_and_gets_newer_brakes(world, spare):
    await world.spend("1")
    await checkpoints.backup(world.owner, agent_id := world.agent().id)
    destroy(world)
    assert (await set_brakes(world, burst=Rule(1, 600))).queued
    await recover(world.owner, spare, agent_id, force=True)
    await until(lambda: not brake_book.undelivered(world.owner.store, world.agent()))
    with Agent(spare.daemons[-1].home) as agent:
        assert (await asyncio.to_thread(agent.spend, "1", "USDC", PAYEE))["state"] == "failed"
    await until(lambda: frozen(world))


async def test_a_daemon_keeps_to_a_raise_on_lez(tmp_path, monkeypatch):
    with running_lez(tmp_path / "bin", monkeypatch) as sequencer:
        async with shielding(sequencer, tmp_path / "state") as held:
            await held.change(RaiseLimit("LEZ", 7, 20, int(time.time()) + 3600))
            assert (await held.pay(held.payment(6))).step is Step.SETTLE
            assert (await held.view()).holdings["LEZ"].usual == held.limit(5, 12).limit
            await held.change(RaiseLimit("LEZ", 7, 20, int(time.time())))
            assert (await held.pay(held.payment(6))).step is Step.ASK


async def test_the_window_stops_a_daemon_that_ignores_its_brakes_and_sounds_the_ceiling(world):
    owner, agent_id = world.owner, world.agent().id
    ceilings.save(owner, "USDC", ceilings.Ceiling.parse(owner, " usdc", "2.5", "1d"))
    await owner.start()
    await owner.links.get(agent_id)
    await until(lambda: owner.store.fact(f"brakes_start/{agent_id}", list, []))
    # A daemon's own word on its brakes counts only with the owner's signature.
    forged = replace(brake_book.kept(owner.store, agent_id), brakes=Brakes(Rule()), revision=9)
    liar = replace(world.agent(), info=replace(world.agent().info, brakes=forged))
    assert brakes.of(owner, liar) == Brakes()

    brake_book.write(owner.store, owner.keys.owner, agent_id, Brakes(Rule(2, 600)))  # not sent
    for _ in range(3):
        assert (await world.spend("1"))["state"] == "settled"
    await until(lambda: len(titles(world)) == 2 and world.agent().frozen)
    assert "The fleet has passed its USDC ceiling on test networks" in titles(world)
    assert "did not stop" in brakes.tripped(owner, world.agent()).text

    await until(lambda: not owner.in_hand)
    await freezing.unfreeze(owner, [world.agent()])
    await world.spend("1")
    await until(lambda: len(titles(world)) == 1)
    assert not await frozen(world)

    world.anvil.call("evm_setAutomine", False)
    flying = await world.spend("7", wait=0)
    await world.request(flying)
    assert ceilings.use(owner, ceilings.find(owner, "usdc")).test == 11 * USDC


async def test_templates_raises_replays_and_duplicates_from_the_command_line(tmp_path, anvil):
    async with playground(tmp_path, anvil, ("scout", "scribe")) as world:
        asked = [await world.spend(amount) for amount in ("60", "60", "60", "70", "80", "5")]
        lines = (await world.corral("pending")).out
        assert "3 x 60 USDC" in lines and lines.count("scout") == 3
        denied = await world.corral("deny", asked[1]["id"], "--duplicates", "--json", "-y")
        assert {each["id"] for each in denied.json} == {each["id"] for each in asked[:3]}
        assert "Denied 2" in (await world.corral("deny", "--all", "--agent", "scout", "-y")).out
        replay = await world.corral("replay", "scout", "usdc", "--per-payment", "75")
        assert "4 (185 USDC) would have gone through" in replay.out
        assert "3 payments that you denied" in replay.out

        lift = "raise", "scout", "USDC", "--per-payment", "100", "--for", "1h", "-y"
        assert "Then: 50 USDC a payment" in (await world.corral(*lift)).out
        assert (await world.spend("90"))["state"] == "settled"
        saved = (await world.corral("template", "save", "Mine", "scout", "--json")).json
        assert saved["limits"]["USDC"]["per_payment"] == "50", "the raise is no part of it"
        edit = await world.corral("limits", "scout", "USDC", "--per-period", "300")
        assert edit.err.rstrip().count("50 USDC a payment, 300 USDC a day") == 1, "nor of an edit"
        anvil.call("evm_increaseTime", 3700)
        anvil.call("evm_mine")
        assert (await world.spend("90"))["state"] == "pending"

        world.kill("scribe")
        apply = "template", "apply", " CAREFUL", "scout", "scribe"
        unconfirmed = await world.corral(*apply)
        assert unconfirmed.status == 1 and "5 USDC a payment" in unconfirmed.err
        applied = (await world.corral(*apply, "--json", "-y")).json
        assert [(each["applied"], each["queued"]) for each in applied] == [(1, 0), (1, 1)]
        holding = (await view(world, "scribe")).holdings[world.usdc.id]
        assert holding.limit == Limit(5 * USDC, 25 * USDC)
        world.daemon("scribe").start()
        await world.daemon("scribe").ready()
        await world.owner.links.renew(world.agent("scribe").id)
        assert world.agent("scribe").info.brakes.brakes.burst == Rule(30, 600)


async def test_the_replay_s_window_is_the_contract_s(world):
    window, dice = Window(DAY), random.Random(1)
    for _ in range(20):
        world.anvil.call("evm_increaseTime", dice.randrange(DAY // 3))
        await world.spend(str(amount := dice.randint(1, 9)))
        seen = await view(world)
        window.charge(seen.time, amount * USDC)
        assert window.spent(seen.time) == seen.holdings[world.usdc.id].spent

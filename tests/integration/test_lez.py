"""A shielded account, against a stand-in of LEZ's `wallet` program."""

from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from corral.keys.evm import EvmKey
from corral.ledgers import loader
from corral.ledgers.interface import Order, quietly
from corral.model.addresses import parse_lez_address
from corral.model.changes import Thaw, Withdraw
from corral.model.errors import CorralError
from corral.model.limits import Cause, Limit
from corral.model.spends import Outcome, Problem, Spend, State, Step
from corral.owner import approvals, checking, freezing, lez, networks, wallets
from corral.owner.doctor import lez as doctor
from corral.owner.memory import checkpoints
from corral.owner.records import Request
from corral.protocol.lez import ShowLez
from corral.sdk import Agent
from support.lez import new_id, running_lez
from support.recovery import destroy, recover, spare_fixture  # noqa: F401
from support.treasuries import shielding
from support.world import until

NPK, VPK = "ab" * 32, "02" + "cd" * 32
STRANGER = f"lez:{NPK}:{VPK}"


@pytest.fixture(autouse=True)
def sequencer(tmp_path, monkeypatch):
    with running_lez(tmp_path / "bin", monkeypatch) as running:
        yield running


@pytest.fixture
async def held(sequencer, tmp_path):
    async with shielding(sequencer, tmp_path / "state") as wallet:
        yield wallet


async def news_of(held, order):
    return (await held.keeper.track([order], deep=True))[0]


def test_addresses_are_read_as_the_wallet_prints_them():
    printed = f"With npk {NPK}\nWith vpk {VPK}", f"--to-npk {NPK} --to-vpk {VPK}", STRANGER.upper()
    assert {parse_lez_address(text) for text in printed} == {STRANGER}
    name = new_id()
    assert parse_lez_address(f" public/ {name}") == f"Public/{name}"
    for text in (f"Private/{name}", name, NPK, f"{VPK}:{NPK}"):
        with pytest.raises(CorralError, match="not an address on LEZ"):
            parse_lez_address(text)


async def test_deposits_are_joined_and_plain_failures_cost_nothing(sequencer, tmp_path):
    async with shielding(sequencer, tmp_path / "state", deposits=(2, 2, 3)) as held:
        unopened = held.payment(1, f"Public/{new_id()}")
        assert (await held.pay(unopened)).problem is Problem.NOT_OPENED
        sequencer.proofs_work = False
        assert (await held.pay(held.payment(1))).problem is Problem.REJECTED
        sequencer.proofs_work = True
        (held.home / "lez/storage.json").write_text("")  # as a run leaves it that is killed
        await held.treasury.view()
        assert (await held.pay(held.payment(5, STRANGER))).step is Step.SETTLE
        assert (sequencer.balance(STRANGER), await held.spent()) == (5, 5)

        await held.custody.freeze(held.keys, held.address, [held.address])
        await held.change(Withdraw("LEZ", home := sequencer.payee(), None))
        assert (sequencer.balance(home), sequencer.balance(held.address)) == (2, 0)


async def test_an_approval_is_for_exactly_one_payment_and_only_test_networks(held, tmp_path):
    order = await held.approved(held.payment(50))
    for other in ({"amount": 51}, {"to": STRANGER}, {"id": "0" * 64}):
        altered = Order(replace(order.payment, **other), order.approval)
        assert (await held.pay(altered)).problem is Problem.REJECTED
    with pytest.raises(CorralError, match="test networks alone"):
        await loader.open_treasury(replace(held.network, testnet=False), "", held.signer, tmp_path)


async def test_the_words_give_the_same_account_and_the_check_sees_another_version(sequencer, held):
    assert await held.custody.create(held.keys, "scout", [], quietly) == held.found
    sequencer.programs = "newer ones"
    assert (
        await held.treasury.obey(ShowLez(held.network, check=True))
    ).fault == "lez_other_version"


async def test_lost_replies_and_late_transactions_pay_once(sequencer, held):
    sequencer.lose_replies = 1
    assert (await held.pay(held.payment(3, STRANGER))).step is Step.SETTLE

    sequencer.mempool, order = [], Order(held.payment(4, STRANGER))
    await held.treasury.send(order)
    await until(lambda: len(sequencer.mempool) >= 2)
    late, sequencer.mempool = sequencer.mempool, None
    for each in late:
        sequencer.include(*each)
    assert (await held.pay(order)).step is Step.SETTLE
    assert sequencer.balance(STRANGER) == 7


async def test_a_freeze_ends_a_proof_and_voids_what_it_may_have_sent(sequencer, held):
    sequencer.proofs_end.clear()
    order, queued = await held.approved(held.payment(50, STRANGER)), Order(held.payment(5))
    await held.treasury.send(order)
    await sequencer.proving(1)
    assert (await held.treasury.send(queued)).problem is Problem.IN_LINE
    await held.treasury.upkeep(freeze=True)
    await sequencer.proving(2)
    assert not psutil.pid_exists(sequencer.provers[0])
    assert (await news_of(held, order)).step is Step.LOSE
    standing = await held.custody.standing(held.address, [order.payment])
    assert (standing.entries[0].outcome, standing.lapse(order.approval)) == (Outcome.UNUSED, None)
    await held.change(Thaw())
    sequencer.proofs_end.set()
    assert [(await held.pay(each)).step for each in (order, queued)] == [Step.CANCEL] * 2
    assert (sequencer.balance(held.address), await held.spent()) == (1000, 0)


async def test_a_checkpoint_that_missed_a_payment_never_pays_it_again(sequencer, held, tmp_path):
    approved = await held.approved(held.payment(50, STRANGER))
    held.checkpoint(tmp_path / "new")  # before it has even seen the deposit
    missed = held.payment(5, STRANGER)
    assert [(await held.pay(each)).step for each in (missed, approved)] == [Step.SETTLE] * 2
    new = await held.elsewhere(signer := EvmKey.generate(), tmp_path / "new")
    try:
        await held.change(held.naming(signer, 1))
        assert (await held.pay(missed, new)).problem is Problem.FROZEN
        await held.change(Thaw())
        assert (await held.pay(missed, new)).cause is Cause.NO_LIMIT
        unknown = await new.send(approved)
        assert (unknown.step, unknown.problem) == (Step.LOSE, Problem.UNTRACEABLE)
        assert await held.custody.balance(held.address) == 945

        # Taking it back cannot make it unpaid.
        await held.custody.cancel(held.keys, held.address, approved.payment)
        (entry,) = (await held.custody.standing(held.address, [approved.payment])).entries
        said = Spend(payment=approved.payment, state=State.UNKNOWN, created=0, deadline=0)
        shown = Request(agent_id="", reported=said, approval=approved.approval, entry=entry)
        assert (shown.state, shown.spend.problem) == (State.UNKNOWN, Problem.UNTRACEABLE)
        assert not shown.live and await new.send(approved) == unknown
    finally:
        await new.close()


async def test_an_agent_pays_through_a_kill_and_a_recovery(sequencer, world, spare):
    owner, agent = world.owner, world.agent()
    with pytest.raises(CorralError, match="test networks alone"):
        await networks.add(owner, "lez", [sequencer.url], lez=True)
    await networks.add(owner, "lez", [sequencer.url], lez=True, testnet=True, block_seconds=0.05)
    hidden = sequencer.program.rename(sequencer.program.with_name("hidden"))
    with pytest.raises(CorralError, match="not on the agent's machine"):
        await wallets.create(owner, agent.id, "lez", {})
    hidden.rename(sequencer.program)
    made = await world.corral(
        "wallet", "create", "scout", "--network", "lez", "--limit", "LEZ", 5, 12, "--yes"
    )
    assert all(part in made.out for part in ("--to-npk", "daemon's word", "stand-in")), made.err
    address = owner.wallet(agent.id, "lez").address
    sequencer.pay(address, 100)

    sequencer.proofs_end.clear()
    await world.spend("5", "LEZ", STRANGER, key="first", wait=0)
    await sequencer.proving(1)
    big = await world.spend("20", "LEZ", STRANGER, key="big")
    assert big["state"] == "pending"
    assert (await world.spend("1"))["state"] == "settled"
    first = await world.sdk("request", "first")
    assert (first["state"], first["problem"]["code"]) == ("approved", "proving")
    await until(lambda: owner.store.request(agent.id, first["id"]))
    await world.restart()
    sequencer.proofs_end.set()
    assert (await world.sdk("request", "first", wait=40))["tx"] in sequencer.included
    assert len(sequencer.provers) == 1

    await checkpoints.backup(owner, agent.id)
    request = await approvals.approve(owner, await world.request(big))
    later = await world.spend("4", "LEZ", STRANGER, key="later")
    await until(lambda: owner.store.request(agent.id, later["id"]).reported.state == "settled")
    await checking.confirm(owner, owner.agent(agent.id))
    assert owner.store.request(agent.id, request.id).state is State.SETTLED
    assert [each.code for each in await doctor.findings(owner, 20)] == ["lez"]

    destroy(world)
    (frozen,) = await freezing.freeze(owner, [owner.agent(agent.id)])
    assert "not its LEZ account" in frozen.summary
    assert len(lez.recovery_phrase(owner, agent.id).split()) == 24
    await recover(owner, spare, agent.id, force=True)
    view = await checking.current_view(owner, agent.id, "lez")
    holding = view.holdings["LEZ"]
    assert (view.frozen, holding.balance, holding.spent) == (True, 71, 9)
    assert holding.limit == Limit(5, 12)
    await freezing.unfreeze(owner, [owner.agent(agent.id)])
    with Agent(Path(owner.agent(agent.id).info.home)) as harness:
        for amount, key in (("4", "later"), ("20", "big"), ("3", "new")):
            assert harness.spend(amount, "LEZ", STRANGER, key=key)["state"] == "settled"
    assert sequencer.balance(STRANGER) == 32

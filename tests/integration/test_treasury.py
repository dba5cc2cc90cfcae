"""What every ledger's `Treasury` and `Custody` must do."""

import pytest
from msgspec.structs import replace

from corral.keys.device import DeviceKeys
from corral.keys.evm import EvmKey
from corral.ledgers import loader
from corral.ledgers.interface import Order, SetDeviceAccount, quietly
from corral.model.changes import RaiseLimit, SetAllowList, SetDevice, SetPayee, Thaw, Withdraw
from corral.model.errors import CorralError
from corral.model.limits import Cause
from corral.model.networks import LEZ, XAHAU, Network
from corral.model.simulations import Party
from corral.model.spends import Outcome, Problem, Step
from support.anvil import running_anvil
from support.lez import running_lez
from support.treasuries import holding, shielding
from support.world import until
from support.xahau import payment, running_xahau


@pytest.fixture(params=["evm", XAHAU, LEZ])
async def held(request, tmp_path, monkeypatch):
    if request.param == LEZ:
        with running_lez(tmp_path / "bin", monkeypatch) as sequencer:
            async with shielding(sequencer, tmp_path) as wallet:
                yield wallet
        return
    if request.param == XAHAU:
        async with running_xahau(tmp_path / "node") as node, node.closing():

            async def pay(to, units):
                sent = await node.sender(node.genesis).submit(to, payment(to, units))
                assert sent.ok

            network = replace(node.network, fee_cap=10**6)
            async with holding(network, tmp_path, pay) as wallet:
                yield wallet
        return
    with running_anvil() as anvil:

        async def give(to, units):
            anvil.call("anvil_setBalance", to, hex(units))

        network = Network(
            name="local",
            label="Local",
            chain_id=await loader.chain_id(anvil.url),
            nodes=(anvil.url,),
            confirmations=1,
            block_seconds=0.2,
        )
        async with holding(network, tmp_path, give) as wallet:
            yield wallet


async def test_limits_hold_and_an_id_pays_once(held, tmp_path):
    first = held.payment(5)
    paid = await held.pay(first)
    assert paid.step is Step.SETTLE
    over = replace(held.payment(5), amount=held.units(5) + 1)
    assert (await held.pay(over)).cause is Cause.PER_PAYMENT
    rival = Order(held.payment(4))
    assert (await held.treasury.assess(Order(held.payment(4)), [rival])).cause is Cause.PER_PERIOD
    assert (await held.pay(rival)).step is Step.SETTLE
    assert (await held.pay(held.payment(4))).cause is Cause.PER_PERIOD
    await held.change(held.limit(5, 10, "2d"))
    assert await held.spent() == held.units(9)

    # A daemon that has lost its records.
    again = await held.elsewhere(held.signer, tmp_path / "new")
    try:
        repeated = await held.pay(first, again)
        assert (repeated.step, repeated.tx) == (Step.SETTLE, paid.tx)
        reused = await held.pay(replace(first, amount=1), again)
        assert reused.problem is Problem.KEY_REUSED
        assert await held.spent() == held.units(9)
    finally:
        await again.close()


async def test_approvals_pay_in_any_order_until_cancelled_lapsed_or_frozen(held):
    first, second, cancelled, voided = [await held.approved(held.payment(50)) for _ in range(4)]
    assert [(await held.pay(each)).step for each in (second, first)] == [Step.SETTLE] * 2
    assert await held.spent() == 0
    assert (await held.pay(await held.approved(held.payment(5000)))).problem is Problem.FUNDS
    assert (await held.pay(await held.approved(held.payment(50), -1))).step is Step.EXPIRE

    await held.custody.cancel(held.keys, held.address, cancelled.payment)
    assert (await held.pay(cancelled)).step is Step.CANCEL
    payments = [each.payment for each in (first, cancelled, voided)]
    entries = (await held.custody.agreed_standing(held.address, payments)).entries
    assert [each.outcome for each in entries] == [Outcome.PAID, Outcome.CANCELLED, Outcome.UNUSED]

    async def frozen_by_signer():
        return not await held.treasury.upkeep(freeze=True)

    await until(frozen_by_signer)
    assert (await held.pay(held.payment(2))).problem is Problem.FROZEN
    await held.change(Thaw())
    assert (await held.pay(voided)).problem is Problem.VOID
    assert (await held.pay(held.payment(2))).step is Step.SETTLE


async def test_a_new_signer_takes_over_what_is_spent_and_no_approval(held, tmp_path):
    await held.pay(held.payment(5))
    approved, signer = await held.approved(held.payment(50)), EvmKey.generate()
    await held.change(held.naming(signer, 1))
    with pytest.raises(CorralError):
        await held.change(held.naming(held.signer, 1))
    view = await held.view()
    assert (view.signer, view.epoch) == (signer.address, 2)
    assert (await held.pay(held.payment(2))).problem is Problem.REVOKED
    new = await held.elsewhere(signer, tmp_path / "new")
    try:
        assert (await held.pay(approved, new)).problem is Problem.VOID
        assert (await held.pay(held.payment(2), new)).step is Step.SETTLE
        assert await held.spent() == held.units(7)
    finally:
        await new.close()


# No ledger could enforce these on LEZ.
@pytest.mark.parametrize("held", ["evm", XAHAU], indirect=True)
async def test_an_allow_list_and_a_raise_bind_the_signer(held):
    custody, coin = held.custody, held.network.coin.id
    friend, second, third, stranger = (held.payment(6) for _ in range(4))
    listed = [SetPayee(each.to) for each in (friend, second, third)]
    device = DeviceKeys.generate(held.keys, "laptop")
    enrolment = device.evm.address, True, held.network.fee_float
    account, on_xahau = held.account_of(device.evm), held.network.ledger == XAHAU
    end = (await held.view()).time + 3600
    await held.change(
        *listed,
        listed[0],
        SetDeviceAccount(*enrolment, account) if on_xahau else SetDevice(*enrolment),
        RaiseLimit(coin, held.units(7), held.units(20), end),
    )
    await custody.restrict(device, held.address, listed[:1], on=True)
    assert set(await custody.listed(held.address)) == set(listed[1:])
    view = await held.view()
    raised = view.holdings[coin]
    assert view.allow_list
    assert (raised.limit, raised.raised_until) == (held.limit(7, 20).limit, end)
    assert raised.unraised == held.limit(5, 12).limit

    for off_list in (friend, stranger):
        news = await held.pay(off_list)
        assert (news.step, news.cause) == (Step.ASK, Cause.PAYEE)
    foreseen = await custody.simulate(held.address, view.owner, stranger)
    moved = {each.party: each.units for each in foreseen.movements}
    assert moved == {Party.WALLET: -stranger.amount, Party.PAYEE: stranger.amount}
    assert (await custody.simulate(held.address, view.owner, held.payment(5000))).passes is False
    assert (await held.pay(await held.approved(stranger))).step is Step.SETTLE
    assert [(await held.pay(each)).step for each in (second, third)] == [Step.SETTLE] * 2

    await held.change(SetAllowList(False), RaiseLimit(coin, 0, 0, 0))
    assert (await held.view()).holdings[coin].raised_until == 0
    assert (await held.pay(held.payment(2))).cause is Cause.PER_PERIOD
    await held.change(RaiseLimit(coin, 0, held.units(20), end))
    assert (await held.pay(held.payment(2))).step is Step.SETTLE
    await held.change(held.limit(5, 12))
    assert (await held.pay(held.payment(2))).cause is Cause.PER_PERIOD


# LEZ has no list of wallets or devices. test_lez.py has what stands in their place.
@pytest.mark.parametrize("held", ["evm", XAHAU], indirect=True)
async def test_a_device_freezes_and_the_words_alone_find_and_empty_it(held):
    custody, device = held.custody, DeviceKeys.generate(held.keys, "laptop")
    second = await custody.create(held.keys, "scribe", [held.naming(held.signer, 0)], quietly)
    assert await custody.create(held.keys, "scout", [], quietly) == held.found
    enrolment = device.evm.address, True, held.network.fee_float
    on_xahau = held.network.ledger == XAHAU
    account = held.account_of(device.evm)
    await held.change(SetDeviceAccount(*enrolment, account) if on_xahau else SetDevice(*enrolment))
    assert await custody.knows_device(second.factory, device.evm.address)
    both = [held.address, second.address]
    await custody.freeze(device, second.factory, both)
    assert [view.frozen for view in await custody.views(second.factory, both)] == [True, True]
    await held.change(SetDevice(device.evm.address, False))
    with pytest.raises(CorralError):
        await custody.cancel(device, second.address, held.payment(1))

    for record in (bytes(range(200)) * 3, b"shorter"):
        await custody.write_record(held.keys, replace(held.found, record=record))
        assert await custody.discover(held.keys) == [replace(held.found, record=record), second]

    before = await custody.balance(account)
    everything = await custody.balance(held.address)
    await held.change(Withdraw(held.network.coin.id, account, None))
    assert await custody.balance(account) - before == everything > held.units(999)
    assert await custody.balance(held.address) == 0

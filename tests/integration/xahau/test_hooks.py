from decimal import Decimal
from pathlib import Path

import pytest

from corral.ledgers.xahau import ids
from corral.ledgers.xahau.addresses import account_id
from corral.ledgers.xahau.hooks import hook_parameters, set_hook
from corral.ledgers.xahau.xfl import to_xfl
from corral.model.errors import CorralError
from corral.sandbox.xahau import guard
from support.xahau import NAMESPACE, XAH, compile_hook, invoke
from support.xahau import xahau as xahau


@pytest.fixture
def probe():
    return compile_hook(Path(__file__).with_name("probe.c"))


async def test_emissions_land_a_ledger_later_and_call_back(xahau, probe):
    issuer = await xahau.issuer()
    holder, caller, nobody = [await xahau.account(drops) for drops in (100 * XAH, 9 * XAH, 0)]
    await xahau.trust(holder, issuer, 10)
    await xahau.trust(caller, issuer)
    await xahau.install(holder, probe)
    evr = to_xfl(Decimal(2)).to_bytes(8) + ids.currency_id("EVR") + account_id(issuer.address)
    for payee, amount, result in [
        (caller, (5).to_bytes(8), "tesSUCCESS"),
        (nobody, (5).to_bytes(8), "tecNO_DST_INSUF_NATIVE"),
        (caller, evr, "tesSUCCESS"),
    ]:
        order = invoke(holder.address, TO=account_id(payee.address), AMOUNT=amount)
        parent = await xahau.must(caller, order)
        assert parent.fee == 10 + 28 + len(amount) + guard.check(probe).hook
        assert await xahau.client.emissions(parent) == [(parent.emitted[0], None, False)]
        async with xahau.closing():
            ((_, paid, _),) = await xahau.client.follow(parent)
        assert (paid.result, paid.ledger) == (result, parent.ledger + 1)
        assert (paid.fee, paid.tx["DestinationTag"]) == (10 + guard.check(probe).cbak, 0)
        noted = await xahau.client.hook_state(holder.address, NAMESPACE, bytes.fromhex(paid.hash))
        assert noted == bytes([not paid.ok])
    assert paid.delivered.value == "2.5"


async def test_a_loop_past_its_guard_rolls_back_and_keeps_nothing(xahau, probe):
    holder, caller = await xahau.account(), await xahau.account()
    await xahau.install(holder, probe)
    outcome = await xahau.send(caller, invoke(holder.address, SPIN=(9).to_bytes(4)))
    assert (outcome.result, outcome.executions[0].code) == ("tecHOOK_REJECTED", -16)
    assert await xahau.client.namespace(holder.address, NAMESPACE) == {}
    await xahau.must(caller, invoke(holder.address, SPIN=(3).to_bytes(4)))
    assert len(await xahau.client.namespace(holder.address, NAMESPACE)) == 1
    removal = {"TransactionType": "SetHook", "Hooks": [{"Hook": {"CreateCode": "", "Flags": 3}}]}
    await xahau.must(holder, removal)
    assert (await xahau.client.account(holder.address)).owner_count == 0


async def test_foreign_state_needs_a_grant(xahau, probe):
    writer, keeper, caller = [await xahau.account() for _ in range(3)]
    await xahau.install(writer, probe)
    order = invoke(writer.address, FOREIGN=account_id(keeper.address), SPACE=NAMESPACE)
    for granted, code, value in [(caller, -34, None), (writer, 5, b"hello")]:
        grant = {"HookHash": ids.hook_hash(probe), "Authorize": granted.address}
        await xahau.install(keeper, probe, HookGrants=[{"HookGrant": grant}])
        assert (await xahau.must(caller, order)).executions[0].code == code
        assert await xahau.client.hook_state(keeper.address, NAMESPACE, b"key") == value


async def test_a_weak_hook_runs_only_if_its_account_pays(xahau, probe):
    informed, sender, payee = [await xahau.account() for _ in range(3)]
    await xahau.install(informed, probe, on=["Remit"], Flags=5)
    remit = {"TransactionType": "Remit", "Destination": payee.address, "Inform": informed.address}
    assert not (await xahau.must(sender, remit)).executions
    await xahau.must(informed, {"TransactionType": "AccountSet", "SetFlag": 11})
    before = await xahau.balance(informed.address)
    outcome = await xahau.must(sender, remit)
    assert (outcome.fee, outcome.executions[0].words) == (10, b"weak")
    assert await xahau.balance(informed.address) == before - guard.check(probe).hook


async def test_a_failed_transaction_takes_its_emission_back(xahau, probe):
    holder, caller = await xahau.account(), await xahau.account()
    await xahau.install(holder, probe, on=["Payment"])
    asked = hook_parameters({"TO": account_id(caller.address), "AMOUNT": (5).to_bytes(8)})
    too_much = {"TransactionType": "Payment", "Destination": holder.address, "Amount": str(10**12)}
    outcome = await xahau.send(caller, too_much | {"HookParameters": asked})
    assert (outcome.result, outcome.emitted) == ("tecUNFUNDED_PAYMENT", ())
    assert outcome.executions[0].accepted


async def test_code_that_breaks_the_rules_is_not_installed(xahau, probe):
    with pytest.raises(CorralError) as refusal:
        custom_section = b"\0\2\1x"
        tx = set_hook(probe + custom_section, NAMESPACE, ["Invoke"], {})
        await xahau.send(await xahau.account(), tx)
    assert refusal.value.detail == "temMALFORMED"


async def test_the_clock_moves(xahau):
    _, before = await xahau.client.clock()
    xahau.advance(3600)
    assert 3600 <= (await xahau.client.clock())[1] - before < 3660

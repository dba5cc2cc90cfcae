import pytest
from eth_abi import encode
from eth_utils import keccak

from integration.contracts.rig import (
    COIN,
    DAY,
    FEES,
    FUNDS,
    KINDS,
    NEVER,
    OWNER,
    PAYEE,
    SIGNER,
    SIGNER_KEY,
    START,
    STRANGER,
    ZERO,
    Contract,
    Reverted,
    act,
    arm,
    artifact,
    ident,
    limit,
    reason,
    refused,
)


def test_a_spend_pays_and_records_its_terms(chain, wallet, asset):
    receipt = wallet.pay(1, asset, 50)
    assert chain.balance(asset, PAYEE) == 50
    assert wallet.holding(asset) == (FUNDS - 50, (50, 200, DAY), 50, 0, 0)
    assert wallet.events("Paid", receipt) == [(asset, PAYEE, 50)]
    terms = encode(["address", "uint256", "address", "bytes32"], [asset, 50, PAYEE, bytes(32)])
    block = int(receipt["blockNumber"], 16)
    word = int.from_bytes(keccak(terms)[:24] + block.to_bytes(8))
    assert wallet.outcomes([ident(1), ident(2)]) == ((word, 0), wallet.era(), block, START)


def test_both_limits_hold_to_the_unit(wallet, asset):
    with refused("per payment"):
        wallet.pay(0, asset, 51)
    for number, amount in enumerate([50, 50, 50, 49]):
        wallet.pay(number, asset, amount)
    with refused("per period"):
        wallet.pay(9, asset, 2)
    wallet.pay(9, asset, 1)


@pytest.mark.parametrize("by", [STRANGER, OWNER])
def test_only_the_signer_spends(wallet, by):
    with refused("signer"):
        wallet.pay(1, COIN, 1, by=by)
    with refused("signer"):
        wallet.refuel(1, by=by)


def test_an_id_pays_once_whatever_the_terms(wallet, asset):
    wallet.pay(1, asset, 1)
    with refused("used"):
        wallet.pay(1, COIN, 2, STRANGER)
    with refused("used"):
        wallet.pay_approved(*wallet.approval(1, asset, 1))
    with refused("used"):
        wallet.cancel(ident(1), by=OWNER)


def test_senseless_payments_are_refused(wallet, asset):
    for amount, payee in [(0, PAYEE), (1, ZERO), (1, asset), (1, wallet.at)]:
        with refused("payment"):
            wallet.pay(1, asset, amount, payee)
        with refused("payment"):
            wallet.pay_approved(*wallet.approval(1, asset, amount, payee))


def test_an_asset_without_a_limit_needs_approval(chain, wallet):
    other = chain.deploy("play_token").at
    chain.fund(other, wallet.at, 5)
    with refused("per payment"):
        wallet.pay(1, other, 1)
    with refused("limit"):
        wallet.do(act("raise_limit", asset=other, amount=1, cap=1, time=NEVER))
    wallet.pay_approved(*wallet.approval(1, other, 5))
    assert chain.balance(other, PAYEE) == 5


def test_a_failed_transfer_uses_neither_id_nor_budget(world, wallet, puppet):
    world.odd_token.set_quirk(2)
    puppet.refuse()
    wallet.do(limit(STRANGER, 1, 1))
    for asset, payee, why in [
        (world.odd_token.at, PAYEE, "token"),
        (STRANGER, PAYEE, "token"),
        (FEES, PAYEE, "token"),
        (COIN, puppet.at, "coin"),  # and not the "used" that the payee gives
    ]:
        with refused(why):
            wallet.pay(1, asset, 1, payee)
        with refused(why):
            wallet.pay_approved(*wallet.approval(1, asset, 1, payee))
        with refused(why):
            wallet.do(act("withdraw", asset=asset, account=payee, amount=1))
        assert (wallet.used(ident(1)), wallet.holding(asset).spent) == (0, 0)


def test_a_short_wallet_pays_nothing(wallet, asset):
    with pytest.raises(Reverted):
        wallet.pay_approved(*wallet.approval(1, asset, FUNDS + 1))
    assert wallet.used(ident(1)) == 0


@pytest.mark.parametrize(("number", "why"), [(1, "used"), (2, "per period")])
def test_a_payee_that_calls_back_finds_id_and_budget_gone(chain, wallet, puppet, number, why):
    wallet.do(limit(COIN, 50, 50), act("set_signer", account=puppet.at, cap=1))
    puppet.when_paid(wallet.at, wallet.data("spend", ident(number), COIN, 50, puppet.at))
    wallet.pay(1, COIN, 50, puppet.at, by=puppet.at)
    assert (reason(puppet.answer()), chain.balance(COIN, puppet.at)) == (why, 50)


def test_a_signer_that_calls_back_cannot_refuel_twice(chain, wallet, puppet):
    wallet.do(limit(FEES, 5, 5), act("set_signer", account=puppet.at, cap=1))
    puppet.when_paid(wallet.at, wallet.data("refuel", 5))
    wallet.refuel(5, by=puppet.at)
    assert (reason(puppet.answer()), chain.balance(COIN, puppet.at)) == ("per period", 5)


def test_the_allow_list_binds_the_signer_and_not_approvals(wallet, asset):
    wallet.do(act("allow_list", amount=1), act("payee", account=PAYEE, amount=1))
    wallet.pay(1, asset, 1)
    with refused("not listed"):
        wallet.pay(2, asset, 1, STRANGER)
    wallet.pay_approved(*wallet.approval(2, asset, 1, STRANGER))
    wallet.do(act("payee", account=PAYEE), act("set_signer", account=SIGNER, cap=1))
    with refused("not listed"):
        wallet.pay(3, asset, 1)
    wallet.do(act("allow_list"))
    wallet.pay(3, asset, 1)

    wallet.do(*(act("payee", account=each, amount=1) for each in (PAYEE, STRANGER, SIGNER, PAYEE)))
    with refused("not allowed"):
        wallet.restrict([PAYEE], True, by=STRANGER)
    wallet.restrict([PAYEE, OWNER], True, by=SIGNER)
    wallet.restrict([SIGNER], False, by=SIGNER)
    assert list(wallet.payee_list()) == [STRANGER]
    with refused("not listed"):
        wallet.pay(4, asset, 1)


def test_a_raise_lapses_and_what_it_let_out_stays_spent(chain, wallet):
    wallet.do(act("raise_limit", asset=COIN, amount=300, cap=400, time=START + 100))
    chain.wait(99)
    assert wallet.holding(COIN) == (FUNDS, (300, 400, DAY), 0, 0, START + 100)
    wallet.pay(1, COIN, 300)
    with refused("per period"):
        wallet.pay(2, COIN, 101)
    chain.wait(1)
    assert wallet.holding(COIN) == (FUNDS - 300, (50, 200, DAY), 300, 0, 0)
    with refused("per period"):
        wallet.pay(2, COIN, 1)


def test_a_new_limit_ends_a_raise(wallet):
    wallet.do(act("raise_limit", asset=COIN, amount=300, cap=400, time=NEVER), limit(COIN, 1, 1))
    with refused("per payment"):
        wallet.pay(1, COIN, 2)


@pytest.mark.parametrize("age", range(9))
def test_a_payment_counts_until_eight_more_eighths_have_passed(chain, wallet, age):
    wallet.pay(1, COIN, 30)
    chain.wait(age * DAY // 8)
    wallet.pay(2, COIN, 4)
    chain.wait((9 - age) * DAY // 8 - 1)
    assert wallet.holding(COIN).spent == 34
    chain.wait(1)
    assert wallet.holding(COIN).spent == (4 if age else 0)


@pytest.mark.parametrize("period", [3600, 30 * DAY])
def test_what_was_spent_counts_for_a_whole_new_period(chain, wallet, period):
    wallet.pay(1, COIN, 50)
    wallet.do(limit(COIN, 50, 50, 2**32 - 1), limit(COIN, 0, 0, 8), limit(COIN, 50, 50, period))
    chain.wait(period)
    with refused("per period"):
        wallet.pay(2, COIN, 1)
    chain.wait(1)
    wallet.pay(2, COIN, 50)


def test_the_largest_limits_do_not_spill_into_their_neighbours(chain, wallet):
    most, longest = 2**112 - 1, 2**32 - 1
    for bad in [(most + 1, 1, DAY), (1, most + 1, DAY), (1, 1, 7), (1, 1, longest + 1)]:
        with refused("limit"):
            wallet.do(limit(COIN, *bad))
    with refused("limit"):
        wallet.do(act("raise_limit", asset=COIN, cap=most + 1))
    wallet.do(limit(COIN, most, most, longest))
    chain.fund(COIN, wallet.at, most)
    wallet.pay(1, COIN, most)
    assert wallet.holding(COIN) == (FUNDS, (most, most, longest), most, 0, 0)
    with pytest.raises(Reverted):
        wallet.pay(2, COIN, 2**256 - most)


def test_fees_have_a_budget_of_their_own(chain, wallet):
    for number in range(4):
        wallet.pay(number, COIN, 50)
    with refused("per payment"):
        wallet.refuel(6, by=SIGNER)
    assert wallet.events("Refuelled", wallet.refuel(5, by=SIGNER)) == [(5,)]
    wallet.refuel(5, by=SIGNER)
    with refused("per period"):
        wallet.refuel(1, by=SIGNER)
    assert (chain.balance(COIN, SIGNER), wallet.holding(COIN).spent) == (10, 200)


def test_no_function_takes_the_signer_past_its_limits(chain, factory, wallet, asset):
    wallet.call_approved(*wallet.call_approval(99, COIN, 0, PAYEE, b""))
    wallet.do(arm(asset, 100), limit(asset, 0, 0), limit(FEES, 0, 0))
    chain.wait(DAY)
    side = Contract(chain, artifact("side")["abi"], wallet.side())
    take = [act("withdraw", asset=asset, account=SIGNER, amount=1)]
    attempts = {
        wallet: {
            "spend": (ident(1), asset, 1, SIGNER),
            "refuel": (1,),
            "pay_approved": wallet.approval(1, asset, 1, SIGNER, by=SIGNER_KEY),
            "call_approved": wallet.call_approval(1, asset, 1, SIGNER, b"", by=SIGNER_KEY),
            "manage": wallet.batch(*take, by=SIGNER_KEY),
            "restart": (SIGNER, SIGNER),
        },
        factory: {
            "create_wallet": (OWNER, ident(1), take, NEVER, b""),
            "set_record": (OWNER, ident(0), 0, b"x", NEVER, b""),
            "set_device": (OWNER, SIGNER, True),
            "enlist": (OWNER,),
        },
        side: {"run": (asset, 0, SIGNER, b""), "collect": (asset,)},
    }
    harmless = {"freeze", "cancel", "restrict", "pulse"}
    for contract, calls in attempts.items():
        functions = [entry for entry in contract.abi if entry["type"] == "function"]
        writers = {entry["name"] for entry in functions if entry["stateMutability"] != "view"}
        assert writers - harmless == set(calls)
        for name, arguments in calls.items():
            with pytest.raises(Reverted):
                getattr(contract, name)(*arguments, by=SIGNER)
    for kind in KINDS:
        with refused("signature"):
            wallet.manage(*wallet.batch(act(kind, account=SIGNER), by=SIGNER_KEY), by=SIGNER)
    assert chain.balance(asset, wallet.at) == FUNDS


def test_the_wallet_takes_coin_on_a_stipend_but_no_unknown_call(chain, wallet, puppet):
    puppet.give_change(3, by=wallet.at, value=3)
    assert chain.balance(COIN, wallet.at) == FUNDS
    with refused(""):
        chain.send(STRANGER, wallet.at, b"what")

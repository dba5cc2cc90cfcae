import pytest

from integration.contracts.rig import (
    CHAIN_ID,
    COIN,
    DEVICE,
    HEIR,
    HEIR_KEY,
    NEVER,
    NEW_SIGNER,
    OWNER,
    OWNER_KEY,
    PAYEE,
    SIGNER,
    SIGNER_KEY,
    START,
    STRANGER,
    act,
    ident,
    reason,
    refused,
    sign,
    typed,
)


@pytest.fixture(params=["Approval", "Call"])
def kind(request):
    return request.param


@pytest.fixture
def terms(kind):
    return [ident(1), COIN, 500, PAYEE, *([b"data"] if kind == "Call" else []), START + 60]


@pytest.fixture
def relay(wallet, kind):
    return wallet.call_approved if kind == "Call" else wallet.pay_approved


@pytest.fixture
def signature(wallet, kind, terms):
    return sign(OWNER_KEY, typed(wallet.at, kind, *terms, wallet.era()))


def test_an_approval_pays_past_the_limit_and_uses_no_budget(chain, wallet, asset):
    wallet.pay_approved(*wallet.approval(1, asset, 500))
    assert (chain.balance(asset, PAYEE), wallet.holding(asset).spent) == (500, 0)


def test_approvals_are_used_in_any_order(chain, wallet):
    for approval in [wallet.approval(number, COIN, 100) for number in (3, 1, 2)]:
        wallet.pay_approved(*approval)
    assert chain.balance(COIN, PAYEE) == 300


def test_every_field_is_bound(kind, terms, relay, signature, token):
    others = [ident(2), token, 499, STRANGER, *([b"date"] if kind == "Call" else []), NEVER]
    for index, other in enumerate(others):
        with refused("signature"):
            relay(*terms[:index], other, *terms[index + 1 :], signature)
    relay(*terms, signature)


def test_other_signatures_are_worthless(wallet, kind, terms, relay, signature):
    era = wallet.era()
    for wrong in [
        sign(OWNER_KEY, typed(wallet.at, kind, *terms, era, chain_id=CHAIN_ID + 1)),
        sign(OWNER_KEY, typed(STRANGER, kind, *terms, era)),
        sign(OWNER_KEY, typed(wallet.at, kind, *terms, era + 1)),
        sign(HEIR_KEY, typed(wallet.at, kind, *terms, era)),
        signature[:64],
        signature + b"\0",
        bytes(65),
        b"",
    ]:
        with refused("signature"):
            relay(*terms, wrong)


def test_a_payment_and_a_call_do_not_stand_in_for_each_other(wallet):
    with refused("signature"):
        wallet.call_approved(ident(1), COIN, 5, PAYEE, b"", NEVER, wallet.approval(1, COIN, 5)[-1])
    signature = wallet.call_approval(1, COIN, 5, PAYEE, b"")[-1]
    with refused("signature"):
        wallet.pay_approved(ident(1), COIN, 5, PAYEE, NEVER, signature)


def test_it_is_good_once_up_to_its_deadline(chain, terms, relay, signature):
    chain.wait(60)
    relay(*terms, signature)
    with refused("used"):
        relay(*terms, signature)
    assert chain.balance(COIN, PAYEE) == 500


def test_it_expires(chain, terms, relay, signature):
    chain.wait(61)
    with refused("expired"):
        relay(*terms, signature)


@pytest.mark.parametrize("by", [OWNER, SIGNER, DEVICE, "batch"])
def test_it_can_be_cancelled(wallet, terms, relay, signature, by):
    wallet.do(act("device", account=DEVICE, cap=1))
    with refused("not allowed"):
        wallet.cancel(ident(1))
    if by == "batch":
        receipt = wallet.manage(*wallet.batch(act("cancel", amount=1)))
    else:
        receipt = wallet.cancel(ident(1), by=by)
    assert wallet.used(ident(1)) == int(receipt["blockNumber"], 16)
    with refused("used"):
        relay(*terms, signature)
    with refused("used"):
        wallet.pay(1, COIN, 1)


def test_a_freeze_voids_it_for_good(wallet, terms, relay, signature):
    wallet.freeze(by=SIGNER)
    with refused("frozen"):
        relay(*terms, signature)
    wallet.do(act("unfreeze"))
    with refused("signature"):
        relay(*terms, signature)


def test_a_new_signer_voids_it(wallet, terms, relay, signature):
    wallet.do(act("set_signer", account=NEW_SIGNER, cap=1))
    with refused("signature"):
        relay(*terms, signature)


def test_a_new_owner_voids_it_even_if_the_old_one_returns(wallet, terms, relay, signature):
    for old, new in [(OWNER, HEIR), (HEIR, OWNER)]:
        wallet.do(act("propose_owner", account=new), by=old)
        wallet.do(act("accept_owner"), by=new)
        with refused("signature"):
            relay(*terms, signature)


def test_a_payee_cannot_relay_it_again_while_being_paid(chain, wallet, puppet):
    approval = wallet.approval(1, COIN, 500, puppet.at)
    puppet.when_paid(wallet.at, wallet.data("pay_approved", *approval))
    wallet.pay_approved(*approval)
    assert (reason(puppet.answer()), chain.balance(COIN, puppet.at)) == ("used", 500)


def test_an_owner_with_delegated_code_still_signs_with_its_key(chain, wallet, puppet):
    chain.node.call("anvil_setCode", OWNER, "0xef0100" + puppet.at[2:])
    wallet.pay_approved(*wallet.approval(1, COIN, 500))
    with refused("signature"):
        wallet.pay_approved(*wallet.approval(2, COIN, 500, by=SIGNER_KEY))

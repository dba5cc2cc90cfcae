import pytest

from integration.contracts.rig import (
    COIN,
    DAY,
    FUNDS,
    HUNTER,
    NEW_SIGNER,
    OWNER,
    PAYEE,
    SIGNER,
    START,
    STARTER,
    STRANGER,
    ZERO,
    act,
    arm,
    reason,
    refused,
)


def restart(wallet, by=STARTER):
    return wallet.restart(NEW_SIGNER, HUNTER, by=by)


def test_the_pulse_keeps_the_latest_pointer_even_when_frozen(chain, wallet):
    wallet.pulse(b"p" * 256, by=SIGNER)
    wallet.freeze(by=OWNER)
    chain.wait(600)
    wallet.pulse(b"", by=SIGNER)
    assert (wallet.last_pulse(), wallet.checkpoint()) == (START + 600, b"p" * 256)
    with refused("signer"):
        wallet.pulse(b"mine", by=STARTER)


def test_a_starter_restarts_a_stopped_agent_once(chain, wallet, asset):
    wallet.do(arm(asset, 100, 10))
    wallet.pay(1, asset, 50)
    approval = wallet.approval(2, asset, 500)
    chain.wait(3601)
    sent = [(asset, STARTER, 100), (asset, HUNTER, 10), (COIN, NEW_SIGNER, 5)]
    assert wallet.events("Sent", restart(wallet)) == sent
    assert [chain.balance(what, who) for what, who, _ in sent] == [100, 10, 5]
    assert (wallet.signer(), wallet.epoch(), wallet.last_pulse()) == (NEW_SIGNER, 2, chain.now)
    assert wallet.holding(asset)[2:4] == (50, 0)
    with refused("signature"):
        wallet.pay_approved(*approval)

    chain.wait(3601)
    with refused("starter"):
        restart(wallet)
    wallet.do(arm(asset, 100, 10))
    restart(wallet)


def test_a_restart_needs_the_starter_and_a_stale_pulse(chain, wallet):
    wallet.do(arm(COIN, 100))
    chain.wait(3000)
    wallet.pulse(b"", by=SIGNER)
    chain.wait(3600)
    with refused("alive"):
        restart(wallet)
    chain.wait(1)
    with refused("starter"):
        restart(wallet, by=STRANGER)
    for accounts in [(ZERO, HUNTER), (NEW_SIGNER, ZERO)]:
        with refused("payment"):
            wallet.restart(*accounts, by=STARTER)
    restart(wallet)


@pytest.mark.parametrize(
    ("action", "why"),
    [(act("freeze"), "frozen"), (act("arm"), "starter"), (act("set_signer", cap=1), "signer")],
)
def test_an_agent_that_the_owner_stopped_stays_stopped(chain, wallet, action, why):
    wallet.do(arm(COIN, 100), action)
    chain.wait(DAY)
    with refused(why):
        restart(wallet)


def test_senseless_terms_are_refused(wallet):
    for terms in [(2**112, 0, 1), (0, 2**112, 1), (1, 1, 0), (1, 1, 2**32)]:
        with refused("limit"):
            wallet.do(arm(COIN, *terms))


def test_no_payment_touches_the_reserve(wallet, asset):
    wallet.do(arm(asset, FUNDS - 20, 10))
    with refused("reserve"):
        wallet.pay(1, asset, 11)
    with refused("reserve"):
        wallet.pay_approved(*wallet.approval(1, asset, 11))
    with refused("reserve"):
        wallet.call_approved(*wallet.call_approval(1, asset, 11, PAYEE, b""))
    wallet.pay(1, asset, 10)


def test_fees_leave_the_reserve_alone_until_it_moves(wallet, token):
    wallet.do(arm(COIN, FUNDS))
    with refused("reserve"):
        wallet.refuel(1, by=SIGNER)
    wallet.do(arm(token, FUNDS))
    wallet.refuel(1, by=SIGNER)


def test_a_balance_that_cannot_be_read_does_not_cover_the_reserve(world, wallet):
    wallet.do(arm(world.odd_token.at, FUNDS))
    world.odd_token.set_quirk(3)
    with refused("reserve"):
        wallet.pay(1, world.odd_token.at, 1)


def test_a_short_wallet_is_still_restarted(chain, wallet, asset):
    wallet.do(arm(asset, FUNDS - 1, 10))
    chain.wait(DAY)
    restart(wallet)
    assert [chain.balance(asset, each) for each in (STARTER, HUNTER)] == [FUNDS - 1, 1]


def test_a_starter_that_calls_back_draws_once(chain, wallet, puppet):
    wallet.do(arm(COIN, 100)._replace(account=puppet.at))
    puppet.when_paid(wallet.at, wallet.data("restart", NEW_SIGNER, HUNTER))
    chain.wait(DAY)
    restart(wallet, by=puppet.at)
    assert (reason(puppet.answer()), chain.balance(COIN, puppet.at)) == ("starter", 100)

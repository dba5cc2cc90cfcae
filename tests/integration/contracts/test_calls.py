import pytest

from integration.contracts.rig import (
    COIN,
    EVERYTHING,
    FUNDS,
    OWNER,
    PAYEE,
    STRANGER,
    ZERO,
    Contract,
    Reverted,
    act,
    artifact,
    code,
    ident,
    refused,
)


def call(wallet, *terms):
    return wallet.call_approved(*wallet.call_approval(*terms))


def test_a_call_gets_its_amount_and_the_change_comes_back(chain, wallet, puppet, asset):
    data = puppet.data("give_change", 200) if asset == COIN else puppet.data("take", asset, 300)
    call(wallet, 1, asset, 500, puppet.at, data)
    holders = [puppet.at, wallet.side(), wallet.at]
    assert [chain.balance(asset, each) for each in holders] == [300, 0, FUNDS - 300]
    if asset != COIN:
        allowances = [chain.token(asset).allowance(each, puppet.at) for each in holders]
        assert allowances == [0, 0, 0]


def test_a_call_that_takes_more_fails_and_keeps_its_id(wallet, puppet, token):
    with pytest.raises(Reverted):
        call(wallet, 1, token, 500, puppet.at, puppet.data("take", token, 501))
    assert wallet.used(ident(1)) == 0


def test_a_token_that_returns_false_stops_the_call(world, wallet, puppet):
    world.odd_token.set_quirk(2)
    with refused("token"):
        call(wallet, 1, world.odd_token.at, 5, puppet.at, b"")


def test_an_allowance_that_a_call_grants_is_not_on_the_wallet(chain, wallet, token):
    usdc = chain.token(token)
    call(wallet, 1, token, 0, token, usdc.data("approve", STRANGER, EVERYTHING))
    assert usdc.allowance(wallet.side(), STRANGER) == EVERYTHING
    assert usdc.allowance(wallet.at, STRANGER) == 0


def test_a_call_cannot_reach_more_of_its_asset_than_was_approved(chain, wallet, token):
    call(wallet, 1, COIN, 0, PAYEE, b"")
    chain.fund(token, wallet.side(), 1000)
    with pytest.raises(Reverted):
        call(wallet, 2, token, 10, token, chain.token(token).data("transfer", PAYEE, 11))
    call(wallet, 2, token, 10, token, chain.token(token).data("transfer", PAYEE, 10))
    assert chain.balance(token, wallet.at) == FUNDS + 990


def test_the_owner_collects_what_a_call_earned(chain, wallet, token):
    call(wallet, 1, COIN, 0, PAYEE, b"")
    call(wallet, 2, COIN, 0, token, chain.token(token).data("mint", wallet.side(), 70))
    wallet.do(act("collect", asset=token))
    assert chain.balance(token, wallet.at) == FUNDS + 70


def test_a_call_without_a_target_deploys(chain, wallet):
    receipt = call(wallet, 1, COIN, 0, ZERO, code("play_token"))
    side = Contract(chain, artifact("side")["abi"], wallet.side())
    [(deployed,)] = side.events("Deployed", receipt)
    assert chain.token(deployed).symbol() == "USDC"
    [(funded,)] = side.events("Deployed", call(wallet, 2, COIN, 9, ZERO, b"\x00"))
    assert chain.balance(COIN, funded) == 9
    with pytest.raises(Reverted):
        call(wallet, 3, COIN, 9, ZERO, b"\xfe")


def test_the_side_account_has_no_say_in_the_wallet(wallet, factory):
    for target, data, why in [
        (wallet.at, wallet.data("spend", ident(2), COIN, 1, PAYEE), "signer"),
        (wallet.at, wallet.data("freeze"), "not allowed"),
        (factory.at, factory.data("set_device", OWNER, STRANGER, True), "wallet"),
    ]:
        with refused(why):
            call(wallet, 1, COIN, 0, target, data)


def test_one_call_cannot_start_another(chain, wallet, puppet):
    inner = wallet.call_approval(2, COIN, 7, PAYEE, b"")
    puppet.when_paid(wallet.at, wallet.data("call_approved", *inner))
    call(wallet, 1, COIN, 5, puppet.at, b"")
    assert (chain.balance(COIN, puppet.at), chain.balance(COIN, PAYEE)) == (5, 0)
    wallet.call_approved(*inner)

"""Guards that only an unusual token, owner or setting reaches."""

import pytest

from integration.contracts.rig import (
    COIN,
    DAY,
    FEES,
    FUNDS,
    HUNTER,
    OWNER,
    PAYEE,
    STARTER,
    STRANGER,
    UNKNOWN,
    ZERO,
    Contract,
    act,
    address,
    arm,
    artifact,
    ident,
    limit,
    refused,
)


def test_a_refusal_or_silence_is_not_read_as_a_balance(chain, wallet, puppet):
    puppet.refuse()
    assert wallet.holding(puppet.at).balance == UNKNOWN
    probe = Contract(chain, artifact("probe")["abi"], address(0xABC))
    chain.node.call("anvil_setCode", probe.at, artifact("probe")["code"])
    data = probe.data("run", PAYEE, b"", [(wallet.at, puppet.at), (wallet.at, STRANGER)])
    answer = chain.ask({"to": probe.at, "data": "0x" + data.hex()})
    assert probe.result("run", answer)[1] == (UNKNOWN, UNKNOWN)


@pytest.mark.parametrize(("word", "ending"), [("1626ba7e", "fd"), ("ffffffff", "f3")])
def test_an_owner_that_reverts_with_yes_or_returns_no_has_not_signed(chain, wallet, word, ending):
    chain.node.call("anvil_setCode", OWNER, f"0x7f{word:0<64}60005260206000{ending}")
    with refused("signature"):
        wallet.pay_approved(*wallet.approval(1, COIN, 1)[:-1], b"")


def test_what_moves_nothing_asks_neither_token_nor_reserve(world, wallet):
    odd = world.odd_token
    odd.set_quirk(2)
    wallet.do(arm(odd.at, FUNDS + 1))
    wallet.call_approved(*wallet.call_approval(1, odd.at, 0, PAYEE, b""))
    odd.set_quirk(3)
    wallet.do(arm(COIN, 1))
    wallet.pay(2, odd.at, 1)
    assert all(wallet.outcomes([ident(1), ident(2)])[0])


def test_a_raise_is_bounded_like_a_limit(wallet):
    with refused("limit"):
        wallet.do(act("raise_limit", asset=COIN, amount=2**112))


def test_a_restart_names_a_signer_even_with_no_float_to_pay(chain, wallet):
    wallet.do(arm(COIN, 100), limit(FEES, 0, 0))
    chain.wait(DAY)
    with refused("payment"):
        wallet.restart(ZERO, HUNTER, by=STARTER)


def test_the_side_account_takes_no_unknown_call(chain, wallet):
    wallet.call_approved(*wallet.call_approval(1, COIN, 0, PAYEE, b""))
    with refused(""):
        chain.send(STRANGER, wallet.side(), b"what")


def test_a_reply_names_what_it_answers(chain):
    inbox = chain.deploy("inbox")
    assert inbox.events("Message", inbox.reply(ident(1), ident(2), ident(3)))[0][0] == ident(3)
    with refused(""):
        inbox.reply(ident(1), ident(0), ident(3))

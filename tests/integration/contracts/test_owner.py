import pytest

from integration.contracts.rig import (
    COIN,
    DAY,
    DEVICE,
    EVERYTHING,
    FEES,
    FUNDS,
    HEIR,
    HEIR_KEY,
    KINDS,
    NEVER,
    NEW_SIGNER,
    OWNER,
    PAYEE,
    SIGNER,
    START,
    STRANGER,
    ZERO,
    Action,
    act,
    address,
    arm,
    create_wallet,
    limit,
    refused,
)


def test_anyone_relays_a_batch_once(chain, wallet):
    actions = limit(COIN, 1, 2), act("withdraw", account=PAYEE, amount=7)
    batch = wallet.batch(*actions)
    assert wallet.events("Managed", wallet.manage(*batch)) == [(action,) for action in actions]
    with refused("signature"):
        wallet.manage(*batch)
    assert (wallet.holding(COIN).limit, chain.balance(COIN, PAYEE)) == ((1, 2, DAY), 7)


def test_a_batch_is_bound_to_every_field_and_to_its_wallet(factory, wallet):
    action = act("payee", account=PAYEE, amount=1)
    actions, deadline, signature = wallet.batch(action, act("freeze"))
    changes = {"kind": 3, "asset": FEES, "account": STRANGER, "amount": 2, "cap": 1, "time": 1}
    forged = [[action._replace(**{name: value}), actions[1]] for name, value in changes.items()]
    for other in [*forged, actions[::-1], actions[:1], []]:
        with refused("signature"):
            wallet.manage(other, deadline, signature)
    with refused("signature"):
        wallet.manage(actions, deadline + 1, signature)
    twin = create_wallet(factory, 1, act("set_signer", account=SIGNER))
    assert (twin.nonce(), twin.era()) == (wallet.nonce(), wallet.era())
    with refused("signature"):
        twin.manage(actions, deadline, signature)


@pytest.mark.parametrize("by", [OWNER, STRANGER])
def test_a_batch_expires(wallet, by):
    with refused("expired"):
        wallet.manage(*wallet.batch(act("freeze"), deadline=START - 1), by=by)
    wallet.manage(*wallet.batch(act("freeze"), deadline=START), by=by)


@pytest.mark.parametrize("kind", [0, len(KINDS) + 1])
def test_a_batch_with_an_unknown_action_does_nothing(wallet, kind):
    with refused("kind"):
        wallet.do(act("freeze"), Action(kind))
    assert not wallet.frozen()


def test_batches_may_be_empty_or_full(wallet):
    unwanted = wallet.batch(act("allow_list", amount=1))
    wallet.manage(*wallet.batch())
    with refused("signature"):
        wallet.manage(*unwanted)
    listing = [act("payee", account=address(number), amount=1) for number in range(1, 33)]
    wallet.manage(*wallet.batch(*listing))
    assert wallet.payees(address(32))


def test_the_signer_can_void_a_batch_only_once(wallet):
    rescue = act("set_signer", account=NEW_SIGNER, cap=1)
    batch = wallet.batch(rescue)
    wallet.freeze(by=SIGNER)
    with refused("signature"):
        wallet.manage(*batch)
    batch = wallet.batch(rescue)
    wallet.freeze(by=SIGNER)
    wallet.manage(*batch)
    assert wallet.signer() == NEW_SIGNER


@pytest.mark.parametrize("by", [OWNER, SIGNER, DEVICE])
def test_a_freeze_stops_all_but_the_owner(wallet, by):
    wallet.do(act("device", account=DEVICE, cap=1))
    wallet.freeze(by=by)
    with refused("frozen"):
        wallet.pay(1, COIN, 1)
    with refused("frozen"):
        wallet.refuel(1, by=SIGNER)
    wallet.do(act("set_signer", account=SIGNER, cap=1))
    assert wallet.frozen()
    wallet.do(act("unfreeze"))
    wallet.pay(1, COIN, 1)


def test_the_owner_withdraws_everything_frozen_or_reserved(chain, wallet, asset):
    wallet.do(arm(asset, 100), act("freeze"))
    for to in (ZERO, asset):
        with refused("payment"):
            wallet.do(act("withdraw", asset=asset, account=to, amount=1))
    receipt = wallet.do(act("withdraw", asset=asset, account=OWNER, amount=EVERYTHING))
    assert chain.balance(asset, OWNER) == FUNDS
    assert wallet.events("Sent", receipt) == [(asset, OWNER, FUNDS)]


def test_a_new_signer_is_funded_and_the_old_one_is_out(chain, wallet):
    chain.fund(COIN, OWNER, 8)
    wallet.do(act("set_signer", account=NEW_SIGNER, amount=8, cap=1), value=8)
    assert (chain.balance(COIN, NEW_SIGNER), chain.balance(COIN, wallet.at)) == (8, FUNDS)
    assert [wallet.signers(epoch) for epoch in (1, 2)] == [SIGNER, NEW_SIGNER]
    with refused("signer"):
        wallet.pay(1, COIN, 1)
    with refused("not allowed"):
        wallet.freeze(by=SIGNER)
    with refused("epoch"):
        wallet.do(act("set_signer", account=STRANGER, cap=1))
    wallet.pay(1, COIN, 1, by=NEW_SIGNER)


def test_the_owner_changes_in_two_steps(factory, wallet):
    with refused("signature"):
        wallet.manage([act("accept_owner")], NEVER, bytes(65))
    with refused("not proposed"):
        wallet.do(act("propose_owner", account=HEIR), act("accept_owner"))
    wallet.do(act("propose_owner", account=HEIR), act("device", account=DEVICE, cap=1))
    for by, action in [(HEIR, "freeze"), (STRANGER, "accept_owner"), (OWNER, "accept_owner")]:
        with refused("signature"):
            wallet.do(act(action), by=by)
    assert (wallet.owner(), factory.wallets(HEIR, 0)) == (OWNER, ())

    wallet.manage(*wallet.batch(act("accept_owner"), limit(COIN, 1, 1), by=HEIR_KEY))
    assert (wallet.owner(), wallet.proposed_owner()) == (HEIR, ZERO)
    assert factory.wallets(HEIR, 0) == (wallet.at,)
    assert not wallet.may_tighten(OWNER) and not wallet.may_tighten(DEVICE)
    with refused("signature"):
        wallet.do(act("freeze"))


def test_a_proposal_can_be_taken_back(wallet):
    wallet.do(act("propose_owner", account=HEIR), act("propose_owner"))
    with refused("signature"):
        wallet.do(act("accept_owner"), by=HEIR)


def test_the_wallet_cannot_change_hands_in_the_middle_of_a_batch(factory, wallet, puppet):
    puppet.when_paid(wallet.at, wallet.data("manage", [act("accept_owner")], NEVER, b""))
    wallet.do(
        act("propose_owner", account=puppet.at),
        act("withdraw", account=puppet.at, amount=1),
        act("device", account=DEVICE, cap=1),
    )
    assert wallet.owner() == OWNER
    assert not factory.devices(puppet.at, DEVICE)


def test_a_device_freezes_the_fleet_and_never_loosens(chain, factory, wallet):
    second, foreign = create_wallet(factory, 1), create_wallet(factory, 1, owner=HEIR)
    wallet.do(act("device", account=DEVICE, amount=3, cap=1))
    assert chain.balance(COIN, DEVICE) == 3
    factory.freeze([foreign.at, STRANGER, wallet.at, second.at], by=DEVICE)
    assert [each.frozen() for each in (foreign, wallet, second)] == [False, True, True]
    for kind in KINDS:
        with refused("signature"):
            wallet.do(act(kind), by=DEVICE)

    second.do(act("device", account=DEVICE))
    wallet.do(act("unfreeze"))
    with refused("not allowed"):
        wallet.freeze(by=DEVICE)
    factory.freeze([wallet.at], by=DEVICE)
    assert not wallet.frozen()

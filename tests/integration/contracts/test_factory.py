from integration.contracts.rig import (
    COIN,
    FUNDS,
    HEIR,
    NEVER,
    OWNER,
    OWNER_KEY,
    SIGNER,
    START,
    STRANGER,
    UNKNOWN,
    ZERO,
    Wallet,
    act,
    create_wallet,
    ident,
    refused,
    sign,
    typed,
)


def test_a_relayed_creation_is_funded_listed_and_done_once(chain, factory, wallet):
    terms = OWNER, ident(1), [act("set_signer", account=SIGNER, amount=3)], NEVER
    signature = sign(OWNER_KEY, typed(factory.at, "Create", *terms))
    for index, other in enumerate([HEIR, ident(2), [], NEVER + 1]):
        with refused("signature"):
            factory.create_wallet(*terms[:index], other, *terms[index + 1 :], signature)
    chain.fund(COIN, STRANGER, 10)
    factory.create_wallet(*terms, signature, value=10)
    created = Wallet(chain, factory.created(OWNER, ident(1)))
    assert factory.wallets(OWNER, 0) == (wallet.at, created.at)
    assert (created.owner(), created.FACTORY()) == (OWNER, factory.at)
    assert [chain.balance(COIN, each) for each in (created.at, SIGNER)] == [7, 3]
    with refused("exists"):
        factory.create_wallet(*terms, signature)


def test_nobody_adds_to_another_owners_list(factory):
    for owner in (HEIR, ZERO):
        with refused("signature"):
            factory.create_wallet(owner, ident(1), [], NEVER, bytes(65))
    with refused("not proposed"):
        create_wallet(factory, 1, act("accept_owner"))
    with refused("wallet"):
        factory.enlist(HEIR)
    assert factory.wallets(HEIR, 0) == factory.wallets(OWNER, 5) == ()


def test_the_fleet_record_changes_one_revision_at_a_time(factory):
    page = ident(0)
    terms = OWNER, page, 0, b"s" * 4096, NEVER
    signature = sign(OWNER_KEY, typed(factory.at, "Record", *terms))
    for index, other in [(0, HEIR), (1, ident(1)), (3, b"forged"), (4, NEVER + 1)]:
        with refused("signature"):
            factory.set_record(*terms[:index], other, *terms[index + 1 :], signature)
    factory.set_record(*terms, signature)
    assert factory.records(OWNER, page) == (1, b"s" * 4096)
    with refused("revision"):
        factory.set_record(*terms, signature)
    with refused("signature"):
        factory.set_record(OWNER, page, 1, *terms[3:], signature)
    factory.set_record(OWNER, page, 1, b"short", NEVER, b"", by=OWNER)
    assert factory.records(OWNER, page) == (2, b"short")
    assert factory.records(HEIR, page) == factory.records(OWNER, ident(1)) == (0, b"")


def test_a_survey_survives_bad_wallets_and_tokens(world, factory, wallet, token):
    world.odd_token.set_quirk(3)
    assets = [world.odd_token.at] * 3 + [STRANGER] * 20 + [token]
    *others, report = factory.survey([STRANGER, token, wallet.at], assets)
    assert others == [b"", b""]
    status, holdings = wallet.result("report", report)
    assert status[:9] == (OWNER, SIGNER, False, False, 1, 1, 1, 0, START)
    assert [holding[0] for holding in holdings] == [UNKNOWN] * 23 + [FUNDS]

"""Run with -s to see the figures."""

import pytest
from eth_utils import keccak

from integration.contracts.rig import (
    COIN,
    DAY,
    FEES,
    NEVER,
    OWNER,
    PAYEE,
    SIGNER,
    Wallet,
    act,
    arm,
    create_wallet,
    gas,
    ident,
    limit,
)

USDC = 10**6
TRACER = {"tracer": "callTracer", "tracerConfig": {"onlyTopCall": True}}
LIST_ON = [act("allow_list", amount=1), act("payee", account=PAYEE, amount=1)]


@pytest.mark.parametrize("listed", [False, True], ids=["open", "listed"])
@pytest.mark.parametrize("armed", [False, True], ids=["unarmed", "armed"])
def test_a_token_spend_stays_within_its_gas(chain, wallet, token, listed, armed):
    chain.fund(token, wallet.at, 10_000 * USDC)
    chain.fund(token, PAYEE, 1)
    wallet.do(limit(token, 50 * USDC, 2000 * USDC))
    wallet.do(*(LIST_ON if listed else []), *([arm(token, 20 * USDC, USDC)] if armed else []))

    def spend(name):
        return gas(wallet.spend(keccak(text=name), token, 12_345_678, PAYEE, by=SIGNER))

    opening, following = [], []
    for eighth in range(12):
        opening.append(spend(f"first {eighth}"))
        following.append(spend(f"second {eighth}"))
        chain.wait(DAY // 8)
    print(f"\nfirst of an eighth {max(opening)}, later ones {max(following)}")
    assert max(following) <= 85_000
    # The allow-list and the reserve each read one more slot.
    assert max(opening) <= (87_000 if listed and armed else 85_000)


def test_creation_stays_within_its_gas(factory, token):
    limits = [limit(asset, 50, 200) for asset in (COIN, token, FEES)]
    wallet = create_wallet(factory, 1, *limits, act("set_signer", account=SIGNER))
    print(f"\nfactory {gas(factory.receipt)}, wallet {gas(wallet.receipt)}")
    assert gas(factory.receipt) <= 5_500_000
    assert gas(wallet.receipt) <= 4_400_000


def test_a_survey_of_a_full_page_fits_in_one_call(chain, factory, world):
    assets = [*world.assets.values(), FEES]
    setup = [*(limit(asset, 50, 200) for asset in assets), act("set_signer", account=SIGNER)]
    for number in range(1, 130):
        factory.create_wallet(OWNER, ident(number), setup, NEVER, b"", by=OWNER)
    page = factory.wallets(OWNER, 0)
    assert (len(page), len(factory.wallets(OWNER, 128))) == (128, 2)
    for at in page:
        chain.fund(world.assets["token"], at, 100)
        Wallet(chain, at).pay(1, world.assets["token"], 7)

    data = "0x" + factory.data("survey", page, assets).hex()
    question = {"to": factory.at, "data": data, "gas": hex(50_000_000)}
    reports = factory.result("survey", chain.ask(question))
    assert [world.wallet.result("report", each)[1][1][2] for each in reports] == [7] * 128
    print(
        "\nsurvey",
        int(chain.node.call("debug_traceCall", question, "latest", TRACER)["gasUsed"], 16),
    )

"""The cluster Hooks, with requests that the app would never make and a node that lets them down."""

import pytest
from msgspec.structs import replace

from corral.ledgers.xahau import cluster_hooks
from corral.ledgers.xahau import cluster_transactions as txs
from corral.ledgers.xahau.addresses import ZERO_ACCOUNT
from corral.ledgers.xahau.cluster_state import pack_terms
from corral.ledgers.xahau.hooks import hook_parameters
from corral.ledgers.xahau.ids import uritoken_id
from corral.model.clusters import Phase, Standing
from corral.model.limits import DAY
from corral.sandbox.xahau import payments
from support.clusters import RIGHT, Rig, accounts, commission, persistence, together, verdict
from support.setbacks import APPLY, EMIT, PRICE, failing, impoverish
from support.xahau import XAH, invoke, issued, payment, xahau  # noqa: F401

# ruff: noqa: F811
WANTS_TAG, TAKES_ANY = (
    {"TransactionType": "AccountSet", flag: 1} for flag in ("SetFlag", "ClearFlag")
)


async def installed(xahau, terms, key, founder):
    await xahau.must(key, (await cluster_hooks.installation(xahau.client, terms.kind))[0])
    return Rig(xahau, terms, key, founder)


async def verdicts(xahau, *sends):
    return [*map(verdict, await together(xahau, sends))]


def carrying(tx, **parameters):
    return tx | {"HookParameters": hook_parameters(parameters)}


@pytest.mark.parametrize("good", [commission(), persistence()], ids=["commission", "persistence"])
async def test_founding_takes_sound_terms_and_a_reserve(xahau, good):
    key, founder = await accounts(xahau, 2)
    rig, packed = await installed(xahau, good, key, founder), pack_terms(good, founder.address)
    faults = [("rate", 0), ("rate", 10**17), ("moments", 0), ("moments", 10**6 + 1)]
    if not good.rate:
        faults = [("rate", 1), ("moments", 1), ("seats", 0), ("threshold", 0), ("threshold", 101)]
        faults += [("moment_ledgers", 10**6 + 1), ("stake", 10**17 + 1)]
    bad = [pack_terms(replace(good, **{name: value}), founder.address) for name, value in faults]
    bad += [pack_terms(good, key.address), b"\2" + packed[1:], b"\1\7" + packed[2:]]
    sends = [(key, carrying({"TransactionType": "Invoke"}, TERMS=each)) for each in bad]
    assert set(await verdicts(xahau, *sends)) == {"bad_terms"}
    idle = {"TransactionType": "Invoke"}, carrying(TAKES_ANY, TERMS=packed)
    assert await verdicts(xahau, *((key, tx) for tx in idle)) == ["ok", "ok"]
    assert await rig.do(founder, txs.rotate) == "not_open"

    await impoverish(xahau, key)
    assert await rig.send(key, txs.found(good, founder.address)) == "no_reserve"
    assert await rig.do(founder, txs.fund, 200_000) == "ok"
    assert await rig.send(key, txs.found(good, founder.address)) == "ok"
    assert await rig.join([founder]) == ["not_open" if good.rate else "no_reserve"]


async def test_odd_bids_payments_and_requests_are_refused(xahau, monkeypatch):
    key, founder, one, two = await accounts(xahau, 4)
    rig, evr = await installed(xahau, persistence(), key, founder), issued(one, 1)
    burnable = {"Destination": two.address, "MintURIToken": {"URI": "41", "Flags": 1}}
    await xahau.must(key, {"TransactionType": "Remit"} | burnable)
    await xahau.must(key, txs.found(rig.terms, founder.address))
    assert await rig.join([one]) == ["ok"]
    at, bid, token = rig.address, rig.bid(two), {"URITokenIDs": [uritoken_id(key.address, b"A")]}
    check = {"TransactionType": "CheckCreate", "Destination": at, "SendMax": "1"}
    refused = [
        ("bad_bid", two, bid | token),
        ("bad_bid", two, bid | {"MintURIToken": {"URI": "41" * 193}}),
        ("bad_bid", two, txs.join(at, XAH, ZERO_ACCOUNT, "ed" + RIGHT, "")),
        ("bad_stake", two, bid | {"Amounts": [*bid["Amounts"], {"AmountEntry": {"Amount": evr}}]}),
        ("bad_request", two, bid | token | {"Destination": one.address}),  # it wakes the issuer
        ("bad_request", two, carrying(bid, DO=b"T")),
        ("bad_request", two, carrying(check, DO=b"T")),
        ("bad_request", two, invoke(at)),
        ("bad_request", one, invoke(at, DO=b"?")),
        ("not_member", two, invoke(at, DO=b"C", SLOT=b"\0")),
        ("not_member", two, txs.leave(at, 1)),
        ("not_member", two, txs.leave(at, 64)),
        ("not_xah", founder, payment(at, evr)),
    ]
    if xahau.stand_in:  # which otherwise takes no payment between currencies
        monkeypatch.setattr(payments.Payment, "check", lambda _: None)
        refused += [("not_xah", founder, payment(at, 9 * XAH, SendMax=evr, Flags=1 << 17))]
    assert await verdicts(xahau, *(each[1:] for each in refused)) == [each[0] for each in refused]


async def test_a_newcomer_is_excused_and_an_ended_commission_stays_ended(xahau):
    rig = await Rig.founded(xahau, commission(seats=2, moments=9))
    one, two, late = await accounts(xahau, 3)
    founder, at = rig.founder, rig.address
    await rig.join([one, two])
    assert await rig.do(two, txs.leave) == "ok"
    await rig.moment({one: RIGHT})
    assert await rig.join([late]) == ["ok"]
    assert await rig.do(founder, txs.fund, rig.terms.budget) == "ok"
    await rig.report({one: RIGHT})
    await xahau.close_ledger(rig.terms.moment_ledgers)
    now = await rig.next_moment()
    assert (now.phase, now.moment, len(now.seated)) == (Phase.EXECUTING, 3, 2)
    assert (now.quorum_lost, now.accrued) == (True, 4 * XAH)

    await rig.report({one: RIGHT, late: RIGHT})
    assert await rig.do(founder, txs.cancel) == "ok"
    await xahau.close_ledger(rig.terms.moment_ledgers)
    sends = (founder, txs.fund(at, 1)), (one, txs.report(at)), (founder, txs.refund(at))
    assert await verdicts(xahau, *sends) == ["ended", "not_running", "ok"]
    assert await rig.do(founder, txs.refund) == "ok"
    now = await rig.read()
    assert (now.phase, now.accrued, now.escrow) == (Phase.CANCELLED, 8 * XAH, 0)
    assert await verdicts(xahau, (one, txs.claim(at)), (late, txs.claim(at))) == ["ok"] * 2
    await xahau.close_ledger()
    sends = (founder, txs.fund(at, 1)), (one, txs.rotate(at)), (rig.key, txs.found(now.terms, at))
    assert await verdicts(xahau, *sends) == ["not_open", "not_open", "ok"]
    assert (await rig.read()).phase is Phase.CLOSED


async def test_a_report_is_whole_and_a_leaver_makes_none(xahau):
    rig = await Rig.founded(xahau, persistence())
    one, two = await accounts(xahau, 2)
    await rig.join([one, two])
    token = (await rig.read()).member(one.address).token
    for name, value in ((txs.REMARK, "00" * 35), (b"_checkpoinT", "00" * 36)):
        remark = {"RemarkName": name.hex().upper(), "RemarkValue": value}
        await xahau.must(one, txs.checkpoint(token, 0, RIGHT) | {"Remarks": [{"Remark": remark}]})
        assert await rig.do(one, txs.report) == "no_checkpoint"
    await rig.next_moment()
    leaving = (one, WANTS_TAG), (one, txs.leave(rig.address)), (one, txs.report(rig.address))
    assert await verdicts(xahau, *leaving) == ["ok", "ok", "not_seated"]
    now = await rig.moment({two: RIGHT})
    assert now.member(one.address).standing is Standing.WAITING


async def test_a_member_is_kept_until_its_payout_and_its_burn_have_landed(xahau):
    rig = await Rig.founded(xahau, persistence())
    one, two = await accounts(xahau, 2)
    await rig.join([one, two])
    for step, kind in ((PRICE, "Payment"), (EMIT, "Payment"), (EMIT, "URITokenBurn")):
        with failing(xahau, step, kind):
            assert await rig.do(one, txs.leave) == "not_emitted"
    for slot, (key, kind) in enumerate([(one, "Payment"), (two, "URITokenBurn")]):
        with failing(xahau, APPLY, kind):
            assert await rig.do(key, txs.leave) == "ok"
            assert await rig.do(rig.founder, txs.leave, slot) == "paying"
            await xahau.close_ledger(6)
        assert not (await rig.read()).member(key.address).payout_failed
        assert await rig.do(rig.founder, txs.leave, slot) == "ok"
        await xahau.close_ledger()
        assert not (await rig.read()).member(key.address)


async def test_nothing_is_forfeited_or_closed_over_a_payment_that_did_not_land(xahau):
    rig = await Rig.founded(xahau, commission(seats=1))
    [member], founder = await accounts(xahau, 1), rig.founder
    await together(xahau, [(member, WANTS_TAG), (founder, WANTS_TAG), (member, rig.bid(member))])
    await rig.moment({member: RIGHT})
    sends = (member, txs.claim(rig.address)), (founder, txs.cancel(rig.address))
    assert await verdicts(xahau, *sends) == ["ok", "ok"]
    assert await rig.do(founder, txs.leave, 0) == "ok"
    xahau.advance(31 * DAY)
    with failing(xahau, APPLY):
        assert await rig.do(founder, txs.leave, 0) == "ok"
        await xahau.close_ledger(6)
    assert (await rig.read()).members[0].owed > 2 * XAH
    assert await verdicts(xahau, (member, TAKES_ANY), sends[0]) == ["ok", "ok"]
    assert await rig.do(founder, txs.refund) == "ok"
    await xahau.close_ledger()
    now = await rig.read()
    assert (now.phase, now.members, now.escrow > 3 * XAH) == (Phase.CANCELLED, (), True)

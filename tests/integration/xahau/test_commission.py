import random
from collections import Counter

import pytest

from corral.ledgers.xahau import cluster_hooks
from corral.ledgers.xahau import cluster_transactions as txs
from corral.model.clusters import Kind, Phase, Standing
from corral.model.limits import DAY
from support.clusters import RIGHT, WRONG, Rig, accounts, commission, seated, together, verdict
from support.xahau import XAH, payment, xahau  # noqa: F401

# ruff: noqa: F811
WANTS_TAG, TAKES_ANY = (
    {"TransactionType": "AccountSet", flag: 1} for flag in ("SetFlag", "ClearFlag")
)


async def test_a_commission_runs_through_its_phases(xahau):
    rig = await Rig.founded(xahau, commission(moments=2), funded=False)
    *keys, late, treasury = await accounts(xahau, 5)
    assert (await rig.read()).genuine
    assert await rig.do(rig.founder, txs.fund, 11 * XAH) == "ok"
    assert (await rig.read()).phase is Phase.FUNDING
    assert await rig.join(keys[:1]) == ["not_open"]
    assert await rig.do(rig.founder, txs.fund, XAH) == "ok"
    assert await rig.send(keys[0], rig.bid(keys[0], treasury, "node.example:8081")) == "ok"
    bidding = await rig.read()
    assert (bidding.phase, bidding.ledgers_to_rotation) == (Phase.BIDDING, None)
    assert bidding.members[0].endpoint == "node.example:8081"
    assert await rig.join(keys[1:]) == ["ok", "ok"]
    assert await rig.join([late]) == ["no_seat"]
    assert await rig.do(rig.founder, txs.refund) == "not_ended"

    await rig.report({keys[0]: RIGHT, keys[1]: RIGHT, keys[2]: WRONG})
    live = await rig.read()
    assert (live.phase, live.majority, len(live.unl)) == (Phase.EXECUTING, RIGHT, 3)
    assert live.member(keys[2].address).standing is Standing.DIVERGES
    counted = await rig.next_moment()
    assert (seated(counted, keys), counted.accrued, counted.escrow) == ([0, 1], 4 * XAH, 8 * XAH)
    assert await rig.report({keys[2]: RIGHT}) == ["not_seated"]

    before = await xahau.balance(treasury.address)
    [paid] = await xahau.landed(await xahau.must(keys[0], txs.claim(rig.address)))
    assert await xahau.balance(treasury.address) - before == 2 * XAH - paid.fee
    assert await rig.do(keys[0], txs.claim) == "nothing_owed"
    assert (await rig.read()).claimed == 2 * XAH
    done = await rig.moment({keys[0]: RIGHT, keys[1]: RIGHT})
    assert (done.phase, done.accrued) == (Phase.COMPLETED, 8 * XAH)

    for member in done.members:
        assert await rig.do(late, txs.leave, member.slot) == "ok"
    [refund] = await xahau.landed(await xahau.must(rig.founder, txs.refund(rig.address)))
    assert refund.delivered + refund.fee == 4 * XAH
    closed = await rig.read()
    assert (closed.phase, closed.members, closed.claimed) == (Phase.CLOSED, (), 8 * XAH)
    assert not await xahau.client.objects(rig.address, "uri_token")
    assert await rig.send(rig.key, payment(rig.founder.address, 900 * XAH)) == "ok"


async def test_what_a_commission_refuses(xahau):
    rig = await Rig.founded(xahau, commission(seats=2, moment_ledgers=20))
    one, two, stranger = await accounts(xahau, 3)
    bid, wipe = rig.bid(two), {"CreateCode": "", "Flags": 1}
    assert await rig.join([one]) == ["ok"]
    [first] = (await rig.read()).members
    other_token = {"MintURIToken": {"URI": "41"}}
    refused = {
        "locked": [
            (rig.key, payment(rig.founder.address, XAH)),
            (rig.key, {"TransactionType": "SetHook", "Hooks": [{"Hook": wipe}]}),
            (rig.key, txs.found(commission(), stranger.address)),
        ],
        "not_founder": [
            (stranger, txs.fund(rig.address, XAH)),
            (stranger, txs.cancel(rig.address)),
            (stranger, txs.refund(rig.address)),
        ],
        "bad_stake": [(two, bid | {"Amounts": [{"AmountEntry": {"Amount": "999999"}}]})],
        "bad_bid": [
            (two, bid | {"MintURIToken": {"URI": "41", "Flags": 1}}),
            (two, {name: bid[name] for name in bid.keys() - {"MintURIToken"}}),
            (two, rig.bid(two, payout=rig.key)),
        ],
        "node_taken": [(two, rig.bid(two, node=first.node_key))],
        "already_member": [(one, rig.bid(one, node="ed" + RIGHT) | other_token)],
        "not_member": [(two, txs.claim(rig.address)), (two, txs.leave(rig.address, 200))],
        "not_allowed": [(rig.founder, txs.leave(rig.address, first.slot))],
        "not_running": [(one, txs.report(rig.address))],
        "bad_request": [(one, {"TransactionType": "Invoke", "Destination": rig.address})],
    }
    for code, sends in refused.items():
        assert {verdict(each) for each in await together(xahau, sends)} == {code}
        assert code in cluster_hooks.REFUSALS
    assert await rig.join([two]) == ["ok"]
    assert await rig.do(one, txs.report) == "no_checkpoint"
    await rig.moment({one: RIGHT, two: RIGHT})
    assert await rig.do(one, txs.report) == "moment_over"
    for name, value in ((txs.REMARK, "FF" * 256), (b"!first", "00" * 36)):
        remark = {"RemarkName": name.hex().upper(), "RemarkValue": value}
        foreign = txs.checkpoint(first.token, 0, RIGHT) | {"Remarks": [{"Remark": remark}]}
        await xahau.must(one, foreign)
        assert await rig.do(one, txs.report) == "no_checkpoint"
    del remark["RemarkValue"]
    await xahau.must(one, foreign)

    # One voice of two is no majority: it earns nothing and unseats nobody.
    alone = await rig.moment({one: WRONG})
    assert (alone.quorum_lost, len(alone.seated), alone.accrued) == (True, 2, 4 * XAH)
    await rig.report({one: RIGHT, two: RIGHT})
    assert await rig.do(rig.founder, txs.cancel) == "ok"
    cancelled = await rig.read()
    assert (cancelled.phase, cancelled.accrued) == (Phase.CANCELLED, 8 * XAH)
    assert await rig.do(rig.founder, txs.cancel) == "ended"


async def test_a_payout_that_fails_or_lapses_is_owed_again(xahau):
    rig = await Rig.founded(xahau, commission(seats=1))
    member, payee = await accounts(xahau, 2)
    await xahau.must(payee, WANTS_TAG)
    await xahau.must(member, rig.bid(member, payee))
    await rig.moment({member: RIGHT})
    claims = await together(xahau, [(member, txs.claim(rig.address))] * 2)
    assert [*map(verdict, claims)] == ["ok", "paying"]
    [failed] = await xahau.landed(claims[0])
    [record] = (await rig.read()).members
    assert (failed.result, record.payout_failed) == ("tecDST_TAG_NEEDED", True)
    assert (record.owed, record.paying) == (2 * XAH - failed.fee, 0)

    # A Hook that the payee installs meanwhile makes the emitted fee too low for any ledger.
    await xahau.must(payee, TAKES_ANY)
    costly, _ = await cluster_hooks.installation(xahau.client, Kind.COMMISSION)
    await xahau.close_ledger()
    claim, _ = await together(xahau, [(member, txs.claim(rig.address)), (payee, costly)])
    await xahau.close_ledger(10)
    [emission] = await xahau.client.emissions(claim)
    if emission.lapsed:  # unless a real node put the SetHook first
        assert (await rig.read()).members[0].owed == record.owed
        [emission] = await xahau.client.follow(await settled(xahau, member, txs.claim(rig.address)))
    assert emission.outcome.delivered + emission.outcome.fee == record.owed
    assert (await rig.read()).members[0].owed == 0


async def test_a_member_who_refuses_its_payout_delays_the_close_only_so_long(xahau):
    rig = await Rig.founded(xahau, commission(seats=2))
    member, stranger = await accounts(xahau, 2)
    await together(xahau, [(member, WANTS_TAG), (member, rig.bid(member))])
    await xahau.must(rig.founder, txs.cancel(rig.address))
    await settled(xahau, stranger, txs.leave(rig.address, 0))
    xahau.advance(29 * DAY)
    await xahau.close_ledger()
    assert await rig.do(rig.founder, txs.leave, 0) == "not_allowed"
    xahau.advance(2 * DAY)
    await xahau.close_ledger()
    assert await rig.do(stranger, txs.leave, 0) == "not_allowed"
    await settled(xahau, member, txs.claim(rig.address))  # its own tries forfeit nothing
    [record] = (await rig.read()).members

    [last] = await xahau.landed(await xahau.must(rig.founder, txs.leave(rig.address, 0)))
    after = await rig.read()
    assert (after.members, after.escrow) == ((), rig.terms.budget + record.owed - last.fee)
    await settled(xahau, rig.founder, txs.refund(rig.address))
    assert (await rig.read()).phase is Phase.CLOSED


async def settled(xahau, key, tx):
    outcome = await xahau.must(key, tx)
    await xahau.close_ledger()
    return outcome


class Books:
    """What the ledger's history says went in and out, apart from anything the Hook records."""

    def __init__(self, rig, since):
        self.rig, self.since = rig, since
        self.put_in, self.taken_out, self.results = Counter(), Counter(), Counter()
        self.own = rig.endowment

    async def check(self):
        rig, client = self.rig, self.rig.xahau.client
        now, token_reserve = await rig.read(), (await client.server()).validated_ledger
        async for each in client.history(rig.address, self.since, now.ledger):
            sender, kind = each.tx["Account"], each.tx["TransactionType"]
            if sender == rig.address and kind == "Payment":
                self.taken_out[each.tx["Destination"]] += each.fee + (each.delivered or 0)
                self.results[each.result] += 1
            elif sender == rig.address:
                self.own -= each.fee
            elif each.ok and kind == "Payment":
                self.put_in[sender] += each.delivered
            elif each.ok and kind == "Remit":
                self.put_in[sender] += rig.terms.stake
                self.own += round(token_reserve.reserve_inc_xrp * XAH)
        self.since = now.ledger + 1
        held = [m.owed + m.paying + rig.terms.stake * (not m.leaving) for m in now.members]
        owed = now.escrow + now.refunding + sum(held)
        assert owed == now.balance - self.own == self.put_in.total() - self.taken_out.total()
        founder = rig.founder.address
        left = self.put_in[founder] - self.taken_out[founder] - now.accrued
        assert now.escrow + now.refunding == left
        assert now.accrued <= rig.terms.budget
        return now


@pytest.mark.parametrize("seed", range(4))
async def test_no_drop_is_lost_or_paid_twice(xahau, seed):
    dice = random.Random(seed)
    terms = commission(moments=8, moment_ledgers=7, rate=dice.randrange(XAH, 3 * XAH))
    rig = await Rig.founded(xahau, terms, funded=False)
    books = Books(rig, (await rig.read()).ledger + 1)
    keys = await accounts(xahau, 4)
    await xahau.must(rig.founder, txs.fund(rig.address, terms.budget + XAH))
    await rig.join(keys[:3])
    await xahau.must(keys[0], WANTS_TAG)
    earned, at = {}, rig.address

    for step in range(24):
        now = await books.check()
        earned |= {(m.account, books.put_in[m.account]): m.accrued for m in now.members}
        members = [key for key in keys if (own := now.member(key.address)) and not own.leaving]
        if members and step % 2 == 0:
            await rig.report({key: WRONG if dice.random() < 0.1 else RIGHT for key in members})
            continue
        sends = []
        for key in dice.choices(keys, k=4):
            choices = [txs.claim(at)] * 5 + [rig.bid(key)] * 3 + [WANTS_TAG, TAKES_ANY]
            choices += [txs.leave(at), txs.leave(at, dice.randrange(4)), txs.refund(at)]
            sends.append((key, dice.choice(choices)))
        if seed % 2 and step > 16:
            sends += [(rig.founder, each) for each in (txs.cancel(at), WANTS_TAG, txs.refund(at))]
        await together(xahau, sends)

    await together(xahau, [(key, TAKES_ANY) for key in (*keys, rig.founder)])
    await rig.do(rig.founder, txs.cancel)
    now = await books.check()
    earned |= {(m.account, books.put_in[m.account]): m.accrued for m in now.members}
    for _ in range(2):
        await together(
            xahau, [(key, txs.leave(at)) for key in keys] + [(rig.founder, txs.refund(at))]
        )
        await xahau.close_ledger()
    closed = await books.check()
    assert closed.phase is Phase.CLOSED
    assert closed.accrued > 0
    assert books.results["tecDST_TAG_NEEDED"]
    gains = {key.address: books.taken_out[key.address] - books.put_in[key.address] for key in keys}
    assert sum(gains.values()) == closed.accrued
    for address, gain in gains.items():
        assert gain % terms.rate == 0
        assert gain >= sum(drops for (who, _), drops in earned.items() if who == address)


async def test_thirty_two_seats_earn_and_are_paid_out(xahau):
    rig = await Rig.founded(xahau, commission(seats=32, moments=1))
    keys = await accounts(xahau, 32)
    assert set(await rig.join(keys)) == {"ok"}
    done = await rig.moment({key: RIGHT if at < 17 else WRONG for at, key in enumerate(keys)})
    assert (seated(done, keys), done.accrued) == ([*range(17)], 34 * XAH)
    await together(xahau, [(key, txs.claim(rig.address)) for key in keys])
    await settled(xahau, rig.founder, txs.refund(rig.address))
    assert (await rig.read()).phase is Phase.CLOSED

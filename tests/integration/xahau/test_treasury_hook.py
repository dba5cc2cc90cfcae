"""The treasury Hook, asked directly, as by a daemon that skips its own checks."""

import random
from contextlib import AsyncExitStack
from importlib.resources import files
from pathlib import Path

import pytest
from msgspec.structs import replace

from corral.keys.evm import EvmKey
from corral.keys.xahau import local_key
from corral.ledgers.xahau import ids
from corral.ledgers.xahau import treasury_codec as hook
from corral.ledgers.xahau.addresses import account_id
from corral.ledgers.xahau.hooks import compiled_hook, set_hook
from corral.ledgers.xahau.treasury_codec import Refusal
from corral.model.changes import RaiseLimit, SetLimit, SetPayee
from corral.model.errors import CorralError
from corral.model.limits import DAY, Limit
from corral.model.networks import issued
from corral.model.spends import Outcome
from corral.sandbox.xahau.guard import check
from support.treasuries import holding
from support.xahau import XAH, compile_hook, payment, xahau  # noqa: F401

REQUIRE_TAG = {"TransactionType": "AccountSet", "SetFlag": 1}


class Bench:
    def __init__(self, node, held, payee, issuer):
        self.node, self.held, self.payee, self.issuer = node, held, payee, issuer
        self.evr = held.network.asset("EVR")
        self.key = local_key(held.signer)
        self.identity = held.keys.xahau.identity(held.address)

    async def ask(self, tx, key=None):
        """Why the Hook refused, or None once what it emitted has landed."""
        sender = (key, None) if key else (self.key, self.identity.address)
        self.last = await self.node.send(sender[0], tx, sender[1])
        if self.last.ok:
            self.landed = await self.node.landed(self.last)
            return None
        assert self.last.result == "tecHOOK_REJECTED"
        return hook.refusal(self.last, self.held.address)

    def payment(self, coins, **more):
        return self.held.payment(coins, **{"to": self.payee.address} | more)

    async def pay(self, terms, approval=None, key=None):
        return await self.ask(hook.paying(self.held.address, terms, approval), key)

    async def change(self, *changes):
        async with self.node.closing():
            await self.held.change(*changes)


@pytest.fixture
async def bench(xahau, tmp_path):  # noqa: F811
    payee, issuer = await xahau.account(), await xahau.issuer()
    evr = issued("EVR", issuer.address)
    network = replace(xahau.network, fee_cap=XAH, assets=(*xahau.network.assets, evr))

    async def give(to, units):
        assert (await xahau.sender(xahau.genesis).submit(to, payment(to, units))).ok

    async with AsyncExitStack() as stack:
        async with xahau.closing():
            held = await stack.enter_async_context(holding(network, tmp_path, give))
        yield Bench(xahau, held, payee, issuer)


def test_the_shipped_hook_is_its_source_and_keeps_the_guard_rules():
    source = Path(str(files("corral_resources"))) / "hooks" / "treasury.c"
    assert check(compiled_hook("treasury")).hook < 10_000
    assert compile_hook(source) == compiled_hook("treasury")


async def test_a_treasury_costs_what_the_manual_states(bench):
    at = bench.held.address
    # Four things of its own, a limit and a trust line.
    assert (owned := (await bench.node.client.account(at)).owner_count) == 4 + 2
    assert await bench.pay(bench.payment(1)) is None
    assert bench.last.fee < 8200
    assert (await bench.node.client.account(at)).owner_count == owned + 1


async def test_each_sender_can_do_only_its_own_part(bench):
    held, at, terms = bench.held, bench.held.address, bench.payment(1)
    raising = hook.limit_edits({hook.meter_key("XAH"): Limit(100 * XAH, 100 * XAH)})
    config = hook.Config(1, 0, *[bench.identity.address] * 3, bytes(33), bytes(32)).pack()
    cancel = hook.invoke(at, "C", {b"id": bytes(32)})
    for tx in (hook.invoke(at, "M", raising), hook.invoke(at, "M", {b"config": config}), cancel):
        assert await bench.ask(tx) is Refusal.NOT_ALLOWED
    for op in "MPTCFN?":
        tx = hook.invoke(at, op, {b"terms": hook.terms(terms), b"by": bytes(20)})
        assert await bench.ask(tx, bench.payee) is Refusal.NOT_ALLOWED
    # The right account under another key.
    assert await bench.pay(terms, key=bench.identity) is Refusal.NOT_ALLOWED
    assert await bench.ask(hook.invoke(at, "P", {b"terms": b"short"})) is Refusal.MALFORMED
    assert await bench.ask(hook.refuelling(at, bench.payee.address, XAH)) is Refusal.MALFORMED

    for expected in (None, None, Refusal.OVER_FEES):
        assert await bench.ask(hook.refuelling(at, bench.identity.address, 19 * 10**5)) is expected
    assert await held.spent() == 0

    assert await bench.pay(terms) is None
    assert await bench.pay(terms) is Refusal.USED
    assert await bench.pay(bench.payment("5.000001")) is Refusal.OVER_LIMIT
    few = hook.limit_edits({hook.COUNT: Limit(1, 1)})
    assert await bench.ask(hook.invoke(at, "M", few), held.keys.xahau.key()) is None
    assert await bench.pay(bench.payment(1)) is Refusal.OVER_COUNT
    assert await bench.ask(hook.invoke(at, "F", {})) is None
    assert await bench.pay(bench.payment(1)) is Refusal.FROZEN


async def test_a_device_cannot_lock_the_balance_up_in_cancelled_ids(bench):
    at, main, name = bench.held.address, bench.held.keys.xahau.key(), bytes(20)
    rules = hook.limit_edits({hook.COUNT: Limit(1, 2)})
    rules[b"device"] = name + account_id(bench.payee.address)
    assert await bench.ask(hook.invoke(at, "M", rules), main) is None
    for n, expected in enumerate((None, None, Refusal.OVER_COUNT)):
        cancel = hook.invoke(at, "C", {b"by": name, b"id": bytes([n] * 32)})
        assert await bench.ask(cancel, bench.payee) is expected
    assert await bench.ask(cancel, main) is None
    assert await bench.ask(hook.invoke(at, "F", {b"by": name}), bench.payee) is None


async def test_only_the_owner_widens_the_allow_list_and_a_raise_lapses(bench):
    held, at, name = bench.held, bench.held.address, bytes(20)
    main, device = held.keys.xahau.key(), bench.issuer
    tagged = SetPayee(bench.payee.address, 0)
    end = (await held.view()).time + 3600
    rules = hook.list_edits([tagged], True) | {b"device": name + account_id(device.address)}
    rules |= hook.limit_edits({}, [RaiseLimit("XAH", 6 * XAH, 30 * XAH, end)])
    assert await bench.ask(hook.invoke(at, "M", rules), main) is None
    assert await held.custody.listed(at) == [tagged]
    for other in (bench.payment(1), bench.payment(1, tag=1)):
        assert await bench.pay(other) is Refusal.NOT_LISTED
    for wider in (hook.list_edits([SetPayee(device.address)], None), hook.list_edits([], False)):
        narrowing = hook.invoke(at, "N", wider | {b"by": name})
        assert await bench.ask(narrowing, device) is Refusal.NOT_ALLOWED
        assert await bench.ask(narrowing) is Refusal.NOT_ALLOWED
    assert await bench.ask(hook.refuelling(at, bench.identity.address, XAH)) is None

    assert await bench.pay(bench.payment("6.000001", tag=0)) is Refusal.OVER_LIMIT
    assert await bench.pay(bench.payment(6, tag=0)) is None
    bench.node.advance(3600)
    await bench.node.close_ledger()
    assert await bench.pay(bench.payment(6, tag=0)) is Refusal.OVER_LIMIT
    assert await bench.pay(bench.payment(5, tag=0)) is None
    assert await held.spent() == 11 * XAH
    unlimited = hook.limit_edits({}, [RaiseLimit(bench.evr.id, 1, 1, end)])
    assert await bench.ask(hook.invoke(at, "M", unlimited), main) is Refusal.MALFORMED


async def test_an_approval_pays_exactly_what_was_signed(bench):
    held, terms = bench.held, bench.payment(50, tag=0)
    approval = (await held.approved(terms)).approval
    others = {"amount": 1, "tag": None, "id": "1" * 64, "to": bench.issuer.address}
    for name, value in (*others.items(), ("tag", 1), ("asset", bench.evr.id), ("lease", "A" * 64)):
        assert await bench.pay(replace(terms, **{name: value}), approval) is Refusal.NOT_ALLOWED
    longer = replace(approval, deadline=approval.deadline + 1)
    assert await bench.pay(terms, longer) is Refusal.NOT_ALLOWED
    approver, chain = held.keys.xahau.approver, held.network.chain_id
    for place in ((chain + 1, held.address), (chain, bench.payee.address)):
        elsewhere = hook.approve(approver, *place, terms, approval.deadline, approval.era)
        assert await bench.pay(terms, elsewhere) is Refusal.NOT_ALLOWED
    assert await bench.pay(terms, (await held.approved(terms, -1)).approval) is Refusal.VOID

    stale = await held.approved(bench.payment(50))
    assert await bench.pay(terms, approval) is None
    assert (bench.landed[0].delivered, bench.landed[0].tx["DestinationTag"]) == (50 * XAH, 0)
    assert await bench.pay(terms, approval) is Refusal.USED
    await bench.change(held.naming(held.signer, 1))
    assert await bench.pay(stale.payment, stale.approval) is Refusal.VOID


async def test_a_failed_payment_gives_back_its_budget_and_its_id(bench):
    node, held, terms = bench.node, bench.held, bench.payment(5)
    await node.must(bench.payee, REQUIRE_TAG)
    owned = (await node.client.account(held.address)).owner_count
    asked = await node.must(bench.key, hook.paying(held.address, terms), bench.identity.address)
    on_its_way = await held.custody.standing(held.address, [terms])
    assert not on_its_way.confirms(on_its_way.entries[0].block, held.network)
    assert await held.spent() == 5 * XAH
    assert (await node.landed(asked))[0].result == "tecDST_TAG_NEEDED"
    assert await held.spent() == 0
    assert (await node.client.account(held.address)).owner_count == owned
    (entry,) = (await held.custody.standing(held.address, [terms])).entries
    assert entry.outcome is Outcome.UNUSED
    assert await bench.pay(replace(terms, tag=2**32 - 1)) is None
    assert bench.landed[0].tx["DestinationTag"] == 2**32 - 1


async def test_issued_amounts_are_exact_at_every_size(bench):
    node, evr = bench.node, bench.evr
    await node.trust(bench.payee, bench.issuer)
    await node.must(bench.issuer, payment(bench.held.address, hook.amount(evr.id, 10**16 - 1)))
    assert await bench.pay(bench.payment(1, asset=evr.id)) is Refusal.OVER_LIMIT
    await bench.change(SetLimit(evr.id, Limit(10**16 - 1, 10**16 - 1)))
    total = 0
    for units in (1, 99, 10**8 - 1, 10**8, 10**12, 10**14 + 1, 10**15 - 1, 1234567890123456):
        assert await bench.pay(bench.payment(1, asset=evr.id, amount=units)) is None
        total += units
        assert await bench.held.custody.balance(bench.payee.address, evr) == total
    assert await bench.held.spent() == 0


async def test_a_new_key_clears_what_the_old_one_left(bench):
    node, held, at = bench.node, bench.held, bench.identity.address
    await node.fund(at, 50 * XAH)
    entry = {"SignerEntry": {"Account": bench.payee.address, "SignerWeight": 1}}
    for tx in (
        {"TransactionType": "SignerListSet", "SignerQuorum": 1, "SignerEntries": [entry]},
        set_hook(compiled_hook("treasury"), bytes(32), ["Invoke"], {}),
        REQUIRE_TAG,
        {"TransactionType": "AccountSet", "SetFlag": 9},
        {"TransactionType": "AccountSet", "SetFlag": 16},
        {"TransactionType": "URITokenMint", "URI": "41", "Amount": "1"},
        {"TransactionType": "SetRegularKey", "RegularKey": bench.payee.address},
    ):
        await node.must(bench.key, tx, at)
    signer = EvmKey.generate()
    for _ in range(2):
        await bench.change(held.naming(signer, 1))
    account = await node.client.account(at)
    assert (account.regular_key, account.flags & 0x81020000) == (local_key(signer).address, 0)
    (token,) = await node.client.objects(at)
    assert (token["index"], token.get("Amount")) == (ids.uritoken_id(at, b"A"), None)

    stubborn = set_hook(compiled_hook("treasury"), bytes(32), ["SetHook"], {})
    await node.must(local_key(signer), stubborn, at)
    with pytest.raises(CorralError) as refusal:
        await bench.change(held.naming(EvmKey.generate(), 2))
    assert (refusal.value.code, (await held.view()).epoch) == ("identity_spoilt", 3)


@pytest.mark.parametrize("seed", range(3))
async def test_no_span_lets_more_than_the_limit_out(bench, seed):
    """And what has been free for an eighth of a period can be spent."""
    chance, held, node = random.Random(seed), bench.held, bench.node
    period = chance.choice([1001, 3600, DAY])
    limit, paid, epoch = Limit(5 * XAH, 12 * XAH, period), [], 1
    await bench.change(SetLimit("XAH", limit))
    await node.must(bench.payee, REQUIRE_TAG)
    verdicts = set()
    for _ in range(70):
        node.advance(chance.choice([0, 0, 0, period // 8, chance.randrange(period // 3)]))
        if (step := chance.random()) < 0.08:
            limit = Limit(chance.randint(3, 6) * XAH, chance.randint(6, 20) * XAH, period)
            await bench.change(SetLimit("XAH", limit))
        elif step < 0.12:
            await bench.change(held.naming(held.signer, epoch))
            epoch += 1
        else:
            amount, tag = chance.randint(1, 6 * XAH), chance.choice([None, 1, 1, 1])
            _, now = await node.client.clock()
            refusal = await bench.pay(bench.payment(1, amount=amount, tag=tag))
            verdicts.add(refusal)
            span = period * 9 / 8 if refusal else period
            counted = amount + sum(each for time, each in paid if now - time <= span)
            assert (amount <= limit.per_payment and counted <= limit.per_period) == (not refusal)
            if not refusal and bench.landed[0].ok:
                paid.append((now, amount))
    assert verdicts == {None, Refusal.OVER_LIMIT}

    node.advance(2 * period)
    assert await bench.pay(bench.payment(3, tag=1)) is None
    await bench.change(SetLimit("XAH", replace(limit, period=2 * period)))
    node.advance(period)
    assert await held.spent() == 3 * XAH
    node.advance(period + 1)
    assert await held.spent() == 0

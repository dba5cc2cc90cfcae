"""The treasury Hook on a bare account, with requests that the app would never make."""

import os
import struct

import pytest

from corral.ledgers.xahau import treasury_codec as hook
from corral.ledgers.xahau.addresses import account_id
from corral.ledgers.xahau.hooks import compiled_hook
from corral.ledgers.xahau.signing import multisigned
from corral.ledgers.xahau.treasury_codec import Refusal
from corral.model.changes import RaiseLimit, SetPayee
from corral.model.limits import DAY, Limit
from corral.model.networks import XAHAU_MAX_UNITS
from corral.model.spends import Payment
from support.clusters import accounts, together
from support.setbacks import APPLY, failing, impoverish
from support.xahau import XAH, xahau  # noqa: F401

# ruff: noqa: F811
METER, NAME = hook.meter_key("XAH"), bytes(20)


class Bare:
    """The identity's master key is the signer. The limits are 5 and 6 drops."""

    def __init__(self, node, keys):
        self.node, self.at = node, keys[0].address
        self.key, self.owner, self.signer, self.device, self.other = keys
        named = self.owner.address, self.signer.address, self.at
        self.config = hook.Config(1, 0, *named, bytes(33), bytes(32), self.public()).pack()
        self.evr = f"EVR.{self.other.address}"

    def public(self):
        return bytes.fromhex(self.signer.public)

    def invoke(self, key, op, parameters):
        return key, hook.invoke(None if key is self.key else self.at, op, parameters)

    def manage(self, parameters):
        return self.invoke(self.owner, "M", parameters)

    def terms(self, amount=1, **more):
        fields = {"id": os.urandom(32).hex(), "asset": "XAH", "to": self.other.address} | more
        return hook.terms(Payment(network="", amount=amount, **fields))

    def pay(self, terms, op="P"):
        return self.invoke(self.signer, op, {b"terms": terms})

    async def ask(self, *sends):
        """Each one's refusal, or None. They share a ledger."""
        outcomes = await together(self.node, sends)
        assert all(each.ok or hook.refusal(each, self.at) for each in outcomes)
        return [hook.refusal(each, self.at) for each in outcomes]

    async def state(self, key):
        return await self.node.client.hook_state(self.at, hook.NAMESPACE, key)

    async def spent(self, key=METER):
        return hook.read_meter(await self.state(key), (await self.node.client.clock())[1]).spent


@pytest.fixture
async def blank(xahau):
    bare = Bare(xahau, await accounts(xahau, 5))
    await xahau.install(bare.key, compiled_hook("treasury"))
    return bare


@pytest.fixture
async def bare(blank):
    limits = {hook.FEES: Limit(XAH, XAH), hook.COUNT: hook.UNASKED, METER: Limit(5, 6)}
    rules = {b"config": blank.config, b"device": NAME + account_id(blank.device.address)}
    assert await blank.ask(blank.invoke(blank.key, "M", rules | hook.limit_edits(limits))) == [None]
    return blank


async def test_only_its_own_key_sets_a_treasury_up_and_only_whole(blank):
    tries = [(blank.owner, blank.config), (blank.key, b"\1"), (blank.key, b"\2" + blank.config[1:])]
    verdicts = await blank.ask(*(blank.invoke(key, "M", {b"config": c}) for key, c in tries))
    assert verdicts == [Refusal.NOT_ALLOWED, Refusal.MALFORMED, Refusal.MALFORMED]


async def test_who_may_ask_for_what(bare):
    allowed = {bare.owner: "MCNF", bare.signer: "PTF", bare.device: "CNF", bare.other: ""}
    for key, ops in allowed.items():
        verdicts = await bare.ask(*(bare.invoke(key, op, {b"by": NAME}) for op in "MPTCNF?"))
        lacking = {op: Refusal.MALFORMED if op in "PTC" else None for op in ops}
        assert verdicts == [lacking.get(op, Refusal.NOT_ALLOWED) for op in "MPTCNF?"]


async def test_the_signer_is_one_account_under_one_whole_key(bare, xahau):
    freeze, other = hook.invoke(bare.at, "F", {}), bare.other
    await xahau.must(other, {"TransactionType": "SetRegularKey", "RegularKey": bare.signer.address})
    outcome = await xahau.send(bare.signer, freeze, other.address)
    assert hook.refusal(outcome, bare.at) is Refusal.NOT_ALLOWED
    for epoch, place in enumerate((1, 32, None)):
        near = bytes(byte ^ (at == place) if place else 0 for at, byte in enumerate(bare.public()))
        naming = bare.manage(hook.rotation(epoch, near, "0x" + "0" * 40))
        assert await bare.ask(naming, naming) == [None, Refusal.STALE]
        assert await bare.ask((bare.signer, freeze)) == [Refusal.NOT_ALLOWED]

    # What several sign has no key, which must not pass for the key of zeros that is now named.
    entries = [{"SignerEntry": {"Account": other.address, "SignerWeight": 1}}]
    listing = {"TransactionType": "SignerListSet", "SignerQuorum": 1, "SignerEntries": entries}
    last = (await xahau.must(bare.signer, listing)).tx
    tx = freeze | {"Account": last["Account"], "NetworkID": last["NetworkID"], "Fee": str(XAH)}
    tx["Sequence"] = last["Sequence"] + 1
    answer = await xahau.client.call("submit", tx_blob=multisigned(tx, other.cosign(tx)).blob)
    assert answer["engine_result"] == "tecHOOK_REJECTED"


async def test_senseless_terms_and_limits_are_refused(bare):
    good, fuel = bare.terms(), {"to": bare.signer.address}
    terms = [good[:72] + n.to_bytes(8, "little") + good[80:] for n in (0, XAHAU_MAX_UNITS + 1)]
    limits = [(1, 1, 7), (1, 1, 2**32 + 8), (1, XAHAU_MAX_UNITS + 1, DAY)]
    malformed = [
        *map(bare.pay, (*terms, good[:-1], bare.terms(to=bare.at))),
        bare.pay(bare.terms(asset=bare.evr, **fuel), "T"),
        *(bare.manage({b"L\0": struct.pack("<32s3Qx", METER, *each)}) for each in limits),
    ]
    assert set(await bare.ask(*malformed)) == {Refusal.MALFORMED}
    nowhere, unlimited = good[:80] + bytes(20) + good[100:], bare.terms(asset=bare.evr)
    verdicts = await bare.ask(bare.pay(nowhere), bare.pay(unlimited))
    assert verdicts == [Refusal.NOT_EMITTED, Refusal.OVER_LIMIT]
    assert await bare.ask(bare.pay(good)) == [None]
    assert await bare.ask(bare.invoke(bare.owner, "C", {b"id": good[:32]})) == [Refusal.USED]


async def test_a_raise_bounds_the_period_and_then_lapses(bare, xahau):
    end = (await xahau.client.clock())[1] + 3600
    await bare.ask(bare.manage(hook.limit_edits({}, [RaiseLimit("XAH", 5, 9, end)])))
    verdicts = await bare.ask(*(bare.pay(bare.terms(amount)) for amount in (5, 5, 3)))
    assert verdicts == [None, Refusal.OVER_LIMIT, None]
    xahau.advance(3600)
    assert await bare.ask(bare.pay(bare.terms(1))) == [Refusal.OVER_LIMIT]
    new = hook.meter_key(bare.evr)
    await bare.ask(bare.manage(hook.limit_edits({METER: Limit(5, 6), new: Limit(5, 6)})))
    assert (await bare.spent(), await bare.spent(new)) == (8, 0)


async def test_a_treasury_without_a_spare_reserve_can_still_be_tightened(bare, xahau):
    payee, newcomer = SetPayee(bare.other.address), SetPayee(bare.owner.address)
    assert await bare.ask(bare.manage(hook.list_edits([payee], False))) == [None]
    await impoverish(xahau, bare.key)
    wider = hook.list_edits([newcomer], None), {b"device": b"n" * 40}
    assert await bare.ask(*map(bare.manage, wider)) == [Refusal.UNFUNDED] * 2
    narrower = hook.list_edits([SetPayee(payee.address, listed=False)], True) | {b"by": NAME}
    narrowing = bare.invoke(bare.device, "N", narrower)
    assert await bare.ask(narrowing) == [None]
    assert await bare.ask(bare.pay(bare.terms())) == [Refusal.NOT_LISTED]
    assert await bare.ask(bare.manage({b"device": NAME})) == [None]
    assert await bare.ask(narrowing) == [Refusal.NOT_ALLOWED]


async def test_a_failed_payment_gives_back_no_budget_but_its_own(bare, xahau):
    lapsing = bare.terms(5)
    with failing(xahau, APPLY):
        assert await bare.ask(bare.pay(lapsing)) == [None]
        xahau.advance(DAY * 9 // 8)  # its eighth's place is used again
        await xahau.close_ledger(2)
        assert await bare.ask(bare.pay(bare.terms(1))) == [None]
    await xahau.close_ledger(2)
    assert (await bare.spent(), await bare.state(hook.use_key(lapsing[:32].hex()))) == (1, None)

    # There and back, a change of period starts the same eighth afresh.
    doomed = bare.terms(4, to=(await xahau.account(0)).address)
    periods = [bare.manage(hook.limit_edits({METER: Limit(5, 6, n)})) for n in (2 * DAY, DAY)]
    sends = bare.pay(doomed), *periods, bare.pay(bare.terms(1))
    assert await bare.ask(*sends) == [None] * 4
    await xahau.close_ledger()
    assert await bare.spent() == 6

import pytest
from msgspec.structs import replace

from corral.ledgers.xahau import cluster_hooks
from corral.ledgers.xahau import cluster_transactions as txs
from corral.ledgers.xahau.ids import hook_on
from corral.model.clusters import Phase, Standing, alerts_between
from corral.model.errors import CorralError
from support.clusters import RIGHT, WRONG, Rig, accounts, commission, node_key, persistence, seated
from support.xahau import XAH, xahau  # noqa: F401

# ruff: noqa: F811


async def test_seats_rotate_among_those_who_agree_and_outlive_their_holders(xahau):
    rig = await Rig.founded(xahau, persistence(seats=2))
    keys = await accounts(xahau, 5)
    for key in keys:
        assert await rig.join([key]) == ["ok"]
    a, b, c, d, e = keys
    first = await rig.moment({a: RIGHT, b: RIGHT, c: RIGHT, d: WRONG})
    assert (first.phase, first.unl) == (Phase.EXECUTING, (node_key(a), node_key(b)))
    assert first.member(d.address).standing is Standing.DIVERGES
    second = await rig.moment({a: RIGHT, b: RIGHT, c: RIGHT})
    assert seated(second, keys) == [1, 2]
    assert not alerts_between(first, second, "it", 0)

    # Three candidates cannot outvote two seat holders.
    third = await rig.moment({b: RIGHT, c: RIGHT, a: WRONG, d: WRONG, e: WRONG})
    assert (seated(third, keys), third.majority) == ([1, 2], RIGHT)
    split = await rig.moment({b: RIGHT, c: WRONG})
    assert (seated(split, keys), split.quorum_lost) == ([1, 2], True)
    assert [alert.kind for alert in alerts_between(third, split, "it", 0)] == ["quorum_lost"]
    heirs = await rig.moment({d: WRONG, e: WRONG})
    assert (seated(heirs, keys), heirs.quorum_lost) == ([3, 4], False)
    assert [alert.kind for alert in alerts_between(split, heirs, "it", 0)] == ["seat_lost"] * 2

    assert await rig.do(e, txs.leave, 0) == "not_allowed"
    await xahau.close_ledger(2 * rig.terms.moment_ledgers)
    assert (await rig.read()).quorum_lost
    paid, burnt = sorted(
        await xahau.landed(await xahau.must(e, txs.leave(rig.address, 0))),
        key=lambda each: each.tx["TransactionType"],
    )
    assert (paid.tx["Destination"], paid.delivered + paid.fee, burnt.ok) == (a.address, XAH, True)
    assert not (await rig.read()).member(a.address)


async def test_thirty_two_seats_rotate_among_a_full_roll(xahau):
    rig = await Rig.founded(xahau, persistence(seats=32))
    *keys, extra = await accounts(xahau, 49)
    assert set(await rig.join(keys)) == {"ok"}
    assert await rig.join([extra]) == ["no_seat"]
    for start in (0, 1):
        now = await rig.moment(dict.fromkeys(keys, RIGHT))
        assert [member.slot for member in now.seated] == [*range(start, start + 32)]


async def test_bad_terms_found_nothing_and_a_loosened_hook_is_not_ours(xahau):
    key, founder = await accounts(xahau, 2)
    good = commission()
    install, _ = await cluster_hooks.installation(xahau.client, good.kind)
    install["Hooks"][0]["Hook"]["HookOn"] = hook_on("Invoke", "Remit")
    await xahau.must(key, install)
    rig = Rig(xahau, good, key, founder)
    faults = {"seats": 33, "moment_ledgers": 1, "stake": 1, "rate": 2**63, "moments": 0}
    for terms in [replace(good, **{name: bad}) for name, bad in faults.items()]:
        assert terms.fault()
        assert await rig.send(key, txs.found(terms, founder.address)) == "bad_terms"
    with pytest.raises(CorralError, match="holds no cluster"):
        await rig.read()
    assert await rig.send(key, txs.found(good, founder.address)) == "ok"
    assert not (await rig.read()).genuine

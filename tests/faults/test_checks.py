"""Each check passes sound facts, and can fail."""

from dataclasses import replace
from itertools import islice

from faults import checks, kinds
from faults.checks import Limit, Order, Transfer
from faults.run import Result

LIMIT = Limit(per_payment=50, per_period=80, period=60)
ORDER = Order("scout", "key", "payee", 50, promise=("id", 100))
PAID = Transfer("scout", "payee", 50, time=1000, sender="old", signer="old")


def wrong(problems):
    return " ".join(problems)


def test_a_second_payment_and_one_that_nobody_asked_for():
    assert not wrong(checks.paid_once([ORDER], [PAID]))
    assert "paid 2 times" in wrong(checks.paid_once([ORDER], [PAID, replace(PAID, time=1001)]))
    assert "never asked for" in wrong(checks.paid_once([ORDER], [replace(PAID, amount=49)]))


def test_each_way_past_a_limit():
    def problems(*transfers, yes=False):
        return wrong(checks.within_limits([replace(ORDER, yes=yes)], transfers, LIMIT))

    large, approved = replace(PAID, amount=51), replace(PAID, amount=500, approved=True)
    assert not problems(PAID, replace(PAID, time=1061), replace(PAID, agent="scribe"))
    assert not problems(PAID, approved, yes=True)
    assert "without a yes" in problems(approved)
    assert "for one payment" in problems(large, yes=True)
    assert "100 in the period" in problems(PAID, replace(PAID, time=1060))


def test_a_request_that_is_gone_or_was_made_anew():
    assert not wrong(checks.request_kept(ORDER, {"id": "id", "deadline": 100}))
    assert not wrong(checks.request_kept(replace(ORDER, promise=None), None))
    assert "lost" in wrong(checks.request_kept(ORDER, None))
    assert "lost" in wrong(checks.request_kept(ORDER, {"id": "id", "deadline": 101}))


def test_a_checkpoint_that_is_gone_or_older():
    assert not wrong(checks.checkpoint_kept("1-2", "a b ", "a b c "))
    assert "lost" in wrong(checks.checkpoint_kept("1-2", "a b ", "a "))
    assert "lost" in wrong(checks.checkpoint_kept("1-2", "a b ", None))


def test_two_signers_or_none():
    assert not wrong(checks.one_signer([PAID], ["new"], ["new"], "new"))
    for accepted in (["old", "new"], ["old"], []):
        assert "takes the keys" in wrong(checks.one_signer([], accepted, ["new"], "new"))
    assert "these run" in wrong(checks.one_signer([], ["new"], ["old", "new"], "new"))
    revoked = replace(PAID, signer="new")
    assert "not the signer" in wrong(checks.one_signer([revoked], ["new"], ["new"], "new"))


def test_a_stuck_request_and_a_false_outcome():
    assert not wrong(checks.all_ended("app", {"payee": "settled", "other": "denied"}, [PAID]))
    for state in ("pending", "approved", "sent", "unknown", None):
        assert "stuck" in wrong(checks.all_ended("app", {"payee": state}, [PAID]))
    assert "disagrees" in wrong(checks.all_ended("app", {"payee": "failed"}, [PAID]))
    assert "disagrees" in wrong(checks.all_ended("app", {"payee": "settled"}, []))


def test_a_traceback_and_a_crash():
    assert not wrong(checks.clean("log", "WARNING The node did not answer.", []))
    assert "KeyError" in wrong(checks.clean("log", "Traceback (most recent…\nKeyError", []))
    assert "closed" in wrong(checks.clean("log", "WARNING Cannot operate on a closed database", []))
    assert "by itself" in wrong(checks.clean("log", "", [1]))


def test_a_seed_gives_its_schedule_and_a_failure_names_both():
    first, again, other = (list(islice(kinds.schedule(seed, 2), 500)) for seed in (7, 7, 8))
    assert first == again != other and {each.kind for each in first} == set(kinds.KINDS)
    result = Result(7, problems=["paid 2 times"])
    result.note(f"landed {first[0]}")
    assert all(part in result.report() for part in ("Seed 7", str(first[0]), "paid 2 times"))

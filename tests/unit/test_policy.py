import pytest

from corral.model.amounts import Asset
from corral.model.brakes import Brake, Brakes, Rule, Tally
from corral.model.errors import CorralError
from corral.model.limits import DAY, Cause, Limit
from corral.model.spends import Payment, Problem, Spend, State
from corral.owner.policy import raising, replaying, triage
from corral.owner.policy.replaying import WEEK, Past
from corral.owner.records import Request

TOKEN = Asset("0x" + "a" * 40, "USDC", 0)
LIMITS = {("net", TOKEN.id): 50}
NOW = 1000 * DAY


def spend(number, amount=1, state=State.SETTLED, to="0x" + "1" * 40, tag=None, **more):
    terms = {"network": "net", "asset": TOKEN.id, "amount": amount, "to": to, "tag": tag}
    payment = Payment(id=f"{number:064x}", **terms)
    return Spend(payment=payment, state=state, created=NOW, deadline=2**33, **more)


def tripped(spends, since=0, now=NOW):
    tally = Tally(Brakes(Rule(4, 60), Rule(2, 60), Rule(2, 600)), since)
    for each in spends * 2:
        tally.see(each, NOW)
    return (trip := tally.trip(LIMITS, now)) and trip.brake


def test_each_brake_trips_only_past_its_count_and_within_its_time():
    small = [spend(n) for n in range(5)]
    assert tripped(small) is Brake.BURST
    assert not tripped(small[:4]) and not tripped(small, now=NOW + 60)
    assert not tripped(small, since=NOW), "an unfreeze starts afresh"
    assert not tripped([spend(n, cause=Cause.PER_PAYMENT) for n in range(9)]), "approved ones"
    assert tripped([spend(1, 45), spend(2, 49), spend(3, 50)]) is Brake.NEAR_LIMIT
    assert not tripped([spend(1, 44), spend(2, 49), spend(3, 50), spend(4, 500)])
    for problem, brake in ((Problem.FUNDS, Brake.FAILURES), (Problem.FROZEN, None)):
        assert tripped([spend(n, state=State.FAILED, problem=problem) for n in range(3)]) is brake


def test_a_brake_reads_as_typed_or_is_refused():
    for text in ("20/10min", " 20 IN 10 Minutes ", "20 per 600s", str(Rule(20, 600))):
        assert Rule.parse(text) == Rule(20, 600)
    assert Rule.parse("5 an hour") == Rule.parse("5 in an hour") == Rule(5, 3600)
    assert Rule.parse("Off").looser_than(Rule(1, 1)) and not Rule(1, 1).looser_than(Rule())
    for text in ("", "20", "0/1h", "-1/1h", "1,5/1h", "10001/1h", "5/2d", "5/soon"):
        with pytest.raises(CorralError):
            Rule.parse(text)


def test_a_replay_counts_the_days_before_and_names_what_was_denied():
    def past(time, amount, cause=None, state=State.SETTLED):
        return Past(NOW - WEEK + time, amount, cause, state, "", "")

    history = [
        past(-10, 80),
        past(10, 30),
        past(2 * DAY, 70, Cause.PER_PAYMENT, State.DENIED),
        past(4 * DAY, 1, Cause.CALL),
        past(5 * DAY, 81, Cause.PER_PAYMENT),
    ]
    replay = replaying.replay(history, TOKEN, Limit(80, 100), NOW)
    causes = [cause for _, cause in replay.verdicts]
    assert causes == [Cause.PER_PERIOD, None, Cause.CALL, Cause.PER_PAYMENT]
    assert "1 payment that you denied (70 USDC)" in replay.warning


@pytest.mark.parametrize("typed", [("50", "200", "1h"), ("40", "900", "1h"), ("60", "200", "31d")])
def test_a_raise_has_to_raise_and_to_end(typed):
    with pytest.raises(CorralError):
        raising.Raise.parse(TOKEN, Limit(50, 200), *typed)


def test_only_requests_on_the_very_same_terms_are_grouped():
    spends = [spend(1), spend(2, reason="again"), spend(3, 2), spend(4, tag=0), spend(5)]
    requests = [Request(agent_id="ab"[n == 4], reported=each) for n, each in enumerate(spends)]
    assert [len(group) for group in triage.grouped(requests)] == [2, 1, 1, 1]

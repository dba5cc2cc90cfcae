"""What a daemon can add to the owner's history, and how fast."""

import time

import pytest

from corral.ledgers.interface import Standing
from corral.model.errors import CorralError
from corral.model.networks import ETH, PRESETS
from corral.model.spends import Entry, Outcome, Payment, Spend, State
from corral.owner import alarms, checking, intake, intake_allowance
from corral.owner.context import Owner
from corral.owner.records import Agent
from corral.protocol.messages import Cursor, DaemonInfo, Event, SpendChanged

ADDRESS = "0x" + "11" * 20
NETWORK = next(each for each in PRESETS if each.ledger == "evm")


def agent(name):
    info = DaemonInfo(version="", signer=ADDRESS)
    return Agent(id=name, name=name, daemon_key=name, route="", info=info)


LOUD, QUIET = agent("loud"), agent("quiet")


@pytest.fixture
def owner(tmp_path, monkeypatch):
    monkeypatch.setattr(intake_allowance, "A_DAY", 10)
    owner = Owner(tmp_path)
    for each in (LOUD, QUIET):
        owner.store.save_agent(each)
    yield owner
    owner.store.close()


def report(owner, numbers, state, by=LOUD, call=None):
    for number in numbers:
        terms = {"network": NETWORK.name, "asset": ETH.id, "amount": 1, "to": ADDRESS, "call": call}
        payment = Payment(id=f"{number:064x}", **terms)
        spend = Spend(payment=payment, state=state, created=1, deadline=time.time() + 60)
        intake.take_events(owner.store, by, [Event(Cursor(1, number), SpendChanged(spend))])


def test_a_flood_of_failures_is_thinned_and_requests_still_arrive(owner):
    report(owner, range(100), State.FAILED)
    report(owner, [100], State.PENDING)
    report(owner, range(5), State.FAILED, by=QUIET)
    store = owner.store
    assert (len(store.history("loud")), len(store.history("quiet"))) == (11, 5)
    assert len(store.inbox()) == 1 and owner.agent("loud").cursor.sequence == 100
    (alarm,) = alarms.standing(owner)
    assert (alarm.agent_id, alarm.freeze) == ("loud", True)
    assert len(store.entries(kind="alarm", limit=9)) == 1


def test_claimed_payments_wait_until_the_ledger_or_time_makes_room(owner, monkeypatch):
    with pytest.raises(CorralError, match="more spends than the ledger shows"):
        report(owner, range(100), State.SETTLED)
    kept = owner.store.history()
    assert len(kept) == 20
    assert owner.agent("loud").cursor.sequence == len(kept) - 1  # the daemon sends the rest again

    paid = Standing([Entry(Outcome.PAID, 1)] * 5, 1, 1000, 1)
    for _ in range(2):
        checking.keep_standing(owner, NETWORK, kept[:5], paid)
    assert intake_allowance.used(owner.store, "loud") == pytest.approx(len(kept) - 5, abs=0.1)
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    report(owner, range(len(kept), 35), State.SETTLED)
    assert len(owner.store.history()) == 35


def test_changing_its_story_and_long_calls_count_too(owner):
    report(owner, range(3), State.FAILED, by=QUIET, call="0x" + "00" * 6000)
    assert len(owner.store.history("quiet")) == 1
    with pytest.raises(CorralError, match="taken over"):
        for _ in range(100):
            report(owner, [1], State.DENIED)
            report(owner, [1], State.EXPIRED)
    assert len(owner.store.entries(agent_id="loud", limit=999)) < 25

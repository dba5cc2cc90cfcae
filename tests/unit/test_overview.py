import time
from datetime import date

import pytest
from msgspec.structs import replace

from corral.model.amounts import MAX_UNITS
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.model.tags import parse_tags
from corral.owner.context import Owner
from corral.owner.overview import rollup, spending, troubles, vitals
from corral.owner.overview.finding import SORTS, Filter
from corral.owner.records import Link
from support.fleets import PLAY, REAL, USDC, agent, paid

DAY = 86400


@pytest.fixture
def owner(tmp_path):
    owner = Owner(tmp_path)
    for network in (PLAY, REAL):
        owner.store.save_network(network.name, network)
    yield owner
    owner.store.close()


def test_sums_are_exact_apart_by_network_and_follow_the_ledger(owner):
    store, ada, bob = owner.store, agent("ada"), agent("bob")
    store.save_agent(ada), store.save_agent(bob)
    huge = [paid(ada, MAX_UNITS, payee=1) for _ in range(3)]
    old, real = paid(bob, 7, payee=2, ago=3 * DAY), paid(bob, 5, network=REAL)
    for request in (*huge, old, real, huge[0], replace(old, final=True)):
        store.save_request(request)

    first, second = spending.purses(owner, 7)
    assert (first.network, second.network) == (REAL, PLAY)
    assert spending.read(owner, first, 7, 5).total == (5, 1)
    week = spending.read(owner, second, 7, 1)
    assert week.total == (3 * MAX_UNITS + 7, 4)
    assert week.agents == ([(ada.id, (3 * MAX_UNITS, 3))], 1, 7)
    then = date.fromtimestamp(old.reported.created)
    assert week.days[then] == (7, 1)
    (payee, _), *others = spending.read(owner, second, 7, 5, then).payees.top
    assert not others
    assert store.last_paid(PLAY.name, USDC.id, payee).id == old.id

    store.save_request(replace(huge[0], entry=None))  # a reorganisation: it is in flight again
    assert spending.read(owner, second, 7, 5).total == (2 * MAX_UNITS + 7, 3)
    assert rollup.spent(owner, time.time() - DAY)[PLAY.name, USDC.id] == 3 * MAX_UNITS
    failed = replace(huge[0].reported, state=State.FAILED)
    store.save_request(replace(huge[0], entry=None, reported=failed))
    assert rollup.spent(owner, time.time() - DAY)[PLAY.name, USDC.id] == 2 * MAX_UNITS

    store.remove_agent(bob.id)
    assert spending.purses(owner, 7) == [second]
    assert spending.read(owner, second, 7, 5).total == (2 * MAX_UNITS, 2)


def test_runway_goes_by_the_days_that_an_agent_has_been_spending(owner):
    fleet = [agent("new", balance=100), agent("old", balance=100), agent("idle")]
    for each in fleet:
        owner.store.save_agent(each)
    for each, ago in ((fleet[0], 0), (fleet[1], 0), (fleet[1], 20 * DAY)):
        owner.store.save_request(paid(each, 70, ago=ago))
    new, old, idle = found = vitals.read(owner, fleet)
    assert (new.runway, old.runway, idle.runway) == ("1 day", "10 days", "")
    assert [each.title for each in troubles.gather(owner, found)] == ["new is low on funds"]


def test_many_agents_with_one_trouble_make_one_line(owner):
    down = Link(code="unreachable")
    fleet = [replace(agent(f"a{n}"), link=down) for n in range(9)] + [agent("ice", frozen=True)]
    many, one = troubles.gather(owner, vitals.read(owner, fleet))
    assert (many.title, many.text) == ("9 agents are unreachable", "a0, a1, a2, a3 and 5 more")
    assert (one.title, one.agent_ids) == ("ice is frozen", (fleet[-1].id,))


def test_search_filters_and_orders():
    fleet = [
        agent("Zoë", tags=("eu", "research"), spent=10),
        agent("ada", tags=("research",), spent=150, frozen=True),
        agent("bob"),
    ]

    def names(*arguments):
        return [each.name for each in fleet if Filter.of(*arguments).admits(each)]

    assert names(" ZOE\u0308 ") == names("#eu") == names("", parse_tags("#EU; Research")) == ["Zoë"]
    assert names("research", (), "frozen") == ["ada"]
    assert names(fleet[2].wallets[0].address[:12].upper()) == ["bob"]
    assert names("", ("e",)) == []
    assert [each.name for each in sorted(fleet, key=SORTS["budget"])] == ["ada", "Zoë", "bob"]
    with pytest.raises(CorralError, match="visible"):
        parse_tags("a\u202eb")

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import json
from msgspec.structs import replace

from corral.ledgers.xahau import cluster_state as state
from corral.ledgers.xahau.addresses import ONE_ACCOUNT
from corral.model.clusters import (
    Cluster,
    Kind,
    Member,
    Node,
    Terms,
    alerts_between,
    clean_endpoint,
    parse_node_key,
)
from corral.model.errors import CorralError
from corral.model.networks import PRESETS
from corral.owner.xahau import clusters
from corral.owner.xahau.cluster_founding import Typed, parse_terms

TERMS = Terms(kind=Kind.PERSISTENCE, seats=3, moment_ledgers=10)
HEAD = state.pack_terms(TERMS, ONE_ACCOUNT)
XAHAU = next(network for network in PRESETS if network.name == "xahau")


def blob(size):
    return st.binary(min_size=size, max_size=size)


def record(parts):
    """With a standing that exists, or most would be set aside unread."""
    return parts[0] + bytes([parts[1]]) + parts[2]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    head=st.one_of(
        st.binary(max_size=256),
        st.builds(lambda n, rest: HEAD + bytes([n, 0, 0, 0]) + rest, st.integers(0, 6), blob(108)),
    ),
    entries=st.dictionaries(
        st.one_of(blob(32), st.integers(0, 50).map(state.member_key)),
        st.one_of(st.binary(), st.tuples(blob(204), st.integers(0, 4), blob(51)).map(record)),
        max_size=6,
    ),
)
def test_any_state_is_read_and_can_be_stored_or_is_named_as_no_cluster(head, entries):
    try:
        reading = state.unpack(ONE_ACCOUNT, 1000, 0, entries | {state.CLUSTER_KEY: head})
    except CorralError as error:
        assert error.code in ("not_a_cluster", "newer_cluster")
        return
    assert all(member.endpoint.isprintable() for member in reading.members)
    cluster = clusters.with_reading(Cluster(network="", address="", name="x"), reading, 1, 3.5)
    assert json.decode(json.encode(cluster), type=Cluster) == cluster


@pytest.mark.parametrize(
    ("threshold", "votes", "spare"),
    [(80, "sss", 0), (80, "ssu", -1), (60, "sss", 1), (60, "ssd", 0), (80, "s" * 32, 6)],
)
def test_how_many_nodes_can_fail(threshold, votes, spare):
    unl = tuple(map(str, range(len(votes))))
    words = {"s": "synced", "u": "unreliable", "d": "desync"}
    blank = dict.fromkeys(("account", "payout", "token", "endpoint"), "")
    members = tuple(
        Member(slot=0, node_key=key, seated=True, node=Node(vote=words[vote], unl=unl), **blank)
        for key, vote in zip(unl, votes, strict=True)
    )
    empty = state.unpack("", 1, 0, {state.CLUSTER_KEY: HEAD + b"\2" + bytes(111)})
    reading = replace(empty, members=members, terms=replace(TERMS, threshold=threshold))
    assert (empty.can_fail, reading.can_fail) == (None, spare)
    assert len(alerts_between(empty, reading, "x", 0)) == (spare < 0)
    assert not alerts_between(reading, reading, "x", 0)


def test_values_as_people_type_them():
    assert clean_endpoint(" WSS://Node.Example:8081/ ") == "node.example:8081"
    assert parse_node_key("ED" + "AB" * 32) == parse_node_key("ab " * 32) == "ed" + "ab" * 32
    typed = Typed(seats=" 3 ", rate="0.5 xah", moments="24", moment="7 min", threshold="60%")
    terms = parse_terms(typed, XAHAU)
    assert (terms.budget, terms.moment_ledgers, terms.threshold) == (36 * 10**6, 120, 60)
    for fault in ({"seats": "33"}, {"rate": ""}, {"moment": "1s"}, {"kind": "persistence"}):
        with pytest.raises(CorralError, match="not founded"):
            parse_terms(replace(typed, **fault), XAHAU)
    for endpoint in ("node.example", "a:0", "a:1/b", "u@a:1", "a" * 60 + ":1"):
        with pytest.raises(CorralError, match="not a node's address"):
            clean_endpoint(endpoint)

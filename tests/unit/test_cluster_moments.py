"""Readings as the Hook gives them, one after another, and what the owner is shown."""

from msgspec.structs import replace

from corral.ledgers.xahau import cluster_state as state
from corral.ledgers.xahau.addresses import ONE_ACCOUNT
from corral.model.clusters import Cluster, Kind, Member, Standing, Terms
from corral.owner.xahau import clusters

AGREES, WAITING, SILENT = Standing.AGREES, Standing.WAITING, Standing.SILENT
HEAD = state.pack_terms(Terms(kind=Kind.PERSISTENCE, seats=3, moment_ledgers=10), ONE_ACCOUNT)
EMPTY = state.unpack("", 1, 0, {state.CLUSTER_KEY: HEAD + b"\2" + bytes(111)})
NEW = Cluster(network="", address="", name="x")


def read(cluster, moment, majority, *reports, **more):
    """A report is its moment and its member's standing. Each moment has a hash of its own."""
    blank = dict.fromkeys(("payout", "token", "endpoint", "node_key"), "")
    members = tuple(
        Member(
            slot=n,
            account=str(n),
            seated=standing is not SILENT,
            standing=standing,
            checkpoint=f"h{at}",
            checkpoint_moment=at,
            **blank,
        )
        for n, (at, standing) in enumerate(reports)
    )
    now = {"moment": moment, "majority": majority, "members": members, "ledgers_to_rotation": 5}
    return clusters.with_reading(cluster, replace(EMPTY, **now, **more), 1, 3.5)


def standings(cluster):
    return [each.standing for each in cluster.reading.members]


def strip(cluster):
    return [(each.agreeing, each.diverging, each.silent) for each in cluster.history]


def test_a_lost_quorum_is_on_the_strip_and_a_stopped_member_does_not_agree():
    cluster = read(NEW, 0, "h0", (0, AGREES), (0, AGREES))
    assert standings(cluster) == [AGREES, AGREES]
    cluster = read(cluster, 1, "h0", (1, AGREES), (0, AGREES))
    assert standings(cluster) == [WAITING, WAITING]
    cluster = read(cluster, 2, "", (2, WAITING), (0, WAITING), quorum_lost=True)
    assert standings(cluster) == [WAITING, SILENT]
    cluster = read(cluster, 2, "h2", (2, AGREES), (2, AGREES), quorum_lost=True)
    assert [each.kind for each in cluster.alerts] == ["quorum_lost"]
    assert strip(cluster) == [(2, 0, 0), (0, 0, 2), (2, 0, 0)]


def test_a_moment_is_drawn_as_it_ended_and_not_as_it_was_last_seen():
    cluster = read(NEW, 1, "h0", (1, AGREES), (0, AGREES), (0, AGREES))
    due = read(cluster, 2, "h1", (1, AGREES), (1, AGREES), (0, AGREES), rotation_due=True)
    assert standings(due) == [WAITING, WAITING, SILENT]
    counted = read(cluster, 2, "h1", (2, AGREES), (1, AGREES), (0, SILENT))
    assert strip(due) == strip(counted) == [(2, 0, 1), (0, 0, 0)]

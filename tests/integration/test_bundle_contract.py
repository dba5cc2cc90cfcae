"""The contract as a real process on three nodes, under HotPocket's interface."""

import fcntl
import json
from contextlib import ExitStack

import msgspec
import pytest
from nacl.signing import SigningKey

from corral.hosts.build import Build
from corral.hotpocket import bundle, voting, wire
from corral.hotpocket.instance import Place
from corral.hotpocket.site import About, Checkpoint, Roster, Site, State, Vote
from corral.model.clusters import Kind, Member, Phase, Reading, Terms
from corral_resources.bundle.contract import MAX_INPUT, MAX_INPUTS
from support.instance import Machine, execute
from support.xahau import recorded

BUILD = Build("0", "", b"")
CLUSTER = "rHb9CJAWyB4rj91VRWn96DkukG4bwdtyTh"
STRANGER = "ed" + "09" * 32
RIGHT, WRONG = Checkpoint(4, "aa" * 32), Checkpoint(4, "bb" * 32)


@pytest.fixture
def nodes(tmp_path):
    """Each on its own, and with its keeper's lock held, so that no daemon starts."""
    with ExitStack() as stack:
        machines = []
        for at in (1, 2, 3):
            owner = wire.public_key(SigningKey(bytes([at]) * 32))
            machine = Machine(tmp_path / str(at), SigningKey(bytes([0x10 + at]) * 32), owner)
            machine.preinstall(BUILD)
            lease = Place("127.0.0.1", machine.public, 8080 + at, 22860 + at, 1).lease(owner)
            assert machine.unpack(bundle.make(BUILD, lease, {})) == "UploadSuccess"
            lock = stack.enter_context((machine.site / "keeper.lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            machines.append(machine)
        yield machines


@pytest.fixture
def cluster(nodes):
    Site.at(nodes[0].site).vote(Vote(roster=Roster(CLUSTER, {n.public: n.owner for n in nodes})))
    execute(nodes[:1], {}, 1)
    Site.at(nodes[0].site).vote(Vote())
    for node in nodes[1:]:
        node.sync_from(nodes[0])
    return nodes


def agreed(machines):
    assert all(each.replicated == machines[0].replicated for each in machines)
    return msgspec.json.decode(machines[0].replicated["state/state.json"], type=State)


def cast(machines, *votes):
    for machine, vote in zip(machines, votes, strict=True):
        Site.at(machine.site).vote(vote)


def hook(machines, seated):
    members = tuple(
        Member(
            slot=at,
            account="",
            payout="",
            token="",
            node_key=each.public,
            endpoint=f"127.0.0.1:{8081 + at}",
            seated=each in seated,
        )
        for at, each in enumerate(machines)
    )
    money = dict.fromkeys(("balance", "escrow", "refunding", "accrued", "claimed"), 0)
    return Reading(
        address=CLUSTER,
        ledger=1,
        terms=Terms(kind=Kind.PERSISTENCE, seats=3, moment_ledgers=10, threshold=60),
        founder="",
        phase=Phase.EXECUTING,
        genuine=True,
        members=members,
        moment=0,
        ledgers_to_rotation=5,
        rotation_due=False,
        majority="",
        quorum_lost=False,
        **money,
    )


def deliberate(machines, reading):
    """What each daemon does between rounds."""
    said = {m.public: execute([m], {STRANGER: [b"about"]})[0][STRANGER][0] for m in machines}
    abouts = {key: msgspec.json.decode(each, type=About) for key, each in said.items()}
    for machine in machines:
        site, others = Site.at(machine.site), dict(abouts)
        site.vote(voting.vote(reading, site.lease, others.pop(machine.public), others))


def test_three_nodes_give_one_state_and_outvote_another_checkpoint(cluster):
    one, two, _ = cluster
    cast(cluster, Vote(checkpoint=RIGHT), Vote(checkpoint=WRONG), Vote(checkpoint=RIGHT))
    outputs = execute(cluster, {one.owner: [b"north", b"\xff"], two.owner: [b"south"]}, 2)
    assert outputs == outputs[:1] * 3 and len(outputs[0][one.owner]) == 2
    assert (agreed(cluster).checkpoint, agreed(cluster).inputs) == (RIGHT, 3)
    for node in cluster:
        site = Site.at(node.site)
        assert {each.text for each in site.inputs(0)} == {"north", "south", "\ufffd"}
        assert (site.last_round().checkpoint, len(site.inputs(2))) == (RIGHT, 1)
        assert not any(bytes(node.key).hex().encode() in f for f in node.replicated.values())

    split = [Vote(checkpoint=Checkpoint(5, digit * 64)) for digit in "123"]
    for votes in (split, [Vote(checkpoint=Checkpoint(3, "cc" * 32))] * 3):
        cast(cluster, *votes)
        execute(cluster, {}, 3)
        assert agreed(cluster).checkpoint == RIGHT


def test_the_unl_follows_the_hook(nodes):
    one, two, three = nodes
    deliberate(nodes, hook(nodes, nodes))
    execute([one], {}, 1)
    assert agreed([one]).cluster == CLUSTER
    peers = ["127.0.0.1:22862", "127.0.0.1:22863"]
    assert one.controls == [{"type": "peer_changeset", "add": peers, "remove": []}]

    deliberate(nodes, hook(nodes, nodes))
    for node in nodes:
        execute([node], {}, 2)
        assert node.patch["unl"] == [one.public]  # nobody is voted in before it has the ledger
    for node in (two, three):
        node.sync_from(one)

    for seated in (nodes, [two, three], [one, three]):
        deliberate(nodes, hook(nodes, seated))
        execute(nodes, {}, 3)
        assert agreed(nodes).seats == {each.public: each.owner for each in seated}
        assert one.patch["unl"] == sorted(each.public for each in seated)
    assert two.patch["consensus"]["threshold"] == 60


def test_bad_inputs_and_votes_change_nothing_and_are_bounded(cluster):
    one, two, three = cluster
    before, takeover = agreed(cluster), Vote(roster=Roster("", {STRANGER: STRANGER}))
    inputs = {STRANGER: [b"x"] * 500, one.owner: [bytes(MAX_INPUT + 1)] * (MAX_INPUTS + 9)}
    for vote in (b"[" * 8000, b"7", bytes(60_000), msgspec.json.encode(takeover)):
        twice = [(key, vote) for key in (three.public, STRANGER) for _ in range(2)]
        outputs, again = execute([one, two], inputs, 2, twice)
        assert outputs == again and agreed(cluster) == before
    assert outputs[STRANGER] == [b'{"refused":"not_owner"}']
    assert outputs[one.owner] == [b'{"refused":"too_large"}'] * MAX_INPUTS + [
        b'{"refused":"too_many"}'
    ]
    # Alone, a node waits half a round and decides nothing.
    cast([one], Vote(checkpoint=RIGHT))
    execute([one], {}, 3)
    assert agreed(cluster) == before


def test_it_is_called_and_answers_as_on_a_recorded_node(nodes):
    node = nodes[0]
    for seen in recorded("hotpocket-node.json")["invocations"].values():
        real, calls = json.loads(seen["stdin"]), []
        sizes = {user: [bytes(size) for _, size in at[1:]] for user, at in real["users"].items()}
        outputs = execute([node], sizes, real.get("lcl_seq_no"), calls=calls)[0]
        assert {k: type(v) for k, v in calls[0].items()} == {k: type(v) for k, v in real.items()}
        assert calls[0]["private_key"] == real["private_key"]
        assert outputs.keys() == {user for user, given in sizes.items() if given}
        assert seen["cwd"].count("/contract_fs/") == 1
        assert sorted(each.name for each in node.state.parent.iterdir()) == seen["parent_dir"]

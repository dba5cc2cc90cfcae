import asyncio
import json
from collections import deque

import pytest
from nacl.signing import SigningKey
from websockets.asyncio.server import serve

from corral.hotpocket import wire
from corral.hotpocket.client import Connection
from corral.hotpocket.health import Probe
from corral.model.clusters import parse_endpoint
from corral.model.errors import CorralError
from corral.sandbox.hotpocket import Cluster, Session
from corral.sandbox.hotpocket_server import self_signed, serving
from support.xahau import recorded

KEYS = [SigningKey(bytes([0x11 + at]) * 32) for at in range(3)]
UNL = [wire.public_key(key) for key in KEYS]
USERS = {wire.public_key(key): key for key in (SigningKey(bytes([n]) * 32) for n in range(2, 10))}
# These depend on a real node's set-up, clock and files, or on how far its peer list lags.
OPAQUE = {"challenge", "ledger_hash", "hash", "prev_hash", "timestamp", "state_hash"}
OPAQUE |= {"config_hash", "user_hash", "peers", "weakly_connected", "contract_id", "sig"}


def echo(node, content, writable):
    """The contract that the recorded nodes ran."""
    word, _, rest = content.partition(b" ")
    if word == b"store" and writable:
        node.state["note"] = "stored"
    if word == b"patch":
        node.unl = json.loads(rest)["unl"]
    return {
        b"silent": [],
        b"two": [b"one", b"two"],
        b"raw": [rest],
        b"store": [b"stored" if writable else b"cannot write: Permission denied"],
        b"load": [node.state.get("note", "").encode()],
        b"mine": [node.public.encode()],
        b"npl": [b"npl done"],
        b"patch": [b"patched"],
        b"control": [b"sent"],
    }.get(word, [b"echo:" + content])


def raw(step):
    return step["text"].encode() if "text" in step else bytes.fromhex(step["hex"])


def decoded(frame):
    if not frame.startswith(b'{"'):
        return wire.from_bson(frame)
    try:
        return json.loads(frame)
    except ValueError:
        return {"unparsable": frame}


def comparable(message, numbered=True):
    def shape(name, value):
        if name in OPAQUE or (name.endswith("seq_no") and not numbered):
            return type(value)
        if name == "hash_tree":
            return [*value[:-1], type(value[-1])]  # the last leaf is the state's hash
        if name == "unl_sig":
            return sorted(key for key, _ in value)
        return comparable(value, numbered) if isinstance(value, dict) else value

    return {name: shape(name, value) for name, value in message.items()}


class Replay:
    """Sends the recorded user frames, and lets rounds pass until each recorded answer is due."""

    def __init__(self, threshold):
        self.cluster = Cluster(KEYS, echo, threshold)
        self.cluster.nodes[2].reads = threshold == 80
        self.sessions, self.heard, self.challenges = {}, {}, {}
        self.numbered, self.compared = True, 0

    def play(self, steps):
        for at, step in enumerate(steps):
            if "note" in step:
                self.note(step["note"])
            elif "closed" in step:
                assert self.next(step["conn"]) is None, step
            elif step["from"] == "user":
                self.send(step, steps[at + 1 :])
            else:
                self.expect(step)

    def note(self, note):
        words = note.split()
        if words[0] == "stopping":
            self.cluster.stop(self.cluster.nodes[int(words[2]) - 1])
            self.cluster.round()
        elif words[0] == "starting":
            self.cluster.nodes[int(words[2]) - 1].running = True
            self.numbered = self.cluster.threshold == 80  # else ledgers passed while it started
        elif words[1] == "no":
            for _ in range(int(words[-2]) // 2):
                self.cluster.round()
            assert not self.heard[words[0].rstrip(":")], note

    def next(self, name):
        for _ in range(20):
            if self.heard[name]:
                return self.heard[name].popleft()
            self.cluster.round()
        pytest.fail(f"nothing came for {name}")

    def expect(self, step):
        name, real = step["conn"], decoded(raw(step))
        if real.get("type") == "user_challenge":
            self.heard[name] = deque()
            node = self.cluster.nodes[2 if name.startswith("node3") else 0]
            self.sessions[name] = Session(self.cluster, node, self.heard[name].append)
        ours = decoded(self.next(name))
        if "challenge" in real:
            self.challenges[name] = real["challenge"], ours["challenge"]
        assert comparable(ours, self.numbered) == comparable(real, self.numbered)
        self.compared += 1

    def send(self, step, later):
        name, frame = step["conn"], raw(step)
        message, session = decoded(frame), self.sessions[name]
        if message["type"] == "user_challenge_response":
            real, ours = self.challenges[name]
            if wire.signed_by(message["pubkey"], real.encode(), bytes.fromhex(message["sig"])):
                message["sig"] = USERS[message["pubkey"]].sign(ours.encode()).signature.hex()
            frame = json.dumps(message).encode()
        else:
            own = (each for each in later if each.get("conn") == name)
            answers = (each for each in own if each.get("from") == "node")
            self.catch_up(session, message, decoded(raw(next(answers, step))))
        session.receive(frame)

    def catch_up(self, session, asked, answer):
        """To where the real node stood when the frame was sent, as its answer shows."""
        lag = {"stat": 0, "lcl": 0, "contract_input": 2}.get(asked["type"])
        ledger = answer.get("ledger_seq_no", 0) - lag if lag is not None else 0
        if asked.get("enabled") and "ledger" in answer:
            ledger = answer["ledger"]["seq_no"] - 1
        node, vote = session._node, answer.get("vote_status") if lag == 0 else None
        for _ in range(40):
            if (node.ledger >= ledger or not self.numbered) and vote in (None, node.vote):
                return
            self.cluster.round()


def test_the_stand_in_answers_as_the_recorded_cluster_did():
    talks, replay = recorded("hotpocket-node.json")["conversations"], Replay(60)
    names = list(talks)[: list(talks).index("outputs_differ") + 1]
    for name in names:
        replay.play(talks[name])
    assert replay.compared == sum(s.get("from") == "node" for name in names for s in talks[name])
    assert not any(replay.heard.values())


@pytest.mark.parametrize("threshold", [80, 60])
def test_the_stand_in_halts_and_recovers_as_the_recorded_clusters_did(threshold):
    replay = Replay(threshold)
    replay.cluster.nodes[2].reads = True
    replay.play(recorded("hotpocket-node.json")["conversations"][f"outage_threshold_{threshold}"])
    assert [node.vote for node in replay.cluster.nodes] == ["synced"] * 3


def test_real_outputs_are_vouched_for_only_as_they_were_sent():
    steps = recorded("hotpocket-node.json")["conversations"]["bson"]
    user = decoded(raw(steps[1]))["pubkey"]
    messages = [decoded(raw(step)) for step in steps if "hex" in step]
    [output] = [each for each in messages if each["type"] == "contract_output"]
    assert wire.vouching(output, user, UNL) == set(UNL)
    assert wire.vouching(output, user, UNL[:1]) == {UNL[0]}
    assert not wire.vouching(output | {"outputs": [b"other"]}, user, UNL)
    unbound = {"outputs": [b"other"], "hash_tree": [output["output_hash"], output["hash_tree"][1]]}
    assert not wire.vouching(output | unbound, user, UNL)
    output["unl_sig"][0][1] = b""
    assert len(wire.vouching(output, user, UNL)) == 2


async def refusal(work):
    with pytest.raises(CorralError) as caught:
        await work
    return caught.value.code


async def test_a_user_reads_and_submits_over_a_socket():
    cluster, user = Cluster(KEYS, echo, 60), SigningKey.generate()
    async with serving(cluster, 0.02) as endpoints:
        where = parse_endpoint(endpoints[0])
        assert await refusal(Connection.open(*where, UNL[1], user)) == "wrong_node"
        node = await Connection.open(*where, UNL[0], user)
        assert await node.read(b"raw {oops}") == b"{oops}"
        assert await refusal(node.read(b"silent", 0.05)) == "node_silent"
        both = await asyncio.gather(node.submit(b"two", UNL), node.submit(b"\0\xff", UNL))
        assert both == [[b"one", b"two"], [b"echo:\0\xff"]]
        second = await Connection.open(*where, UNL[0], user)
        assert await refusal(second.status()) == "node_unreachable"
        cluster.stop(cluster.nodes[2])
        assert await node.submit(b"store", UNL, threshold=60) == [b"stored"]
        assert await refusal(node.submit(b"store", UNL)) == "output_unproven"
        await node.close()
        await second.close()


async def test_the_probe_follows_an_outage_and_dials_no_private_address_unasked():
    cluster, probe = Cluster(KEYS, echo), Probe(local=True)
    async with serving(cluster) as endpoints:
        nodes = list(zip(UNL, endpoints, strict=True))

        async def votes():
            cluster.round()
            return [(node.vote, node.ledger) for node in (await probe.ask(nodes)).values()]

        assert "private" in (await Probe(local=False).ask(nodes))[UNL[0]].trouble
        assert not cluster.nodes[0].sessions
        assert await votes() == [("synced", 1)] * 3
        cluster.stop(cluster.nodes[2])
        assert await votes() == [("unreliable", 1), ("unreliable", 1), ("unreachable", None)]
        cluster.nodes[2].running = True
        assert await votes() == [("synced", 1)] * 3
        assert await votes() == [("synced", 2)] * 3
        await probe.close()


@pytest.mark.parametrize("frame", [b"", b"[]", b"[" * 9999, b'{"challenge": 7}', b"\xff"])
async def test_what_is_not_a_node_is_named(frame):
    async def answer(socket):
        await socket.send(frame)
        await socket.wait_closed()

    async with serve(answer, "127.0.0.1", 0, ssl=self_signed()) as server:
        port = next(iter(server.sockets)).getsockname()[1]
        assert await refusal(Connection.open("127.0.0.1", port, UNL[0], KEYS[0])) == "node_garbled"

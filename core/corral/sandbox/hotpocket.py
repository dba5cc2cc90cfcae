"""A stand-in for a HotPocket 0.6 cluster, as its users see it. Rounds pass when `round` is called.

It has no I/O: `hotpocket_server` puts its nodes on sockets.
"""

import json
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import bson
from nacl.signing import SigningKey

from corral.hotpocket import wire
from corral.model.clusters import DEFAULT_THRESHOLD, quorum
from corral.model.nesting import decode_shallow

VERSION = "0.6.4"
CONTRACT_ID = "00000000-0000-4000-8000-000000000001"
_CONTRACT_VERSION = "1.0"
_INPUT_LEDGERS = 10
Message = dict[str, Any]
# Given the node, a user's input and whether it may write, it gives that user's outputs.
Contract = Callable[["Node", bytes, bool], list[bytes]]


class Content(bytes):
    """A contract's own bytes: text in JSON, where keys and hashes are hex."""


@dataclass(eq=False)
class Node:
    key: SigningKey
    unl: list[str]  # a contract changes the UNL by changing this alike on every node
    peer_address: str
    state: dict[str, str] = field(default_factory=dict)
    running: bool = True
    reads: bool = True
    vote: str = "synced"
    ledger: int = 0
    sessions: list["Session"] = field(default_factory=list)

    @property
    def public(self) -> str:
        return wire.public_key(self.key)

    @property
    def state_hash(self) -> bytes:
        return wire.digest(json.dumps(self.state, sort_keys=True).encode())


@dataclass
class _Input:
    session: "Session"
    content: bytes
    hash: bytes
    last_ledger: int
    genuine: bool
    age: int = 0
    stranded: bool = False  # it met a halt, and can only expire


class Cluster:
    def __init__(
        self, keys: Sequence[SigningKey], contract: Contract, threshold: int = DEFAULT_THRESHOLD
    ) -> None:
        self.contract, self.threshold = contract, threshold
        self.unl = sorted(map(wire.public_key, keys))
        self.nodes = [
            Node(key, list(self.unl), f"127.0.0.1:{22861 + at}") for at, key in enumerate(keys)
        ]
        self.hashes = [bytes(32)]
        self.waiting: list[_Input] = []
        self.seen: set[bytes] = set()
        self.nonces: dict[str, tuple[int, int]] = {}  # user -> nonce, and its last ledger
        self._accepted: list[_Input] = []
        self._halted = False

    def stop(self, node: Node) -> None:
        node.running, node.vote = False, "unreliable"
        for session in list(node.sessions):
            session.drop()

    def read(self, node: Node, user: str, content: bytes) -> list[bytes]:
        return self.contract(node, content, False)

    def round(self) -> None:
        voters = [node for node in self.nodes if node.running and node.public in self.unl]
        states = [node.state_hash for node in voters]
        state = max(states, key=states.count, default=b"")
        agreed = states.count(state) >= quorum(len(self.unl), self.threshold)
        synced = []
        for node in (each for each in self.nodes if each.running):
            behind = node.ledger < len(self.hashes) - 1
            vote = "desync" if behind or node.state_hash != state else "synced"
            vote = vote if agreed else "unreliable"
            if vote != node.vote:
                node.vote = vote
                _publish(node, "ledger_event", {"event": "vote_status", "vote_status": vote})
            if agreed and behind:
                source = voters[states.index(state)]
                node.ledger, node.state = len(self.hashes), dict(source.state)
            synced += [node] if vote == "synced" else []
        if synced and not self._halted:  # after a halt, a round goes on finding each other
            self._close_ledger(synced)
        self._halted = not agreed
        for each in self.waiting:
            each.stranded |= self._halted

    def _close_ledger(self, nodes: list[Node]) -> None:
        outputs = self._execute(nodes)
        number, state = len(self.hashes), nodes[0].state_hash
        self.hashes.append(wire.digest(self.hashes[-1], state, number.to_bytes(8)))
        closed = {"ledger_seq_no": number, "ledger_hash": self.hashes[-1]}
        own = {
            session: wire.digest(bytes.fromhex(session.user), *given)
            for session, given in outputs.items()
        }
        leaves = [*sorted(own.values()), state]
        root = wire.digest(*leaves)
        signatures = [[bytes.fromhex(node.public), node.key.sign(root).signature] for node in nodes]
        ledger = {
            "seq_no": number,
            "timestamp": time.time_ns() // 10**6,
            "hash": self.hashes[-1],
            "prev_hash": self.hashes[-2],
            "state_hash": state,
            "config_hash": wire.digest(*map(bytes.fromhex, self.unl)),
            "user_hash": wire.digest(*(each.user.encode() for each in nodes[0].sessions)),
            "input_hash": bytes(32),
            "output_hash": root if own else bytes(32),
        }
        for node in nodes:
            node.ledger = number
            _publish(node, "ledger_event", {"event": "ledger_created", "ledger": ledger})
        self._admit(closed)
        for session, given in outputs.items():
            tree = [None if leaf == own[session] else leaf for leaf in leaves]
            proof = {"output_hash": own[session], "hash_tree": tree, "unl_sig": signatures}
            session.send("contract_output", closed | {"outputs": [*map(Content, given)]} | proof)
        if (unl := sorted(nodes[0].unl)) != self.unl:
            self.unl = unl
            for node in nodes:
                _publish(node, "unl_change", {"unl": [*map(bytes.fromhex, unl)]})

    def run(
        self, nodes: list[Node], inputs: list[tuple["Session", bytes]]
    ) -> list[dict["Session", list[bytes]]]:
        """Each node's outputs for one ledger's inputs."""
        results: list[dict[Session, list[bytes]]] = [{} for _ in nodes]
        for session, content in inputs:
            for node, result in zip(nodes, results, strict=True):
                result.setdefault(session, []).extend(self.contract(node, content, True))
        return results

    def _execute(self, nodes: list[Node]) -> dict["Session", list[bytes]]:
        """The last ledger's inputs. Outputs on which the nodes differ are never delivered."""
        results = self.run(nodes, [(each.session, each.content) for each in self._accepted])
        self._accepted = []
        common = max(results, key=results.count)
        if results.count(common) < quorum(len(self.unl), self.threshold):
            return {}
        return {session: given for session, given in common.items() if given}

    def _admit(self, closed: Message) -> None:
        for each in list(self.waiting):
            each.age += 1
            if not each.genuine:
                each.session.reject("bad_sig", each.hash)
            elif each.last_ledger < closed["ledger_seq_no"]:
                each.session.reject("max_ledger_expired", each.hash)
            elif each.age == 2 and not each.stranded:
                verdict = {"status": "accepted", "input_hash": each.hash}
                each.session.send("contract_input_status", verdict | closed)
                self._accepted.append(each)
            else:
                continue
            self.waiting.remove(each)


def _publish(node: Node, channel: str, fields: Message) -> None:
    for session in node.sessions:
        if channel in session.channels:
            session.send(channel, fields)


class Session:
    """One user's connection. `write` gets each frame, and None when the node hangs up."""

    def __init__(self, cluster: Cluster, node: Node, write: Callable[[bytes | None], None]) -> None:
        self._cluster, self._node, self._write = cluster, node, write
        self._challenge = secrets.token_hex(16)
        self._bson = False
        self.user = ""
        self.channels: set[str] = set()
        node.sessions.append(self)
        contract = {"contract_id": CONTRACT_ID, "contract_version": _CONTRACT_VERSION}
        self.send(
            "user_challenge", {"hp_version": VERSION, "challenge": self._challenge} | contract
        )

    def drop(self) -> None:
        if self in self._node.sessions:
            self._node.sessions.remove(self)
            self._write(None)

    def send(self, kind: str, fields: Message) -> None:
        if self in self._node.sessions:
            message = {"type": kind} | fields
            self._write(bson.encode(_binary(message)) if self._bson else _json(message).encode())

    def reject(self, reason: str, input_hash: bytes = b"") -> None:
        verdict = {"status": "rejected", "reason": reason, "input_hash": input_hash}
        self.send("contract_input_status", verdict)

    def receive(self, frame: bytes) -> None:
        try:
            message = self._decode(frame)
            if not self.user:
                self._greet(message)
            elif self is next(each for each in self._node.sessions if each.user == self.user):
                self._answer(message)
            else:
                self.drop()
        except (ValueError, KeyError, TypeError, AttributeError):
            self.reject("bad_msg_format") if self.user else self.drop()

    def _decode(self, frame: bytes) -> Message:
        return wire.from_bson(frame) if self._bson else dict(decode_shallow(frame))

    def _bytes(self, value: Any) -> bytes:
        return bytes(value if self._bson else value.encode())

    def _greet(self, message: Message) -> None:
        signature = bytes.fromhex(message["sig"])
        if not wire.signed_by(message["pubkey"], self._challenge.encode(), signature):
            raise ValueError("a bad signature")
        if len(challenge := message.get("server_challenge", "")) > 32:
            raise ValueError("too long a challenge")
        if challenge:
            signed = self._node.key.sign((challenge + CONTRACT_ID + _CONTRACT_VERSION).encode())
            proof = {"sig": signed.signature, "pubkey": self._node.public, "unl": self._cluster.unl}
            self.send("server_challenge_response", proof)
        self.user, self._bson = message["pubkey"], message["protocol"] == "bson"

    def _answer(self, message: Message) -> None:
        cluster, node = self._cluster, self._node
        last = {"ledger_seq_no": node.ledger, "ledger_hash": cluster.hashes[node.ledger]}
        match message["type"]:
            case "stat":
                peers = [each for each in cluster.nodes if each.running and each is not node]
                status = {
                    "hp_version": VERSION,
                    "vote_status": node.vote,
                    "round_time": 2000,
                    "contract_execution_enabled": True,
                    "read_requests_enabled": node.reads,
                    "is_full_history_node": False,
                    "weakly_connected": False,
                    "current_unl": [*map(bytes.fromhex, cluster.unl)],
                    "peers": [each.peer_address for each in peers],
                }
                self.send("stat_response", last | status)
            case "lcl":
                self.send("lcl_response", last)
            case "subscription":
                change = self.channels.add if message["enabled"] else self.channels.discard
                change(message["channel"])
            case "contract_read_request":
                asked = self._bytes(message["content"])
                for output in cluster.read(node, self.user, asked) if node.reads else []:
                    reply = {"reply_for": message["id"], "content": Content(output)}
                    self.send("contract_read_response", reply)
            case "contract_input":
                self._take_input(message)
            case _:
                self.reject("invalid_msg_type")

    def _take_input(self, message: Message) -> None:
        cluster, ledger = self._cluster, self._node.ledger
        container = self._bytes(message["input_container"])
        signature = message["sig"] if self._bson else bytes.fromhex(message["sig"])
        fields, name = self._decode(container), wire.digest(signature)
        nonce, last = fields["nonce"], fields["max_ledger_seq_no"]
        used, until = cluster.nonces.get(self.user, (0, 0))
        faults = {
            "bad_msg_format": nonce <= 0,
            "max_ledger_expired": last <= ledger,
            "max_ledger_offset_exceeded": last > ledger + _INPUT_LEDGERS,
            "already_submitted": name in cluster.seen,
            "nonce_expired": nonce <= used and until > ledger,
        }
        if reason := next((reason for reason, found in faults.items() if found), None):
            self.reject(reason, name)
            return
        cluster.seen.add(name)
        cluster.nonces[self.user] = nonce, last
        genuine = wire.signed_by(self.user, container, signature)
        cluster.waiting.append(_Input(self, self._bytes(fields["input"]), name, last, genuine))


def _binary(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _binary(each) for name, each in value.items()}
    if isinstance(value, list):
        return [*map(_binary, value)]
    return bson.Binary(value, 0x80) if isinstance(value, bytes) else value


def _json(value: Any) -> str:
    """Like a node, it pastes content that looks like JSON into the frame unchecked."""
    if isinstance(value, dict):
        return "{" + ",".join(f'"{name}":{_json(each)}' for name, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    if isinstance(value, Content):
        text = value.decode(errors="replace")
        pasted = text[:1] + text[-1:] in ("{}", "[]") or text.isdecimal()
        return text if pasted else json.dumps(text)
    return json.dumps(value.hex() if isinstance(value, bytes) else value)

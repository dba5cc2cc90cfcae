"""Corral's HotPocket contract: one run for each ledger, and one for each read request.

State and outputs follow from the agreed inputs and the majority's votes alone. Whatever differs
between nodes stays in the site: the daemon votes through its outbox, and reads its inbox.
"""

import fcntl
import hashlib
import json
import os
import re
import select
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

VERSION = 1
SEALED = b"sealed:"
MAX_INPUT, MAX_INPUTS, MAX_VOTE, MAX_SEATS = 2**14, 16, 2**13, 32
MAX_SEALED = 2**23
INBOX_KEPT = 256
_STATE, _PATCH = Path("state.json"), Path("../patch.cfg")
_PEERS_EVERY = 32  # ledgers; a node that restarts has forgotten them
_UNREADABLE = (OSError, ValueError, RecursionError)
Json = dict[str, Any]


def _encode(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def _load(path: Path) -> Json:
    with suppress(*_UNREADABLE):
        value = json.loads(path.read_bytes())
        if isinstance(value, dict) and value.get("version") == VERSION:
            return value
    return {}


def _post(path: Path, value: Json) -> None:
    """One node's full disk must not change what it agrees to."""
    with suppress(OSError):
        draft = path.with_name(".draft")
        draft.write_bytes(_encode({"version": VERSION} | value))
        draft.replace(path)


def _reply(descriptor: int, output: bytes) -> None:
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(len(output).to_bytes(4) + output)


def _is(pattern: str, value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(pattern, value))


def _sound(subject: str, value: object) -> bool:
    match subject, value:
        case "roster", {"cluster": cluster, "seats": dict(seats), "threshold": int(share), **rest}:
            if rest or share is True or not 1 <= share <= 100:
                return False
            keys = all(_is("ed[0-9a-f]{64}", key) for key in (*seats, *seats.values()))
            return keys and 0 < len(seats) <= MAX_SEATS and _is("[0-9A-Za-z]{0,35}", cluster)
        case "checkpoint", {"moment": int(moment), "hash": digest, **rest} if not rest:
            return 0 <= moment < 2**32 and _is("[0-9a-f]{64}", digest)
    return False


def _majorities(votes: list[Json], voters: int) -> Json:
    """A subject is absent while it has no majority, and None if most propose nothing."""
    found = {}
    for subject in ("roster", "checkpoint"):
        values = (vote.get(subject) for vote in votes)
        tally = Counter(_encode(each if _sound(subject, each) else None) for each in values)
        for value, count in tally.items():
            if 2 * count > voters:
                found[subject] = json.loads(value)
    return found


def _poll(call: Json, own: Json, seconds: float) -> Json:
    """Each node of the UNL is heard once, so no two values can both have a majority."""
    npl, unl, deadline = call["npl_fd"], call["unl"], time.monotonic() + seconds
    votes: dict[str, Json] = {}
    if call["public_key"] in unl:
        votes[call["public_key"]] = own
        os.write(npl, _encode(own))  # even alone: nodes outside the UNL follow by it
    incoming = select.poll()
    incoming.register(npl, select.POLLIN)
    while len(found := _majorities([*votes.values()], len(unl))) < 2 and len(votes) < len(unl):
        left = deadline - time.monotonic()
        if left <= 0 or not incoming.poll(left * 1000):
            break
        sender, packet = os.read(npl, 128).decode(), os.read(npl, MAX_VOTE)
        if sender in unl and sender not in votes:
            votes[sender] = {}
            with suppress(*_UNREADABLE, TypeError):
                votes[sender] = dict(json.loads(packet))
    return found


def _agree(call: Json, state: Json, outbox: Json) -> None:
    patch = json.loads(_PATCH.read_bytes())
    own = {subject: outbox.get(subject) for subject in ("roster", "checkpoint")}
    agreed = _poll(call, own, patch["consensus"]["roundtime"] / 2000)
    if roster := agreed.get("roster"):
        if roster["cluster"] != state["cluster"]:
            state["checkpoint"] = None
        state |= roster
        consensus = patch["consensus"] | {"threshold": roster["threshold"]}
        if (wanted := patch | {"unl": sorted(roster["seats"]), "consensus": consensus}) != patch:
            _PATCH.write_bytes(_encode(wanted))
    checkpoint, last = agreed.get("checkpoint"), state["checkpoint"]
    if checkpoint and not (last and checkpoint["moment"] < last["moment"]):
        state["checkpoint"] = checkpoint


def _relay(call: Json, state: Json, inbox: Path) -> None:
    for user, (output, *inputs) in sorted(call["users"].items()):
        if inputs and user not in state["seats"].values():
            _reply(output, _encode({"refused": "not_owner"}))
            continue
        for offset, size in inputs[:MAX_INPUTS]:
            if size > MAX_INPUT:
                _reply(output, _encode({"refused": "too_large"}))
                continue
            content = os.pread(call["user_in_fd"], size, offset)
            number = state["inputs"] = state["inputs"] + 1
            chained = bytes.fromhex(state["digest"] + user) + content
            state["digest"] = hashlib.sha256(chained).hexdigest()
            entry = {"number": number, "sender": user, "text": content.decode(errors="replace")}
            _post(inbox / f"input-{number % INBOX_KEPT}.json", entry)
            _reply(output, _encode({"number": number, "digest": state["digest"]}))
        if len(inputs) > MAX_INPUTS:
            _reply(output, _encode({"refused": "too_many"}))


def _meet(call: Json, peers: list[str], site: Path) -> None:
    known = _load(site / "peers.json").get("peers", [])
    if peers != known or (peers and call["lcl_seq_no"] % _PEERS_EVERY == 0):
        gone = [each for each in known if each not in peers]
        change = {"type": "peer_changeset", "add": peers, "remove": gone}
        os.write(call["control_fd"], _encode(change))
        _post(site / "peers.json", {"peers": peers})


def _round(call: Json, state: Json, site: Path) -> None:
    before, outbox = _encode(state), _load(site / "outbox/vote.json")
    _agree(call, state, outbox)
    _relay(call, state, site / "inbox")
    if _encode(state) != before:
        _STATE.write_bytes(_encode(state))
    _meet(call, outbox.get("peers", []), site)
    _post(site / "inbox/round.json", state | {"time": time.time()})


def _read(call: Json, state: Json, lease: Json, site: Path) -> None:
    [(user, (output, (offset, size)))] = call["users"].items()
    if user == lease["owner"] and size <= MAX_SEALED:
        content = os.pread(call["user_in_fd"], size, offset)
        if content.startswith(SEALED):
            from corral.hotpocket import desk  # of the build that runs here; no part of consensus

            seed = bytes.fromhex(call["private_key"])[1:33]
            _reply(output, desk.serve(site, seed, content.removeprefix(SEALED)))
            return
    own = {"ready": True, "owner": lease["owner"], "peer_port": lease["peer_port"]}
    _reply(output, _encode(state | own | {"serial": _load(site / "serial.json").get("serial", 0)}))


def _keep_daemon(lease: Json, site: Path) -> None:
    """The keeper holds the lock. It gets a session of its own, and none of the round's files."""
    with suppress(OSError), (site / "keeper.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        ours = {"HOME": site, "CORRAL_NODE": site, "CORRAL_AGENT_HOME": site / "home"}
        subprocess.Popen(
            ["sh", "keep.sh", lease["listen"]],
            cwd=site,
            env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8"} | ours,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock.fileno()],
            start_new_session=True,
            umask=0o077,
        )


def main(site: Path) -> None:
    call, lease, state = json.load(sys.stdin), _load(site / "lease.json"), _load(_STATE)
    _keep_daemon(lease, site)
    if not state:
        sys.exit("The state is damaged or of a newer version, and has been left as it is.")
    if call["readonly"]:
        _read(call, state, lease, site)
    else:
        _round(call, state, site)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

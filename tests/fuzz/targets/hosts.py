"""What other machines say: HotPocket nodes and their users, enclaves, and sites that charge."""

import base64
import hashlib
import socket

import bson
from msgspec import json, msgpack
from msgspec.structs import replace
from nacl.signing import SigningKey

from corral.agent import x402_fetcher, x402_wire
from corral.agent.skills import web
from corral.hosts import dstack
from corral.hotpocket import client, wire
from corral.protocol.enclave import Evidence, report_data
from corral_resources.bundle import contract
from fuzz.target import ADDRESS, saved, scratch, target
from support.dstack import Guest

NODE = SigningKey(bytes(32))
KEY = wire.public_key(NODE)
_ROOT = wire.digest(wire.digest(bytes.fromhex(KEY), b"out"), bytes(32))
_SIGNED = [bytes.fromhex(KEY), NODE.sign(_ROOT).signature]


@target(bson.encode({"outputs": [b"out"], "hash_tree": [None, bytes(32)], "unl_sig": [_SIGNED]}))
def hotpocket_frame(data):
    with client._explained():
        return wire.vouching(wire.from_bson(data), KEY, [KEY]) or None


_ROSTER = {"cluster": "r", "seats": {KEY: KEY}, "threshold": 80}


@target(json.encode({"roster": _ROSTER, "checkpoint": {"moment": 1, "hash": "0" * 64}}))
def bundle_vote(data):
    """Another node's vote, which comes as a packet with its sender's key and then one with it."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs:
        theirs.sendall(KEY.encode())
        theirs.sendall(data or b" ")
        found = contract._poll({"npl_fd": ours.fileno(), "unl": [KEY], "public_key": ""}, {}, 1)
    assert all(value is None or contract._sound(name, value) for name, value in found.items())
    return found["roster"]


@target(b"an input")
def bundle_input(data):
    state = {"seats": {KEY: KEY}, "inputs": 0, "digest": "00"}
    with saved("input", data).open("rb") as given, scratch("replies").open("wb") as replies:
        call = {"user_in_fd": given.fileno(), "users": {KEY: [replies.fileno(), [0, len(data)]]}}
        contract._relay(call, state, scratch(""))
    assert state["inputs"] == (len(data) <= contract.MAX_INPUT)
    return state["inputs"] or None


_GUEST = Guest(dstack.compose_file("example/corral@sha256:" + "0" * 64, bytes(32)))


def _evidence(guest):
    quoted = guest.quote({"report_data": report_data("0" * 64, ADDRESS).hex()})
    ours = {"version": 1, "daemon_key": "0" * 64, "signer": ADDRESS, "channel_port": 1}
    return Evidence(**ours, **quoted, app_compose=guest.manifest)


_EVIDENCE = _evidence(_GUEST)


@target(_EVIDENCE.event_log, text=True)
def dstack_log(text):
    return dstack.binding(replace(_EVIDENCE, event_log=text), bytes(32))


@target(bytes.fromhex(_EVIDENCE.quote)[:700])
def dstack_quote(data):
    return dstack.binding(replace(_EVIDENCE, quote=data.hex()), bytes(32))


@target(_GUEST.manifest)
def dstack_manifest(data):
    """An enclave measures whatever manifest it is given."""
    guest = Guest("")
    guest.manifest = data.decode(errors="replace")
    guest.events[2] = "compose-hash", hashlib.sha256(guest.manifest.encode()).hexdigest()
    return dstack.binding(_evidence(guest), bytes(32))


_REPLY = x402_wire.Reply(402, "http://127.0.0.1/", "127.0.0.1", {"a": "b"}, b"", False)
_OFFER = {"scheme": "exact", "asset": ADDRESS, "payTo": ADDRESS, "maxTimeoutSeconds": 60}
_OFFER |= {"extra": {"name": "USDC", "version": "2"}}
_FIRST = _OFFER | {"network": "base", "maxAmountRequired": "5", "resource": "a", "description": ""}
_SECOND = _OFFER | {"network": "eip155:1", "amount": "5"}


@target(
    json.encode({"x402Version": 1, "accepts": [_FIRST]}),
    json.encode({"x402Version": 2, "accepts": [_SECOND], "resource": {"url": "a"}}),
)
def x402_demand(data):
    headers = {"payment-required": base64.b64encode(data).decode()} if b"eip" in data else {}
    try:
        demand = x402_fetcher.Demand(replace(_REPLY, headers=headers, body=data))
    except (ValueError, AttributeError, RecursionError):  # a 402 that is not x402's
        return None
    web._REPLY.decode(msgpack.encode(replace(_REPLY, offers=demand.offers)))
    return demand.headers(x402_wire.Paying(0, {}, "0x")) if demand.offers else None


@target(
    msgpack.encode(replace(_REPLY, offers=[x402_wire.Offer(1, "a", "5", "b", 60, "c", "2")])),
    refusals=(ValueError, RecursionError),
)
def x402_reply(data):
    return web._REPLY.decode(data)

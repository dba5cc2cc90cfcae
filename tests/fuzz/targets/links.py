"""What crosses between the app, a daemon and its harness. Each end holds keys, and may lie."""

from contextlib import suppress

import msgspec
from msgspec import json

from corral.agent import harness_socket, owner_session
from corral.channel import nats_wire, pairing, session
from corral.channel.carrier import Terms, lost
from corral.channel.waku_packet import Packet, Seal
from corral.channel.waku_wire import WakuWire
from corral.keys import box
from corral.model.errors import CorralError
from corral.model.spends import Approval, Payment, Spend, State
from corral.owner import connection
from corral.protocol import forms
from corral.protocol import messages as m
from fuzz.target import ADDRESS, joined, split, target

SECRET = bytes(range(32))
PUBLIC = session.public_key(SECRET)
CODE = pairing.PairingCode(PUBLIC, bytes(16), "ws://127.0.0.1:7420")
PAYMENT = Payment(id="0" * 64, network="n", asset=ADDRESS, amount=1, to=ADDRESS, call="0x00")
SPEND = Spend(payment=PAYMENT, state=State.PENDING, created=1, deadline=2, reason="why")
CALLER = Seal.to_call(PUBLIC)
CALLED = Seal.to_answer(CALLER.name, SECRET)


@target(CODE.encode(), f'"{CODE.encode().upper()}"', text=True)
def pairing_code(text):
    code = pairing.PairingCode.parse(text)
    assert pairing.PairingCode.parse(code.encode()) == code
    return code


@target(b"\1" + PUBLIC + bytes(16) + b"ws://a")
def pairing_code_summed(data):
    body = data[:1] + len(data[1:999]).to_bytes(2) + data[1:999]
    return pairing_code(pairing.PREFIX + pairing._base32(body + pairing._checksum(body)))


class Scripted:
    """A wire that gives these frames, and then is lost."""

    def __init__(self, frames):
        self._frames, self.sent = iter(frames), []

    async def send(self, frame):
        self.sent.append(frame)

    async def receive(self):
        if (frame := next(self._frames, None)) is None:
            raise lost()
        return frame

    async def close(self):
        pass


async def heard(hello, plains):
    """What a daemon takes from a caller that encrypts whatever it likes."""

    def frames():
        noise = session._start_noise(SECRET, PUBLIC)
        yield session._header() + noise.write_message()
        noise.read_message(session._split_header(wire.sent[0])[1])
        yield bytes(noise.write_message(hello[:60000]))
        yield from (noise.encrypt(plain[:65519]) for plain in plains)

    wire = Scripted(frames())
    opened, _ = await session.accept(wire, SECRET)
    try:
        return await _drained(opened)
    finally:
        await opened.close()


async def _drained(source):
    """All that came before the end. The end itself, if nothing did."""
    taken = [await source.receive()]
    with suppress(CorralError):
        while True:
            taken.append(await source.receive())
    return taken


@target(session._header() + session._start_noise(SECRET, PUBLIC).write_message())
async def handshake(data):
    wires = Scripted(split(data)), Scripted(split(data))
    for opening in session.accept(wires[0], SECRET), session.connect(wires[1], SECRET, PUBLIC, b""):
        with suppress(CorralError):
            await opening
            raise AssertionError("a stranger finished a handshake")
    return wires[0].sent or None


@target(joined(b"\0\0\1\0hello", b"\0", b"\1ab", b"\2c", b"\2"))
async def frames(data):
    hello, *plains = split(data)
    return await heard(hello, plains)


@target(joined(nats_wire.OPEN, *(nats_wire.HEADER.pack(1, n, n) + b"data" for n in (1, 2))))
async def nats_packets(data):
    wire = nats_wire.NatsWire(lambda _: None, lambda: None)
    for message in split(data):
        wire.deliver(message)
    await wire.close()
    return await _drained(wire)


def _unsealed(*fields):
    return box.unseal(CALLED._in, CALLER.wrap(Packet(*fields))[32:])


@target(
    joined(_unsealed(3, 1, bytes(16), 4, 0, 9, b"hi"), _unsealed(2, 2, b"", 0, 0, 9, b"\0\0\0\2"))
)
async def waku_packets(data):
    assert not CALLED.unwrap(data)
    Seal.to_answer(data[:32], SECRET)
    wire = WakuWire(CALLED, bytes(16), bytes(16), Terms(), lambda: None)
    await wire.send(b"ours")
    for plain in split(data):
        if packet := CALLED.unwrap(CALLER.name + box.seal(CALLER._out, plain)):
            wire.deliver(packet)
            wire.take()
    wire.end(lost())
    return await _drained(wire)


_EVENTS = [m.Event(m.Cursor(), body) for body in (m.SpendChanged(SPEND), m.Said("a", 1, True, "b"))]


@target(
    json.encode(m.Events(_EVENTS)),
    json.encode(m.Welcome(m.DaemonInfo(version="1", signer=ADDRESS))),
    json.encode(m.Reply(1, refusal=m.Refusal("no"))),
)
def from_daemon(data):
    message = connection._decode(connection._INCOMING.decode, data)
    assert connection._INCOMING.decode(json.encode(message)) == message
    return message


_COMMANDS = m.Approve(PAYMENT, Approval(1, 0, "0x00")), m.Subscribe(m.Cursor()), m.Deny("0" * 64)


@target(
    *(json.encode(m.Call(1, msgspec.Raw(json.encode(each)), bytes(64))) for each in _COMMANDS),
    refusals=(ValueError, RecursionError),
)
def to_daemon(data):
    return owner_session._COMMAND.decode(owner_session._CALL.decode(data).command)


@target('{"version": 1, "skill": "wallet.send", "arguments": {"to": ["a"]}}')
async def harness_call(data):
    async def echo(*call):
        return call[0]

    answer = json.decode(await harness_socket._answer(data, echo))
    assert answer.get("error", {}).get("code") != "internal"
    return answer.get("result")


class _Arguments(msgspec.Struct):
    state: State
    count: int = 1
    share: float = 0.5
    sure: bool = False
    names: list[str] = []


_DEFINED = json.schema(_Arguments)["$defs"]
_TYPED = {"state": "PENDING", "share": "2.5", "names": "[]", "count": "+2", "sure": "Y"}


@target(json.encode([_DEFINED["_Arguments"] | {"$defs": {"State": _DEFINED["State"]}}, _TYPED]))
def skill_form(data):
    schema, typed = connection._decode(json.Decoder(tuple[dict, dict[str, str]]).decode, data)
    return json.encode(forms.arguments_from(forms.fields_of(schema), typed))

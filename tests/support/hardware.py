"""Stand-ins for a Trezor and a Ledger on loopback, where their makers' emulators would listen.

Each knows only what its protocol tells it, and builds the hash that it signs from that.
"""

import socket
import struct
import threading
from contextlib import contextmanager, suppress

from eth_keys import keys
from eth_utils import keccak
from trezorlib import messages
from trezorlib.mapping import DEFAULT_MAPPING

HARDENED = 2**31


def hash_struct(types, name, values):
    """EIP-712, over the bytes that a device receives. `types` maps names to (type, name) pairs."""
    nested = sorted({t[:-2] for t, _ in types[name] if t.endswith("[]")})
    written = [f"{s}({','.join(map(' '.join, types[s]))})" for s in (name, *nested)]
    words = [keccak(text="".join(written))]
    for type_, field in types[name]:
        value = values[field]
        if type_.endswith("[]"):
            words.append(keccak(b"".join(hash_struct(types, type_[:-2], each) for each in value)))
        else:
            words.append(keccak(value) if type_ in ("string", "bytes") else value.rjust(32, b"\0"))
    return keccak(b"".join(words))


class Device:
    def __init__(self, kind):
        self.seed, self.locked, self.refuses = b"seed", False, False
        self.shown = []  # each message that it was asked to sign, field by field
        self.socket = socket.socket(socket.AF_INET, kind)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(0.05)
        self.port, self.plugged = self.socket.getsockname()[1], True

    def key(self, path):
        return keys.PrivateKey(keccak(self.seed + repr(list(path)).encode()))

    def signature(self, path, types, primary, domain, message):
        parts = hash_struct(types, "EIP712Domain", domain), hash_struct(types, primary, message)
        signed = self.key(path).sign_msg_hash(keccak(b"\x19\x01" + b"".join(parts))).to_bytes()
        return signed[:64], bytes([signed[64] + 27])

    def run(self):
        with self.socket:
            while self.plugged:
                with suppress(TimeoutError):
                    self.serve()


class Trezor(Device):
    """A Safe 3: protobuf messages in 64-byte packets (protocol 1), over UDP."""

    def __init__(self):
        super().__init__(socket.SOCK_DGRAM)
        self.model, self._received, self._flow = "T3B1", b"", None
        self.env = {"TREZOR_PATH": f"udp:127.0.0.1:{self.port}"}

    def serve(self):
        packet, peer = self.socket.recvfrom(64)
        if packet == b"PINGPING":
            return self.socket.sendto(b"PONGPONG", peer)
        self._received += packet[1:]
        kind, size = struct.unpack(">HL", self._received[2:8])
        if len(self._received) < 8 + size:
            return None
        message, self._received = DEFAULT_MAPPING.decode(kind, self._received[8 : 8 + size]), b""
        if not type(message).__name__.endswith("Ack"):
            self._flow, message = self._answer(message), None
        kind, body = DEFAULT_MAPPING.encode(self._flow.send(message))
        data = b"##" + struct.pack(">HL", kind, len(body)) + body
        for at in range(0, len(data), 63):
            self.socket.sendto((b"?" + data[at : at + 63]).ljust(64, b"\0"), peer)
        return None

    def _answer(self, message):
        cancelled = messages.Failure(code=messages.FailureType.ActionCancelled)
        match message:
            case messages.Initialize() | messages.GetFeatures():
                yield messages.Features(
                    vendor="trezor.io",
                    major_version=2,
                    minor_version=9,
                    patch_version=0,
                    internal_model=self.model,
                    initialized=True,
                    unlocked=not self.locked,
                    session_id=bytes(32),
                    capabilities=[messages.Capability.Ethereum],
                )
            case messages.Cancel():
                yield cancelled
            case _ if self.locked:
                yield messages.ButtonRequest(code=messages.ButtonRequestType.PinEntry)
                yield messages.Failure(code=messages.FailureType.PinCancelled)
            case messages.ApplyFlags():
                yield messages.Success()
            case messages.GetPublicKey():
                node = messages.HDNodeType(
                    depth=1, fingerprint=1, child_num=0, chain_code=b"", public_key=b""
                )
                yield messages.PublicKey(node=node, xpub="")
            case messages.EthereumGetAddress():
                if message.show_display:
                    yield messages.ButtonRequest()
                address = self.key(message.address_n).public_key.to_checksum_address()
                yield messages.EthereumAddress(address=address)
            case messages.EthereumSignTypedData():
                types, primary = {}, message.primary_type
                for name in "EIP712Domain", primary:
                    yield from self._types(types, name)
                domain = yield from self._values(types, "EIP712Domain", [0])
                values = yield from self._values(types, primary, [1])
                self.shown.append(values)
                yield messages.ButtonRequest()
                if self.refuses:
                    yield cancelled
                rs, v = self.signature(message.address_n, types, primary, domain, values)
                yield messages.EthereumTypedDataSignature(signature=rs + v, address="")

    def _types(self, types, name):
        types[name] = []
        for member in (yield messages.EthereumTypedDataStructRequest(name=name)).members:
            kind, size = member.type.data_type.name.lower(), member.type.size
            if kind == "array":
                yield from self._types(types, member.type.entry_type.struct_name)
                kind = f"{member.type.entry_type.struct_name}[]"
            elif size:
                kind += str(size * 8 if kind == "uint" else size)
            types[name].append((kind, member.name))

    def _values(self, types, name, path):
        values = {}
        for at, (kind, field) in enumerate(types[name]):
            value = (yield messages.EthereumTypedDataValueRequest(member_path=[*path, at])).value
            if kind.endswith("[]"):
                count, value = int.from_bytes(value), []
                for index in range(count):
                    value.append((yield from self._values(types, kind[:-2], [*path, at, index])))
            values[field] = value
        return values


class Ledger(Device):
    """The Ethereum app's APDUs (ethapp.adoc), each behind its length, over TCP."""

    def __init__(self):
        super().__init__(socket.SOCK_STREAM)
        self.socket.listen()
        self.app, self.blind_signing = b"Ethereum", True
        self.env = {"LEDGER_PROXY_PORT": str(self.port)}

    def serve(self):
        wire = self.socket.accept()[0]
        self._types, self._roots, self._partial = {}, {}, b""
        with wire, wire.makefile("rb") as stream:
            while size := int.from_bytes(stream.read(4)):
                cla, ins, p1, p2, length, *data = stream.read(size)
                assert length == len(data)
                answer = self._answer(cla, ins, p1, p2, bytes(data))
                answer, status = (b"", answer) if isinstance(answer, int) else (answer, 0x9000)
                wire.sendall(len(answer).to_bytes(4) + answer + status.to_bytes(2))

    def _answer(self, cla, ins, p1, p2, data):
        if self.locked:
            return 0x5515
        match cla, ins, p2:
            case 0xB0, 0x01, 0:
                return bytes([1, len(self.app)]) + self.app + b"\x061.17.0\x01\x00"
            case 0xE0, 0x02, 0:
                public = self.key(struct.unpack(f">{data[0]}L", data[1:])).public_key
                address = public.to_checksum_address()[2:].encode()
                return b"\x41\x04" + public.to_bytes() + b"\x28" + address
            case 0xE0, 0x1A, 0x00:
                self._members = self._types[data.decode()] = []
            case 0xE0, 0x1A, 0xFF:
                self._members.append(self._member(data))
            case 0xE0, 0x1C, 0x00:
                self._given = self._roots[data.decode()] = []
            case 0xE0, 0x1C, 0x0F:
                self._given.append(data[0])
            case 0xE0, 0x1C, 0xFF:
                if not self.blind_signing:
                    return 0x6A80
                self._partial += data
                if not p1:
                    assert int.from_bytes(self._partial[:2]) == len(self._partial) - 2
                    self._given.append(self._partial[2:])
                    self._partial = b""
            case 0xE0, 0x0C, 1:
                _, primary = self._roots
                domain, message = (self._values(*root) for root in self._roots.items())
                self.shown.append(message)
                path = struct.unpack(f">{data[0]}L", data[1:])
                rs, v = self.signature(path, self._types, primary, domain, message)
                return 0x6985 if self.refuses else v + rs
            case _:
                return 0x6D00
        return b""

    @staticmethod
    def _member(data):
        rest = list(data)

        def text():
            return bytes(rest.pop(0) for _ in range(rest.pop(0))).decode()

        flags = rest.pop(0)
        kinds = [None, "int", "uint", "address", "bool", "string", "bytes", "bytes"]
        kind = kinds[flags & 15] or text()
        if flags & 0x40:
            kind += str(rest.pop(0) * (8 if kind == "uint" else 1))
        if flags & 0x80:
            kind += "".join(f"[{rest.pop(0) if rest.pop(0) else ''}]" for _ in range(rest.pop(0)))
        return kind, text()

    def _values(self, name, given):
        return {
            field: [self._values(kind[:-2], given) for _ in range(given.pop(0))]
            if kind.endswith("[]")
            else given.pop(0)
            for kind, field in self._types[name]
        }


@contextmanager
def plugged_in(make, monkeypatch):
    """Its address stays set after it is unplugged, so that nothing ever looks at USB."""
    device = {"trezor": Trezor, "ledger": Ledger}[make]()
    for name, value in device.env.items():
        monkeypatch.setenv(name, value)
    thread = threading.Thread(target=device.run, daemon=True)
    thread.start()
    try:
        yield device
    finally:
        device.plugged = False
        thread.join()

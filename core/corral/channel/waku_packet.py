"""What one Waku message holds. Topics are public, so all of it is sealed but the wire's name."""

import struct
from enum import IntFlag
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from corral.channel.session import new_secret, public_key
from corral.keys import box

MAX_DATA = 140_000  # with our header and the node's proof, below its 150 KiB
NAME = 32
_FIELDS = struct.Struct(">BQ16sQQQ")


class Flag(IntFlag):
    OPEN = 1  # the caller has heard nothing yet
    ASK = 2  # the sender waits for an acknowledgement
    CLOSE = 4


class Packet(NamedTuple):
    flags: int
    stamp: int  # nanoseconds, and higher in each packet, so that a copy can be told from a re-send
    sender: bytes  # the address that it reads
    offset: int = 0  # of `data` in the sender's stream
    received: int = 0  # bytes of the other stream
    limit: int = 0  # the offset up to which the other end may send
    data: bytes = b""


class Seal:
    """One wire's keys, one for each way. Its name is the caller's single-use public key."""

    def __init__(self, name: bytes, secret: bytes, peer_key: bytes, *, calling: bool) -> None:
        peer = X25519PublicKey.from_public_bytes(peer_key)
        shared = X25519PrivateKey.from_private_bytes(secret).exchange(peer)
        keys = HKDF(SHA256(), 64, name, b"corral/waku/1").derive(shared)
        self.name = name
        self.calling = calling
        self._out, self._in = (keys[:32], keys[32:]) if calling else (keys[32:], keys[:32])

    @classmethod
    def to_call(cls, daemon_key: bytes) -> "Seal":
        secret = new_secret()
        return cls(public_key(secret), secret, daemon_key, calling=True)

    @classmethod
    def to_answer(cls, name: bytes, secret: bytes) -> "Seal | None":
        try:
            return cls(name, secret, name, calling=False)
        except ValueError:  # too short, or of low order
            return None

    def wrap(self, packet: Packet) -> bytes:
        return self.name + box.seal(self._out, _FIELDS.pack(*packet[:-1]) + packet.data)

    def unwrap(self, payload: bytes) -> Packet | None:
        plain = box.unseal(self._in, payload[NAME:])
        if plain is None or len(plain) < _FIELDS.size:
            return None
        return Packet._make((*_FIELDS.unpack_from(plain), plain[_FIELDS.size :]))

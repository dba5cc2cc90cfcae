"""What one Waku message holds. Topics are public, so all of it is sealed but the wire's name."""

import struct
from enum import IntFlag
from typing import NamedTuple

from nacl.bindings import crypto_kx_client_session_keys, crypto_kx_server_session_keys
from nacl.exceptions import CryptoError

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
    """One wire's keys, one for each way. Its name is the caller's single-use public key.

    They are libsodium's `crypto_kx` with the daemon's channel key. That hashes the shared secret
    with BLAKE2b, where Noise uses HMAC-SHA256, so no key of one says anything about the other's.
    """

    def __init__(self, secret: bytes, peer_key: bytes, *, calling: bool) -> None:
        own = public_key(secret)
        agree = crypto_kx_client_session_keys if calling else crypto_kx_server_session_keys
        try:
            self._in, self._out = agree(own, secret, peer_key)
        except CryptoError:
            raise ValueError("a key that is too short, or of low order") from None
        self.name = own if calling else peer_key
        self.calling = calling

    @classmethod
    def to_call(cls, daemon_key: bytes) -> "Seal":
        return cls(new_secret(), daemon_key, calling=True)

    @classmethod
    def to_answer(cls, name: bytes, secret: bytes) -> "Seal | None":
        try:
            return cls(secret, name, calling=False)
        except ValueError:
            return None

    def wrap(self, packet: Packet) -> bytes:
        return self.name + box.seal(self._out, _FIELDS.pack(*packet[:-1]) + packet.data)

    def unwrap(self, payload: bytes) -> Packet | None:
        plain = box.unseal(self._in, payload[NAME:])
        if plain is None or len(plain) < _FIELDS.size:
            return None
        return Packet._make((*_FIELDS.unpack_from(plain), plain[_FIELDS.size :]))

"""The code that an owner carries from a daemon to the app. docs/channel.md has the bytes."""

import base64
import hashlib
import re
from dataclasses import dataclass, field
from typing import Self

from corral.channel.carrier import MAX_ROUTE, bad_route
from corral.model.errors import CorralError

PREFIX = "corral_"
MAX_TEXT = 4096

_VERSION = 1
_KEY, _SECRET = 32, 16
_HEAD, _CHECKSUM = 3, 4
# What terminals, mail and chat programs put around and into a pasted code.
_PACKAGING = re.compile(r"[\s\"'`<>\\\-\u00ab\u00ad\u00bb\u200b-\u200f\u2018-\u201f\u2060\ufeff]")


@dataclass(frozen=True)
class PairingCode:
    daemon_key: bytes
    secret: bytes = field(repr=False)
    route: str

    def __post_init__(self) -> None:
        if len(self.daemon_key) != _KEY or len(self.secret) != _SECRET:
            raise _bad_code("holds a key or a secret of the wrong size")
        if not re.fullmatch(rf"[!-~]{{1,{MAX_ROUTE}}}", self.route):
            raise bad_route(f"must be 1 to {MAX_ROUTE} ASCII characters without spaces")

    def encode(self) -> str:
        body = self.daemon_key + self.secret + self.route.encode()
        data = bytes([_VERSION]) + len(body).to_bytes(2) + body
        return PREFIX + _base32(data + _checksum(data))

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(text) > MAX_TEXT:
            raise _bad_code("is far too long")
        text = _PACKAGING.sub("", text).lower()
        if not text.startswith(PREFIX):
            raise _bad_code(f"does not start with {PREFIX}")
        version, body = _unwrap(text.removeprefix(PREFIX))
        # Checked after the checksum, so that a typo never reads as a call to upgrade.
        if version > _VERSION:
            raise CorralError(
                "version_mismatch",
                "That pairing code comes from a newer daemon. Upgrade the app, then try it again.",
            )
        if version != _VERSION:
            raise _bad_code("has an unknown version")
        route = body[_KEY + _SECRET :].decode("latin-1")
        return cls(body[:_KEY], body[_KEY : _KEY + _SECRET], route)


def _unwrap(letters: str) -> tuple[int, bytes]:
    """Open the envelope that every version shares."""
    if not re.fullmatch("[a-z2-7]*", letters):
        raise _bad_code("has a typo: a character that no code holds")
    # Padding with zero bits decodes text of any length, so that its own header can judge it.
    decoded = base64.b32decode(letters + "a" * (-len(letters) % 8), casefold=True)
    end = _HEAD + int.from_bytes(decoded[1:_HEAD])
    length = len(_base32(bytes(end + _CHECKSUM)))
    if len(letters) < length:
        raise _bad_code("is cut short")
    if len(letters) > length:
        raise _bad_code("has extra characters")
    data = decoded[:end]
    if letters != _base32(data + _checksum(data)):
        raise _bad_code("has a typo")
    return data[0], data[_HEAD:]


def _base32(data: bytes) -> str:
    return base64.b32encode(data).decode().rstrip("=").lower()


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:_CHECKSUM]


def _bad_code(problem: str) -> CorralError:
    return CorralError(
        "bad_pairing_code",
        f"That pairing code {problem}. Copy the whole code again, and nothing else.",
    )

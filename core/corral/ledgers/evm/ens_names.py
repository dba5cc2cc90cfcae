"""ENS names: their one spelling, and their hashes."""

import re
import unicodedata

from eth_hash.auto import keccak

from corral.model.errors import CorralError
from corral.model.text import quoted

MAX_NAME = 255
_LABEL = r"(?![^.]{2}--)(?=[^.])_*[a-z0-9$-]*"
_ASCII = re.compile(rf"{_LABEL}(\.{_LABEL})*")


def normalise(text: str) -> str:
    """A name as someone typed it, by ENSIP-15."""
    name = text.strip()
    if len(name) <= MAX_NAME:
        if _ASCII.fullmatch(name.lower()) and name.isascii():
            return name.lower()
        if not name.isascii() or "'" in name:
            # Its tables take 90 MiB, so plain names stay clear of it.
            from ens_normalize import DisallowedSequence, ens_normalize

            try:
                return str(ens_normalize(name))
            except DisallowedSequence:
                pass
    raise CorralError(
        "bad_ens_name", f"{quoted(text)} is not an ENS name. Write one such as scout.example.eth."
    )


def plausible(name: str) -> bool:
    """For names from peers, which are compared exactly and must not make us load the tables."""
    skeleton = "".join(char if char.isascii() else "a" for char in name)
    return (
        _ASCII.fullmatch(skeleton) is not None
        and name.replace("\u200d", "").isprintable()
        and unicodedata.is_normalized("NFC", name)
    )


def namehash(name: str) -> bytes:
    node = bytes(32)
    for label in reversed(name.split(".") if name else []):
        node = keccak(node + keccak(label.encode()))
    return node

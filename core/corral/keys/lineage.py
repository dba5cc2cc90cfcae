"""The words that an owner has moved away from, carried along sealed under the present ones.

They open what was sealed before the move, and say where accounts that outlive them are.
"""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import DecodeError, Struct, msgpack

from corral.keys.files import write_private
from corral.model.errors import CorralError

if TYPE_CHECKING:
    from corral.keys.owner import OwnerKeys

ROOM = 4096  # sealed, as one page of the fleet record
_PURPOSE = "former-words"
_VERSION = 1


class Accounts(NamedTuple):
    """How many of each kind there were on one Xahau network, those inherited included."""

    treasury: int
    registry: int
    cluster: int


class Former(Struct, frozen=True, array_like=True):
    words: str
    until: float  # Unix seconds
    kept: tuple[bytes, ...] = ()  # the `mark` of each derived key that cannot be replaced
    xahau: dict[int, Accounts] = {}  # by network id, once they have been counted

    def __repr__(self) -> str:
        return "Former(...)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return []


class Lineage(Struct, frozen=True, array_like=True):
    formers: tuple[Former, ...] = ()  # oldest first
    moving: bool = False  # the last of them may still control something


def encoded(*parts: str) -> bytes:
    """Each part carries its length, so no two lists of parts give the same bytes."""
    return b"".join(len(part).to_bytes(4) + part for part in map(str.encode, parts))


def mark(purpose: str, *context: str) -> bytes:
    return hashlib.sha256(encoded(purpose, *context)).digest()[:8]


def seal(keys: "OwnerKeys", lineage: Lineage) -> bytes:
    return keys.seal(_PURPOSE, bytes([_VERSION]) + msgpack.encode(lineage))


def unseal(keys: "OwnerKeys", sealed: bytes) -> Lineage | None:
    """None unless these very words sealed it."""
    if not (plain := keys.own(_PURPOSE, sealed)):
        return None
    try:
        if plain[0] == _VERSION:
            return msgpack.decode(plain[1:], type=Lineage)
    except (DecodeError, RecursionError):
        pass
    raise CorralError("data_too_new", "A newer Corral moved you to these words. Update Corral.")


def says(keys: "OwnerKeys", sealed: bytes, wanted: Lineage) -> bool:
    """Whether a ledger's copy needs no rewriting. One that says that the move is done stays so."""
    found = unseal(keys, sealed)
    return bool(found and found.formers == wanted.formers and found.moving <= wanted.moving)


def path(home: Path, keys: "OwnerKeys") -> Path:
    """Named after the words that open it, so that it can be on disk before they are in use."""
    return home / f"former-{keys.authority_public.hex()[:16]}.sealed"


def save(home: Path, keys: "OwnerKeys", lineage: Lineage) -> None:
    try:
        write_private(path(home, keys), seal(keys, lineage))
    except OSError as error:
        raise CorralError(
            "storage", f"Corral cannot keep your former words in {home}: {error.strerror}."
        ) from None
    keys.inherit(lineage)


def load(home: Path, keys: "OwnerKeys") -> None:
    try:
        found = unseal(keys, path(home, keys).read_bytes())
    except FileNotFoundError:
        return
    except OSError:
        found = None
    if not found:
        raise CorralError(
            "former_words_damaged",
            f"{path(home, keys)} cannot be read. Your money is not affected. Move that file away, "
            "then `corral discover` fetches it from the ledger.",
        )
    keys.inherit(found)

"""Opening a saved direct message from files alone."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from corral.hermes import envelopes
from corral.hermes.cards import AGENT_RECORDS, card_of
from corral.hermes.identity import Card, Keyring, fingerprint
from corral.hermes.wire import Key, Rejected
from corral.ledgers.evm.ens_names import normalise
from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.model.text import quoted

_MAX_FILE = 16 * 2**20


class _Reader(msgspec.Struct, rename="camel"):
    name: str
    secret_key: str


def _bytes(path: Path) -> bytes:
    """As UTF-8, whichever way an editor or a shell saved it."""
    with path.open("rb") as file:
        data = file.read(_MAX_FILE + 1)
    if len(data) > _MAX_FILE:
        raise CorralError("oversized", f"{path} is over 16 MiB. Check that it is the right file.")
    with suppress(UnicodeError):
        data = data.decode(json.detect_encoding(data)).encode()
    return data.rstrip(b"\0")


def _bad_file(path: Path, shape: str) -> CorralError:
    return CorralError("bad_file", f"{path} is not JSON of the form {shape}. Check the file.")


def _reader(path: Path) -> tuple[str, Keyring]:
    try:
        reader = decode_shallow(_bytes(path), _Reader)
        return normalise(reader.name), Keyring({1: msgspec.convert(reader.secret_key.strip(), Key)})
    except ValueError:
        raise _bad_file(path, '{"name", "secretKey"}, with the key in base64') from None


def _directory(path: Path) -> list[tuple[str, dict[str, str]]]:
    try:
        listed = decode_shallow(_bytes(path), dict[str, dict[str, Any]])
    except ValueError:
        raise _bad_file(path, '{NAME: {"addr", "hermes.pubkey"}}') from None
    entries = []
    for name, records in listed.items():
        with suppress(CorralError):  # a stranger's faulty entry is no reason to refuse the mail
            texts = {key: value for key, value in records.items() if isinstance(value, str)}
            entries.append((normalise(name), texts))
    return entries


def _sender(name: str, path: Path) -> Card:
    entries, keys = _directory(path), AGENT_RECORDS[:2]
    cards = {card_of(name, records, keys) for listed, records in entries if listed == name}
    if len(cards) != 1:
        raise CorralError(
            "unknown_sender", f"{path} needs exactly one entry for {quoted(name)}. Mend that."
        )
    card, others = cards.pop(), set()
    for listed, records in entries:
        with suppress(CorralError):
            other = card_of(listed, records, keys)
            if other.addr != card.addr:
                others.add(fingerprint(other.pubkey))
    if fingerprint(card.pubkey) in others:
        raise Rejected("wrong_key")
    return card


def open_saved(file: Path, identity: Path, directory: Path) -> tuple[envelopes.Envelope, str]:
    name, keys = _reader(identity)
    envelope, signer = envelopes.read(_bytes(file))
    sender = _sender(envelope.sender, directory)
    return envelope, envelopes.open_direct(envelope, signer, sender, name, keys)

"""Reading an agent's or a biome's records."""

import re
from collections.abc import Mapping, Sequence

import msgspec

from corral.hermes.envelopes import BiomeRef
from corral.hermes.identity import Card, fingerprint
from corral.hermes.wire import Key, Rejected
from corral.model.errors import CorralError
from corral.model.text import quoted

AGENT_RECORDS = ("addr", "hermes.pubkey", "hermes.inbox")
BIOME_RECORDS = ("biome.root", "biome.version", "biome.animus")


def _need(name: str, records: Mapping[str, str], keys: Sequence[str]) -> list[str]:
    values = [records.get(key, "").strip() for key in keys]
    if missing := [key for key, value in zip(keys, values, strict=True) if not value]:
        doubt = " is probably mistyped: it" if len(missing) == len(keys) else ""
        raise CorralError(
            "missing_records",
            f"{quoted(name)}{doubt} has no {' or '.join(missing)} record in ENS. "
            "Check the name, or ask its owner to set that.",
        )
    return values


def _bad(name: str, key: str) -> CorralError:
    return CorralError(
        "bad_record", f"The {key} record of {quoted(name)} is not valid. Ask its owner to mend it."
    )


def root_in(name: str, records: Mapping[str, str], key: str) -> str | None:
    root = records.get(key, "").strip().lower()
    if root and not re.fullmatch("0x[0-9a-f]{64}", root):
        raise _bad(name, key)
    return root or None


def card_of(name: str, records: Mapping[str, str], keys: Sequence[str] = AGENT_RECORDS) -> Card:
    addr, text, *_ = _need(name, records, keys)
    if not re.fullmatch("0x[0-9a-f]{40}", addr.lower()):
        raise _bad(name, "addr")
    try:
        pubkey = msgspec.convert(text, Key)
        fingerprint(pubkey)
    except (ValueError, Rejected):
        raise _bad(name, "hermes.pubkey") from None
    return Card(name, addr.lower(), pubkey)


def biome_of(name: str, records: Mapping[str, str]) -> BiomeRef:
    _, version = _need(name, records, BIOME_RECORDS[:2])
    if not re.fullmatch("[0-9]{1,15}", version):
        raise _bad(name, "biome.version")
    return BiomeRef(name, int(version), root_in(name, records, "biome.root") or "")

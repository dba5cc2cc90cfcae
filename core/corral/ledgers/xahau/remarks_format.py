"""An agent's memory as Remarks: encrypted slots under one seal. docs/xahau-identity.md has it."""

import hmac
import os
import struct
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from corral.ledgers.xahau import remarks_layout as layouts
from corral.ledgers.xahau.ids import to_hex
from corral.ledgers.xahau.remarks_layout import SLOTS, Layout
from corral.model.errors import CorralError
from corral.model.registry import Remembered
from corral.model.text import quoted

DIGEST = b"_digest"
_VERSION = 1
# Version, key check, generation, pulse, and a bit for each slot in use and each that is sealed.
_HEAD = struct.Struct(">B8sQQII")
_NONCE, _MAC = 12, 32
_IMMUTABLE = 1
_MOST_REMARKS, _LONGEST_REMARK = 32, 256
_RESTORE = "`corral remarks restore` offers the last good state from the ledger's history."


class Remark(NamedTuple):
    value: bytes
    immutable: bool = False


Remarks = dict[bytes, Remark]


class Chunks(NamedTuple):
    body: bytes  # the digest, up to its MAC
    mac: bytes
    slots: dict[int, bytes]


class State(NamedTuple):
    """What a verified seal covers."""

    generation: int = 0
    pulse: int = 0
    pointer: bytes = b""
    layout: Layout = {}  # noqa: RUF012
    sealed: frozenset[str] = frozenset()
    slots: dict[int, bytes] = {}  # noqa: RUF012 - as the ledger has them

    @property
    def values(self) -> dict[str, str]:
        return layouts.values_of(self.layout)

    def shown(self) -> Remembered:
        usable = set(range(SLOTS)) - layouts.slots_of(self.layout, self.sealed)
        return Remembered(
            generation=self.generation,
            values=self.values,
            sealed=tuple(sorted(self.sealed)),
            pulse=self.pulse,
            pointer=self.pointer,
            free=layouts.free(self.layout, usable),
        )


def remarks_of(entry: Mapping[str, Any] | None) -> Remarks:
    """Those of a ledger entry. Anything of another shape is left out."""
    found, listed = {}, (entry or {}).get("Remarks")
    for item in listed if isinstance(listed, list) else ():
        with suppress(LookupError, TypeError, ValueError):
            remark = item["Remark"]
            value = bytes.fromhex(remark["RemarkValue"])
            immutable = bool(remark.get("Flags", 0) & _IMMUTABLE)
            if len(value) <= _LONGEST_REMARK:
                found[bytes.fromhex(remark["RemarkName"])] = Remark(value, immutable)
    return found


def pulse_of(remarks: Remarks) -> int:
    """Needs no key, so a locked app can tell whether an agent lives. 0 if there is none."""
    digest = remarks.get(DIGEST, Remark(b"")).value
    known = len(digest) >= _HEAD.size and digest[0] == _VERSION
    return int(_HEAD.unpack_from(digest)[3]) if known else 0


def _name(slot: int) -> bytes:
    return b"m%02d" % slot


def _bits(slots: Collection[int]) -> int:
    return sum(1 << slot for slot in slots)


def _broken() -> CorralError:
    return CorralError(
        "broken_seal",
        f"The seal on this memory is broken: something has overwritten its Remarks. {_RESTORE}",
    )


def rolled_back() -> CorralError:
    return CorralError("rolled_back", f"This memory was put back to an older state. {_RESTORE}")


def _spoilt() -> CorralError:
    return CorralError(
        "token_spoilt",
        "Foreign Remarks that can never be removed block this token, so nothing was written. "
        "Register a new agent, and name it the successor with `corral registry succeed`.",
    )


class Cipher:
    """Reads and writes the Remarks of one ledger entry."""

    def __init__(self, remarks_key: bytes, object_id: str) -> None:
        keys = HKDF(SHA256(), length=72, salt=None, info=b"corral/remarks/1").derive(remarks_key)
        self._aes, self._mac_key, self._check = AESGCM(keys[:32]), keys[32:64], keys[64:]
        self.object_id = object_id

    def _encrypt(self, name: bytes, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._aes.encrypt(nonce, plain, bytes.fromhex(self.object_id) + name)

    def _decrypt(self, name: bytes, box: bytes) -> bytes:
        return self._aes.decrypt(box[:_NONCE], box[_NONCE:], bytes.fromhex(self.object_id) + name)

    def _mac(self, body: bytes, slots: Mapping[int, bytes]) -> bytes:
        parts = [bytes.fromhex(self.object_id), body, *(slots[slot] for slot in sorted(slots))]
        message = b"".join(len(part).to_bytes(2) + part for part in parts)
        return hmac.digest(self._mac_key, message, "sha256")

    def open(self, remarks: Remarks) -> State:
        """Remarks that the seal does not name are foreign, and make no difference."""
        chunks = self.reassemble(remarks)
        self.verify(chunks)
        return self.decrypt(chunks)

    def reassemble(self, remarks: Remarks) -> Chunks | None:
        """None if nothing has been written yet."""
        if DIGEST not in remarks:
            if any(_name(slot) in remarks for slot in range(SLOTS)):
                raise _broken()
            return None
        digest = remarks[DIGEST].value
        if len(digest) < _HEAD.size + _MAC:
            raise _broken()
        version, check, _, _, used, _ = _HEAD.unpack_from(digest)
        if version > _VERSION and check == self._check:
            raise CorralError("data_too_new", "A newer Corral wrote this memory. Update Corral.")
        if version != _VERSION:
            raise _broken()
        if check != self._check:
            raise CorralError(
                "wrong_remarks_key",
                "This memory is sealed under another key. Check that you restored the right 24 "
                f"words. If you did, {_RESTORE}",
            )
        named = [slot for slot in range(SLOTS) if used >> slot & 1]
        if missing := [_name(slot).decode() for slot in named if _name(slot) not in remarks]:
            raise CorralError(
                "missing_chunk", f"A chunk of this memory is gone: {', '.join(missing)}. {_RESTORE}"
            )
        return Chunks(digest[:-_MAC], digest[-_MAC:], {n: remarks[_name(n)].value for n in named})

    def decrypt(self, chunks: Chunks | None) -> State:
        """Each chunk is genuine then; only `verify` shows that they belong together."""
        if not chunks:
            return State()
        _, _, generation, pulse, _, locked = _HEAD.unpack_from(chunks.body)
        try:
            pointer = self._decrypt(DIGEST, chunks.body[_HEAD.size :])
            plain = {slot: self._decrypt(_name(slot), box) for slot, box in chunks.slots.items()}
            layout = layouts.unpack(plain)
        except (InvalidTag, ValueError, LookupError):
            raise _broken() from None
        sealed = frozenset(name for name in layout if locked >> layout[name][0].slot & 1)
        return State(generation, pulse, pointer, layout, sealed, chunks.slots)

    def verify(self, chunks: Chunks | None) -> None:
        if chunks and not hmac.compare_digest(chunks.mac, self._mac(chunks.body, chunks.slots)):
            raise _broken()

    def writing(
        self,
        remarks: Remarks,
        old: State,
        *,
        pulse: int,
        pointer: bytes,
        changes: Mapping[str, str | None] | None = None,
        sealing: Collection[str] = (),
    ) -> dict[str, Any]:
        """The one transaction that turns `remarks` into `old` with these changes. None removes."""
        values, edits = old.values, changes or {}
        for name in old.sealed & edits.keys():
            if edits[name] != values[name]:
                raise CorralError(
                    "sealed",
                    f"{quoted(name)} is sealed for good. Nothing was written; use another name.",
                )
        values = {name: text for name, text in {**values, **edits}.items() if text is not None}
        for name in set(sealing) - values.keys():
            raise unknown_value(name)

        stuck = {name for name, remark in remarks.items() if remark.immutable}
        locked = layouts.slots_of(old.layout, old.sealed)
        lost = any(remarks.get(_name(n), Remark(b"")).value != old.slots[n] for n in locked)
        if DIGEST in stuck or (lost and stuck & set(map(_name, locked))):
            raise _spoilt()
        usable = [n for n in range(SLOTS) if _name(n) not in stuck and n not in locked]
        usable = usable[: max(0, _MOST_REMARKS - 1 - len(stuck | set(map(_name, locked))))]
        fresh = set(sealing) - old.sealed
        layout = layouts.arrange(old.layout, values, usable, old.sealed, fresh)

        before = layouts.pack(old.layout)
        slots = {
            slot: old.slots[slot]
            if before.get(slot) == plain
            else self._encrypt(_name(slot), plain)
            for slot, plain in layouts.pack(layout).items()
        }
        locked |= layouts.slots_of(layout, fresh)
        generation = min(old.generation + 1, 2**64 - 1)
        body = _HEAD.pack(_VERSION, self._check, generation, pulse, _bits(slots), _bits(locked))
        body += self._encrypt(DIGEST, pointer)
        wanted = {_name(slot): Remark(box, slot in locked) for slot, box in slots.items()}
        wanted[DIGEST] = Remark(body + self._mac(body, slots))
        return self._difference(remarks, wanted)

    def _difference(self, remarks: Remarks, wanted: Remarks) -> dict[str, Any]:
        listed = [_listed(name, new) for name, new in wanted.items() if remarks.get(name) != new]
        ours = {_name(slot) for slot in range(SLOTS)}
        spare = [name for name, old in remarks.items() if name not in wanted and not old.immutable]
        spare.sort(key=lambda name: name not in ours)
        # Foreign Remarks go only where their place is needed.
        excess = len(remarks.keys() | wanted.keys()) - _MOST_REMARKS
        unused = min(len(ours.intersection(spare)), _MOST_REMARKS - len(listed))
        listed += [_listed(name, None) for name in spare[: max(excess, unused)]]
        if len(listed) > _MOST_REMARKS:
            raise CorralError(
                "token_crowded",
                "Foreign Remarks fill this token, so nothing was written. `corral remarks restore` "
                "clears them.",
            )
        return {"TransactionType": "SetRemarks", "ObjectID": self.object_id, "Remarks": listed}

    def clearing(self, remarks: Remarks) -> dict[str, Any] | None:
        """The transaction that removes all Remarks of names that are not ours, if there are any."""
        ours = {DIGEST, *map(_name, range(SLOTS))}
        listed = [
            _listed(n, None) for n, old in remarks.items() if not (n in ours or old.immutable)
        ]
        tx = {"TransactionType": "SetRemarks", "ObjectID": self.object_id, "Remarks": listed}
        return tx if listed else None


def _listed(name: bytes, remark: Remark | None) -> dict[str, Any]:
    fields: dict[str, Any] = {"RemarkName": to_hex(name)}
    if remark:
        fields["RemarkValue"] = to_hex(remark.value)
    return {"Remark": fields | ({"Flags": _IMMUTABLE} if remark and remark.immutable else {})}


def unknown_value(name: str) -> CorralError:
    return CorralError(
        "unknown_value", f"No value is called {quoted(name)}. Read the list of them."
    )

"""Xahau's binary form, to and from the JSON that nodes use.

xrpl-py's own tables are the XRP Ledger's and misread Xahau without an error, so only its leaf
types are used. Amounts are not among them: there the code XRP stands for the native coin.
"""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from xrpl.constants import XRPLException
from xrpl.core.binarycodec import types
from xrpl.core.binarycodec.binary_wrappers import BinaryParser

from corral.ledgers.xahau.addresses import account_id, address_of
from corral.ledgers.xahau.fields import (
    BY_CODE,
    ENTRY_TYPES,
    FIELDS,
    NOT_SIGNED,
    RESULTS,
    TRANSACTION_TYPES,
    Field,
)
from corral.ledgers.xahau.ids import currency_id, to_hex
from corral.ledgers.xahau.xfl import from_xfl, to_xfl, value_text
from corral.model.errors import CorralError

MAX_BYTES = 2**20
MAX_DROPS = 10**17
_MAX_DEPTH = 10
_MAX_FIELDS = 20_000
_MAX_PATH_BYTES = 4096
_OBJECT_END, _ARRAY_END = 0xE1, 0xF1
_FIXED: dict[str, tuple[Any, int]] = {
    "UInt8": (types.UInt8, 1),
    "UInt16": (types.UInt16, 2),
    "UInt32": (types.UInt32, 4),
    "UInt64": (types.UInt64, 8),
    "Hash128": (types.Hash128, 16),
    "Hash160": (types.Hash160, 20),
    "Hash256": (types.Hash256, 32),
}
_NAMED = {
    "TransactionType": TRANSACTION_TYPES,
    "LedgerEntryType": ENTRY_TYPES,
    "TransactionResult": RESULTS,
}
_NAMES = {field: {code: name for name, code in named.items()} for field, named in _NAMED.items()}
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, XRPLException)


def fields_of(answer: Mapping[str, Any]) -> dict[str, Any]:
    """Without what a node adds to a transaction or an entry, such as `hash` and `meta`."""
    return {name: value for name, value in answer.items() if name[:1].isupper()}


def encode(fields: Mapping[str, Any]) -> bytes:
    """A field that is unknown or does not fit is refused, never left out."""
    return encode_value(FIELDS["TemplateEntry"], fields)


def signing_data(tx: Mapping[str, Any], signer: str | None = None) -> bytes:
    """What a key signs: alone, or as `signer` among several."""
    body = encode({name: value for name, value in tx.items() if name not in NOT_SIGNED})
    return b"SMT\0" + body + account_id(signer) if signer else b"STX\0" + body


def encode_value(field: Field, value: Any) -> bytes:
    """One value without its header or end marker, which is how a Hook sees it."""
    try:
        data = _value(field, value, 0)
        if len(data) > MAX_BYTES:
            raise ValueError("too large")
    except _FAULTS as fault:
        raise CorralError(
            "bad_transaction",
            "The transaction has a field that Xahau cannot hold, so nothing was signed. "
            "Correct it and try again.",
            "/".join(reversed(getattr(fault, "__notes__", [])))[:200],
        ) from None
    return data


def decode(blob: bytes) -> dict[str, Any]:
    """Fields may come in any order, as from a Hook; `encode` gives the canonical bytes."""
    try:
        return _Reader(blob).object(0)
    except (*_FAULTS, CorralError):
        raise _unreadable() from None


def spans(blob: bytes) -> Iterator[tuple[Field, int, int]]:
    """Each outermost field, with where it starts and ends."""
    try:
        reader = _Reader(blob)
        while (start := reader.at) < len(blob):
            reader.value(field := reader.field(), 0)
            yield field, start, reader.at
    except (*_FAULTS, CorralError):
        raise _unreadable() from None


def _unreadable() -> CorralError:
    return CorralError(
        "bad_transaction",
        "Those bytes are not Xahau data that Corral can read. Check their source.",
    )


def _entry(name: str, value: Any, depth: int) -> bytes:
    try:
        field = FIELDS[name]
        end = {"STObject": [_OBJECT_END], "STArray": [_ARRAY_END]}.get(field.kind, [])
        return field.header + _value(field, value, depth + 1) + bytes(end)
    except _FAULTS as fault:
        fault.add_note(str(name))
        raise


def _value(field: Field, value: Any, depth: int) -> bytes:
    if depth > _MAX_DEPTH or isinstance(value, bool):
        raise ValueError
    match field.kind:
        case "STObject":
            names = sorted(value.keys(), key=lambda name: FIELDS.get(name, (0,)))
            return b"".join(_entry(name, value[name], depth) for name in names)
        case "STArray":
            if not isinstance(value, list) or len(value) > _MAX_FIELDS:
                raise ValueError
            members = [member for (member,) in (item.items() for item in value)]
            if any(FIELDS[name].kind != "STObject" for name, _ in members):
                raise ValueError
            return b"".join(_entry(name, member, depth) for name, member in members)
        case "Amount":
            return _amount(value)
        case "AccountID":
            return _sized(account_id(value) if value != "" else b"")
        case "Blob":
            return _sized(bytes(types.Blob.from_value(value)))
        case "Vector256":
            return _sized(bytes(types.Vector256.from_value(value)))
        case "PathSet":
            if len(str(value)) > 4 * _MAX_PATH_BYTES:  # xrpl-py reads addresses in quadratic time
                raise ValueError
            data = bytes(types.PathSet.from_value(value))
            # An empty path or step would end the set early, and the rest be read as other fields.
            reader = _Reader(data)
            reader.value(field, 0)
            if reader.at != len(data):
                raise ValueError
            return data
    leaf, size = _FIXED[field.kind]
    if field.name in _NAMED:
        value = _NAMED[field.name][value]
    if len(data := bytes(leaf.from_value(value))) != size:
        raise ValueError
    return data


def _sized(data: bytes) -> bytes:
    size = len(data)
    if size <= 192:
        return bytes([size]) + data
    if size <= 12480:
        return (0xC100 + size - 193).to_bytes(2) + data
    if size <= 918744:
        return (0xF10000 + size - 12481).to_bytes(3) + data
    raise ValueError


def _amount(amount: Any) -> bytes:
    if isinstance(amount, str):
        if not re.fullmatch("-?[0-9]{1,18}", amount) or abs(drops := int(amount)) > MAX_DROPS:
            raise ValueError
        return ((drops >= 0) << 62 | abs(drops)).to_bytes(8)
    if amount.keys() != {"currency", "issuer", "value"} or not isinstance(amount["value"], str):
        raise ValueError
    number = 1 << 63 | to_xfl(Decimal(amount["value"]))
    return number.to_bytes(8) + currency_id(amount["currency"]) + account_id(amount["issuer"])


def currency_code(raw: bytes) -> str:
    plain = re.fullmatch(rb"\0{12}(?!XAH)([A-Za-z0-9?!@#$%^&*<>(){}\[\]|]{3})\0{5}", raw)
    return plain[1].decode() if plain else to_hex(raw)


class _Reader:
    def __init__(self, blob: bytes) -> None:
        if len(blob) > MAX_BYTES:
            raise ValueError
        self._blob, self.at, self._fields = blob, 0, 0

    def _take(self, size: int) -> bytes:
        self.at += size
        if self.at > len(self._blob):
            raise ValueError
        return self._blob[self.at - size : self.at]

    def _number(self, size: int = 1) -> int:
        return int.from_bytes(self._take(size))

    def _ends(self, marker: int) -> bool:
        found = self._blob[self.at] == marker
        self.at += found
        return found

    def _sized(self) -> bytes:
        first = self._number()
        if first <= 192:
            return self._take(first)
        if first <= 240:
            return self._take(193 + (first - 193 << 8) + self._number())
        return self._take(12481 + (first - 241 << 16) + self._number(2))

    def field(self) -> Field:
        start = self.at
        kind, nth = divmod(self._number(), 16)
        field = BY_CODE[(kind or self._number()) << 16 | (nth or self._number())]
        self._fields += 1
        if self._blob[start : self.at] != field.header or self._fields > _MAX_FIELDS:
            raise ValueError
        return field

    def object(self, depth: int) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        while not self._ends(_OBJECT_END) if depth else self.at < len(self._blob):
            if (field := self.field()).name in fields:
                raise ValueError
            fields[field.name] = self.value(field, depth)
        return fields

    def value(self, field: Field, depth: int) -> Any:
        if depth >= _MAX_DEPTH:
            raise ValueError
        match field.kind:
            case "STObject":
                return self.object(depth + 1)
            case "STArray":
                members = []
                while not self._ends(_ARRAY_END):
                    if (member := self.field()).kind != "STObject":
                        raise ValueError
                    members.append({member.name: self.value(member, depth + 1)})
                return members
            case "Amount":
                return self._amount()
            case "AccountID":
                return address_of(account) if (account := self._sized()) else ""
            case "Blob":
                return types.Blob(self._sized()).to_json()
            case "Vector256":
                return types.Vector256(self._sized()).to_json()
            case "PathSet":
                window = self._blob[self.at : self.at + _MAX_PATH_BYTES]
                paths = types.PathSet.from_parser(BinaryParser(window.hex()))
                if self._take(len(paths))[-1]:
                    raise ValueError
                return paths.to_json()
            case "UInt64":
                return f"{self._number(8):x}"
        leaf, size = _FIXED[field.kind]
        value = leaf(self._take(size)).to_json()
        return _NAMES[field.name][value] if field.name in _NAMES else value

    def _amount(self) -> Any:
        number = self._number(8)
        if not number >> 63:
            if (drops := number % (1 << 62)) > MAX_DROPS or not number:
                raise ValueError
            return str(drops if number >> 62 else -drops)
        currency_id(currency := currency_code(self._take(20)))
        value = value_text(from_xfl(number % (1 << 63)))
        return {"currency": currency, "issuer": address_of(self._take(20)), "value": value}

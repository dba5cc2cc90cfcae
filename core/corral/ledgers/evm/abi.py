"""Functions of other people's contracts: their signatures, and their data in both directions."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from eth_abi.abi import encode
from eth_abi.codec import ABIDecoder
from eth_abi.decoding import ContextFramesBytesIO
from eth_abi.exceptions import DecodingError, EncodingError
from eth_abi.registry import registry
from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak
from msgspec import Struct

from corral.model.errors import CorralError
from corral.model.text import quoted

_MAX_SIGNATURE = 4000
_MAX_DEPTH = 8
_NAME = r"[A-Za-z_$][A-Za-z0-9_$]*"
_TOKEN = re.compile(rf"{_NAME}|\[\s*[0-9]*\s*\]|->|\S")
_ALIASES = {"uint": "uint256", "int": "int256", "byte": "bytes1"}
_BASIC = {"address", "bool", "string", "bytes"}
_BASIC |= {f"{kind}{8 * size}" for kind in ("uint", "int") for size in range(1, 33)}
_BASIC |= {f"bytes{size}" for size in range(1, 33)}
_IDLE = {"function", "external", "public", "view", "pure", "payable", "nonpayable", "virtual"}
_IDLE |= {"override", "memory", "calldata", "tuple", "returns", "->", ":", ";"}


class Parameter(Struct, frozen=True):
    base: str  # a basic type, or "tuple"
    name: str = ""
    members: tuple["Parameter", ...] = ()
    lengths: tuple[int | None, ...] = ()  # of the arrays around it, innermost first

    def written(self, *, named: bool = False) -> str:
        base = _listed(self.members, named=named) if self.members else self.base
        arrays = "".join(f"[{length or ''}]" for length in self.lengths)
        return base + arrays + (f" {self.name}" if named and self.name else "")

    @property
    def element(self) -> "Parameter":
        return Parameter(self.base, self.name, self.members, self.lengths[:-1])


class Signature(Struct, frozen=True):
    name: str
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...] | None = None  # None: not stated

    def written(self, *, named: bool = False) -> str:
        return self.name + _listed(self.inputs, named=named)

    @property
    def selector(self) -> bytes:
        return keccak(text=self.written())[:4]


def _listed(parameters: Sequence[Parameter], *, named: bool) -> str:
    return f"({','.join(each.written(named=named) for each in parameters)})"


def parse_signature(text: str) -> Signature:
    """As Solidity, ethers and cast write it: `balanceOf(address owner) returns (uint)`."""
    with suppress(ValueError, IndexError):
        if len(text) <= _MAX_SIGNATURE:
            tokens = [token for token in reversed(_TOKEN.findall(text)) if token not in _IDLE]
            name, inputs, outputs = tokens.pop(), _parameters(tokens, 0), None
            if tokens:
                outputs = _parameters(tokens, 0) if tokens[-1] == "(" else (_parameter(tokens, 0),)
            if re.fullmatch(_NAME, name) and not tokens:
                return Signature(name, inputs, outputs)
    raise CorralError(
        "bad_signature",
        f"{quoted(text)} is not a function's signature. Write it like "
        '"balanceOf(address) returns (uint256)", with a struct as its types in brackets.',
    )


def _parameters(tokens: list[str], depth: int) -> tuple[Parameter, ...]:
    if tokens.pop() != "(" or depth > _MAX_DEPTH:
        raise ValueError
    found: list[Parameter] = []
    while tokens[-1] != ")":
        if found and tokens.pop() != ",":
            raise ValueError
        found.append(_parameter(tokens, depth))
    tokens.pop()
    return tuple(found)


def _parameter(tokens: list[str], depth: int) -> Parameter:
    members = _parameters(tokens, depth + 1) if tokens[-1] == "(" else None
    base = "tuple" if members else _ALIASES.get(word := tokens.pop().lower(), word)
    lengths: list[int | None] = []
    while tokens and tokens[-1].startswith("["):
        digits = tokens.pop()[1:-1].strip()
        lengths.append(int(digits) if digits else None)
    if members == () or 0 in lengths or len(lengths) > _MAX_DEPTH:
        raise ValueError
    if not members and base not in _BASIC:
        raise ValueError
    name = tokens.pop() if tokens and re.fullmatch(_NAME, tokens[-1]) else ""
    if name in _BASIC:  # a comma is missing
        raise ValueError
    return Parameter(base, name, members or (), tuple(lengths))


def parse_abi(data: bytes) -> list[Signature]:
    """The functions in a JSON ABI, a compiler's artifact, or a list of signatures."""
    try:
        found = json.loads(data)
        entries = found["abi"] if isinstance(found, dict) else found
        texts = [
            entry if isinstance(entry, str) else entry["name"] + _from_json(entry["inputs"])
            for entry in entries
            if isinstance(entry, str) or entry.get("type", "function") == "function"
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        texts = []
    others = re.compile(r"\s*(event|error|constructor|fallback|receive)\b")
    if functions := [parse_signature(text) for text in texts if not others.match(text)]:
        return functions
    raise CorralError(
        "bad_abi",
        "That is not an ABI with functions in it. Give the JSON that the contract's compiler or a "
        "block explorer exports.",
    )


def _from_json(parameters: Any) -> str:
    written = (
        each["type"].replace("tuple", _from_json(each.get("components", ())), 1)
        + f" {each.get('name') or ''}"
        for each in parameters
    )
    return f"({','.join(written)})"


def pack(parameters: Sequence[Parameter], values: Sequence[Any]) -> bytes:
    return encode([each.written() for each in parameters], values)


class _Metered(ContextFramesBytesIO):
    """Arrays may point at the same bytes, so a few kilobytes can decode to gigabytes."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)  # type: ignore[no-untyped-call]
        self._left = 4 * len(data) + 32

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self._left -= max(len(data), 1)
        if self._left < 0:
            raise ValueError
        return data


class _Decoder(ABIDecoder):
    stream_class = _Metered


def unpack(parameters: Sequence[Parameter], data: bytes) -> tuple[Any, ...] | None:
    """None unless these values encode to exactly `data`, so that no byte goes unseen."""
    with suppress(DecodingError, EncodingError, ValueError, OverflowError):
        values = _Decoder(registry).decode([each.written() for each in parameters], data)
        if pack(parameters, values) == data:
            return values
    return None


def plain(parameter: Parameter, value: Any) -> object:
    """A decoded value for JSON. Integers are strings: many readers round above 2^53."""
    if parameter.lengths:
        return [plain(parameter.element, each) for each in value]
    if parameter.members:
        return plain_list(parameter.members, value)
    if parameter.base == "address":
        return to_checksum_address(value)
    if isinstance(value, bytes):
        return "0x" + value.hex()
    return value if isinstance(value, bool) else str(value)


def plain_list(parameters: Sequence[Parameter], values: Sequence[Any]) -> object:
    """By name if each has its own, and otherwise in order."""
    shown, names = list(map(plain, parameters, values)), [each.name for each in parameters]
    named = names and all(names) and len(set(names)) == len(names)
    return dict(zip(names, shown, strict=True)) if named else shown

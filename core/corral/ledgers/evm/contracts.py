"""Our compiled contracts, and calls to them."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from eth_abi.abi import decode, encode
from eth_abi.exceptions import DecodingError
from eth_utils.abi import function_abi_to_4byte_selector, get_abi_input_types, get_abi_output_types
from msgspec import Struct

from corral.ledgers.evm.rpc import Request, malformed, read


class Transaction(Struct, frozen=True):
    to: str | None  # None deploys `data`
    data: bytes = b""
    value: int = 0
    pays: bool = False  # doing it twice would move money twice
    purpose: str = ""  # equal for two transactions that differ only in their deadlines

    @property
    def intent(self) -> tuple[object, ...]:
        return self.to, self.purpose or (self.data, self.value)

    def fields(self) -> dict[str, str]:
        fields = {"data": "0x" + self.data.hex(), "value": hex(self.value)}
        return fields | {"to": self.to} if self.to else fields

    def call(self, block: str = "latest") -> Request:
        return "eth_call", [self.fields(), block]


class Function:
    def __init__(self, abi: Any) -> None:
        self._selector = function_abi_to_4byte_selector(abi)
        self._inputs = get_abi_input_types(abi)
        self._outputs = get_abi_output_types(abi)

    def __call__(self, at: str, *arguments: object, value: int = 0) -> Transaction:
        return Transaction(at, self._selector + encode(self._inputs, arguments), value)

    def result(self, answer: Any) -> tuple[Any, ...]:
        """What a node's answer to `eth_call`, or the bytes in it, say."""
        try:
            data = answer if isinstance(answer, bytes) else bytes.fromhex(read(answer, str)[2:])
            return decode(self._outputs, data)
        except (DecodingError, ValueError, OverflowError):
            raise malformed() from None


class Contract:
    def __init__(self, name: str) -> None:
        compiled = json.loads((files("corral_resources") / f"contracts/{name}.json").read_bytes())
        self.code = bytes.fromhex(compiled["code"][2:])
        self._functions = {
            abi["name"]: Function(abi) for abi in compiled["abi"] if abi["type"] == "function"
        }

    def __getattr__(self, name: str) -> Function:
        return self._functions[name]


contract = cache(Contract)

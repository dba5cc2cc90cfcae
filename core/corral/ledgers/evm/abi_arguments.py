"""A function's arguments, as people and models write them. Nothing is rounded or guessed."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from corral.ledgers.evm.abi import Parameter, pack
from corral.model.addresses import ZERO_ADDRESS, parse_address
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.text import quoted

_UNITS = Asset("", "ether", 18), Asset("", "gwei", 9), Asset("", "wei", 0)
_WHOLE = re.compile(r"[+-]?([0-9]+([ _][0-9]+)*|[0-9]{1,3}(,[0-9]{3}){2,})")
_SCIENTIFIC = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?e\+?[0-9]{1,2}")
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_MAX_VALUES = 4096


def encoded(parameters: Sequence[Parameter], given: object, assets: Sequence[Asset]) -> bytes:
    """`assets` are the units that a number may be written in, as in `12.5 USDC`."""
    return pack(parameters, _Reader(assets).members(parameters, given, "arguments"))


def parse_hex(text: str) -> bytes | None:
    with suppress(ValueError):
        return bytes.fromhex("".join(text.split()).lower().removeprefix("0x"))
    return None


def _bad(where: str, wanted: str) -> CorralError:
    return CorralError("bad_arguments", f"{where} has to be {wanted}. Nothing was done.")


def _unwrapped(given: object) -> object:
    """Models often hand over a list as the text of one."""
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            return json.loads(given)
    return given


class _Reader:
    def __init__(self, assets: Sequence[Asset]) -> None:
        self._units = {unit.symbol.casefold(): unit for unit in (*_UNITS, *assets)}
        self._left = _MAX_VALUES

    def members(self, parameters: Sequence[Parameter], given: object, where: str) -> list[object]:
        given, names = _unwrapped(given), [each.name for each in parameters]
        if isinstance(given, dict) and sorted(given) == sorted(names):
            given = [given[name] for name in names]
        if not isinstance(given, list) or len(given) != len(parameters):
            wanted = ", ".join(each.written(named=True) for each in parameters)
            raise _bad(where, f"a list of {len(parameters)}: [{wanted}]")
        return [
            self._value(each, value, f"{where}[{each.name or number}]")
            for number, (each, value) in enumerate(zip(parameters, given, strict=True))
        ]

    def _value(self, parameter: Parameter, given: object, where: str) -> object:
        self._left -= 1
        if self._left < 0:
            raise _bad("arguments", f"{_MAX_VALUES} values at most")
        if parameter.lengths:
            given, length = _unwrapped(given), parameter.lengths[-1]
            if not isinstance(given, list) or length not in (None, len(given)):
                raise _bad(where, f"a list, of the type {parameter.written()}")
            element = parameter.element
            return [self._value(element, each, f"{where}[{n}]") for n, each in enumerate(given)]
        if parameter.members:
            return self.members(parameter.members, given, where)
        if "int" in parameter.base:
            return self._integer(parameter.base, given, where)
        if parameter.base == "bool":
            if (truth := _TRUTHS.get(str(given).strip().lower())) is None:
                raise _bad(where, "true or false")
            return truth
        if not isinstance(given, str):
            raise _bad(where, f"text, of the type {parameter.base}")
        if parameter.base == "address":
            return ZERO_ADDRESS if parse_hex(given) == bytes(20) else parse_address(given)
        if parameter.base == "string":
            if re.search("[\ud800-\udfff]", given):
                raise _bad(where, "valid Unicode")
            return given
        data, size = parse_hex(given), parameter.base.removeprefix("bytes")
        if data is None or size not in ("", str(len(data))):
            raise _bad(where, f"0x and {2 * int(size) if size else 'pairs of'} hex digits")
        return data

    def _integer(self, base: str, given: object, where: str) -> int:
        values = 2 ** int(base.partition("int")[2])
        least = 0 if base.startswith("u") else -values // 2
        if isinstance(given, float) and given.is_integer() and abs(given) < 2**53:
            given = int(given)  # a larger one may have been rounded on its way here
        text = str(given).strip().lower() if isinstance(given, int | str) else ""
        number = least + values - 1 if text == "max" else self._number(text)
        if number is None or not least <= number < least + values:
            raise _bad(
                where,
                f'a whole number that fits {base}, in quotes if it is large: "2500000", '
                f'"2.5e6" or "2.5 USDC". {quoted(str(given))} is not',
            )
        return number

    def _number(self, text: str) -> int | None:
        if len(text) > 120:
            return None
        if _WHOLE.fullmatch(text):
            return int(re.sub("[ _,]", "", text))
        if re.fullmatch("0x[0-9a-f]+", text):
            return int(text, 16)
        if _SCIENTIFIC.fullmatch(text):
            return int(exact) if (exact := Fraction(text)).denominator == 1 else None
        written = re.fullmatch(r"[^a-z]+([a-z]\S*)", text)
        unit = self._units.get(written[1]) if written else None
        return unit.parse(text, allow_zero=True) if unit else None

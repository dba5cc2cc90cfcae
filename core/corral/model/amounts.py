"""Amounts: integers of base units inside, decimal strings of whole units outside."""

import re

from msgspec import Struct

from corral.model.errors import CorralError
from corral.model.text import quoted

MAX_UNITS = 2**112 - 1  # what the wallet contract can count
_MAX_TYPED = 100
_GAPS = re.compile(r"(?<=[0-9])[\s_'\u2019](?=[0-9])")
_GROUPED = r"[1-9][0-9]{0,2}(?:#[0-9]{3})+|[1-9][0-9]?(?:#[0-9]{2})+#[0-9]{3}"
_FORMS = [
    re.compile(
        f"(?P<whole>[0-9]*|{_GROUPED.replace('#', re.escape(group))})"
        f"(?:{re.escape(point)}(?P<fraction>[0-9]*))?"
    )
    for point, group in ((".", ","), (",", "."), (".", "_"), (",", "_"))
]


class Asset(Struct, frozen=True):
    """A coin or token. `id` is what its ledger calls it; symbol and decimals are our own."""

    id: str
    symbol: str
    decimals: int

    def plain(self, units: int) -> str:
        """`1234.5`: for JSON and for fields that are edited."""
        whole, fraction = divmod(units, 10**self.decimals)
        return _decimal(str(whole), str(fraction).zfill(self.decimals))

    def grouped(self, units: int) -> str:
        """`12 345.5`, with narrow spaces, which no locale reads as a decimal mark."""
        whole, point, fraction = self.plain(units).partition(".")
        if len(whole) > 4:
            whole = f"{int(whole):,}".replace(",", "\u202f")
        return whole + point + fraction

    def show(self, units: int) -> str:
        return f"{self.grouped(units)} {self.symbol}"

    def about(self, units: int) -> str:
        """Rounded up to three figures, for what is only an estimate."""
        step = 10 ** max(0, len(str(units)) - 3)
        return self.show(-(-units // step) * step)

    def parse(self, text: str, *, allow_zero: bool = False) -> int:
        """Base units in an amount as a person types it. Never rounds and never guesses."""
        whole, fraction = _read(text, self.symbol)
        if len(fraction) > self.decimals:
            raise CorralError(
                "amount_too_precise",
                f"{self.symbol} has {self.decimals} decimal places and {quoted(text)} has "
                f"{len(fraction)}. Corral never rounds; drop the extra digits.",
            )
        units = int(whole + fraction.ljust(self.decimals, "0"))
        if units > MAX_UNITS:
            raise CorralError("bad_amount", f"{quoted(text)} is too large. Check the amount.")
        if not units and not allow_zero:
            raise CorralError("bad_amount", "The amount is zero. Give an amount above zero.")
        return units


def _decimal(whole: str, fraction: str) -> str:
    return f"{whole}.{fraction}".rstrip("0").rstrip(".")


def _read(text: str, symbol: str) -> tuple[str, str]:
    """The digits before and after the decimal mark, without idle zeros."""
    unit = re.escape(symbol)
    number = re.sub(f"^{unit}|{unit}$", "", text.strip(), count=1, flags=re.IGNORECASE).strip()
    if number.startswith(("-", "\u2212")):
        raise CorralError("bad_amount", f"{quoted(text)} is negative. Give an amount above zero.")
    number = _GAPS.sub("_", number.removeprefix("+")) if len(number) <= _MAX_TYPED else ""
    readings = sorted(
        {
            (re.sub(r"\D", "", match["whole"]).lstrip("0") or "0", match["fraction"] or "")
            for form in _FORMS
            if (match := form.fullmatch(number)) and (match["whole"] or match["fraction"])
        },
        key=lambda reading: len(reading[0]),
    )
    if not readings:
        raise CorralError(
            "bad_amount", f"{quoted(text)} is not an amount of {symbol}. Write it like 1250.50."
        )
    whole, fraction = readings[0]
    # `12.001` is how Corral and every script print a decimal, so it has to stay one. Nothing
    # prints `12.000` or `1.500` that way, and much of the world means thousands by them.
    if len(readings) > 1 and ("," in number or number.endswith("0")):
        small, large = _decimal(whole, fraction), readings[1][0]
        raise CorralError(
            "ambiguous_amount",
            f"{quoted(text)} could mean {large} or {small}. Write it in one of those two ways.",
        )
    return whole, fraction.rstrip("0")

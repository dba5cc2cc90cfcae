"""Sums of a landlord's asset, as people type and read them."""

from decimal import ROUND_DOWN, ROUND_UP, Decimal

from corral.hosts.leasing import Landlord
from corral.model.amounts import Asset

_FINEST = 15  # decimal places; no price has more


def _asset(landlord: Landlord) -> Asset:
    return Asset("", landlord.asset, _FINEST)


def _units(amount: Decimal) -> int:
    return int(amount.scaleb(_FINEST))


def parse(landlord: Landlord, text: str, *, allow_zero: bool = False) -> Decimal | None:
    """None for an empty field."""
    if not text.strip():
        return None
    asset, bare = _asset(landlord), text.strip(" $") if landlord.asset == "USD" else text
    return Decimal(asset.plain(asset.parse(bare or text, allow_zero=allow_zero)))


def rounded(amount: Decimal, *, down: bool = False) -> Decimal:
    """To three figures."""
    step = Decimal(1).scaleb(amount.adjusted() - 2)
    return amount.quantize(step, ROUND_DOWN if down else ROUND_UP)


def show(landlord: Landlord, amount: Decimal) -> str:
    return _asset(landlord).show(_units(amount))


def about(landlord: Landlord, amount: Decimal | None) -> str:
    return "unknown" if amount is None else show(landlord, rounded(amount))


def plain(landlord: Landlord, amount: Decimal | None) -> str | None:
    """For JSON, and for fields that are edited."""
    return None if amount is None else _asset(landlord).plain(_units(amount))

"""A lease is a URIToken that its host issues. Whoever holds it may extend or end the lease."""

import base64
import math
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

import msgspec
from msgspec import Struct

from corral.ledgers.xahau.outcomes import Hash, Hex, Issued
from corral.ledgers.xahau.rpc import Json
from corral.ledgers.xahau.xfl import from_xfl
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.networks import ISSUED_DECIMALS, XAHAU_MAX_UNITS
from corral.model.spends import Address

_PREFIX, _VERSIONED = b"evrlease", b"LTV"
_BURNABLE = 1


class _Entry(Struct):
    index: Hash
    Issuer: Address
    Owner: Address
    URI: Hex
    Flags: int = 0
    Amount: Issued | str | None = None
    Destination: str | None = None


class Token(NamedTuple):
    id: str
    host: str
    holder: str
    price: Decimal  # of a moment
    asked: Issued | None  # while anyone may buy it

    def sells_for(self, evr: Asset) -> bool:
        """A host turns down a purchase at any other price than the one in the token."""
        asked = self.asked
        return bool(
            asked
            and self.holder == self.host
            and (f"{asked.currency}.{asked.issuer}", Decimal(asked.value)) == (evr.id, self.price)
        )


def price_in(uri: str) -> Decimal:
    data = base64.b64decode(bytes.fromhex(uri))
    if not data.startswith(_PREFIX):
        raise ValueError("not a lease")
    rest = data.removeprefix(_PREFIX)
    rest = rest[len(_VERSIONED) + 2 :] if rest.startswith(_VERSIONED) else rest
    return from_xfl(int.from_bytes(rest[18:26]))  # after its index and the hash of its terms


def read_token(entry: Json | None) -> Token | None:
    """None unless it is a lease that a host would honour."""
    with suppress(ValueError, CorralError):
        found = msgspec.convert(entry, _Entry)
        asked = found.Amount if isinstance(found.Amount, Issued) and not found.Destination else None
        if found.Flags == _BURNABLE and (price := price_in(found.URI)) > 0:
            return Token(found.index, found.Issuer, found.Owner, price, asked)
    return None


def whole(units: int) -> Decimal:
    return Decimal(units).scaleb(-ISSUED_DECIMALS)


def units_in(amount: Decimal) -> int:
    return min(int(amount.scaleb(ISSUED_DECIMALS)), XAHAU_MAX_UNITS)


def rent(price: Decimal, moments: int) -> int:
    """In base units. Hosts divide in binary floating point and round down, so the exact product
    can buy a moment too few; one unit more then makes up for it."""
    units = math.ceil((price * moments).scaleb(ISSUED_DECIMALS))
    return units + (float(whole(units)) / float(price) < moments)


def moments_for(price: Decimal, units: int) -> int:
    moments = max(0, int(whole(units) / price))
    return moments - (moments > 0 and rent(price, moments) > units)

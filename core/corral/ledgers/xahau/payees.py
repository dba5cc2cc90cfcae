"""Whom a treasury may pay, and how much at once. Quick to import."""

from corral.ledgers.xahau.addresses import Payee, parse_payee
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.networks import XAHAU_MAX_UNITS, Network, other_than


def payee(network: Network, text: str, tag: int | None, wallet: str) -> Payee:
    """From a classic address or an X-address."""
    found = parse_payee(text, tag, testnet=network.testnet)
    other_than(wallet, found.address)
    return found


def carried(asset: Asset, units: int) -> int:
    if units > XAHAU_MAX_UNITS:
        raise CorralError(
            "bad_amount",
            f"One payment on Xahau carries at most {asset.show(XAHAU_MAX_UNITS)}. Nothing was "
            "paid; check the amount.",
        )
    return units

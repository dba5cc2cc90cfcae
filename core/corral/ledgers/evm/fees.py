"""What to offer for gas."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from corral.ledgers.evm.rpc import Fault, Quantity, Request, read

ASK_PRICE: list[Request] = [
    ("eth_gasPrice", []),
    ("eth_maxPriorityFeePerGas", []),
    ("eth_getBlockByNumber", ["latest", False]),
]


class Price(Struct, frozen=True):
    """Wei for each unit of gas."""

    most: int
    tip: int | None  # None on a chain without EIP-1559, where `most` is paid in full

    def fields(self) -> dict[str, int]:
        if self.tip is None:
            return {"gasPrice": self.most}
        return {"maxFeePerGas": self.most, "maxPriorityFeePerGas": self.tip}

    def offer(self, ceiling: int) -> "Price | None":
        """This going price, with room for the base fee to double. None above the ceiling."""
        if self.most > ceiling:
            return None
        if self.tip is None:
            return self
        return Price(min(2 * self.most - self.tip, ceiling), self.tip)

    def raised(self, going: "Price", ceiling: int) -> "Price | None":
        """A replacement's price: both fees up a quarter at least, well past what nodes ask."""
        most = self.most + self.most // 4 + 1
        if most > ceiling:
            return None
        most = max(most, (going.offer(ceiling) or Price(ceiling, None)).most)
        if self.tip is None:
            return Price(most, None)
        return Price(most, min(most, max(self.tip + self.tip // 4 + 1, going.tip or 0)))


class _Block(Struct, rename="camel"):
    base_fee_per_gas: Quantity | None = None


def going_price(answers: Sequence[Any]) -> Price:
    """The base fee plus a tip, from the answers to `ASK_PRICE`."""
    price, tip, block = answers
    most = int(read(price, Quantity))
    if isinstance(tip, Fault) or read(block, _Block).base_fee_per_gas is None:
        return Price(most, None)
    return Price(most, min(most, int(read(tip, Quantity))))

"""Money that a ledger shows leaving a wallet."""

from enum import StrEnum

from msgspec import Struct

from corral.model.spends import Payment


class Way(StrEnum):
    """What the wallet let it out on."""

    SPEND = "spend"  # an id: within the signer's limits, or approved
    FEES = "fees"  # the signer's fee budget
    RESTART = "restart"  # the reserve that the owner armed
    OWNER = "owner"  # the owner's key


class Outflow(Struct, frozen=True, kw_only=True, omit_defaults=True):
    wallet: str
    way: Way
    tx: str
    place: int = 0  # among its wallet's outflows in that transaction
    block: int
    asset: str = ""  # none: a transaction that is no payment, and yet can move money
    amount: int = 0
    to: str = ""
    tag: int | None = None
    id: str = ""

    @property
    def key(self) -> str:
        return f"{self.tx}/{self.place}"

    def goes(self, asset: str, to: str) -> bool:
        return (_plain(self.asset), _plain(self.to)) == (_plain(asset), _plain(to))

    def pays(self, payment: Payment) -> bool:
        ours, theirs = (self.id, self.amount, self.tag), (payment.id, payment.amount, payment.tag)
        return ours == theirs and self.goes(payment.asset, payment.to)


def _plain(address: str) -> str:
    """Letter case is only a checksum in an EVM address, and part of any other."""
    return address.lower() if address.startswith("0x") else address


class Stretch(Struct, frozen=True):
    """All outflows of some wallets, each from the block that it was asked for, up to `last`."""

    wallets: list[str]
    outflows: list[Outflow]
    last: int
    final: int  # blocks after this one may yet be replaced, so they are to be read again
    gap: bool = False  # the node no longer has the first of those blocks

"""What the ledgers that enforce an allow-list add to `Custody`."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from corral.keys.device import DeviceKeys
from corral.keys.owner import OwnerKeys
from corral.model.changes import SetPayee
from corral.model.simulations import Simulation
from corral.model.spends import Payment

PAYEES_AT_ONCE = 8  # in one transaction, on every ledger


@runtime_checkable
class PayeeCustody(Protocol):
    async def listed(self, wallet: str) -> list[SetPayee]:
        """The whole allow-list, whether or not it is on."""

    async def restrict(
        self, keys: OwnerKeys | DeviceKeys, wallet: str, dropped: Sequence[SetPayee], *, on: bool
    ) -> None:
        """Take payees off the list, and with `on` turn it on. A device may do this."""

    async def simulate(self, wallet: str, owner: str, payment: Payment) -> Simulation:
        """As if `owner`, whose wallet it is, had approved it. Nothing is signed or sent."""

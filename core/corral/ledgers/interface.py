"""What the daemon (`Treasury`) and the owner's side (`Custody`) ask of any ledger.

Every method raises `CorralError` when the ledger cannot be reached. None of them then leaves a
doubt that a later call cannot clear up.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from corral.keys.device import DeviceKeys
from corral.keys.owner import OwnerKeys
from corral.model.amounts import Asset
from corral.model.changes import Change, SetDevice, SetSigner
from corral.model.limits import Cause, WalletView
from corral.model.networks import Network
from corral.model.spends import Approval, Entry, Payment, Problem, Step

Progress = Callable[[str], None]


def quietly(_step: str) -> None:
    """The `Progress` of a caller that shows none."""


class Order(Struct, frozen=True):
    """A payment with what clears it: an approval, or else its limits."""

    payment: Payment
    approval: Approval | None = None


class News(Struct, frozen=True):
    """Where an order stands. Without a `step` it stays as it is."""

    step: Step | None = None
    tx: str | None = None
    problem: Problem | None = None
    cause: Cause | None = None
    absent: bool = False  # the ledger has no trace of it, and this signer has signed nothing
    final: bool = False  # nothing can change it any more


class Standing(Struct, frozen=True):
    """Some ids of one wallet, at one block."""

    entries: list[Entry]
    era: int
    block: int
    time: int
    underway: frozenset[str] = frozenset()  # signatures that were used in time, and may yet pay

    def confirms(self, block: int, network: Network) -> bool:
        return self.block - block + 1 >= network.confirmations

    def lapse(self, approval: Approval) -> Step | None:
        """How an unused approval has ended, if it has."""
        if approval.signature in self.underway:
            return None
        if self.era > approval.era:
            return Step.CANCEL
        return Step.EXPIRE if self.time > approval.deadline else None


class Treasury(Protocol):
    """One wallet, in the hands of its signer."""

    network: Network
    address: str

    async def view(self) -> WalletView: ...

    async def assess(self, order: Order, in_flight: Sequence[Order]) -> News | None:
        """What keeps this order from going out after those in flight, if anything does."""

    async def send(self, order: Order) -> News:
        """Sign, record and broadcast. Once recorded, an order is never signed anew."""

    def has_signed(self, order: Order) -> bool: ...

    async def track(self, orders: Sequence[Order], *, deep: bool) -> list[News]:
        """Push what is on its way, and report. `deep` also looks for finality."""

    def forget(self, order: Order) -> None:
        """Drop the record of an order that is final."""

    async def relay(self, name: str, to: str, data: bytes) -> None:
        """Send a call at the signer's own cost, once for each name. `upkeep` sees it through."""

    async def upkeep(self, *, freeze: bool) -> bool:
        """Top up the fee float, or freeze. True while there is more to do."""

    async def close(self) -> None: ...


class SetRegularKey(SetSigner, frozen=True):
    """A new signer on Xahau, where its daemon signs with another key."""

    public: str


class SetDeviceAccount(SetDevice, frozen=True):
    """A device on Xahau, where it sends from another address than the one that names it."""

    account: str = ""


class Found(Struct, frozen=True):
    address: str
    factory: str
    record: bytes


class Custody(Protocol):
    """One owner's wallets on one network."""

    network: Network

    async def views(self, factory: str, wallets: Sequence[str]) -> list[WalletView | None]:
        """None for a wallet that does not answer."""

    async def standing(self, wallet: str, payments: Sequence[Payment]) -> Standing: ...

    async def agreed_standing(self, wallet: str, payments: Sequence[Payment]) -> Standing:
        """As `standing`, but refused unless all of the network's nodes say the same."""

    async def balance(self, address: str, asset: Asset | None = None) -> int:
        """Without an asset, of the native coin."""

    async def creation_cost(self, *, first: bool) -> int:
        """About the most that a wallet costs in fees. The first may bring a factory with it."""

    async def token(self, address: str) -> Asset: ...

    def approve(
        self, keys: OwnerKeys, wallet: str, payment: Payment, deadline: int, era: int
    ) -> Approval: ...

    async def create(
        self, keys: OwnerKeys, name: str, changes: Sequence[Change], progress: Progress
    ) -> Found:
        """The owner's wallet of this name: made with `changes`, or found as it was left."""

    async def write_record(self, keys: OwnerKeys, wallet: Found) -> None: ...

    async def discover(self, keys: OwnerKeys) -> list[Found]: ...

    async def change(
        self, keys: OwnerKeys, wallet: str, changes: Sequence[Change], progress: Progress
    ) -> str:
        """Apply all or none, and give the transaction once it is confirmed."""

    async def transfer(self, keys: OwnerKeys, asset: Asset, amount: int, to: str) -> str:
        """Pay from the owner's own address, and give the transaction once it is confirmed."""

    async def knows_device(self, factory: str, device: str) -> bool: ...

    async def freeze(
        self, keys: OwnerKeys | DeviceKeys, factory: str, wallets: Sequence[str]
    ) -> None: ...

    async def cancel(self, keys: OwnerKeys | DeviceKeys, wallet: str, payment: Payment) -> None: ...

    async def close(self) -> None: ...

"""What an owner can change about a wallet. Several go to the ledger as one batch."""

from msgspec import Struct

from corral.model.limits import Limit

MAX_PAYEES = 256  # on one wallet's allow-list


class SetLimit(Struct, frozen=True):
    asset: str
    limit: Limit


class RaiseLimit(Struct, frozen=True):
    """Lift an asset's two amounts until `until` by the ledger's clock, or its next `SetLimit`."""

    asset: str
    per_payment: int
    per_period: int
    until: int


class SetAllowList(Struct, frozen=True):
    on: bool


class SetPayee(Struct, frozen=True):
    address: str
    tag: int | None = None  # on Xahau, where each destination tag is a payee of its own
    listed: bool = True

    def __str__(self) -> str:
        return self.address if self.tag is None else f"{self.address} (tag {self.tag})"


class SetFeeBudget(Struct, frozen=True):
    limit: Limit


class SetSigner(Struct, frozen=True):
    signer: str
    fee_float: int
    epoch: int  # the one that ends


class SetDevice(Struct, frozen=True):
    """Let a device freeze and cancel on every wallet of this owner, and give it coin to do so."""

    address: str
    allowed: bool
    fee_float: int = 0


class Arm(Struct, frozen=True):
    """Let a starter restart the agent once. Amounts are in the network's coin."""

    starter: str  # the zero address disarms
    reserve: int = 0
    bounty: int = 0
    stale_after: int = 0


class Thaw(Struct, frozen=True):
    pass


class Withdraw(Struct, frozen=True):
    asset: str
    to: str
    amount: int | None  # None: everything


class Collect(Struct, frozen=True):
    """Move all of an asset from the side account, where calls run, to the wallet."""

    asset: str


Change = (
    SetLimit
    | RaiseLimit
    | SetAllowList
    | SetPayee
    | SetFeeBudget
    | SetSigner
    | SetDevice
    | Arm
    | Thaw
    | Withdraw
    | Collect
)

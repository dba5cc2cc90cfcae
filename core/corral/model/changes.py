"""What an owner can change about a wallet. Several go to the ledger as one batch."""

from msgspec import Struct

from corral.model.limits import Limit


class SetLimit(Struct, frozen=True):
    asset: str
    limit: Limit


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


Change = SetLimit | SetFeeBudget | SetSigner | SetDevice | Arm | Thaw | Withdraw | Collect

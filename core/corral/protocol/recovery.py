"""Commands about the pulse, moving, coming back, and standing by as a starter."""

from typing import Annotated

from msgspec import Meta

from corral.model.life import Rhythm
from corral.model.spends import Address, Approval, SpendId
from corral.model.text import MAX_REASON
from corral.protocol.memory import StoreAccess
from corral.protocol.messages import Authority, Command, Short, WalletSetup

TxHash = Annotated[str, Meta(pattern=r"\A0x[0-9a-f]{64}\Z")]


class SetPulse(Command, frozen=True):
    rhythm: Rhythm


class Beat(Command, frozen=True):
    """Beat now. Answered with the transaction, once it is confirmed."""


class CheckSigner(Command, frozen=True):
    """Look now whether the wallet has named another signer, and if so stop for good."""


class Pause(Command, frozen=True):
    """Stop the agent's own programs for a move: until `Resume`, a restart or an hour from now."""


class Resume(Command, frozen=True):
    """If it was paused, the daemon restarts in place, and the session ends."""


class ReturnFloat(Command, frozen=True):
    """Send the fee floats back to their wallets. Answered with the networks where that is done."""


class Reconcile(Command, frozen=True):
    """Hold a restored journal against the ledgers, and against what the owner has decided since.

    Answered with those of `asked` that the journal does not have.
    """

    authority = Authority.DEVICE
    asked: tuple[SpendId, ...]
    denied: dict[SpendId, Annotated[str, Meta(max_length=MAX_REASON)]]
    approvals: dict[SpendId, Approval]  # only looked at, to see whether they are void


class ShowRecipient(Command, frozen=True):
    """Answered with the age key to which checkpoints are sealed for this daemon as a starter."""


class StandBy(Command, frozen=True):
    """Make a fresh daemon an agent's starter. Refused unless it can open a checkpoint now."""

    agent: Short
    name: Short
    wallet: WalletSetup
    stores: tuple[StoreAccess, ...]
    bounty_to: Address
    bounty: Short  # as the public is told it


class StandDown(Command, frozen=True):
    """Be a starter no longer, and send the coin for its fees to the wallet."""

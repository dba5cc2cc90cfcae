"""An agent's pulse, and the terms on which a starter may restart it."""

from msgspec import Struct

from corral.model.errors import CorralError
from corral.model.text import format_duration

MONTH = 30 * 86400
_LONGEST = 366 * 86400


class Rhythm(Struct, frozen=True, array_like=True):
    every: int = 600
    stopped_after: int = 3 * 3600

    def checked(self) -> "Rhythm":
        """One late beat must never be enough to have a living agent replaced."""
        if not 3 <= 3 * self.every <= self.stopped_after <= _LONGEST:
            raise CorralError(
                "bad_pulse",
                "An agent counts as stopped after three beats at the least, and a year at the "
                "most. Change one of the two times.",
            )
        return self

    @property
    def description(self) -> str:
        every, after = format_duration(self.every), format_duration(self.stopped_after)
        return f"a beat every {every}; stopped after {after} without one"


class Life(Struct, frozen=True, kw_only=True):
    """What a wallet knows of its agent's life."""

    signer: str
    earlier_signers: frozenset[str]
    epoch: int
    frozen: bool
    last_pulse: int
    time: int  # the ledger's clock
    starter: str  # the last one named, who may have had its turn; empty if none
    stale_after: int

    @property
    def silence(self) -> int:
        return self.time - self.last_pulse

    def has_revoked(self, signer: str) -> bool:
        """A node that lags does not know a new signer yet, so it can never seem to revoke one."""
        return signer != self.signer and signer in self.earlier_signers

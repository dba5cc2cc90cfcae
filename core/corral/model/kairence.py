"""What is public about a Kairence agent. None stands for what is not known."""

import time

from msgspec import Struct

from corral.model.amounts import Asset
from corral.model.limits import DAY

UNKNOWN = "unknown"
NOT_PUBLIC = "unknown: Kairence does not publish it"


class Funds(Struct, frozen=True):
    """One asset. The limit is on what the signer may draw from the Safe in a UTC day."""

    asset: Asset
    in_safe: int | None
    with_signer: int | None
    daily_limit: int | None
    remaining: int | None


class Profile(Struct, frozen=True, kw_only=True):
    """`name` and `symbol` are whatever the token's maker chose."""

    token: str
    name: str
    symbol: str
    human: str | None
    signer: str | None  # empty until its human names one
    safe: str | None  # empty for an older agent, which has none
    funds: tuple[Funds, ...]
    block: int
    time: int  # of that block

    @property
    def resets(self) -> int:
        return (self.time // DAY + 1) * DAY

    def left(self, funds: Funds) -> int | None:
        """A reading from an earlier UTC day says nothing about today."""
        return funds.remaining if time.time() < self.resets else None

    @property
    def facts(self) -> dict[str, str]:
        return {
            "Token": self.token,
            "Human": self.human or UNKNOWN,
            "Signer": _worded(self.signer, "None: its human has not named one yet"),
            "Safe": _worded(self.safe, "None: older agents have no Safe, and so no daily limit"),
            "Pulse": NOT_PUBLIC,
            "Backups": NOT_PUBLIC,
        }


def _worded(address: str | None, none: str) -> str:
    return UNKNOWN if address is None else address or none


class JournalEntry(Struct, frozen=True):
    id: str  # of its body on Arweave
    block: int
    author: str
    body: str | None = None
    trouble: str = ""  # why there is no body, or why it is only a gateway's word


class JournalPage(Struct, frozen=True):
    entries: list[JournalEntry]  # newest first
    older: int | None  # the block before which nothing has been searched; None at the start

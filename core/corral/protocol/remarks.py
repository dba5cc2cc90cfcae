"""Commands about an agent's memory on Xahau."""

from typing import Annotated

from msgspec import Meta

from corral.protocol.messages import Command, Count, Short


class KeepRemarks(Command, frozen=True):
    """The `remarks_key` for each Xahau network, by the network's name."""

    keys: dict[Short, Annotated[bytes, Meta(min_length=32, max_length=32)]]

    def __repr__(self) -> str:
        return f"KeepRemarks({list(self.keys)})"


class AdoptNothing(Command, frozen=True):
    """Have a fresh daemon become an agent whose memory is on the ledger alone.

    It is then held, as after `Adopt`. Answered with whether it needs a `TakeOver`.
    """

    epoch: Count

"""A public registry of agents on Xahau, and what an agent keeps on its token."""

from enum import StrEnum

from msgspec import Struct

MAX_DESCRIPTOR = 170  # bytes


class Status(StrEnum):
    CLAIMED = "claimed"  # the agent says who owns it, and anyone can say that
    CONFIRMED = "confirmed"
    SUCCEEDED = "succeeded"


class Entry(Struct, frozen=True, kw_only=True):
    agent: str
    owner: str
    fee: int
    ledger: int
    token: str
    status: Status
    successor: str
    descriptor: str  # the agent's own words
    name: str = ""  # if it is one of this owner's

    @property
    def ownership(self) -> str:
        if self.status is Status.CLAIMED:
            return "Claimed by the agent; the owner has not confirmed it"
        after = f", who has named {self.successor} its successor" if self.successor else ""
        return f"Confirmed by the owner{after}"


class Registry(Struct, frozen=True, kw_only=True):
    network: str
    address: str
    fee: int
    permanent: bool  # no key can change its Hook or burn its tokens
    entries: tuple[Entry, ...] = ()
    unreadable: int = 0  # foreign records, and those of a newer version

    @property
    def trust(self) -> str:
        if self.permanent:
            return "Permanent: no key can change this registry or burn its tokens."
        return "Whoever holds this registry's key can change it, and burn the tokens in it."


class Remembered(Struct, frozen=True, kw_only=True):
    """One whole state of an agent's memory, with its seal verified."""

    generation: int = 0
    values: dict[str, str] = {}
    sealed: tuple[str, ...] = ()  # names that can never change
    pulse: int = 0  # when it was written, by the ledger's clock
    pointer: bytes = b""  # to the agent's latest full checkpoint
    free: int = 0  # bytes, about

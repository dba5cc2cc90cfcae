"""The files by which a daemon and the contract beside it talk. Each has one writer."""

from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

import msgspec
from msgspec import Meta, Struct

from corral.keys.files import write_private
from corral.model.clusters import DEFAULT_THRESHOLD, MAX_SEATS

T = TypeVar("T")
Key = Annotated[str, Meta(pattern=r"\Aed[0-9a-f]{64}\Z")]
Seats = Annotated[dict[Key, Key], Meta(max_length=MAX_SEATS)]  # node -> its lease's owner


class Versioned(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1


class Lease(Versioned, frozen=True):
    owner: str
    node: str
    endpoint: str  # the node's user port
    peer_port: int
    listen: str  # the daemon's port, from inside
    route: str  # and from outside


class Failure(Struct, frozen=True):
    code: str
    detail: str = ""


class Roster(Struct, frozen=True):
    cluster: str
    seats: Seats
    threshold: int = DEFAULT_THRESHOLD


class Checkpoint(Struct, frozen=True):
    moment: int
    hash: str


class State(Versioned, frozen=True):
    """What consensus keeps. `digest` chains every input so far."""

    cluster: str = ""
    seats: Seats = {}
    threshold: int = DEFAULT_THRESHOLD
    checkpoint: Checkpoint | None = None
    inputs: int = 0
    digest: str = "00" * 32


class Round(State, frozen=True):
    time: float = 0


class About(State, frozen=True):
    """A node's own word, to anyone who reads from it."""

    ready: bool = False
    failure: Failure | None = None
    owner: Key | None = None
    peer_port: Annotated[int, Meta(ge=0, lt=2**16)] = 0
    serial: int = 0


class Vote(Versioned, frozen=True):
    roster: Roster | None = None
    checkpoint: Checkpoint | None = None
    peers: tuple[str, ...] = ()


class Input(Versioned, frozen=True):
    number: int
    sender: str
    text: str


def load(path: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, ValueError):
        return None


class Site:
    def __init__(self, path: Path, lease: Lease) -> None:
        self.path, self.lease = path, lease

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(path, msgspec.json.decode((path / "lease.json").read_bytes(), type=Lease))

    def last_round(self) -> Round:
        return load(self.path / "inbox/round.json", Round) or Round()

    def inputs(self, after: int) -> list[Input]:
        found = (load(path, Input) for path in self.path.glob("inbox/input-*.json"))
        later = (each for each in found if each and each.number > after)
        return sorted(later, key=lambda each: each.number)

    def vote(self, vote: Vote) -> None:
        if load(path := self.path / "outbox/vote.json", Vote) != vote:
            write_private(path, msgspec.json.encode(vote))

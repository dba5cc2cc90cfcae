"""Commands about checkpoints: where they go, fetching them, and taking one in."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct, json

from corral.protocol.messages import Authority, Command, Count, PointerBytes, Short

Blob = Annotated[bytes, Meta(max_length=1 << 20)]


class StoreAccess(Struct, frozen=True, array_like=True):
    """A store, with what lets its holder in."""

    kind: Literal["folder", "s3", "ipfs", "codex"]
    location: Short
    endpoint: Short = ""
    region: Short = ""
    key_id: Short = ""
    secret: Short = ""

    def __repr__(self) -> str:
        return f"StoreAccess({self.location})"


class Target(Struct, frozen=True):
    """Of two with one name the later holds, so a laptop that knows less undoes nothing."""

    name: Short
    changed: Count
    access: StoreAccess | None  # None: the daemon is not to write there


def latest_targets(targets: Iterable[Target]) -> tuple[Target, ...]:
    ordered = sorted(targets, key=lambda target: target.changed)
    return tuple({target.name: target for target in ordered}.values())


class KeepCheckpoints(Command, frozen=True):
    agent: Short
    recipient: Short  # the owner's, for age
    automatic: bool
    targets: tuple[Target, ...] = ()

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.encode(self)).hexdigest()


class ShareCheckpoints(Command, frozen=True):
    """Seal checkpoints to these too from now on, such as a starter's key. Replaces the list."""

    recipients: Annotated[tuple[Short, ...], Meta(max_length=4)]


class TakeCheckpoint(Command, frozen=True):
    """Answered with `Taken`, once each store has been tried."""

    authority = Authority.DEVICE


class Taken(Struct, frozen=True):
    pointer: PointerBytes
    new: bool  # False: nothing had changed
    faults: dict[Short, Short] = {}  # an error's code, by store


class FetchBlob(Command, frozen=True):
    """Answered with a head or a pack of the latest checkpoints, or null. Both are ciphertext."""

    authority = Authority.DEVICE
    name: Short


class ListOffered(Command, frozen=True):
    """Answered with the names of the packs that `OfferPack` has brought so far."""

    agent: Short


class OfferPack(Command, frozen=True):
    name: Short
    data: Blob


class Adopt(Command, frozen=True):
    """Make a fresh daemon ready to become this agent. It may be repeated.

    Packs come from `OfferPack` and from `stores`. Answered with whether `TakeOver` must follow:
    false means that the daemon already runs on this very state.
    """

    epoch: Count
    chosen: bytes  # an opened manifest
    newest: bytes  # another, or the same; only its private part is used
    stores: tuple[StoreAccess, ...] = ()

    def __repr__(self) -> str:
        return f"Adopt({self.epoch})"


class TakeOver(Command, frozen=True):
    """Restart on the adopted state, held until `Release`. The session ends without an answer."""


class Release(Command, frozen=True):
    """The wallet names this daemon's signer now: spend, and run boot.sh and the harness."""


class WriteFile(Command, frozen=True):
    """One piece of a file for the workspace, in order. The `last` puts it in its place."""

    path: Annotated[bytes, Meta(min_length=1, max_length=4096)]
    offset: Count
    data: Blob
    last: bool
    mode: Annotated[int, Meta(ge=0, le=0o777)]
    mtime: int  # nanoseconds

"""Every message between an owner's device and a daemon. docs/protocol.md describes them."""

import hashlib
from enum import StrEnum
from typing import Annotated, ClassVar

from msgspec import Meta, Raw, Struct, json

from corral.model.brakes import SignedBrakes, Trip
from corral.model.networks import Network
from corral.model.spends import Address, Approval, Payment, Spend, SpendId, Time
from corral.model.text import MAX_REASON

MAX_SAID = 32_000
Short = Annotated[str, Meta(max_length=4096)]
Count = Annotated[int, Meta(ge=0, le=2**62)]
PointerBytes = Annotated[bytes, Meta(max_length=256)]


class Authority(StrEnum):
    DEVICE = "device"  # any device that the owner has certified: watch, deny, freeze
    OWNER = "owner"  # signed with a key that only the 24 words give


class Cursor(Struct, frozen=True):
    """The last event seen. `stamp` exposes a journal that was rolled back and has regrown."""

    epoch: Count = 0
    sequence: Count = 0
    stamp: Count = 0


class DaemonInfo(Struct, frozen=True, kw_only=True):
    version: Short
    signer: Address
    home: Short = ""
    workspace: Short = ""
    frozen: bool = False  # the daemon itself refuses to spend
    configuration: Short = ""  # digest of the last `Configure` that it took
    memory: Short = ""  # and of the last `KeepCheckpoints`
    checkpoint: PointerBytes = b""  # its latest
    checkpoint_fault: Short = ""  # the code of the error that its last try ended in
    held: bool = False  # it has adopted a checkpoint, and waits for `Release`
    revoked: tuple[Short, ...] = ()  # the devices that it shuts out
    roster: Count = 0  # the edition that it carries
    nudges: Count = 0  # when the `SetNudges` that it follows was made
    nudge_fault: Short = ""  # why its last nudge failed
    brakes: SignedBrakes = SignedBrakes()
    trip: Trip | None = None  # the brake that holds it until `Unfreeze`


class Hello(Struct, frozen=True):
    """A device's first words, inside the last handshake message."""

    certificate: bytes
    secret: bytes = b""  # from a pairing code


class Command(Struct, frozen=True, tag=True):
    """Something that a device asks. Unless it says otherwise, it needs the owner."""

    authority: ClassVar[Authority] = Authority.OWNER


class Subscribe(Command, frozen=True):
    """Push every event after `cursor`, now and from now on. Answered once caught up."""

    authority = Authority.DEVICE
    cursor: Cursor


class Deny(Command, frozen=True):
    authority = Authority.DEVICE
    id: SpendId
    reason: Annotated[str, Meta(max_length=MAX_REASON)] = ""


class Freeze(Command, frozen=True):
    authority = Authority.DEVICE


class Recheck(Command, frozen=True):
    """The ledger has changed: look now, without waiting for the next poll."""

    authority = Authority.DEVICE


class ListDevices(Command, frozen=True):
    """Answered with the certificate of each device that has connected."""

    authority = Authority.DEVICE


class Unfreeze(Command, frozen=True):
    """Answered with whether it stands: it does not if a freeze came while it waited."""

    waited: float = 0  # seconds since the owner confirmed it; an age, since clocks differ


class Approve(Command, frozen=True):
    payment: Payment
    approval: Approval


class WalletSetup(Struct, frozen=True):
    network: Network
    address: Address
    factory: Address


class Configure(Command, frozen=True):
    name: Short
    wallets: tuple[WalletSetup, ...]
    revoked_devices: tuple[Short, ...] = ()

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.encode(self)).hexdigest()


class SpendChanged(Struct, frozen=True, tag=True):
    spend: Spend


class Said(Struct, frozen=True, tag=True):
    """One chat message."""

    id: Annotated[str, Meta(max_length=64)]
    time: Time
    by_owner: bool
    text: Annotated[str, Meta(max_length=MAX_SAID)]


# What the owner's store keeps besides spends, by its `id` and in the order of its `time`.
Note = Said
EventBody = SpendChanged | Note


class Event(Struct, frozen=True):
    cursor: Cursor
    body: EventBody


class Call(Struct, frozen=True, tag=True):
    """A command in transit. `signature` covers `signed_part`, where the owner is needed."""

    number: Count
    command: Raw
    signature: bytes = b""


class Refusal(Struct, frozen=True):
    code: Annotated[str, Meta(pattern=r"\A[a-z_]{1,40}\Z")]
    detail: Short = ""


class Reply(Struct, frozen=True, tag=True):
    number: Count
    result: Raw = Raw(b"null")
    refusal: Refusal | None = None


class Welcome(Struct, frozen=True, tag=True):
    """The daemon's first words, sent again whenever `info` changes."""

    info: DaemonInfo | None = None
    refusal: Refusal | None = None


class Events(Struct, frozen=True, tag=True):
    events: list[Event]


FromDaemon = Reply | Welcome | Events


def signed_part(session_id: bytes, number: int, command: bytes) -> bytes:
    """Binds the owner's signature to one call in one session, so that it cannot be replayed."""
    return session_id + number.to_bytes(8) + command

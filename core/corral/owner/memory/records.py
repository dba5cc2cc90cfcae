"""What the owner's store holds about checkpoints. Quick to import."""

from msgspec import Struct

MIRROR = "this computer"  # as a place that holds copies; no store can have this name


class Received(Struct, frozen=True, kw_only=True):
    """A checkpoint whose signature the owner's side has checked."""

    pointer: bytes
    id: str  # `EPOCH-SEQUENCE-` and the start of its hash
    received: float  # by this computer's clock
    time: int  # by the daemon's, which proves nothing
    files: int
    size: int  # when restored
    added: int  # bytes that it added to a store
    stored: int  # bytes of all its packs
    missed: int = 0  # paths that it does not hold as they were on disk
    copies: tuple[str, ...] = ()  # where this computer has read every pack of it

    @property
    def made(self) -> float:
        """No later than this computer saw it."""
        return min(self.time, self.received)


class Drill(Struct, frozen=True, kw_only=True):
    time: float
    ok: bool
    summary: str
    checkpoint: str = ""
    seconds: float = 0


class Memory(Struct, frozen=True, kw_only=True):
    signers: dict[int, str] = {}  # by epoch
    behind_since: float = 0  # since when no copy has had the daemon's latest state
    faults: dict[str, str] = {}  # by place, why the last look at it failed
    alert: str = ""  # the window notifies when this turns from empty to something
    drill: Drill | None = None

"""The roster, which daemons carry from one of the owner's computers to the others."""

from corral.protocol.messages import Authority, Command, Count


class KeepRoster(Command, frozen=True):
    """The daemon cannot read it. It keeps the highest edition."""

    edition: Count
    sealed: bytes


class FetchRoster(Command, frozen=True):
    """Answered with what `KeepRoster` left."""

    authority = Authority.DEVICE

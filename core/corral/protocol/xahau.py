"""What a daemon is asked about Xahau."""

from typing import Annotated

from msgspec import Meta, Struct

from corral.protocol.messages import Authority, Command


class ShowRegularKey(Command, frozen=True):
    """Answered with a `RegularKey`."""

    authority = Authority.DEVICE


class RegularKey(Struct, frozen=True):
    """The public half of the key that a daemon signs with on Xahau."""

    public: Annotated[str, Meta(pattern=r"\AED[0-9A-F]{64}\Z")]
    proof: bytes  # its signer's signature of `claim`


def claim(public: str) -> bytes:
    return b"corral/xahau/regular-key/1" + bytes.fromhex(public)

"""What the daemon and its fetching program say to each other: MessagePack, after its length.

The program runs as the harness's user, so the daemon trusts it no more than it trusts the site.
"""

from typing import Annotated

from msgspec import Meta, Struct, msgpack

MAX_BODY = 2**20
MAX_FRAME = MAX_BODY + 2**18
MAX_OFFERS = 32
LENGTH_BYTES = 4
Short = Annotated[str, Meta(max_length=255)]
Whole = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]  # what MessagePack can carry


class Request(Struct, frozen=True):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes


class Offer(Struct, frozen=True):
    """One way to pay that a site accepts: an exact amount, by a signed transfer."""

    chain_id: Whole
    token: Short
    amount: Annotated[str, Meta(pattern=r"\A[0-9]{1,78}\Z")]
    payee: Short
    seconds: Whole
    name: Short  # with `version`, the token's EIP-712 domain
    version: Short


class Paying(Struct, frozen=True):
    offer: int  # its place in the reply
    authorization: dict[str, str]
    signature: str


class Reply(Struct, frozen=True, tag=True):
    status: int
    url: str
    site: Annotated[str, Meta(pattern=r"\A[!-~]{1,300}\Z")]
    headers: dict[str, str]
    body: bytes
    truncated: bool
    offers: Annotated[list[Offer], Meta(max_length=MAX_OFFERS)] | None = None  # None: no charge


class Failure(Struct, frozen=True, tag=True):
    cause: Short


def framed(message: Struct) -> bytes:
    data = msgpack.encode(message)
    return len(data).to_bytes(LENGTH_BYTES) + data

"""What a starter in a dstack enclave says of itself, to anyone. Bytes are in hex."""

import hashlib
from typing import Annotated

from msgspec import Meta, Struct

from corral.model.spends import Address

VERSION = 1
Hex = Annotated[str, Meta(pattern=r"\A(?:[0-9a-f]{2})*\Z")]
Key = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Evidence(Struct, frozen=True, kw_only=True):
    version: int
    daemon_key: Key
    signer: Address
    channel_port: Annotated[int, Meta(ge=1, le=65535)]
    app_compose: str  # the very text that was measured
    # Under the names that dstack's verifier takes.
    quote: Hex
    event_log: str
    vm_config: str


def report_data(daemon_key: str, signer: str) -> bytes:
    """The 64 bytes by which a quote vouches for these keys."""
    return hashlib.sha512(
        f"corral-starter:{VERSION}:{daemon_key}:{signer.lower()}".encode()
    ).digest()

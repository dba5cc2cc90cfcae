"""Whether data is what an Arweave id names. The id is the hash of a signature over the item."""

import hashlib
from base64 import urlsafe_b64decode
from contextlib import suppress
from typing import Annotated

from eth_keys.exceptions import BadSignature
from eth_utils.exceptions import ValidationError
from msgspec import Meta, Struct
from turbo_sdk import EthereumSigner
from turbo_sdk.bundle.sign import deep_hash
from turbo_sdk.bundle.tags import encode_tags

from corral.model.errors import CorralError
from corral.web import Service

_QUERY = """query ($id: ID!) {
  transaction(id: $id) { signature anchor recipient owner { key } tags { name value } }
}"""
_MAX_REPLY = 2**16
_ETHEREUM, _SIGNATURE_BYTES = "3", 65  # ANS-104's type of signature


class _Owner(Struct):
    key: str


class _Header(Struct):
    signature: str
    anchor: str
    recipient: str
    owner: _Owner
    tags: Annotated[list[dict[str, str]], Meta(max_length=128)]


class _Data(Struct):
    transaction: _Header


class _Answer(Struct):
    data: _Data


def _bytes(text: str) -> bytes:
    return urlsafe_b64decode(text + "==")


def _signed(header: _Header, item: str, data: bytes) -> bool:
    signature, key = _bytes(header.signature), _bytes(header.owner.key)
    if len(signature) != _SIGNATURE_BYTES or hashlib.sha256(signature).digest() != _bytes(item):
        return False
    tags = encode_tags(header.tags) if header.tags else b""  # type: ignore[no-untyped-call]
    fields = key, _bytes(header.recipient), _bytes(header.anchor), bytes(tags), data
    message = deep_hash(["dataitem", "1", _ETHEREUM, *fields])
    return EthereumSigner.verify(bytearray(key), message, bytearray(signature))


async def matches(gateway: Service, item: str, data: bytes) -> bool:
    """Whether the gateway has an Ethereum signature that ties this data to that id.

    The signer's key is among what is signed, so a gateway cannot find a key that fits other data.
    """
    request = {"query": _QUERY, "variables": {"id": item}}
    with suppress(CorralError, ValueError, BadSignature, ValidationError):
        reply = await gateway.send("POST", "/graphql", json=request, limit=_MAX_REPLY)
        return _signed(gateway.read(reply, _Answer).data.transaction, item, data)
    return False

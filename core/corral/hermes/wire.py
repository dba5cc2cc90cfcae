"""What all Hermes formats share: canonical JSON, signatures and boxes."""

import base64
import os
import re
from collections.abc import Collection, Iterable
from typing import Annotated, Any, TypeVar

import msgspec
import rfc8785
from eth_hash.auto import keccak
from eth_keys.datatypes import Signature
from eth_keys.exceptions import BadSignature
from eth_utils.exceptions import ValidationError
from nacl import bindings
from nacl.exceptions import CryptoError

from corral.model.errors import CorralError
from corral.model.nesting import MAX_NESTING, decode_shallow

T = TypeVar("T")
MAX_INTEGER = 2**53 - 1
Root = Annotated[str, msgspec.Meta(pattern=r"\A0x[0-9a-f]{64}\Z")]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=255)]
Whole = Annotated[int, msgspec.Meta(ge=0, le=MAX_INTEGER)]
Key = Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]
Nonce = Annotated[bytes, msgspec.Meta(min_length=24, max_length=24)]

_HALF_ORDER = 0x7FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF5D576E7357A4501DDFE92F46681B20A0
_SIGNATURE = re.compile("0x[0-9a-f]{128}1[bc]")
_REASONS = {
    "malformed": "it is not in a Hermes format",
    "oversized": "it is too large",
    "bad_signature": "it is not signed by the name that it gives",
    "misaddressed": "it is meant for another name",
    "wrong_key": "its key is not the sender's own",
    "unreadable": "none of the keys at hand opens it",
    "bad_time": "its time is far from when it was posted",
    "duplicate": "it has been delivered before",
    "not_a_member": "its sender is not in the biome",
    "wrong_version": "it does not match the biome's version",
    "wrong_owner": "it is not from the biome's owner",
    "bad_chain": "its history loops or is too long",
    "wrong_root": "the store gave other data than was asked for",
    "flood": "its sender is posting too fast",
}


class Rejected(CorralError):
    """Something that a peer wrote failed a check. The code says which."""

    def __init__(self, code: str) -> None:
        super().__init__(
            code, f"This was not accepted, because {_REASONS[code]}. Ask its sender for it again."
        )


def b64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _plain(value: Any) -> bool:
    """Free of floats and of keys outside ASCII, where sorted JSON and RFC 8785 part ways."""
    kind = type(value)
    if kind is dict:
        return all(
            type(key) is str and key.isascii() and (type(item) is str or _plain(item))
            for key, item in value.items()
        )
    if kind is list:
        return all(map(_plain, value))
    return value is None or kind in (str, bool) or (kind is int and abs(value) <= MAX_INTEGER)


def canonical(value: Any) -> bytes:
    """RFC 8785. Its library, being pure Python, would cost a large roster more than the boxes."""
    try:
        return msgspec.json.encode(value, order="sorted") if _plain(value) else rfc8785.dumps(value)
    except ValueError:
        raise Rejected("malformed") from None


def present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def parse(blob: bytes, kind: type[T]) -> tuple[T, dict[str, Any]]:
    """The typed form, and every field as it came: a signature covers unknown ones too."""
    shallow = blob.count(b"{") + blob.count(b"[") <= MAX_NESTING
    try:
        fields = msgspec.json.decode(blob) if shallow else decode_shallow(blob)
        return msgspec.convert(fields, kind), fields
    except ValueError:
        raise Rejected("malformed") from None


def personal_hash(message: bytes) -> bytes:
    return keccak(b"\x19Ethereum Signed Message:\n%d%b" % (len(message), message))


def signer(fields: dict[str, Any]) -> str:
    """Who signed, in lower case. Of a signature's two forms only the low one counts."""
    unsigned = dict(fields)
    text = unsigned.pop("sig", None)
    if not isinstance(text, str) or not _SIGNATURE.fullmatch(text):
        raise Rejected("bad_signature")
    raw = bytes.fromhex(text[2:])
    if int.from_bytes(raw[32:64]) > _HALF_ORDER:
        raise Rejected("bad_signature")
    try:
        signature = Signature(raw[:64] + bytes([raw[64] - 27]))
        key = signature.recover_public_key_from_msg_hash(personal_hash(canonical(unsigned)))
    except (BadSignature, ValidationError):
        raise Rejected("bad_signature") from None
    return "0x" + keccak(key.to_bytes())[12:].hex()


def check_signer(fields: dict[str, Any], addresses: Collection[str]) -> None:
    if signer(fields) not in (address.lower() for address in addresses):
        raise Rejected("bad_signature")


def shared_key(secret: bytes, public: bytes) -> bytes:
    """A Box is a SecretBox under this key, so `lock` and `unlock` serve for both."""
    try:
        return bindings.crypto_box_beforenm(public, secret)
    except CryptoError:
        raise Rejected("wrong_key") from None


def lock(key: bytes, data: bytes, nonce: bytes | None = None) -> dict[str, str]:
    nonce = nonce or os.urandom(24)
    return {
        "nonce": b64(nonce),
        "ciphertext": b64(bindings.crypto_secretbox_easy(data, nonce, key)),
    }


def unlock(keys: Iterable[bytes], nonce: bytes, ciphertext: bytes) -> bytes:
    for key in keys:
        try:
            return bindings.crypto_secretbox_open_easy(ciphertext, nonce, key)
        except CryptoError:
            continue
    raise Rejected("unreadable")


def to_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise Rejected("malformed") from None


def from_text(text: str, limit: int) -> bytes:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise CorralError("bad_text", "That text is not valid Unicode. Save it as UTF-8.") from None
    if len(data) > limit:
        raise CorralError("too_long", f"That text is over {limit // 1024} KiB. Shorten it.")
    return data

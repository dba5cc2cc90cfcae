"""HotPocket 0.6's keys, frames and hashes. A key is `ed` and 64 lower-case hex digits."""

from collections.abc import Collection
from typing import Any

import bson
from blake3 import blake3
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

MAX_TREE_DEPTH = 8


def public_key(key: SigningKey) -> str:
    return "ed" + bytes(key.verify_key).hex()


def signed_by(key: str, message: bytes, signature: bytes) -> bool:
    try:
        VerifyKey(bytes.fromhex(key)[1:]).verify(message, signature)
    except (CryptoError, ValueError):
        return False
    return key.startswith("ed")


def digest(*parts: bytes) -> bytes:
    return blake3(b"".join(parts)).digest()


def from_bson(frame: bytes) -> dict[str, Any]:
    """Raises `ValueError` for a frame that is not BSON, or is nested deeper than nodes nest."""
    try:
        return dict(_plain(bson.decode(frame), MAX_TREE_DEPTH))
    except bson.errors.BSONError:
        raise ValueError("not BSON") from None


def _plain(value: Any, depth: int) -> Any:
    """Nodes send bytes as a subtype, which would never equal `bytes`."""
    if depth < 0:
        raise ValueError("nested too deep")
    if isinstance(value, dict):
        return {name: _plain(each, depth - 1) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(each, depth - 1) for each in value]
    if isinstance(value, bson.Int64):
        return int(value)
    return bytes(value) if isinstance(value, bytes) else value


def vouching(output: dict[str, Any], user: str, unl: Collection[str]) -> set[str]:
    """The nodes of `unl` that signed these very outputs for this user."""
    own, used = digest(bytes.fromhex(user), *output["outputs"]), []

    def root(tree: Any) -> bytes:
        if isinstance(tree, str):
            raise ValueError("text in a hash tree")
        if tree is None:
            used.append(own)
            return own
        return tree if isinstance(tree, bytes) else digest(*map(root, tree))

    signed = root(output["hash_tree"])
    # A node sometimes sends an empty signature among good ones.
    return {
        key.hex()
        for key, signature in output["unl_sig"]
        if used and key.hex() in unl and signed_by(key.hex(), signed, signature)
    }

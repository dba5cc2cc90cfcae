"""Authenticated encryption: a version byte, a random nonce, and ChaCha20-Poly1305."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

VERSION = b"\x01"
_NONCE_END = 13


def seal(key: bytes, data: bytes, context: bytes = b"") -> bytes:
    """`context` is authenticated, but neither hidden nor stored."""
    nonce = os.urandom(12)
    return VERSION + nonce + ChaCha20Poly1305(key).encrypt(nonce, data, VERSION + context)


def unseal(key: bytes, sealed: bytes, context: bytes = b"") -> bytes | None:
    """None unless the key, the context and every byte are as they were at sealing."""
    if len(sealed) < _NONCE_END or sealed[:1] != VERSION:
        return None
    nonce, ciphertext = sealed[1:_NONCE_END], sealed[_NONCE_END:]
    try:
        return ChaCha20Poly1305(key).decrypt(nonce, ciphertext, VERSION + context)
    except InvalidTag:
        return None

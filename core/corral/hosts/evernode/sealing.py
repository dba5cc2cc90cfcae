"""Evernode's encryption of a memo to an account's key, which is of either kind."""

import hashlib
import hmac
import os

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from nacl.exceptions import CryptoError
from nacl.public import SealedBox
from nacl.signing import SigningKey, VerifyKey


def seal(public: bytes, text: bytes) -> bytes:
    """Raises `ValueError` if `public` is no key."""
    if public[:1] != b"\xed":
        return seal_secp256k1(public, text, ec.generate_private_key(ec.SECP256K1()), os.urandom(16))
    try:
        return SealedBox(VerifyKey(public[1:]).to_curve25519_public_key()).encrypt(text)
    except CryptoError:
        raise ValueError("not an ed25519 key") from None


def seal_secp256k1(
    public: bytes, text: bytes, ephemeral: ec.EllipticCurvePrivateKey, iv: bytes
) -> bytes:
    theirs = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256K1(), public)
    # Hosts hash the shared number in its shortest form.
    keys = hashlib.sha512(ephemeral.exchange(ec.ECDH(), theirs).lstrip(b"\0")).digest()
    padder = padding.PKCS7(128).padder()
    cipher = Cipher(algorithms.AES(keys[:32]), modes.CBC(iv)).encryptor()
    body = cipher.update(padder.update(text) + padder.finalize()) + cipher.finalize()
    ours = ephemeral.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return ours + iv + hmac.digest(keys[32:], iv + ours + body, "sha256") + body


def unseal(key: SigningKey, sealed: bytes) -> bytes:
    """Raises `ValueError` if it was not sealed to `key`."""
    try:
        return SealedBox(key.to_curve25519_private_key()).decrypt(sealed)
    except CryptoError:
        raise ValueError("not sealed to this key") from None

"""An EVM signer. The Ethereum libraries are slow to import, so each loads on first use."""

import hashlib
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

from corral.model.errors import CorralError

if TYPE_CHECKING:
    from eth_keys.datatypes import PrivateKey

SIGNATURE_SIZE = 128
_CURVE_ORDER = 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141


class EvmKey:
    def __init__(self, secret: bytes) -> None:
        if len(secret) != 32 or not 0 < int.from_bytes(secret) < _CURVE_ORDER:
            raise CorralError("bad_key", "That is not an EVM private key. Check where it is from.")
        self.secret = bytes(secret)

    @classmethod
    def generate(cls) -> "EvmKey":
        return cls(os.urandom(32))  # outside the curve's range once in 2**128

    @cached_property
    def address(self) -> str:
        return address_of(self._key.public_key.to_bytes())

    def sign_transaction(self, tx: dict[str, Any]) -> tuple[str, str]:
        """The raw transaction and its hash, as lower-case hex with 0x."""
        from corral.keys.eth import Account

        signed = Account.sign_transaction(tx, self._key)
        return signed.raw_transaction.to_0x_hex(), signed.hash.to_0x_hex()

    def sign_typed(self, typed_data: dict[str, Any]) -> bytes:
        """The EIP-712 signature (r, s, v) of a full message: types, domain and all."""
        from corral.keys.eth import Account

        return bytes(Account.sign_typed_data(self._key, full_message=typed_data).signature)

    def sign_sha256(self, message: bytes) -> bytes:
        """For `signer_of`. A chain hashes with Keccak, so this can never pass as a payment.

        It is r, s and the public key, so that checking it takes none of the slow imports.
        """
        signed = self._key.sign_msg_hash(hashlib.sha256(message).digest())
        return signed.to_bytes()[:64] + self._key.public_key.to_bytes()

    @cached_property
    def _key(self) -> "PrivateKey":
        # Given plain bytes, eth_account would derive the public key again for every signature.
        from eth_keys.datatypes import PrivateKey

        return PrivateKey(self.secret)


def signer_of(message: bytes, signature: bytes) -> str | None:
    """The address behind a `sign_sha256`, or None for what is no signature in its one form."""
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec, utils

    r, s, public = int.from_bytes(signature[:32]), int.from_bytes(signature[32:64]), signature[64:]
    if len(signature) != SIGNATURE_SIZE or s > _CURVE_ORDER // 2:
        return None
    try:
        key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256K1(), b"\x04" + public)
        key.verify(utils.encode_dss_signature(r, s), message, ec.ECDSA(hashes.SHA256()))
    except (InvalidSignature, ValueError):
        return None
    return address_of(public)


def address_of(public_key: bytes) -> str:
    """Checksummed as EIP-55 says."""
    from eth_hash.auto import keccak

    digits = keccak(public_key)[12:].hex()
    marks = keccak(digits.encode()).hex()
    return "0x" + "".join(d.upper() if m > "7" else d for d, m in zip(digits, marks, strict=False))

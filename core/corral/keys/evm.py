"""An EVM signer. The Ethereum libraries are slow to import, so each loads on first use."""

import hashlib
import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

from corral.model.errors import CorralError

if TYPE_CHECKING:
    from eth_keys.datatypes import PrivateKey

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
        return str(self._key.public_key.to_checksum_address())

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
        """For `signer_of`. A chain hashes with Keccak, so this can never pass as a payment."""
        return self._key.sign_msg_hash(hashlib.sha256(message).digest()).to_bytes()

    @cached_property
    def _key(self) -> "PrivateKey":
        # Given plain bytes, eth_account would derive the public key again for every signature.
        from eth_keys.datatypes import PrivateKey

        return PrivateKey(self.secret)


def signer_of(message: bytes, signature: bytes) -> str | None:
    """The address behind a `sign_sha256`, or None for what is no signature in its one form."""
    from eth_keys.datatypes import Signature
    from eth_keys.exceptions import BadSignature, ValidationError

    if len(signature) != 65 or int.from_bytes(signature[32:64]) > _CURVE_ORDER // 2:
        return None
    try:
        key = Signature(signature).recover_public_key_from_msg_hash(
            hashlib.sha256(message).digest()
        )
    except (BadSignature, ValidationError):
        return None
    return str(key.to_checksum_address())

"""Everything that follows from the owner's words. A change here loses people their keys."""

from functools import cached_property
from typing import TYPE_CHECKING

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from corral.keys import box
from corral.keys.device import CERTIFICATE_PREFIX, COMMAND_PREFIX
from corral.keys.evm import EvmKey
from corral.model.errors import CorralError

if TYPE_CHECKING:
    from corral.keys.xahau import XahauKeys

_EVM_PATH = "m/44'/60'/0'/0/0"
_HKDF_SALT = b"corral/derive/1"


class OwnerKeys:
    """`words` are in the form that `new_words` and `parse_words` return."""

    def __init__(self, words: str) -> None:
        self.words = words

    @cached_property
    def evm(self) -> EvmKey:
        from corral.keys.eth import key_from_seed  # slow to import

        return EvmKey(key_from_seed(self._seed, _EVM_PATH))

    @cached_property
    def xahau(self) -> "XahauKeys":
        from corral.keys.xahau import XahauKeys  # slow to import

        return XahauKeys(self, self._seed)

    def derive(self, purpose: str, *context: str) -> bytes:
        """32 bytes. Each part carries its length, so no two lists of parts give the same key."""
        parts = [part.encode() for part in (purpose, *context)]
        info = b"".join(len(part).to_bytes(4) + part for part in parts)
        return HKDF(SHA256(), length=32, salt=_HKDF_SALT, info=info).derive(self._seed)

    @cached_property
    def authority_public(self) -> bytes:
        return self._authority.public_key().public_bytes_raw()

    def sign(self, message: bytes) -> bytes:
        """Sign an owner-only command, for `device.verify`. It can never pass as a certificate."""
        return self._authority.sign(COMMAND_PREFIX + message)

    def sign_certificate(self, body: bytes) -> bytes:
        return self._authority.sign(CERTIFICATE_PREFIX + body)

    def seal(self, purpose: str, data: bytes) -> bytes:
        return box.seal(self.derive("seal", purpose), data)

    def open(self, purpose: str, sealed: bytes) -> bytes:
        if sealed[:1] > box.VERSION:
            raise CorralError(
                "sealed_too_new", "A newer Corral sealed this record. Update Corral to read it."
            )
        data = box.unseal(self.derive("seal", purpose), sealed)
        if data is None:
            raise CorralError(
                "bad_seal",
                "This record is damaged, or was sealed with other recovery words. "
                "Check that you restored the right words.",
            )
        return data

    @cached_property
    def _seed(self) -> bytes:
        from mnemonic import Mnemonic  # a locked vault never needs it

        return Mnemonic.to_seed(self.words)

    @cached_property
    def _authority(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.derive("authority"))

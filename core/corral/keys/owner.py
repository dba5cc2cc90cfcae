"""Everything that follows from the owner's words. A change here loses people their keys."""

from functools import cached_property
from typing import TYPE_CHECKING

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from corral.keys import box
from corral.keys.device import CERTIFICATE_PREFIX, COMMAND_PREFIX
from corral.keys.evm import EvmKey
from corral.keys.lineage import Lineage, encoded, mark
from corral.model.errors import CorralError

if TYPE_CHECKING:
    from corral.keys.xahau import XahauKeys

_EVM_PATH = "m/44'/60'/0'/0/0"
_HKDF_SALT = b"corral/derive/1"
SUCCESSION = b"corral/succession/1"


class OwnerKeys:
    """`words` are in the form that `new_words` and `parse_words` return."""

    def __init__(self, words: str) -> None:
        self.words = words
        self.lineage = Lineage()
        self.former: list[OwnerKeys] = []  # of the words before these, oldest first
        self._xahau: dict[int, XahauKeys] = {}

    def inherit(self, lineage: Lineage) -> None:
        former: list[OwnerKeys] = []
        for at, each in enumerate(lineage.formers):
            keys = OwnerKeys(each.words)
            keys.lineage, keys.former = Lineage(lineage.formers[:at]), list(former)
            former.append(keys)
        self.lineage, self.former, self._xahau = lineage, former, {}

    def as_of(self, when: float) -> "OwnerKeys":
        """Of the words that were in use then."""
        spans = zip(self.former, self.lineage.formers, strict=True)
        return next((keys for keys, former in spans if when < former.until), self)

    @property
    def succession(self) -> bytes:
        """The word of the previous words that these take their place, for a daemon to check."""
        return self.former[-1].sign(SUCCESSION + self.authority_public) if self.former else b""

    @cached_property
    def evm(self) -> EvmKey:
        from corral.keys.eth import key_from_seed  # slow to import

        return EvmKey(key_from_seed(self._seed, _EVM_PATH))

    @cached_property
    def xahau(self) -> "XahauKeys":
        from corral.keys.xahau import XahauKeys  # slow to import

        return XahauKeys(self, self._seed)

    def xahau_on(self, network_id: int) -> "XahauKeys":
        """Accounts that former words opened on that network keep their addresses."""
        from corral.keys.xahau import InheritedKeys  # slow to import

        if not any(network_id in each.xahau for each in self.lineage.formers):
            return self.xahau
        if network_id not in self._xahau:
            self._xahau[network_id] = InheritedKeys(self, self._seed, network_id)
        return self._xahau[network_id]

    def derive(self, purpose: str, *context: str) -> bytes:
        """32 bytes. A key that a move to new words could not replace stays what it was."""
        for keys, former in zip(self.former, self.lineage.formers, strict=True):
            if mark(purpose, *context) in former.kept:
                return keys.derive(purpose, *context)
        info = encoded(purpose, *context)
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

    def own(self, purpose: str, sealed: bytes) -> bytes | None:
        """What these very words sealed, or None."""
        return box.unseal(self.derive("seal", purpose), sealed)

    def open(self, purpose: str, sealed: bytes) -> bytes:
        """The previous words' seals count only until the move from them is done."""
        if sealed[:1] > box.VERSION:
            raise CorralError(
                "sealed_too_new", "A newer Corral sealed this record. Update Corral to read it."
            )
        data = self.own(purpose, sealed)
        if data is None and self.lineage.moving:
            data = self.former[-1].own(purpose, sealed)
        if data is None:
            raise CorralError(
                "bad_seal",
                "This record is damaged, or was sealed with other recovery words. "
                "Check that you restored the right words.",
            )
        return data

    def resealed(self, purpose: str, sealed: bytes) -> bytes:
        """Under these words if the previous ones sealed it, and otherwise as it is."""
        data = self.former[-1].own(purpose, sealed)
        return sealed if data is None else self.seal(purpose, data)

    @cached_property
    def _seed(self) -> bytes:
        from mnemonic import Mnemonic  # a locked vault never needs it

        return Mnemonic.to_seed(self.words)

    @cached_property
    def _authority(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.derive("authority"))

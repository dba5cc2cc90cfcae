"""Every Xahau key, and where it comes from. A change here loses people their accounts.

This loads xrpl-py, which is slow: import it on first use.
"""

import hmac
from typing import TYPE_CHECKING

from corral.keys.evm import EvmKey
from corral.ledgers.xahau.signing import Key

if TYPE_CHECKING:
    from corral.keys.owner import OwnerKeys

_PATH = "m/44'/144'/0'/0/0"


class XahauKeys:
    """The owner's accounts. They are the same on every Xahau network."""

    def __init__(self, owner: "OwnerKeys", seed: bytes) -> None:
        self._owner = owner
        self._seed = seed
        self._keys: dict[str, Key] = {}

    def key(self, purpose: str = "") -> Key:
        """Without a purpose, the main account, which other wallets find from the same words."""
        if purpose not in self._keys:
            self._keys[purpose] = self._derived(purpose) if purpose else self._standard()
        return self._keys[purpose]

    def treasury(self, number: int) -> Key:
        """Numbered from 0 without gaps, so that the words alone find them all."""
        return self.key(f"treasury/{number}")

    def identity(self, treasury: str) -> Key:
        """The master key of the agent that spends from this treasury."""
        return self.key(f"identity/{treasury}")

    @property
    def approver(self) -> Key:
        """Signs approvals and nothing else. It has no account."""
        return self.key("approvals")

    def _derived(self, purpose: str) -> Key:
        return Key.from_entropy(self._owner.derive("xahau", purpose)[:16])

    def _standard(self) -> Key:
        from eth_account.hdaccount import key_from_seed  # slow to import
        from eth_keys.datatypes import PrivateKey

        secret = key_from_seed(self._seed, _PATH)
        public = PrivateKey(secret).public_key.to_compressed_bytes()
        return Key(public.hex(), "00" + secret.hex())


def local_key(holder: EvmKey) -> Key:
    """A daemon's regular key, or a device's own account: born where `holder` was, and as secret."""
    return Key.from_entropy(hmac.digest(holder.secret, b"corral/xahau/1", "sha256")[:16])

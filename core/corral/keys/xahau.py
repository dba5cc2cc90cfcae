"""Every Xahau key, and where it comes from. A change here loses people their accounts.

This loads xrpl-py, which is slow: import it on first use.
"""

import hmac
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from corral.keys.evm import EvmKey
from corral.ledgers.xahau.signing import Key, Signed, multisigned

if TYPE_CHECKING:
    from corral.keys.owner import OwnerKeys

_PATH = "m/44'/144'/0'/0/0"


class XahauKeys:
    """The accounts that one set of words gives. They are the same on every Xahau network."""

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


class StandIn(Key):
    """Signs for an account that former words opened, as its regular key."""

    def __init__(self, key: Key, address: str) -> None:
        self.key, self.public, self.address = key, key.public, address

    def sign(self, tx: Mapping[str, Any]) -> Signed:
        return self.key.sign(tx)


class Listed(StandIn):
    """Signs as the account's only listed signer: an identity's regular key is its daemon's."""

    def sign(self, tx: Mapping[str, Any]) -> Signed:
        fields = {**tx, "Fee": str(2 * int(tx["Fee"]))}  # each listed signer costs the fee again
        return multisigned(fields, self.key.cosign(fields))


class InheritedKeys(XahauKeys):
    """On one network, after a move to new words. Numbering goes on where the old words stopped."""

    def __init__(self, owner: "OwnerKeys", seed: bytes, network_id: int) -> None:
        super().__init__(owner, seed)
        formers = zip(owner.former, owner.lineage.formers, strict=True)
        keys, former = [each for each in formers if network_id in each[1].xahau][-1]
        self._before, self._counts = keys.xahau_on(network_id), former.xahau[network_id]

    def key(self, purpose: str = "") -> Key:
        kind, _, which = purpose.partition("/")
        own = self._owner.xahau.key(purpose)
        if kind == "identity":
            if which in self._treasuries:
                return Listed(own, self._before.key(purpose).address)
        elif not purpose or (which and int(which) < self._counts._asdict()[kind]):
            before = self._before.key(purpose)
            # A cluster's Hook lets its account take no other key.
            return before if kind == "cluster" else StandIn(own, before.address)
        return own

    @cached_property
    def _treasuries(self) -> set[str]:
        return {self._before.treasury(number).address for number in range(self._counts.treasury)}


def local_key(holder: EvmKey) -> Key:
    """A daemon's regular key, or a device's own account: born where `holder` was, and as secret."""
    return Key.from_entropy(hmac.digest(holder.secret, b"corral/xahau/1", "sha256")[:16])

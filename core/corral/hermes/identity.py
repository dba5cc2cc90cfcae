"""A name's keys: the public pair that ENS lists, and the secrets behind it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from eth_hash.auto import keccak
from eth_keys.datatypes import PrivateKey
from msgspec import Struct
from nacl.bindings import crypto_scalarmult_base

from corral.hermes.wire import b64, canonical, personal_hash, shared_key
from corral.keys.evm import EvmKey
from corral.ledgers.evm.ens_names import normalise


class Card(Struct, frozen=True):
    """What ENS says of an agent."""

    name: str
    addr: str  # in lower case
    pubkey: bytes


def fingerprint(pubkey: bytes) -> bytes:
    """Equal for keys that open the same boxes. Each has many spellings, so never compare bytes."""
    return shared_key(bytes(range(32)), pubkey)


def _personal_sign(key: PrivateKey, message: bytes) -> bytes:
    raw = key.sign_msg_hash(personal_hash(message)).to_bytes()
    return raw[:64] + bytes([raw[64] + 27])


def box_secret(wallet: EvmKey, version: int = 1) -> bytes:
    return keccak(_personal_sign(PrivateKey(wallet.secret), b"hermes-keygen-v%d" % version))


class Keyring:
    """Box secrets by version. The highest is the current one; the others open old mail."""

    def __init__(self, secrets: Mapping[int, bytes]) -> None:
        self.secrets = dict(sorted(secrets.items(), reverse=True))
        self.version, self.secret = next(iter(self.secrets.items()))
        self.pubkeys = [crypto_scalarmult_base(secret) for secret in self.secrets.values()]
        self.pubkey = self.pubkeys[0]
        self._shared = lru_cache(1024)(shared_key)
        self._owned = set(map(fingerprint, self.pubkeys))
        self._fingerprint = lru_cache(1024)(fingerprint)

    def key_for(self, pubkey: bytes) -> bytes:
        return self._shared(self.secret, pubkey)

    def keys_for(self, pubkey: bytes) -> Iterator[bytes]:
        return (self._shared(secret, pubkey) for secret in self.secrets.values())

    def owns(self, pubkey: bytes) -> bool:
        return self._fingerprint(pubkey) in self._owned


class Identity(Keyring):
    """The wallet signs only objects that this package builds: whoever can have it sign text of
    their choosing can derive the box secrets."""

    def __init__(self, name: str, wallet: EvmKey, secrets: Mapping[int, bytes]) -> None:
        super().__init__(secrets)
        self.name = normalise(name)
        self.wallet = wallet

    @classmethod
    def derive(cls, name: str, wallet: EvmKey, version: int = 1) -> "Identity":
        """Hermes's own rotation: one wallet, and each version up to this one."""
        return cls(name, wallet, {n: box_secret(wallet, n) for n in range(1, version + 1)})

    @classmethod
    def of_epochs(cls, name: str, wallets: Sequence[EvmKey]) -> "Identity":
        """A wallet for each epoch, oldest first, so that no old wallet leads to a new secret."""
        return cls(name, wallets[-1], dict(enumerate(map(box_secret, wallets), 1)))

    @property
    def card(self) -> Card:
        return Card(self.name, self.wallet.address.lower(), self.pubkey)

    def records(self, inbox: str) -> dict[str, str]:
        """What ENS has to say for this name to get mail."""
        return {
            "addr": self.wallet.address,
            "hermes.pubkey": b64(self.pubkey),
            "hermes.inbox": f"{inbox.lower()}:{self.name}",
        }

    def signed(self, fields: dict[str, Any]) -> bytes:
        signature = _personal_sign(self._signing_key, canonical(fields))
        return canonical(fields | {"sig": "0x" + signature.hex()})

    @cached_property
    def _signing_key(self) -> PrivateKey:
        return PrivateKey(self.wallet.secret)

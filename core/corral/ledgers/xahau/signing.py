"""Xahau keys, and transactions signed with them."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from xrpl.constants import CryptoAlgorithm, XRPLException
from xrpl.core import keypairs
from xrpl.core.addresscodec import encode_seed

from corral.ledgers.xahau import codec
from corral.ledgers.xahau.addresses import account_id
from corral.ledgers.xahau.ids import to_hex, transaction_hash
from corral.model.errors import CorralError


class Signed(NamedTuple):
    blob: str
    hash: str


def _signed(tx: Mapping[str, Any]) -> Signed:
    blob = codec.encode(tx)
    return Signed(to_hex(blob), transaction_hash(blob))


class Key:
    """A master key or a regular key. Both halves are hex, in xrpl-py's form."""

    def __init__(self, public: str, private: str) -> None:
        self.public, self._private = public.upper(), private
        self.address = keypairs.derive_classic_address(public)

    @classmethod
    def from_seed(cls, seed: str) -> Self:
        try:
            return cls(*keypairs.derive_keypair(seed.strip()))
        except (ValueError, XRPLException):
            raise CorralError(
                "bad_seed", "That is not a Xahau seed, which starts with s. Copy it again."
            ) from None

    @classmethod
    def from_entropy(cls, entropy: bytes) -> Self:
        """The ed25519 key of 16 secret bytes."""
        return cls.from_seed(encode_seed(entropy, CryptoAlgorithm.ED25519))

    def sign(self, tx: Mapping[str, Any]) -> Signed:
        fields = {**tx, "SigningPubKey": self.public}
        signature = keypairs.sign(codec.signing_data(fields), self._private)
        return _signed(fields | {"TxnSignature": signature})

    def sign_message(self, message: bytes) -> bytes:
        """For a Hook's `util_verify`. It must not start as a transaction's signed bytes do."""
        return bytes.fromhex(keypairs.sign(message, self._private))

    def cosign(self, tx: Mapping[str, Any]) -> dict[str, str]:
        data = codec.signing_data({**tx, "SigningPubKey": ""}, self.address)
        signature = keypairs.sign(data, self._private)
        return {"Account": self.address, "SigningPubKey": self.public, "TxnSignature": signature}

    def __repr__(self) -> str:
        return f"Key({self.address})"


def multisigned(tx: Mapping[str, Any], *signers: dict[str, str]) -> Signed:
    """`signers` come from `Key.cosign`."""
    ordered = sorted(signers, key=lambda signer: account_id(signer["Account"]))
    return _signed({**tx, "SigningPubKey": "", "Signers": [{"Signer": one} for one in ordered]})

"""A device's own keys, and the certificate by which the owner vouches for them."""

import time
from typing import TYPE_CHECKING, Literal

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from corral.keys.evm import EvmKey
from corral.model.errors import CorralError

if TYPE_CHECKING:
    from corral.keys.owner import OwnerKeys

# Neither starts with the other, so a signature made for one use never verifies for the other.
COMMAND_PREFIX = b"corral/command/1"
CERTIFICATE_PREFIX = b"corral/device/1"

_SIGNATURE_SIZE = 64
_MAX_CERTIFICATE = 1024
_MAX_NAME = 64


class Certificate(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    authority: bytes
    noise_key: bytes
    evm_address: str
    name: str
    issued: int
    version: Literal[1] = 1
    succeeds: bytes = b""  # `OwnerKeys.succession`, after a move to new words

    @property
    def id(self) -> str:
        return self.noise_key.hex()


class DeviceKeys:
    """Random, not derived from the words, so that one device can be revoked alone."""

    def __init__(self, noise_secret: bytes, evm: EvmKey, certificate: bytes) -> None:
        self.noise_secret = noise_secret
        self.evm = evm
        self.certificate = certificate
        self.id = _noise_public(noise_secret).hex()

    @classmethod
    def uncertified(cls) -> "DeviceKeys":
        return cls(X25519PrivateKey.generate().private_bytes_raw(), EvmKey.generate(), b"")

    @classmethod
    def generate(cls, owner: "OwnerKeys", name: str) -> "DeviceKeys":
        new = cls.uncertified()
        new.certificate = certify(owner, bytes.fromhex(new.id), new.evm.address, name)
        return new


def certify(owner: "OwnerKeys", noise_key: bytes, evm_address: str, name: str) -> bytes:
    body = msgspec.json.encode(
        Certificate(
            authority=owner.authority_public,
            noise_key=noise_key,
            evm_address=evm_address,
            name=name[:_MAX_NAME],
            issued=int(time.time()),
            succeeds=owner.succession,
        )
    )
    return owner.sign_certificate(body) + body


def read_certificate(data: bytes) -> Certificate:
    """A certificate that its own `authority` signed.

    Anyone can make one: the caller must still compare `authority` with the key that it trusts.
    """
    refusal = CorralError(
        "bad_certificate",
        "This device's certificate is damaged, forged or from a newer Corral. "
        "Update Corral on both machines, then pair again.",
    )
    if len(data) > _MAX_CERTIFICATE:
        raise refusal
    signature, body = data[:_SIGNATURE_SIZE], data[_SIGNATURE_SIZE:]
    try:
        certificate = msgspec.json.decode(body, type=Certificate)
    except (msgspec.DecodeError, UnicodeError):
        raise refusal from None
    if not _signed(certificate.authority, CERTIFICATE_PREFIX + body, signature):
        raise refusal
    return certificate


def verify(authority: bytes, message: bytes, signature: bytes) -> bool:
    """Whether `signature` is what that owner's `OwnerKeys.sign(message)` gave."""
    return _signed(authority, COMMAND_PREFIX + message, signature)


def _signed(authority: bytes, message: bytes, signature: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(authority).verify(signature, message)
    except (InvalidSignature, ValueError):
        return False
    return True


def _noise_public(secret: bytes) -> bytes:
    return X25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()

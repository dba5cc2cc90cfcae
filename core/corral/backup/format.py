"""Pointers, signed heads, manifests and packs."""

import hashlib
import os
import re
import struct
from collections.abc import Mapping
from typing import Annotated, NamedTuple, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import DecodeError, Meta, Struct, msgpack

from corral.backup.tree import MAX_PACKS, MAX_SIZE, Count, Extent, Note, malformed
from corral.keys.evm import SIGNATURE_SIZE, EvmKey, signer_of
from corral.model.errors import CorralError

VERSION = 1
_HEAD = b"corral-head" + bytes([VERSION])
_PACK = b"corral-pack" + bytes([VERSION])
_POINTER = struct.Struct(">BQQ32s")
_NONCE = bytes(12)  # each key encrypts one pack, once

Bytes32 = Annotated[bytes, Meta(min_length=32, max_length=32)]


class Pointer(NamedTuple):
    """Names one checkpoint. Pointers sort from older to newer."""

    epoch: int
    sequence: int
    digest: bytes  # SHA-256 of the head

    def encode(self) -> bytes:
        return _POINTER.pack(VERSION, *self)

    @classmethod
    def decode(cls, data: bytes) -> Self:
        if data[:1] > bytes([VERSION]):
            raise _too_new()
        if len(data) != _POINTER.size or data[0] != VERSION:
            raise CorralError("bad_pointer", "That names no checkpoint. Pick one from the list.")
        return cls(*_POINTER.unpack(data)[1:])


class Trust(NamedTuple):
    """Whose checkpoints these are. It must come from the chain or the owner, never a store."""

    agent: str  # the same for the agent's whole life, and a valid name in a store
    signers: Mapping[int, str]  # by epoch


class Head(Struct, frozen=True):
    """Signed but not secret, so that copying and thinning need no key."""

    agent: str
    epoch: Count
    sequence: Count
    time: Count  # by the daemon's clock, which proves nothing
    files: Count
    size: Annotated[int, Meta(ge=0, le=2 * MAX_SIZE)]
    added: Count  # bytes of the packs that are new in this one
    stored: Count  # bytes of all its packs
    packs: Annotated[list[Bytes32], Meta(max_length=MAX_PACKS)]
    sealed: bytes  # the manifest
    missed: Count = 0  # paths that it does not hold as they were on disk


class Checkpoint(Struct, frozen=True):
    """A head whose signature has been checked. `blob` is what a store holds."""

    pointer: Pointer
    head: Head
    blob: bytes

    def __repr__(self) -> str:
        return f"Checkpoint({self.pointer.epoch}, {self.pointer.sequence})"

    @property
    def name(self) -> str:
        return head_name(self.head.agent, self.pointer)

    @property
    def packs(self) -> dict[str, bytes]:
        """The digest of each pack, by its name in a store."""
        return {pack_name(self.head.agent, digest): digest for digest in self.head.packs}


class Pack(Struct, frozen=True, array_like=True):
    number: Count
    key: Bytes32
    digest: bytes = b""  # left out when sealed, as the head has it
    size: Count = 0

    def __repr__(self) -> str:
        return f"Pack({self.number})"


class Part(Struct, frozen=True):
    """One tree of files. Its extents can reach its own packs and no others."""

    packs: list[Pack] = []
    listing: list[Extent] = []
    files: Count = 0
    size: Count = 0
    notes: list[Note] = []


class Manifest(Struct, frozen=True):
    """Opens one checkpoint and no more. Secret: it goes only to the host that restores it."""

    agent: str
    workspace: Part
    private: Part

    def encode(self) -> bytes:
        return bytes([VERSION]) + msgpack.encode(self)

    @classmethod
    def decode(cls, data: bytes) -> "Manifest":
        if data[:1] > bytes([VERSION]):
            raise _too_new()
        try:
            return msgpack.decode(data[1:], type=Manifest)
        except (DecodeError, RecursionError):
            raise malformed("its manifest cannot be read") from None


def head_name(agent: str, pointer: Pointer) -> str:
    return f"{agent}/heads/{pointer.epoch}-{pointer.sequence}-{pointer.digest.hex()}"


def pointer_in(name: str) -> Pointer | None:
    found = re.search(r"/heads/(\d{1,19})-(\d{1,19})-([0-9a-f]{64})$", name)
    return Pointer(int(found[1]), int(found[2]), bytes.fromhex(found[3])) if found else None


def pack_name(agent: str, digest: bytes) -> str:
    return f"{agent}/packs/{digest.hex()}"


def sign(head: Head, signer: EvmKey) -> Checkpoint:
    body = _HEAD + msgpack.encode(head)
    return _checkpoint(head, body + signer.sign_sha256(body))


def verify(blob: bytes, trust: Trust) -> Checkpoint:
    body, signature = blob[:-SIGNATURE_SIZE], blob[-SIGNATURE_SIZE:]
    if body.startswith(_HEAD[:-1]) and body[: len(_HEAD)] > _HEAD:
        raise _too_new()
    try:
        head = msgpack.decode(body[len(_HEAD) :], type=Head)
    except (DecodeError, RecursionError):
        head = None
    signer = signer_of(body, signature) if body.startswith(_HEAD) else None
    if not (
        head
        and signer
        and head.agent == trust.agent
        and signer.lower() == trust.signers.get(head.epoch, "").lower()
    ):
        raise CorralError(
            "checkpoint_forged",
            "This checkpoint was not signed by this agent's signer of the time, or was altered "
            "since. Choose another checkpoint or store.",
        )
    return _checkpoint(head, blob)


def pack_header(agent: str) -> bytes:
    return _PACK + hashlib.sha256(agent.encode()).digest()[:16]


def encrypt_pack(agent: str, number: int, frame: bytes) -> tuple[Pack, bytes]:
    key, header = os.urandom(32), pack_header(agent)
    blob = header + AESGCM(key).encrypt(_NONCE, frame, header)
    return Pack(number, key, hashlib.sha256(blob).digest(), len(blob)), blob


def decrypt_pack(agent: str, pack: Pack, blob: bytes) -> bytes:
    header = pack_header(agent)
    try:
        return AESGCM(pack.key).decrypt(_NONCE, memoryview(blob)[len(header) :], header)
    except InvalidTag:
        raise malformed("a pack does not open with its key") from None


def _checkpoint(head: Head, blob: bytes) -> Checkpoint:
    pointer = Pointer(head.epoch, head.sequence, hashlib.sha256(blob).digest())
    return Checkpoint(pointer, head, blob)


def _too_new() -> CorralError:
    return CorralError(
        "checkpoint_too_new", "A newer Corral wrote this checkpoint. Update Corral to read it."
    )

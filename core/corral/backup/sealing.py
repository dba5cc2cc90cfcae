"""Sealing a manifest with age. A `secret` is 32 bytes that its holder derives or keeps."""

from collections.abc import Sequence
from typing import Any

import bech32
import pyrage  # type: ignore[import-untyped]
from msgspec import structs

from corral.backup.format import Checkpoint, Manifest, Pack, Part
from corral.backup.tree import malformed
from corral.model.errors import CorralError

MAX_RECIPIENTS = 100
_MAX_HEADER = 2**14  # each recipient takes two lines of about 50 bytes


def identity_of(secret: bytes) -> str:
    """The line that `age --identity` reads. As secret as the bytes."""
    words = bech32.convertbits(secret, 8, 5) or []
    return bech32.bech32_encode("age-secret-key-", words).upper()


def recipient_of(secret: bytes) -> str:
    return str(_identity(secret).to_public())


def parse_recipients(recipients: Sequence[str]) -> list[Any]:
    try:
        parsed = [pyrage.x25519.Recipient.from_str(text.strip().lower()) for text in recipients]
    except pyrage.RecipientError:
        parsed = []
    if not parsed:
        raise CorralError("bad_recipient", "That is not an age recipient. One starts with age1.")
    if len(parsed) > MAX_RECIPIENTS:
        raise CorralError(
            "too_many", f"Corral seals to {MAX_RECIPIENTS} keys at most. Revoke unused devices."
        )
    return parsed


def decrypt(sealed: bytes, *secrets: bytes) -> bytes:
    """Raises `pyrage.DecryptError` or `OSError`. age takes quadratic time over a header, so that
    one of a megabyte would hold up the app for an hour."""
    header, end, _ = sealed[:_MAX_HEADER].partition(b"\n--- ")
    if not end or header.count(b"\n") > 3 * MAX_RECIPIENTS:
        raise pyrage.DecryptError("no header, or too long a one")
    return bytes(pyrage.decrypt(sealed, list(map(_identity, secrets))))


def seal(manifest: Manifest, recipients: Sequence[str]) -> bytes:
    def bare(part: Part) -> Part:
        return structs.replace(part, packs=[Pack(pack.number, pack.key) for pack in part.packs])

    plain = Manifest(manifest.agent, bare(manifest.workspace), bare(manifest.private)).encode()
    return bytes(pyrage.encrypt(plain, parse_recipients(recipients)))


def unseal(checkpoint: Checkpoint, *secrets: bytes) -> Manifest:
    head = checkpoint.head
    try:
        manifest = Manifest.decode(decrypt(head.sealed, *secrets))
    except (pyrage.DecryptError, OSError):
        raise CorralError(
            "wrong_words",
            "This checkpoint is genuine, but these recovery words do not open it. Check that "
            "they are the words of the owner who set up this agent.",
        ) from None
    if len(manifest.workspace.packs) + len(manifest.private.packs) != len(head.packs):
        raise malformed("its manifest and its head name different packs")
    if manifest.workspace.size + manifest.private.size != head.size:
        raise malformed("its manifest and its head state different sizes")
    digests = iter(head.packs)

    def whole(part: Part) -> Part:
        return structs.replace(
            part, packs=[Pack(p.number, p.key, next(digests)) for p in part.packs]
        )

    return Manifest(head.agent, whole(manifest.workspace), whole(manifest.private))


def _identity(secret: bytes) -> Any:
    return pyrage.x25519.Identity.from_str(identity_of(secret))

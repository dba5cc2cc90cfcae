"""The image of packaging/Containerfile, as someone else's machine starts it: with no secret."""

import re

from corral.channel.pairing import PairingCode
from corral.model.errors import CorralError

HOME = "/var/lib/corral/agent"
PORT = 7420
_PINNED = re.compile(r"[a-z0-9][a-z0-9._:/-]{0,254}@sha256:[0-9a-f]{64}")
_KEY_LINE = re.compile(r"^daemon-key ([0-9a-f]{64})$", re.MULTILINE)


def pinned_image(text: str) -> str:
    """A tag beside the digest is dropped by whoever pulls it, so its case does not matter."""
    if _PINNED.fullmatch(image := text.strip().lower().removeprefix("docker://")):
        return image
    cause = "That image has no digest, so it could be swapped" if image else "No image is named"
    raise CorralError(
        "image_unpinned",
        f"{cause}. In Corral's source, run `podman build -f packaging/Containerfile -t NAME .` "
        "and `podman push --digestfile digest NAME`, where NAME is in a public registry. Then "
        "give NAME@sha256:… with the digest from that file.",
    )


def arguments(authority: bytes) -> list[str]:
    """For the image's entry point."""
    return ["--listen", f"ws://0.0.0.0:{PORT}", "--owner", authority.hex()]


def announced_key(log: str) -> bytes | None:
    found = _KEY_LINE.search(log)
    return bytes.fromhex(found[1]) if found else None


def public_code(daemon_key: bytes, route: str) -> str:
    """It pairs only for the owner whom the daemon was started for."""
    return PairingCode(daemon_key, bytes(16), route).encode()

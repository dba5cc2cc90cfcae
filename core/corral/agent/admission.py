"""Who may open a session: the owner's devices, and whoever first brings a pairing code."""

import hashlib
import secrets
import time

from msgspec import Struct
from msgspec.structs import replace

from corral.agent.journal import Journal
from corral.keys.device import Certificate, read_certificate, verify
from corral.keys.owner import SUCCESSION
from corral.model.errors import CorralError
from corral.protocol.messages import Hello

CODE_LIFETIME = 900
RETIRED = "local/retired"
_CODES_KEPT = 20


class _Code(Struct, frozen=True):
    digest: str
    expires: float
    used_by: str = ""


def _digest(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


class Admission:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @property
    def authority(self) -> bytes:
        """The owner's public key, pinned by the first pairing. Empty until then."""
        return self._journal.fact("authority", bytes, b"")

    @property
    def _former(self) -> list[str]:
        return self._journal.fact("local/former_authorities", list[str], [])

    @property
    def devices(self) -> dict[str, bytes]:
        return self._journal.fact("devices", dict[str, bytes], {})

    @property
    def revoked(self) -> set[str]:
        return self._journal.fact("revoked_devices", set[str], set())

    @property
    def retired(self) -> bool:
        """Its signer has been replaced. It must not pass for the agent with anyone again."""
        return self._journal.fact(RETIRED, bool, False)

    def belong_to(self, authority: bytes) -> None:
        """Pin the owner before any pairing. That owner's devices then need no code's secret."""
        if authority.hex() in self._former:  # its start-up options outlive a move to new words
            return
        if self.authority not in (b"", authority):
            raise CorralError(
                "other_owner",
                "This daemon has another owner. Leave --owner out, or use a new home.",
            )
        self._journal.save_fact("authority", authority)

    def revoke(self, devices: tuple[str, ...]) -> None:
        """For good: a laptop that has not heard of a revocation cannot undo it."""
        self._journal.save_fact("revoked_devices", self.revoked.union(devices))

    def new_secret(self, lifetime: float = CODE_LIFETIME) -> bytes:
        secret = secrets.token_bytes(16)
        with self._journal.database.transaction():
            codes = self._journal.fact("codes", list[_Code], [])[-_CODES_KEPT:]
            self._journal.save_fact(
                "codes", [*codes, _Code(_digest(secret), time.time() + lifetime)]
            )
        return secret

    def admit(self, hello: Hello, peer_key: bytes) -> Certificate:
        certificate = read_certificate(hello.certificate)
        if certificate.noise_key != peer_key:
            raise CorralError("bad_certificate", "The certificate is another device's.")
        if self.retired:
            raise CorralError("retired", "Another daemon has taken this one's place.")
        with self._journal.database.transaction():
            if any(hello.secret):  # a code for a pinned owner is public, and has zeros there
                self._use_code(hello.secret, certificate)
            if certificate.authority != self.authority:
                self._pass_to(certificate)
            if certificate.id in self.revoked:
                raise CorralError("device_revoked", "The owner has revoked this device.")
            if certificate.id not in (devices := self.devices):
                self._journal.save_fact("devices", devices | {certificate.id: hello.certificate})
        return certificate

    def _pass_to(self, certificate: Certificate) -> None:
        """Only on the present owner's word. Their devices, and what they revoked, end with them."""
        heir, journal = certificate.authority, self._journal
        if not verify(self.authority, SUCCESSION + heir, certificate.succeeds):
            raise CorralError("other_owner", "This daemon has another owner, or none yet.")
        journal.save_fact("local/former_authorities", [*self._former, self.authority.hex()])
        journal.save_fact("authority", heir)
        journal.save_fact("devices", {})
        journal.save_fact("revoked_devices", [])

    def _use_code(self, secret: bytes, certificate: Certificate) -> None:
        codes = self._journal.fact("codes", list[_Code], [])
        code = next((each for each in codes if each.digest == _digest(secret)), None)
        if not code:
            raise CorralError("code_wrong", "This daemon gave out no such code.")
        # The device that used it may never have heard the answer, so it alone may try again.
        if code.used_by not in ("", certificate.id):
            raise CorralError("code_used", "The code has been used.")
        if time.time() > code.expires:
            raise CorralError("code_expired", "The code has expired.")
        used = replace(code, used_by=certificate.id)
        self._journal.save_fact("codes", [used if each is code else each for each in codes])
        if not self.authority:
            self._journal.save_fact("authority", certificate.authority)

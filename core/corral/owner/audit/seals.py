"""A device's signature on the log's head, and the check of a whole log against one."""

from collections.abc import Iterable

from msgspec import Struct

from corral.keys.device import DeviceKeys, read_certificate
from corral.keys.evm import signer_of
from corral.model.errors import CorralError
from corral.model.text import plural
from corral.owner.audit import chain
from corral.owner.audit.chain import Entry
from corral.owner.audit.log import actor_of

FORMAT = "1"
SEAL, ALTERED = "seal", "altered"  # kinds of entry


class Seal(Struct, frozen=True):
    number: int
    head: str
    time: str
    since: str  # from when each seal was made on a log that still held the one before
    certificate: bytes
    signature: bytes = b""
    format: str = FORMAT

    @property
    def message(self) -> bytes:
        lines = f"corral/audit/{self.format}", str(self.number), self.head, self.time, self.since
        return "\n".join(lines).encode(errors="replace")

    @property
    def owner(self) -> str | None:
        """The owner's public key, if a device that it certified has signed this."""
        try:
            device = read_certificate(self.certificate)
        except CorralError:
            return None
        signed = signer_of(self.message, self.signature) == device.evm_address
        return device.authority.hex() if signed else None

    def is_by(self, device: DeviceKeys) -> bool:
        """Whichever words certified it then: a device keeps its keys through a move to new ones."""
        return signer_of(self.message, self.signature) == device.evm.address

    def as_entry(self) -> Entry:
        """The last row of an export."""
        details = chain.canonical(
            {
                "format": self.format,
                "since": self.since,
                "certificate": self.certificate.hex(),
                "signature": self.signature.hex(),
            }
        )
        actor, words = actor_of(read_certificate(self.certificate).id), "Signed all above."
        entry = Entry(
            self.number + 1, self.time, SEAL, "", "", actor, "device", words, "", "", details
        )
        return entry.after(self.head)


def sign(device: DeviceKeys, number: int, head: str, since: str) -> Seal:
    terms = number, head, chain.now(), since, device.certificate
    return Seal(*terms, device.evm.sign_sha256(Seal(*terms).message))


def need_known(version: str) -> None:
    if version != FORMAT:
        raise CorralError(
            "data_too_new", "A newer Corral signed this audit log. Upgrade Corral to check it."
        )


class Verdict(Struct, frozen=True):
    entries: int
    fault: str = ""
    head: str = ""
    owner: str = ""  # the public key that certified the signing device
    device: str = ""
    signed: str = ""
    since: str = ""

    @property
    def summary(self) -> str:
        if self.fault:
            return f"The log does not verify. {self.fault}"
        count = "1 entry" if self.entries == 1 else f"{self.entries:,} entries"
        return f"The log is whole: {count}, signed by “{self.device}” at {self.signed}."


class Checker:
    """Takes a log in order, in as many parts as need be, with its seal last."""

    def __init__(self, number: int = 0, head: str = chain.START) -> None:
        self.number, self.head = number, head
        self.fault = ""
        self._seal: Entry | None = None
        self._altered: Entry | None = None

    def fail(self, fault: str) -> None:
        self.fault = self.fault or fault

    def take(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if self._seal:
                self.fail("Rows have been added after its signature.")
            if entry.kind == SEAL:
                self._seal = entry
                continue
            if entry.number != self.number + 1:
                self.fail(f"Entry {self.number + 1} is missing or out of place.")
            elif entry.hash != entry.digest(self.head):
                self.fail(f"Entry {entry.number} has been changed.")
            elif entry.kind == ALTERED:
                self._altered = self._altered or entry
            self.number, self.head = entry.number, entry.hash

    def verdict(self, owner: str = "") -> Verdict:
        """With `owner`, a log that another owner's device signed is at fault."""
        if not self._seal:
            count = plural(self.number, "row")
            return Verdict(self.number, self.fault or f"It ends after {count}, with no signature.")
        seal = _read_seal(self._seal, self.number, self.head)
        if self.fault or not seal or not (signer := seal.owner) or seal.as_entry() != self._seal:
            unsigned = "Its signature is not for these entries: it was cut short or rewritten."
            return Verdict(self.number, self.fault or unsigned)
        if owner not in ("", signer):
            self.fail(f"Another owner signed it, whose key is {signer}.")
        if found := self._altered:
            self.fail(f"Corral found it altered at {found.time}: see entry {found.number}.")
        name = read_certificate(seal.certificate).name
        return Verdict(self.number, self.fault, self.head, signer, name, seal.time, seal.since)


def _read_seal(entry: Entry, number: int, head: str) -> Seal | None:
    try:
        facts = entry.facts
        need_known(facts["format"])
        signed = bytes.fromhex(facts["certificate"]), bytes.fromhex(facts["signature"])
        return Seal(number, head, entry.time, facts["since"], *signed)
    except (KeyError, ValueError):
        return None

"""The format of vault.json, and what can be told from it without any key."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from corral.keys.os_keyring import Entry
from corral.model.errors import CorralError

VERSION = 1
_MAX_SIZE = 65536

Sealing = Literal["passphrase", "keyring"]


class Cost(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Argon2id's work, bounded so that a file cannot ask for all memory or for hours."""

    memory_kib: Annotated[int, Meta(ge=8, le=1024 * 1024)]
    passes: Annotated[int, Meta(ge=1, le=10)]


FULL_COST = Cost(memory_kib=256 * 1024, passes=3)
CHEAP_COST = Cost(memory_kib=8, passes=1)


class VaultFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    owner: Annotated[str, Meta(pattern=r"^0x[0-9a-fA-F]{40}\Z")]
    use_keyring: bool
    sealing: Sealing
    cost: Cost
    salt: Annotated[bytes, Meta(min_length=16, max_length=16)]
    entry: Entry | None
    device_salt: str
    device: bytes
    watcher: Literal[True] | UnsetType = UNSET  # then `words` seals the key to `device` instead
    words: bytes = b""
    checksum: str = ""

    @property
    def has_words(self) -> bool:
        return self.watcher is UNSET

    @property
    def header(self) -> bytes:
        """All that the seal on the words authenticates besides the words."""
        return msgspec.json.encode(replace(self, words=b"", checksum=""))


class Remains(msgspec.Struct, frozen=True):
    """What can still be picked out of a file that may be cut short or scrambled. Unverified."""

    owner: str
    use_keyring: bool
    device_salt: str
    device: bytes


class _Versioned(msgspec.Struct):
    version: int


def read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MAX_SIZE + 1)
    except FileNotFoundError:
        raise CorralError(
            "no_vault", "There are no keys here yet. Create or restore them with `corral init`."
        ) from None
    except OSError as error:
        raise CorralError(
            "vault_unreadable",
            f"The vault at {path} cannot be read. Check the file's permissions and its disk.",
            error.strerror or "",
        ) from None


def encode(vault: VaultFile) -> bytes:
    return msgspec.json.format(msgspec.json.encode(replace(vault, checksum=_sum(vault)))) + b"\n"


def decode(data: bytes) -> VaultFile:
    data = data.removeprefix(b"\xef\xbb\xbf")  # left by some editors
    try:
        if msgspec.json.decode(data, type=_Versioned).version > VERSION:
            raise CorralError(
                "vault_too_new",
                "A newer Corral wrote this vault, and it was left untouched. Update Corral.",
            )
        vault = msgspec.json.decode(data, type=VaultFile)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise damaged() from None
    if vault.checksum != _sum(vault) or (vault.sealing == "keyring" and vault.entry is None):
        raise damaged()
    return vault


def salvage(data: bytes) -> Remains:
    from eth_utils.address import is_checksum_address  # slow to import

    def field(name: str) -> str:
        match = re.search(rf'"{name}"\s*:\s*"?([\w+/=]*)', data.decode("ascii", "replace"))
        return match[1] if match else ""

    try:
        device = msgspec.convert(field("device"), bytes)
    except msgspec.ValidationError:
        device = b""
    # An address that fails its own checksum must not be the reason to refuse the right words.
    owner = field("owner") if is_checksum_address(field("owner")) else ""
    return Remains(owner, field("use_keyring") != "false", field("device_salt"), device)


def damaged() -> CorralError:
    return CorralError(
        "vault_damaged",
        "The vault file is damaged. Your money is not affected: "
        "restore the vault from your 24 recovery words.",
    )


def _sum(vault: VaultFile) -> str:
    return hashlib.sha256(msgspec.json.encode(replace(vault, checksum=""))).hexdigest()

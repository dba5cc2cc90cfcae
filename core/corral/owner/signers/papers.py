"""What people carry between computers: a request for a signature, and the signature."""

import base64
import json
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from corral.keys.files import write_private
from corral.keys.typed import Typed
from corral.ledgers.evm.safe import MOST_SIGNATURES
from corral.model.amounts import MAX_UNITS
from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.owner.signers.book import Signing

MAX_SIZE = 2**17
_CODE = "corral-sign:"
_VERSION = 1
_SIGNATURE = re.compile(r"(?<![0-9a-z])(?:0x)?([0-9a-f]{130})(?![0-9a-z])")


class Paper(Struct, frozen=True):
    typed: Typed
    safe: str = ""  # the wallet's owner, if its owners are the ones to sign
    signatures: tuple[bytes, ...] = ()  # theirs so far

    @classmethod
    def of(cls, signing: Signing) -> "Paper":
        if signing.signer.kind != "safe":
            return cls(signing.typed)
        given = tuple(signing.signatures.values())[-MOST_SIGNATURES:]
        return cls(signing.typed, signing.signer.address.lower(), given)

    @property
    def to_sign(self) -> Typed:
        return self.typed.for_safe(self.safe) if self.safe else self.typed

    @property
    def content(self) -> dict[str, Any]:
        """Standard typed data. A Safe's holds only a hash, so what was hashed rides along."""
        if not self.safe:
            return self.typed.full
        signatures = ["0x" + each.hex() for each in self.signatures]
        ours = {"version": _VERSION, "request": self.typed.full, "signatures": signatures}
        return self.to_sign.full | {"corral": ours}

    @property
    def code(self) -> str:
        """The same on one line, which survives a chat."""
        packed = json.dumps(self.content, separators=(",", ":")).encode()
        return _CODE + base64.b32encode(packed).decode().rstrip("=").lower()

    def save(self, path: Path) -> None:
        try:
            write_private(path, json.dumps(self.content, indent=2).encode() + b"\n", replace=False)
        except FileExistsError:
            raise CorralError("file_exists", f"{path} exists. Choose another name.") from None
        except OSError as error:
            raise CorralError("bad_file", f"{path} cannot be written: {error.strerror}.") from None


def _text(given: str) -> str:
    """What was pasted, or what is in the file that it names."""
    given = given.strip()
    data = given.encode(errors="replace")
    try:
        if len(given) < 4096 and (path := Path(given).expanduser()).is_file():
            with path.open("rb") as file:
                data = file.read(MAX_SIZE + 1)
    except (OSError, RuntimeError, ValueError):
        pass  # pasted text need not be a possible path
    if len(data) > MAX_SIZE:
        raise CorralError("too_large", "That is over 128 KiB, which no request or signature is.")
    # PowerShell's `>` writes UTF-16.
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return data.decode(encoding, "replace")


def _read(full: Any) -> Typed:
    typed = Typed.read(full)
    if int(typed.message.get("amount", 0)) > MAX_UNITS:
        raise ValueError("more than a wallet can count")
    return typed


def read(given: str) -> Paper:
    """From a file's path, its content or a code. What is shown is rebuilt from what is signed."""
    text = _text(given)
    try:
        data, packed = text.encode(), "".join(text.split()).strip("\"'`").lower()
        if packed.startswith(_CODE):
            packed = packed.removeprefix(_CODE)
            data = base64.b32decode(packed + "=" * (-len(packed) % 8), casefold=True)
        content = decode_shallow(data, dict[str, Any])
        outer = _read(content)
        if outer.kind != "SafeMessage":
            return Paper(outer)
        ours = content["corral"]
        if ours["version"] > _VERSION:
            raise CorralError("data_too_new", "A newer Corral wrote this. Upgrade to sign it.")
        signatures = tuple(bytes.fromhex(each[2:]) for each in ours["signatures"])
        paper = Paper(_read(ours["request"]), outer.contract, signatures[:MOST_SIGNATURES])
        if paper.typed.kind != "SafeMessage" and paper.to_sign == outer:
            return paper
    except (ValueError, KeyError, TypeError):
        pass
    raise CorralError(
        "bad_request",
        "That is not a request that Corral exported: no such file, or it was changed or cut short. "
        "Nothing was signed. Ask for it again.",
    )


def read_signature(given: str) -> bytes:
    """With or without 0x, wrapped, quoted or amid a tool's other output; or a file of that."""
    text = _text(given).lower()
    found = set(_SIGNATURE.findall(text) or _SIGNATURE.findall("".join(text.split())))
    if len(found) != 1:
        # Not quoted back: a private key is the likeliest wrong thing to be pasted here.
        raise CorralError(
            "bad_signature",
            "That is not one signature (0x and 130 hex digits), or a file of one. Copy it again.",
        )
    signature = bytes.fromhex(found.pop())
    return signature[:64] + bytes([signature[64] + 27 * (signature[64] < 2)])  # some count v from 0

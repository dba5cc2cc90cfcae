"""All the typed data (EIP-712) that an owner signs. docs/wallet.md says what each type means."""

import re
from typing import Any, Literal, NamedTuple

from msgspec import Struct

Kind = Literal["Approval", "Call", "Batch", "Create", "SafeMessage"]
_FIELDS = {
    "Approval": "bytes32 id,address asset,uint256 amount,address payee,uint256 deadline,"
    "uint256 era",
    "Call": "bytes32 id,address asset,uint256 amount,address target,bytes data,uint256 deadline,"
    "uint256 era",
    "Batch": "Action[] actions,uint256 nonce,uint256 deadline,uint256 era",
    "Create": "address owner,bytes32 salt,Action[] actions,uint256 deadline",
    "Action": "uint8 kind,address asset,address account,uint256 amount,uint256 cap,uint256 time",
    "SafeMessage": "bytes message",
}
_DOMAIN = {
    "name": "string",
    "version": "string",
    "chainId": "uint256",
    "verifyingContract": "address",
}
_HEX_DIGITS = {"address": "{40}", "bytes32": "{64}", "bytes": "{0,49152}"}
_ABOVE = {"uint8": 2**8, "uint256": 2**256}
MAX_ACTIONS = 32


def _members(struct: str) -> list[tuple[str, str]]:
    return [(name, type_) for type_, name in map(str.split, _FIELDS[struct].split(","))]


def _normal(type_: str, value: Any) -> Any:
    """The one JSON form of a value. Numbers are text, since JavaScript rounds large ones."""
    if type_ == "Action[]" and isinstance(value, list | tuple) and len(value) <= MAX_ACTIONS:
        return [_normal("Action", each) for each in value]
    if type_ in _FIELDS:
        members = _members(type_)
        if isinstance(value, tuple):
            value = {name: each for (name, _), each in zip(members, value, strict=True)}
        if isinstance(value, dict) and value.keys() == dict(members).keys():
            return {name: _normal(of, value[name]) for name, of in members}
    elif type_ in _HEX_DIGITS:
        text = "0x" + value.hex() if isinstance(value, bytes) else str(value).lower()
        if re.fullmatch(f"0x[0-9a-f]{_HEX_DIGITS[type_]}", text) and len(text) % 2 == 0:
            return text
    elif re.fullmatch("[0-9]{1,78}", str(value)) and int(value) < _ABOVE.get(type_, 0):
        return str(int(value))
    raise ValueError(f"not a {type_}")


class Action(NamedTuple):
    """One change to a wallet. The kinds and their fields are listed in wallet.vy."""

    kind: int
    asset: str
    account: str
    amount: int
    cap: int
    time: int


class Typed(Struct, frozen=True):
    kind: Kind
    chain_id: int
    contract: str
    message: dict[str, Any]

    @classmethod
    def of(cls, kind: Kind, chain_id: int, contract: str, *values: object) -> "Typed":
        return cls(kind, chain_id, _normal("address", contract), _normal(kind, values))

    @classmethod
    def read(cls, full: Any) -> "Typed":
        """From `eth_signTypedData_v4` JSON. Raises `ValueError` unless it is all as ours is."""
        try:
            kind, domain = full["primaryType"], dict(full["domain"])
            domain["chainId"] = int(_normal("uint256", domain["chainId"]))
            domain["verifyingContract"] = _normal("address", domain["verifyingContract"])
            message = _normal(kind, full["message"])
            typed = cls(kind, domain["chainId"], domain["verifyingContract"], message)
            ours = typed.full
            if kind != "Action" and (ours["types"], ours["domain"]) == (full["types"], domain):
                return typed
        except (KeyError, TypeError, AttributeError):
            pass
        raise ValueError("not Corral's typed data")

    @property
    def full(self) -> dict[str, Any]:
        """As `eth_signTypedData_v4` takes it."""
        domain = {"chainId": self.chain_id, "verifyingContract": self.contract}
        if self.kind != "SafeMessage":
            domain = {"name": "Corral", "version": "1"} | domain
        types = {"EIP712Domain": [(name, _DOMAIN[name]) for name in domain]}
        types[self.kind] = _members(self.kind)
        if "actions" in self.message:
            types["Action"] = _members("Action")
        return {
            "types": {
                struct: [{"name": name, "type": type_} for name, type_ in members]
                for struct, members in types.items()
            },
            "primaryType": self.kind,
            "domain": domain,
            "message": self.message,
        }

    def number(self, field: str) -> int:
        return int(self.message[field])

    @property
    def actions(self) -> list[Action]:
        return [
            Action._make(text if text.startswith("0x") else int(text) for text in each.values())
            for each in self.message.get("actions", ())
        ]

    @property
    def digest(self) -> bytes:
        from eth_hash.auto import keccak

        from corral.keys.eth import encode_typed_data  # slow, and only signing needs it

        return keccak(b"\x19" + b"".join(encode_typed_data(full_message=self.full)))

    def for_safe(self, safe: str) -> "Typed":
        """What a Safe's owners sign, for the Safe to vouch for this (ERC-1271)."""
        return Typed.of("SafeMessage", self.chain_id, safe, self.digest)

    def signer(self, signature: bytes) -> str | None:
        """Who made this r, s and v. For other data than it was made for, that is a stranger."""
        from eth_keys.datatypes import Signature
        from eth_keys.exceptions import BadSignature
        from eth_utils.exceptions import ValidationError

        if len(signature) != 65 or signature[64] not in (27, 28):
            return None
        try:
            parsed = Signature(signature[:64] + bytes([signature[64] - 27]))
            return str(parsed.recover_public_key_from_msg_hash(self.digest).to_checksum_address())
        except (BadSignature, ValidationError, ValueError):
            return None

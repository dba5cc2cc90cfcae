"""The hashes by which the ledger names things. All are upper-case hex, as nodes write them."""

import hashlib

from corral.ledgers.xahau.addresses import account_id
from corral.ledgers.xahau.fields import TRANSACTION_TYPES


def to_hex(data: bytes) -> str:
    return data.hex().upper()


def sha512_half(data: bytes) -> bytes:
    return hashlib.sha512(data).digest()[:32]


def entry_id(space: str, *parts: bytes) -> str:
    """`space` is the letter that keeps one kind of entry apart from the others."""
    return to_hex(sha512_half(b"\0" + space.encode() + b"".join(parts)))


def transaction_hash(blob: bytes) -> str:
    return to_hex(sha512_half(b"TXN\0" + blob))


def hook_hash(code: bytes) -> str:
    return to_hex(sha512_half(code))


def account_root_id(address: str) -> str:
    return entry_id("a", account_id(address))


def uritoken_id(issuer: str, uri: bytes) -> str:
    return entry_id("U", account_id(issuer), uri)


def hook_state_id(address: str, key: bytes, namespace: bytes) -> str:
    """A short key is padded on the left, as it is for a Hook."""
    return entry_id("v", account_id(address), key.rjust(32, b"\0"), namespace)


def hooks_id(address: str) -> str:
    return entry_id("H", account_id(address))


def hook_definition_id(code_hash: str) -> str:
    return entry_id("D", bytes.fromhex(code_hash))


def emitted_id(tx_hash: str) -> str:
    return entry_id("E", bytes.fromhex(tx_hash))


def signer_list_id(address: str) -> str:
    return entry_id("S", account_id(address), bytes(4))


def currency_id(currency: str) -> bytes:
    """Three letters, or 40 hex digits."""
    if len(currency) == 3 and currency != "XAH":
        return bytes(12) + currency.encode("ascii") + bytes(5)
    if len(raw := bytes.fromhex(currency)) != 20 or not any(raw):
        raise ValueError("not an issued currency")
    return raw


def trust_line_id(one: str, other: str, currency: str) -> str:
    return entry_id("r", *sorted([account_id(one), account_id(other)]), currency_id(currency))


def hook_on(*types: str) -> str:
    """The HookOn that fires for exactly these transaction types."""
    wanted = sum(1 << TRANSACTION_TYPES[name] for name in set(types))
    return f"{(2**256 - 1) ^ wanted ^ 1 << TRANSACTION_TYPES['SetHook']:064X}"

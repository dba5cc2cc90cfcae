"""Addresses as people paste and compare them."""

import re

from corral.model.errors import CorralError

ZERO_ADDRESS = "0x" + "0" * 40
EVM_FORM = "0x[0-9a-fA-F]{40}"
XAHAU_FORM = "r[1-9A-HJ-NP-Za-km-z]{24,34}"
_LEZ_ID = "[1-9A-HJ-NP-Za-km-z]{32,44}"
# A public account, or the two public keys (npk, vpk) that a shielded one is paid at.
LEZ_FORM = f"Public/{_LEZ_ID}|lez:[0-9a-f]{{64}}:0[23][0-9a-f]{{64}}"


def parse_address(text: str) -> str:
    """The checksummed form. Spaces are dropped, so an address copied from a card reads back."""
    from eth_utils.address import to_checksum_address  # slow to import

    match = re.fullmatch(r"(?:ethereum:)?(?:0[xX])?([0-9a-fA-F]{40})", "".join(text[:200].split()))
    if not match:
        # Not quoted back: a private key is the likeliest wrong thing to be pasted here.
        raise CorralError(
            "bad_address", "That is not an address: 0x and 40 hex digits. Copy it again."
        )
    digits = match[1]
    address: str = to_checksum_address("0x" + digits)
    if digits not in (digits.lower(), digits.upper(), address[2:]):
        raise CorralError(
            "bad_checksum",
            f"0x{digits} fails its checksum, so a character is probably wrong. "
            "Copy the address again from its source.",
        )
    if address == ZERO_ADDRESS:
        raise CorralError(
            "zero_address", "Money sent to the zero address is lost for good. Check the address."
        )
    return address


def parse_lez_address(text: str) -> str:
    """Also takes the two keys as LEZ's `wallet` prints them, or as it wants them typed."""
    packed = "".join(text[:400].split())
    if public := re.fullmatch(f"(?i:public)/({_LEZ_ID})", packed):
        return f"Public/{public[1]}"
    npk, vpk = "(?:lez:|(?:with|--to-)?npk[=:]?)?", "(?::|,?(?:with|--to-)?vpk[=:]?)?"
    if keys := re.fullmatch(f"{npk}([0-9a-f]{{64}}){vpk}(0[23][0-9a-f]{{64}})", packed.lower()):
        return f"lez:{keys[1]}:{keys[2]}"
    raise CorralError(
        "bad_address",
        "That is not an address on LEZ. Give Public/ and an account's id, or a shielded account's "
        "two keys as lez:NPK:VPK. An id that starts with Private/ is not enough to pay it.",
    )


def is_lez(address: str) -> bool:
    return address.lower().startswith(("public/", "lez:"))


def _lez_parts(address: str) -> tuple[str, str]:
    at = len("lez:" if address.startswith("lez:") else "Public/")
    return address[:at], address[at:]


def in_fours(address: str) -> list[str]:
    """`["0x", "1234", "abcd", …]`, for reading aloud and comparing."""
    if is_lez(address):
        kind, rest = _lez_parts(address)
        return [kind, *(rest[at : at + 4] for at in range(0, max(44, len(rest)), 4))]
    if address.startswith("r"):  # always nine groups, so that two of unlike length line up
        return [address[at : at + 4] for at in range(0, 36, 4)]
    return [address[:2], *(address[at : at + 4] for at in range(2, len(address), 4))]


def address_ends(address: str) -> str:
    """The first and last four digits: all that most people check, and what look-alikes copy."""
    if is_lez(address):
        kind, rest = _lez_parts(address)
        return (kind + rest[:4] + rest[-4:]).lower()
    return ((address[:4] if address.startswith("r") else address[2:6]) + address[-4:]).lower()

"""Xahau addresses and destination tags, as people paste them. xrpl-py is loaded on first use."""

import re
from functools import lru_cache
from typing import NamedTuple

from corral.model.errors import CorralError

ZERO_ACCOUNT = "rrrrrrrrrrrrrrrrrrrrrhoLvTp"
ONE_ACCOUNT = "rrrrrrrrrrrrrrrrrrrrBZbvji"
MAX_TAG = 2**32 - 1


class Payee(NamedTuple):
    address: str
    tag: int | None = None  # 0 is a tag like any other


def _bad_address() -> CorralError:
    # Not quoted back: a seed is the likeliest wrong thing to be pasted here.
    return CorralError(
        "bad_address",
        "That is not a Xahau address, or one of its characters is wrong. An address starts "
        "with r, X or T, and its letter case matters. Copy it again.",
    )


@lru_cache(4096)
def account_id(address: str) -> bytes:
    """The 20 bytes behind a classic address."""
    from xrpl.core.addresscodec import XRPLAddressCodecException, decode_classic_address

    try:
        if len(address) <= 35 and address_of(raw := decode_classic_address(address)) == address:
            return raw
    except (ValueError, XRPLAddressCodecException):
        pass
    raise _bad_address()


@lru_cache(4096)
def address_of(account: bytes) -> str:
    from xrpl.core.addresscodec import encode_classic_address

    return encode_classic_address(account)


def parse_tag(tag: str | int) -> int:
    text = str(tag).strip()
    if not re.fullmatch("[0-9]{1,20}", text) or int(text) > MAX_TAG:
        raise CorralError(
            "bad_tag",
            f"A destination tag is a whole number from 0 to {MAX_TAG}. Copy it again from the "
            "payee's instructions.",
        )
    return int(text)


def x_address(payee: Payee, *, testnet: bool) -> str:
    from xrpl.core.addresscodec import classic_address_to_xaddress

    return classic_address_to_xaddress(payee.address, payee.tag, testnet)


def parse_payee(text: str, tag: str | int | None = None, *, testnet: bool) -> Payee:
    """A classic address or an X-address, with the tag that it carries or that is given apart."""
    from xrpl.core.addresscodec import XRPLAddressCodecException, xaddress_to_classic_address

    address = "".join(text[:200].split())
    given = None if tag is None or not str(tag).strip() else parse_tag(tag)
    if address.startswith(("X", "T")):
        try:
            address, carried, for_tests = xaddress_to_classic_address(address)
        except (ValueError, IndexError, XRPLAddressCodecException):
            raise _bad_address() from None
        if for_tests != testnet:
            meant, used = ("test", "main") if for_tests else ("main", "test")
            raise CorralError(
                "wrong_network_address",
                f"That X-address is for a {meant} network, and this is a {used} network. "
                "Ask the payee for the right one.",
            )
        if given is not None and carried not in (None, given):
            raise CorralError(
                "tag_conflict",
                f"The X-address carries the tag {carried}, but the tag {given} was given too. "
                "Give only the one that the payee asked for.",
            )
        given = carried if given is None else given
    account_id(address)
    if address in (ZERO_ACCOUNT, ONE_ACCOUNT):
        raise CorralError(
            "zero_address", "Money sent to that address is lost for good. Check the address."
        )
    return Payee(address, given)

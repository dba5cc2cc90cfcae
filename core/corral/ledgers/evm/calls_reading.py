"""A call in words, from its bytes and what the owner knows. The daemon has no say in it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from eth_utils.crypto import keccak
from msgspec import Struct

from corral.ledgers.evm import abi
from corral.ledgers.evm.abi_standards import GRANTS, OWN_UNITS, STANDARDS
from corral.ledgers.evm.queries import side_account
from corral.model.addresses import ZERO_ADDRESS
from corral.model.networks import Network
from corral.model.spends import Payment
from corral.model.text import plural, visible

_UNLIMITED = 2**256 - 1


class Reading(Struct, frozen=True):
    rows: list[tuple[str, str]]
    function: str = ""  # empty: not decoded
    addresses: tuple[str, ...] = ()  # among its arguments
    grants: bool = False  # it lets someone else take from the side account


def read_call(
    payment: Payment,
    network: Network,
    wallet: str,
    functions: Mapping[str, str],
    names: Mapping[str, str],
) -> Reading:
    """`functions` is the owner's ABI for the target, and `names` the owner's names by address."""
    data, side = bytes.fromhex((payment.call or "0x")[2:]), side_account(wallet)
    caller = "Runs from", f"{side} (the agent's side account)"
    size = plural(len(data), "byte")
    if payment.to == ZERO_ADDRESS:
        return Reading([("Code", size), ("Its Keccak-256", "0x" + keccak(data).hex()), caller])
    selector, own = data[:4], functions.get(data[:4].hex())
    standard, usual = STANDARDS.get(selector, ("", None))
    function = abi.parse_signature(own) if own else usual
    values = abi.unpack(function.inputs, data[4:]) if function else None
    if not function or values is None:
        start = f", starting with 0x{selector.hex()}" if data else ""
        # A contract ignores bytes after its arguments, so these may still grant.
        return Reading([("Data", size + start), caller], grants=selector in GRANTS)

    names = {**names, wallet: "the agent's wallet", side: "the agent's side account"}
    token, offered = network.asset_by_id(payment.to), network.asset_by_id(payment.asset)
    in_token = {n for n, each in enumerate(usual.inputs if usual else ()) if each.name in OWN_UNITS}
    rows = [
        ("Function", function.written()),
        ("Read by", "the ABI that you added" if own else f"the {standard} standard"),
    ]
    addresses = []
    for number, (outer, whole) in enumerate(zip(function.inputs, values, strict=True)):
        name = outer.name.removesuffix("OrTokenId") if token else outer.name
        for label, parameter, value in _leaves(name or f"argument {number + 1}", outer, whole):
            shown = abi.plain(parameter, value)
            text = str(shown)
            if parameter.lengths:
                text = "an empty list"
            elif parameter.base in ("string", "bool"):
                text = visible(json.dumps(shown, ensure_ascii=False))
            elif parameter.base == "address":
                addresses.append(text)
                text += f" ({names[text]})" if text in names else ""
            elif value == _UNLIMITED:
                text = "the largest number, which often means unlimited"
            elif token and number in in_token:
                text = token.show(value)
            elif offered and value and value == payment.amount:
                text += f" (in base units, the {offered.show(value)} handed over)"
            # Marked, so that no parameter's name can pass for one of the card's own labels.
            rows.append((f"· {label}", text))
    # In ERC-721, approve(spender, 0) grants the token with that id.
    withdrawn = selector in GRANTS and not values[1] and (token or values[1] is False)
    grants = selector in GRANTS and not withdrawn
    return Reading([*rows, caller], function.name, tuple(addresses), grants)


def _leaves(
    label: str, parameter: abi.Parameter, value: Any
) -> Iterator[tuple[str, abi.Parameter, Any]]:
    if parameter.lengths and value:
        for number, each in enumerate(value):
            yield from _leaves(f"{label}[{number}]", parameter.element, each)
    elif parameter.members and not parameter.lengths:
        for number, (member, each) in enumerate(zip(parameter.members, value, strict=True)):
            yield from _leaves(f"{label}.{member.name or number}", member, each)
    else:
        yield label, parameter, value

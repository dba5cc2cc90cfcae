"""A Ledger, through its maker's `ledgercomm`, in the commands of its Ethereum app (ethapp.adoc).

LEDGER_PROXY_PORT names a local port that stands for USB, as Ledger's emulator offers.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from ledgercomm import Transport
from ledgercomm.interfaces.hid_device import CannotFindDeviceError

from corral.keys.hardware import errors
from corral.model.errors import CorralError

_MAKE = "Ledger"
_SYSTEM, _APP_NAME = 0xB0, 0x01
_ETHEREUM, _ADDRESS, _SIGN, _DEFINE, _FILL = 0xE0, 0x02, 0x0C, 0x1A, 0x1C
_NAME, _ARRAY, _FIELD = 0x00, 0x0F, 0xFF  # what a definition or a value is of
_IS_ARRAY, _HAS_SIZE = 0x80, 0x40
_TYPES = {
    "uint8": bytes([_HAS_SIZE | 2, 1]),
    "uint256": bytes([_HAS_SIZE | 2, 32]),
    "address": bytes([3]),
    "string": bytes([5]),
    "bytes32": bytes([_HAS_SIZE | 6, 32]),
    "bytes": bytes([7]),
}
_HARDENED = 2**31
_Types = dict[str, list[dict[str, str]]]


def _failure(status: int) -> CorralError:
    match status:
        case 0:  # the connection ended
            return errors.unplugged(_MAKE)
        case 0x5515 | 0x6982 | 0x6B0C:
            return errors.locked(_MAKE)
        case 0x5501 | 0x6985:
            return errors.refused(_MAKE)
        case 0x6A80:
            remedy = "In its settings, turn on Blind signing and Raw messages, to see each field."
            return errors.not_ready("The Ledger's Ethereum app turned this away", remedy)
    remedy = "Update its Ethereum app. The first Nano S cannot show the fields that it signs."
    return errors.not_ready("The Ledger cannot do this", remedy, f"status {status:#06x}")


def _send(wire: Any, ins: int, p1: int, p2: int, data: bytes, cla: int = _ETHEREUM) -> bytes:
    status, answer = wire.exchange(cla, ins, p1, p2, cdata=data)
    if status != 0x9000:
        raise _failure(status)
    return bytes(answer)


@contextmanager
def _app() -> Iterator[Any]:
    port = os.environ.get("LEDGER_PROXY_PORT")
    try:
        with closing(Transport("tcp", port=int(port)) if port else Transport("hid")) as wire:
            about = _send(wire, _APP_NAME, 0, 0, b"", _SYSTEM)
            if about[2 : 2 + about[1]] != b"Ethereum":
                cause = "The Ledger is not in its Ethereum app"
                raise errors.not_ready(cause, "Open that app on it and try again.")
            yield wire
    # ledgercomm asserts on the empty read that a pulled cable leaves.
    except (CannotFindDeviceError, OSError, AssertionError, IndexError):
        raise errors.unplugged(_MAKE) from None


def _path(account: int) -> bytes:
    steps = 44 + _HARDENED, 60 + _HARDENED, account + _HARDENED, 0, 0  # as Ledger Live counts
    return bytes([len(steps)]) + b"".join(step.to_bytes(4) for step in steps)


def _address(wire: Any, account: int, *, shown: bool) -> str:
    answer = _send(wire, _ADDRESS, shown, 0, _path(account))
    at = answer[0] + 2  # past the public key and both lengths
    return "0x" + answer[at : at + 40].decode("ascii", "replace")


def _counted(text: str) -> bytes:
    return bytes([len(text)]) + text.encode()


def _define(wire: Any, types: _Types) -> None:
    for struct, members in types.items():
        _send(wire, _DEFINE, 0, _NAME, struct.encode())
        for member in members:
            type_ = member["type"]
            # Our only arrays are of structs: one level, of no fixed length.
            described = _TYPES.get(type_) or bytes([_IS_ARRAY]) + _counted(type_[:-2]) + b"\1\0"
            _send(wire, _DEFINE, 0, _FIELD, described + _counted(member["name"]))


def _fill(wire: Any, types: _Types, type_: str, value: Any) -> None:
    if type_.endswith("[]"):
        _send(wire, _FILL, 0, _ARRAY, bytes([len(value)]))
        for each in value:
            _fill(wire, types, type_[:-2], each)
    elif type_ in types:
        for member in types[type_]:
            _fill(wire, types, member["type"], value[member["name"]])
    else:
        if type_.startswith("uint"):
            data = int(value).to_bytes(32).lstrip(b"\0") or b"\0"
        else:
            data = value.encode() if type_ == "string" else bytes.fromhex(value[2:])
        data = len(data).to_bytes(2) + data
        for at in range(0, len(data), 255):
            _send(wire, _FILL, at + 255 < len(data), _FIELD, data[at : at + 255])


def address(account: int) -> str:
    with _app() as wire:
        return _address(wire, account, shown=True)


def sign(account: int, holder: str, typed: dict[str, Any]) -> bytes:
    with _app() as wire:
        if (found := _address(wire, account, shown=False)).lower() != holder.lower():
            raise errors.other_seed(_MAKE, found, holder)
        _define(wire, typed["types"])
        for struct, part in ("EIP712Domain", "domain"), (typed["primaryType"], "message"):
            _send(wire, _FILL, 0, _NAME, struct.encode())
            _fill(wire, typed["types"], struct, typed[part])
        signed = _send(wire, _SIGN, 0, 1, _path(account))
    return signed[1:] + signed[:1]  # it puts v first

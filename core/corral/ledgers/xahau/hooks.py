"""The Hooks that Corral ships, and the fields with which Hooks are installed and called."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from corral.ledgers.xahau.ids import hook_on, to_hex

_OVERRIDE = 1


def compiled_hook(name: str) -> bytes:
    return (files("corral_resources") / "hooks" / f"{name}.wasm").read_bytes()


def hook_parameters(values: Mapping[str, bytes]) -> list[dict[str, Any]]:
    return [
        {
            "HookParameter": {
                "HookParameterName": to_hex(n.encode()),
                "HookParameterValue": to_hex(v),
            }
        }
        for n, v in values.items()
    ]


def set_hook(
    code: bytes, namespace: bytes, on: list[str], parameters: Mapping[str, bytes], **more: Any
) -> dict[str, Any]:
    """The transaction that puts `code` in an account's first place, firing `on` those types.

    Give every parameter that the Hook reads, empty if need be: one left out takes the value
    chosen by whoever first installed the same code, on any account.
    """
    hook = {
        "CreateCode": to_hex(code),
        "Flags": _OVERRIDE,
        "HookApiVersion": 0,
        "HookNamespace": to_hex(namespace),
        "HookOn": hook_on(*on),
        **({"HookParameters": hook_parameters(parameters)} if parameters else {}),
    }
    return {"TransactionType": "SetHook", "Hooks": [{"Hook": hook | more}]}

"""Reading a registry, and the transactions that its Hook understands."""

import asyncio
import struct
from typing import Any

from msgspec.structs import replace

from corral.ledgers.xahau import ids, installing
from corral.ledgers.xahau.addresses import ONE_ACCOUNT, account_id, address_of
from corral.ledgers.xahau.client import Client, unfunded
from corral.ledgers.xahau.hooks import compiled_hook, hook_parameters, set_hook
from corral.model.errors import CorralError
from corral.model.registry import Entry, Registry, Status

Tx = dict[str, Any]
NAMESPACE = ids.sha512_half(b"corral/registry")
_URI = b"corral:agent"
_VERSION = 1
_TERMS_KEY = b"C".rjust(32, b"\0")
_TERMS = struct.Struct(">BQ")
_ENTRY = struct.Struct(">B20sQI32sB20s")
_ON = ["Remit", "Invoke"]
_MASTER_DISABLED, _DISABLE_MASTER = 0x100000, 4


def token_id(agent: str) -> str:
    return ids.uritoken_id(agent, _URI)


def code() -> bytes:
    return compiled_hook("registry")


def install() -> Tx:
    return set_hook(code(), NAMESPACE, _ON, {})


def open_with(fee: int) -> Tx:
    return {
        "TransactionType": "Invoke",
        "HookParameters": hook_parameters({"FEE": fee.to_bytes(8)}),
    }


def make_permanent() -> list[Tx]:
    """The ledger wants another key first. Nobody has the one for this address."""
    return [
        {"TransactionType": "SetRegularKey", "RegularKey": ONE_ACCOUNT},
        {"TransactionType": "AccountSet", "SetFlag": _DISABLE_MASTER},
    ]


def register(registry: str, fee: int, owner: str, descriptor: str) -> Tx:
    """The ledger adds one owner reserve for the token, which stays with the registry."""
    about = {"ABOUT": descriptor.encode()} if descriptor else {}
    return {
        "TransactionType": "Remit",
        "Destination": registry,
        "Amounts": [{"AmountEntry": {"Amount": str(fee)}}],
        "MintURIToken": {"URI": ids.to_hex(_URI)},
        "HookParameters": hook_parameters({"OWNER": account_id(owner)} | about),
    }


def vouch(registry: str, agent: str, successor: str = "") -> Tx:
    """From the declared owner: it confirms the agent, and may name its successor."""
    given = {"AGENT": account_id(agent)} | ({"NEXT": account_id(successor)} if successor else {})
    parameters = hook_parameters(given)
    return {"TransactionType": "Invoke", "Destination": registry, "HookParameters": parameters}


def _entry(key: bytes, data: bytes) -> Entry | None:
    if any(key[:-20]) or len(data) < _ENTRY.size:
        return None
    version, owner, fee, ledger, token, status, successor = _ENTRY.unpack_from(data)
    agent = address_of(key[-20:])
    if version != _VERSION or status >= len(Status) or ids.to_hex(token) != token_id(agent):
        return None
    return Entry(
        agent=agent,
        owner=address_of(owner),
        fee=fee,
        ledger=ledger,
        token=ids.to_hex(token),
        status=list(Status)[status],
        successor=address_of(successor) if any(successor) else "",
        descriptor=data[_ENTRY.size :].decode(errors="replace"),
    )


async def runs_our_hook(client: Client, address: str) -> bool:
    entries = await client.entries(installing.evidence(address, "registry"))
    return installing.runs_alone(entries, "registry", NAMESPACE, ids.hook_on(*_ON))


async def is_open(client: Client, address: str) -> bool:
    return bool(await client.hook_state(address, NAMESPACE, _TERMS_KEY))


async def describe(client: Client, address: str) -> Registry:
    """Without its entries."""
    root, ours, terms, signers = await asyncio.gather(
        client.account(address),
        runs_our_hook(client, address),
        client.hook_state(address, NAMESPACE, _TERMS_KEY),
        client.entry(ids.signer_list_id(address)),
    )
    if not root:
        raise unfunded(address)
    if not ours or not terms or len(terms) != _TERMS.size or terms[0] != _VERSION:
        raise CorralError(
            "not_a_registry",
            f"{address} does not run Corral's Registry Hook on {client.network.label}. Check the "
            "address and the network.",
        )
    keyless = root.regular_key == ONE_ACCOUNT and not signers
    return Registry(
        network=client.network.name,
        address=address,
        fee=_TERMS.unpack(terms)[1],
        permanent=keyless and bool(root.flags & _MASTER_DISABLED),
    )


async def browse(client: Client, address: str) -> Registry:
    """Oldest entry first."""
    registry, state = await asyncio.gather(
        describe(client, address), client.namespace(address, NAMESPACE)
    )
    read = [_entry(key, data) for key, data in state.items() if key != _TERMS_KEY]
    entries = sorted(filter(None, read), key=lambda entry: (entry.ledger, entry.agent))
    return replace(registry, entries=tuple(entries), unreadable=len(read) - len(entries))


async def entry_of(client: Client, address: str, agent: str) -> Entry | None:
    data = await client.hook_state(address, NAMESPACE, account_id(agent))
    return _entry(account_id(agent), data) if data else None


async def holder(client: Client, agent: str) -> str:
    """The account that holds this agent's token, or nothing if there is no token."""
    token = await client.entry(token_id(agent))
    return str(token.get("Owner", "")) if token else ""

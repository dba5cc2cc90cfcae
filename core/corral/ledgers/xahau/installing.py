"""Putting one of Corral's Hooks on an account, and knowing it again there."""

from collections.abc import Sequence

from msgspec import Struct

from corral.ledgers.evm.rpc import read
from corral.ledgers.xahau import ids
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.hooks import compiled_hook, set_hook
from corral.ledgers.xahau.rpc import Json

DROPS_A_BYTE = 500  # of code, for whoever first installs it on a network
# Accounts keep the code that they were given. When a Hook changes, add its hash at the end.
RELEASED = {
    "commission": ("D05FFAC48BF8BD799AC0480813E9CC88FF14BA37B82CD22D68CC5C8C6DFA4244",),
    "persistence": ("E9D47B2CA3DAAC2FA76256D49B3AAA1D39348E98498A3EFF84BD3EBECBA561A4",),
    "registry": ("C2748444A3893EAAE0548A16E24C04B01947A2AB69FDC2344245249563147C28",),
    "treasury": ("A7E43842D5BFCED0CE01CF6EEF76755943586422FF7D8D72BA7DAB654F96753C",),
}
_HARMLESS = {"HookHash", "HookOn", "HookNamespace", "HookParameters", "HookApiVersion", "Flags"}
_NARROWING = {"HookCanEmit", "HookName"}  # an account inherits these from the code's first user


class _Hooks(Struct):
    Hooks: list[dict[str, Json]] = []


async def installation(client: Client, name: str, namespace: bytes, on: str) -> tuple[Json, int]:
    """The transaction, and its fee for code. `on` is the HookOn field."""
    code = compiled_hook(name)
    tx, digest = set_hook(code, namespace, [], {}, HookOn=on), ids.hook_hash(code)
    if not await client.entry(ids.hook_definition_id(digest)):
        return tx, DROPS_A_BYTE * len(code)
    hook = tx["Hooks"][0]["Hook"]
    del hook["CreateCode"], hook["HookApiVersion"]
    hook["HookHash"] = digest
    return tx, 0


def evidence(address: str, *names: str) -> list[str]:
    """The ledger entries that `runs_alone` judges by. They can all be read at once."""
    digests = (digest for name in names for digest in RELEASED[name])
    return [ids.hooks_id(address), *map(ids.hook_definition_id, digests)]


def runs_alone(entries: Sequence[Json | None], name: str, namespace: bytes, on: str) -> bool:
    """Whether the account has a release of this Hook, as Corral installs it, and no other.

    Another Hook or a grant could write the same state. Any setting that is not known to be
    harmless counts against it, since amendments add ways to keep a Hook from firing or paying.
    """
    hooks, *definitions = entries
    places = [hook for place in read(hooks or {}, _Hooks).Hooks for hook in place.values() if hook]
    if len(places) != 1 or (own := places[0]).get("HookHash") not in RELEASED[name]:
        return False
    shared = next((d for d in definitions if d and d.get("HookHash") == own["HookHash"]), {})
    settings = shared | own  # an account keeps only those that differ from the first user's
    return (
        (settings.get("HookOn"), settings.get("HookNamespace")) == (on, ids.to_hex(namespace))
        and all(field in _HARMLESS or value == [] for field, value in own.items())
        and not shared.keys() & _NARROWING
    )

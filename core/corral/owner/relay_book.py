"""The owner's relays, sealed by this device's key so that requests arrive while locked."""

from functools import lru_cache

import msgspec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from corral.channel.relays import DEFAULT_NODE, is_relayed, leads_through, split_route
from corral.keys import box
from corral.keys.device import DeviceKeys
from corral.model.errors import CorralError
from corral.owner.store import Store
from corral.protocol.relays import LOGOS, Relay


def _key(device: DeviceKeys) -> bytes:
    return HKDF(SHA256(), 32, None, b"corral/relays/1").derive(device.noise_secret)


def read(store: Store, device: DeviceKeys) -> dict[str, Relay]:
    """By name. Empty for a new device key, which cannot open what the old one sealed."""
    sealed = store.fact("relays", bytes, b"")
    if sealed[:1] > box.VERSION:
        raise CorralError("data_too_new", "Your relays were saved by a newer Corral. Upgrade it.")
    return dict(_opened(sealed, _key(device)))


@lru_cache(1)  # so that a whole fleet's connections share one copy
def _opened(sealed: bytes, key: bytes) -> dict[str, Relay]:
    plain = box.unseal(key, sealed)
    return msgspec.json.decode(plain, type=dict[str, Relay]) if plain else {}


def write(store: Store, device: DeviceKeys, relays: dict[str, Relay]) -> None:
    store.save_fact("relays", box.seal(_key(device), msgspec.json.encode(relays)))


def relay_for(store: Store, device: DeviceKeys, route: str) -> Relay | None:
    """None for a direct route. A route alone never makes this computer log in anywhere."""
    if not is_relayed(route):
        return None
    for relay in read(store, device).values():
        if leads_through(route, relay):
            return relay
    if split_route(route)[0] == [LOGOS]:
        message = (
            "That daemon is reached through Logos Messaging. Add your own node first, with "
            f"`corral relay add logos {DEFAULT_NODE}`."
        )
        raise CorralError("unknown_relay", message)
    raise CorralError(
        "unknown_relay",
        "That daemon is reached through a relay that this computer does not know. Add it with "
        "`corral relay add`, giving its servers as the daemon has them.",
        ", ".join(split_route(route)[0]),
    )

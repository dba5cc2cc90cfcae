"""What is asked of providers. Every one of them can read it, so it holds nothing secret."""

import math
from decimal import Decimal

import msgspec

from corral.hosts import container

SERVICE = "agent"
CPUS, MEMORY_GIB, DISK_GIB = 1, 2, 8


def sdl(image: str, authority: bytes, placement: str, most_per_block: Decimal) -> str:
    """In JSON, which is YAML. The home is a persistent volume: a restart keeps the signer."""
    home = {"persistent": True, "class": "beta3"}
    resources = {
        "cpu": {"units": CPUS},
        "memory": {"size": f"{MEMORY_GIB}Gi"},
        "storage": [
            {"size": "1Gi"},
            {"name": "home", "size": f"{DISK_GIB}Gi", "attributes": home},
        ],
    }
    service = {
        "image": container.pinned_image(image),
        "args": container.arguments(authority),
        # Any port but 80 is forwarded as plain TCP, past the ingress and its time limits.
        "expose": [{"port": container.PORT, "as": container.PORT, "to": [{"global": True}]}],
        "params": {"storage": {"home": {"mount": container.HOME}}},
    }
    price = {"denom": "uact", "amount": max(1, math.ceil(most_per_block))}
    document = {
        "version": "2.0",
        "services": {SERVICE: service},
        "profiles": {
            "compute": {SERVICE: {"resources": resources}},
            "placement": {placement: {"pricing": {SERVICE: price}}},
        },
        "deployment": {SERVICE: {placement: {"profile": SERVICE, "count": 1}}},
    }
    return msgspec.json.encode(document).decode()

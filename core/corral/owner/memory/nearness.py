"""Whether a store is on an agent's own machine, and so would be lost with it."""

import asyncio
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from corral.hosts.sandbox import is_sandbox
from corral.model.stores import StoreSpec
from corral.owner.records import Agent

HERE = "localhost"
_LOOK_UP_SECONDS = 5


def machine(address: str) -> str:
    """The host in a URL or in `user@host:port`, with one name for this computer."""
    host = ""
    with suppress(ValueError):
        host = urlsplit(address if "://" in address else f"//{address}").hostname or ""
        if (number := ipaddress.ip_address(host)).is_loopback or number.is_unspecified:
            return HERE
    return HERE if address == "local" else host.rstrip(".")


def machine_of(spec: StoreSpec) -> str:
    return machine(spec.endpoint if spec.kind == "s3" else spec.location)


async def is_beside(spec: StoreSpec, agent: Agent) -> bool:
    """Only asked of Logos Storage, whose node is easily taken for a network."""
    address = agent.place.host if agent.place else agent.route
    if spec.kind != "codex" or is_sandbox(address):
        return False
    return bool(await _aliases(machine_of(spec)) & await _aliases(machine(address)))


async def _aliases(host: str) -> set[str]:
    found = {host}
    with suppress(OSError, UnicodeError):  # a timeout too
        async with asyncio.timeout(_LOOK_UP_SECONDS):
            for *_, (number, *_) in await asyncio.get_running_loop().getaddrinfo(host, None):
                found.add(machine(f"[{number}]" if ":" in str(number) else str(number)))
    return found

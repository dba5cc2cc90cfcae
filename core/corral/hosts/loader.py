"""From what the owner typed to a host."""

import sys
from collections.abc import Callable
from contextlib import aclosing
from typing import Protocol, cast

from msgspec import Struct

from corral.channel.ssh_client import SshTarget, Trust
from corral.hosts.interface import AskSecret, Host
from corral.hosts.leasing import Landlord, LeasedHost, Market, Tenant
from corral.hosts.linux import LinuxHost
from corral.hosts.sandbox import SandboxHost, is_sandbox
from corral.hosts.shells import LocalShell, SshShell
from corral.model.errors import CorralError
from corral.tasks import imported


class Prompts(Struct, frozen=True):
    """How a host asks the owner. Where one is missing, the answer is no."""

    trust: Trust | None = None  # an unknown host key
    secret: AskSecret | None = None  # the password for sudo


Opener = Callable[[str, str], aclosing[Host]]  # from an address and a Python


class _Adapter(Protocol):
    def open_market(self, tenant: Tenant) -> Market: ...

    def open_host(self, address: str, tenant: Tenant) -> LeasedHost: ...


async def _adapter(landlord: Landlord) -> _Adapter:
    """Each brings libraries that are slow to import."""
    name = f"corral.hosts.{landlord.name}"
    return cast(_Adapter, await imported(name))


async def open_market(landlord: Landlord, tenant: Tenant) -> Market:
    return (await _adapter(landlord)).open_market(tenant)


async def open_leased(landlord: Landlord, address: str, tenant: Tenant) -> LeasedHost:
    return (await _adapter(landlord)).open_host(address, tenant)


def open_host(address: str, prompts: Prompts, python: str = "") -> aclosing[Host]:
    """One that is not leased, for `async with`. Nothing is contacted until it is first used."""
    if python and not (python.startswith("/") and python.isprintable()):
        raise CorralError("no_python", "Give that Python's whole path, such as /usr/bin/python3.")
    if is_sandbox(address):
        return aclosing(SandboxHost(address))
    if address.strip().lower() != "local":
        shell = SshShell(SshTarget.parse(address), prompts.trust)
        return aclosing(LinuxHost(shell, prompts.secret, python))
    if sys.platform != "linux":
        raise CorralError("not_linux", "Agents run on Linux. Deploy to a server, as user@host.")
    return aclosing(LinuxHost(LocalShell(), prompts.secret, python))

"""From what the owner typed to a host."""

import sys
from collections.abc import Callable
from contextlib import aclosing

from msgspec import Struct

from corral.channel.ssh_client import SshTarget, Trust
from corral.hosts.interface import AskSecret, Host
from corral.hosts.linux import LinuxHost
from corral.hosts.sandbox import SandboxHost, is_sandbox
from corral.hosts.shells import LocalShell, SshShell
from corral.model.errors import CorralError


class Prompts(Struct, frozen=True):
    """How a host asks the owner. Where one is missing, the answer is no."""

    trust: Trust | None = None  # an unknown host key
    secret: AskSecret | None = None  # the password for sudo


Opener = Callable[[str, str], aclosing[Host]]  # from an address and a Python


def open_host(address: str, prompts: Prompts, python: str = "") -> aclosing[Host]:
    """For `async with`. Nothing is contacted until the host is first used."""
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

"""Logging in to a host the way that the owner's own `ssh` would."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from corral.channel.carrier import HOST, bad_route
from corral.model.errors import CorralError
from corral.tasks import imported

if TYPE_CHECKING:
    import asyncssh

Trust = Callable[[str, str], Awaitable[bool]]  # host, fingerprint

_MAX_FORWARDED_PATH = 107  # bytes that sshd on Linux can dial
# Targets also come out of pairing codes, and ~/.ssh/config can put their parts into a command
# line. So no part starts with a hyphen or holds anything that a shell or a % token would read.
_TARGET = re.compile(
    r"(?:ssh://)?(?:(?P<user>\w[\w.@-]{0,63})@)?"
    rf"(?P<host>{HOST})(?::(?P<port>\d{{1,5}}))?/?",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class SshTarget:
    """`host` may be an alias. What is None is left to ~/.ssh/config."""

    host: str
    user: str | None = None
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _TARGET.fullmatch(text.strip())
        if not match or not 0 < int(match["port"] or 22) < 65536:
            raise CorralError(
                "bad_host",
                "That is not an SSH host. Write it as user@host, user@host:port or a name from "
                "~/.ssh/config, with no password or path.",
            )
        port = int(match["port"]) if match["port"] else None
        return cls(match["host"].strip("[]"), match["user"], port)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return (
            (f"{self.user}@" if self.user else "") + host + (f":{self.port}" if self.port else "")
        )

    def route(self, socket_path: str | PurePath) -> str:
        """To the daemon whose socket has that absolute path on this host."""
        if len(str(socket_path).encode()) > _MAX_FORWARDED_PATH:
            raise bad_route(
                f"leads to a socket whose path is over {_MAX_FORWARDED_PATH} bytes, which sshd "
                "cannot reach; give the daemon a home with a shorter path"
            )
        return f"ssh://{self}{quote(str(socket_path))}"


async def connect(
    target: SshTarget, *, trust: Trust | None = None
) -> "asyncssh.SSHClientConnection":
    """Honours ~/.ssh/config, the SSH agent and known hosts, and never forwards the agent.

    An unknown host key is refused unless `trust` says yes, and is then added to known_hosts. A
    changed one is always refused.

    Fails with unknown_host_key, host_key_changed, ssh_denied, ssh_config or unreachable.
    """
    await imported("corral.channel.ssh_login")
    from corral.channel.ssh_login import log_in

    return await log_in(target, trust)

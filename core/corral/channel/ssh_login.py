"""The half of `ssh_client.connect` that needs asyncssh, which is slow to import."""

import asyncio
from pathlib import Path
from typing import Any, cast

import asyncssh

from corral.channel.ssh_client import SshTarget, Trust
from corral.model.errors import CorralError

_TIMEOUT = 20
_KEEPALIVE = 5  # seconds; three unanswered ones end the connection


class _HostCheck(asyncssh.SSHClient):
    """Looks the host up in the known-hosts files, and remembers why a key was refused."""

    def __init__(self, target: SshTarget) -> None:
        config = asyncssh.SSHClientConnectionOptions(**_where(target), client_keys=None).config
        own = cast(list[str], config.get("UserKnownHostsFile") or ["~/.ssh/known_hosts"])
        shared = cast(list[str], config.get("GlobalKnownHostsFile", ["/etc/ssh/ssh_known_hosts"]))
        files = [Path(name).expanduser() for name in own + shared]
        self.file = files[0]
        self._hosts = asyncssh.import_known_hosts(
            "\n".join(file.read_text("utf-8", "replace") for file in files if file.is_file())
        )
        self.name = target.host
        self.known = False
        self.offered: asyncssh.SSHKey | None = None

    def look_up(self, host: str, address: str, port: int | None) -> Any:
        self.name = f"[{host}]:{port}" if port else host
        # By this very name: a key for another port of the host says nothing against this one.
        self.known = bool(self._hosts.match(self.name, "", None)[0])
        return self._hosts.match(host, address, port)

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        self.offered = key
        return False

    def remember(self, key: asyncssh.SSHKey) -> None:
        line = f"{self.name} {key.export_public_key().decode().strip()}\n"
        self._hosts.load(line)
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        unfinished = self.file.is_file() and self.file.read_bytes()[-1:] not in (b"", b"\n")
        with self.file.open("a", encoding="utf-8") as file:
            file.write("\n" + line if unfinished else line)


def _where(target: SshTarget) -> dict[str, Any]:
    return {"host": target.host, "port": target.port or (), "username": target.user or ()}


async def log_in(target: SshTarget, trust: Trust | None) -> asyncssh.SSHClientConnection:
    try:
        check = await asyncio.to_thread(_HostCheck, target)
    except (OSError, ValueError) as error:
        raise _bad_config(error) from None
    try:
        return await _attempt(target, check)
    except CorralError as error:
        key = check.offered
        if error.code != "unknown_host_key" or not key or not trust:
            raise
        if not await trust(check.name, key.get_fingerprint()):
            raise
    try:
        await asyncio.to_thread(check.remember, key)
    except OSError as error:
        raise _bad_config(error) from None
    return await _attempt(target, check)


async def _attempt(target: SshTarget, check: _HostCheck) -> asyncssh.SSHClientConnection:
    """It asks for no secret: the link has to come back by itself, with nobody there."""
    try:
        return await asyncssh.connect(
            **_where(target),
            client_factory=lambda: check,
            known_hosts=check.look_up,
            agent_forwarding=False,
            x11_forwarding=False,
            request_pty="auto",
            connect_timeout=_TIMEOUT,
            keepalive_interval=_KEEPALIVE,
            keepalive_count_max=3,
        )
    except asyncssh.HostKeyNotVerifiable as error:
        raise _refused_key(target, check, error) from None
    except (asyncssh.PermissionDenied, asyncssh.KeyEncryptionError):
        raise CorralError(
            "ssh_denied",
            f"{target} refused the login. Check the user name, and that your key is authorised "
            f"there and is in your SSH agent: `ssh` should get in without asking for anything.",
        ) from None
    except (OSError, asyncssh.Error) as error:
        if isinstance(error, FileNotFoundError):
            raise _bad_config(error) from None
        # A host that has only keys of other types than the known one fails this early.
        if check.known and "host key" in str(error):
            raise _refused_key(target, check, error) from None
        raise CorralError(
            "unreachable",
            f"Could not reach {target} over SSH. Check the name and port, and that it is on.",
            str(error)[:200],
        ) from None
    except ValueError as error:
        raise _bad_config(error) from None


def _refused_key(target: SshTarget, check: _HostCheck, error: Exception) -> CorralError:
    if check.known:
        return CorralError(
            "host_key_changed",
            f"The host key of {target} is not the one in your known hosts, so nothing was sent. "
            "Someone may be in between. If you know that the host was reinstalled, run "
            f"`ssh-keygen -R '{check.name}'` and try again.",
        )
    return CorralError(
        "unknown_host_key",
        f"The host key of {target}, or of a jump host on the way, is not trusted, so nothing was "
        "sent. Log in once with `ssh`, compare the fingerprint and accept it.",
        check.offered.get_fingerprint() if check.offered else str(error)[:200],
    )


def _bad_config(error: Exception) -> CorralError:
    return CorralError(
        "ssh_config",
        "Your SSH settings, keys or known hosts could not be used. Check the files in ~/.ssh.",
        str(error)[:200],
    )

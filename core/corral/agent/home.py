"""A daemon's folder, and the keys that are born in it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from corral.channel.session import new_secret
from corral.keys.evm import EvmKey
from corral.keys.files import write_private
from corral.model.errors import CorralError
from corral.protocol.local import SOCKET_NAME, SOUL_NAME, STATE_NAME, WORKSPACE_NAME

_VERSION = 1


class _Versioned(msgspec.Struct):
    version: int


class Identity(_Versioned):
    noise_secret: bytes
    signer_secret: bytes
    signer: str  # kept, because working it out takes a slow import

    def __repr__(self) -> str:
        return f"Identity({self.signer})"


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = path / STATE_NAME  # the daemon's alone
        self.workspace = path / WORKSPACE_NAME  # the harness's: the daemon opens nothing in it
        self.soul = path / SOUL_NAME  # a copy, for the harness to read
        self.socket = path / SOCKET_NAME

    def prepare(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.state.mkdir(mode=0o700, exist_ok=True)
            self.workspace.mkdir(exist_ok=True)
        except OSError as error:
            raise CorralError(
                "storage",
                f"The daemon cannot keep its data in {self.path}: {error.strerror}. Set "
                "CORRAL_AGENT_HOME to a folder that this user can write to.",
            ) from None

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Two daemons in one home would share a signer and fight over its nonces."""
        import fcntl

        with (self.state / "daemon.lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise CorralError(
                    "already_running",
                    f"A daemon already runs in {self.path}. Use that one, or set "
                    "CORRAL_AGENT_HOME to another folder.",
                ) from None
            yield

    def identity(self, derived: tuple[bytes, bytes] | None = None) -> Identity:
        """Made on first use, and never replaced. `derived` are the secrets that it must have."""
        file = self.state / "identity.json"
        if not file.exists():
            noise, secret = derived or (new_secret(), EvmKey.generate().secret)
            new = Identity(_VERSION, noise, secret, EvmKey(secret).address)
            with suppress(FileExistsError):
                write_private(file, msgspec.json.encode(new), replace=False)
        data = file.read_bytes()
        try:
            if msgspec.json.decode(data, type=_Versioned).version > _VERSION:
                raise CorralError(
                    "data_too_new", f"{file} was written by a newer Corral. Upgrade to open it."
                )
            identity = msgspec.json.decode(data, type=Identity)
        except ValueError:
            raise CorralError(
                "identity_damaged",
                f"{file} is damaged and has been left as it is. The wallet's funds are safe: the "
                "owner can still withdraw them. Put the file back from a copy, or use a new home.",
            ) from None
        if derived and derived != (identity.noise_secret, identity.signer_secret):
            message = f"The keys in {self.path} were not derived in this enclave. Use a new home."
            raise CorralError("foreign_keys", message)
        return identity

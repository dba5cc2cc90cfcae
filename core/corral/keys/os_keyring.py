"""The operating system's keyring, which may be absent, locked, broken or hung.

Every call returns in bounded time, and every failure is `keyring_unavailable`.
"""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Literal, TypeVar, get_args

import msgspec

from corral.model.errors import CorralError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

QUICK_SECONDS = 3.0  # where Corral can do without the keyring
PATIENT_SECONDS = 30.0  # where it cannot: time for the owner to answer the system's prompt

_SERVICE = "Corral"

# Only the systems' own stores count. Plug-ins may keep secrets in a plain file, or nowhere.
Backend = Literal[
    "keyring.backends.SecretService.Keyring",
    "keyring.backends.libsecret.Keyring",
    "keyring.backends.kwallet.DBusKeyring",
    "keyring.backends.macOS.Keyring",
    "keyring.backends.Windows.WinVaultKeyring",
]

T = TypeVar("T")


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Where a secret is kept. Naming the backend spares each read the search for one."""

    backend: Backend
    name: str


def available() -> bool:
    try:
        _bounded(lambda: _load(_detect()).get_password(_SERVICE, "probe"), needed=False)
    except CorralError:
        return False
    return True


def store(name: str, secret: bytes, *, needed: bool, backend: Backend | None = None) -> Entry:
    """Keep a secret, and read it back before trusting that it was kept."""

    def work() -> Entry:
        entry = Entry(backend or _detect(), name)
        _load(entry.backend).set_password(_SERVICE, name, secret.hex())
        if _read(entry, prompt=needed) != secret:
            raise LookupError
        return entry

    return _bounded(work, needed=needed)


def fetch(entry: Entry, *, needed: bool) -> bytes | None:
    """The secret, or None when the keyring answers that it has none."""
    return _bounded(lambda: _read(entry, prompt=needed), needed=needed)


def discard(entry: Entry) -> None:
    """Remove an entry that no vault names any more, if the keyring lets us."""
    with suppress(CorralError):
        _bounded(lambda: _load(entry.backend).delete_password(_SERVICE, entry.name), needed=False)


def _detect() -> Backend:
    import keyring

    chosen = keyring.get_keyring()
    # With several at hand keyring chains them, and a chain would fall through to a plain file.
    for candidate in getattr(chosen, "backends", [chosen]):
        name = f"{type(candidate).__module__}.{type(candidate).__name__}"
        if name in get_args(Backend):
            return name  # type: ignore[return-value]
    raise LookupError


def _load(backend: Backend) -> "KeyringBackend":
    from keyring.core import load_keyring

    return load_keyring(backend)


def _read(entry: Entry, *, prompt: bool) -> bytes | None:
    if entry.backend == "keyring.backends.SecretService.Keyring" and not prompt:
        return _read_secret_service(entry.name)
    text = _load(entry.backend).get_password(_SERVICE, entry.name)
    return None if text is None else bytes.fromhex(text)


def _read_secret_service(name: str) -> bytes | None:
    """Every CLI command comes here. `keyring` is slow to import, and prompts when locked."""
    import secretstorage

    with closing(secretstorage.dbus_init()) as bus:
        for item in secretstorage.search_items(bus, {"service": _SERVICE, "username": name}):
            return bytes.fromhex(item.get_secret().decode())
    return None


def _bounded(work: Callable[[], T], *, needed: bool) -> T:
    results: list[T] = []
    failures: list[str] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:  # each backend has its own; its text might quote the secret
            failures.append(type(error).__name__)

    # A daemon thread, so that a keyring that never answers cannot keep the program from exiting.
    thread = threading.Thread(target=run, name="keyring", daemon=True)
    thread.start()
    thread.join(PATIENT_SECONDS if needed else QUICK_SECONDS)
    if results:
        return results[0]
    raise CorralError(
        "keyring_unavailable",
        "The system keyring is missing, locked or not answering. Unlock it and try again, "
        "or use your recovery words with a passphrase instead.",
        failures[0] if failures else "timed out",
    )

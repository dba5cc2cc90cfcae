"""The owner's words and this device's keys at rest. Every method blocks; see docs/keys.md.

The words are sealed by a key from the passphrase or from the OS keyring. The device keys are
sealed by a key derived from the words, of which the keyring, where there is one, keeps a copy.
A watcher's vault has no words: there that key is random, and is sealed in their place.
"""

import hashlib
import os
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from msgspec.structs import replace

from corral.keys import box, lineage, os_keyring, vault_file
from corral.keys.device import DeviceKeys, certify, read_certificate
from corral.keys.evm import EvmKey
from corral.keys.files import write_private
from corral.keys.os_keyring import Entry
from corral.keys.owner import OwnerKeys
from corral.keys.vault_file import CHEAP_COST, FULL_COST, Cost, Sealing, VaultFile
from corral.model.errors import CorralError

MIN_PASSPHRASE = 8
MAX_PASSPHRASE = 1024
_KEY = 32  # a keyring entry is the device's sealing key, then that of the words if it has it


def keyring_available() -> bool:
    """Whether a secure OS keyring answers right now."""
    return os_keyring.available()


class Vault:
    def __init__(self, home: Path) -> None:
        self.path = home / "vault.json"
        self._entry_lost = False

    @property
    def exists(self) -> bool:
        return self.path.exists()

    @property
    def sealing(self) -> Sealing:
        return self._load().sealing

    @property
    def owner_address(self) -> str:
        """For display and lookups. Only `unlock` proves that nobody has rewritten it."""
        return self._load().owner

    @property
    def has_words(self) -> bool:
        return self._load().has_words

    def create(
        self, words: str, passphrase: str | None, *, cheap: bool = False, use_keyring: bool = True
    ) -> OwnerKeys:
        """Seal the words by `passphrase`, or with None by the OS keyring alone."""
        _check_new(passphrase, use_keyring)
        owner = _owner(words)
        with self._writing():
            if self.exists:
                raise CorralError(
                    "vault_exists",
                    f"There is already a vault at {self.path}, and it was left as it is. "
                    "Unlock it, or set CORRAL_HOME to another folder.",
                )
            cost = CHEAP_COST if cheap else FULL_COST
            self._save(owner, _new_device(owner), passphrase, cost, use_keyring, overwrite=False)
        return owner

    def keep_device(self, device: DeviceKeys, owner_address: str, passphrase: str | None) -> None:
        """Make this a watcher's vault. It never takes the place of one that may hold words."""
        _check_new(passphrase, use_keyring=True)
        with self._writing():
            old = self._load() if self.exists else None
            overwrite = bool(old and not old.has_words)
            self._save(owner_address, device, passphrase, FULL_COST, True, overwrite=overwrite)
            self._discard(old.entry if old else None)

    def destroy(self) -> None:
        """Remove a watcher's vault, and its entry in the keyring."""
        with self._writing():
            if not (vault := self._load()).has_words:
                self.path.unlink()
                self._discard(vault.entry)

    def unlock(self, passphrase: str | None) -> tuple[OwnerKeys | None, DeviceKeys]:
        """A watcher's vault gives no owner's keys."""
        vault = self._load()
        owner, device, key = _open(vault, passphrase)
        if owner:
            lineage.load(self.path.parent, owner)
        if self._entry_lost and vault.entry and vault.sealing == "passphrase":
            self._entry_lost = False
            with suppress(CorralError):
                os_keyring.store(vault.entry.name, key, needed=False, backend=vault.entry.backend)
        return owner, device

    def device(self) -> DeviceKeys | None:
        """The device keys without unlocking, or None if the keyring cannot supply them.

        If the keyring has lost their key, the next `unlock` by passphrase puts it back.
        """
        try:
            vault = self._load()
            if vault.entry is None:
                return None
            secret = os_keyring.fetch(vault.entry, needed=False)
        except CorralError:
            return None
        device = None
        if secret and len(secret) >= _KEY:
            device = _open_device(secret[:_KEY], vault.device, vault.owner)
        self._entry_lost = device is None
        return device

    def change_passphrase(self, old: str | None, new: str | None) -> None:
        """None stands for the keyring. After a crash, either `old` or `new` opens the vault."""
        with self._writing():
            vault = self._load()
            _check_new(new, vault.use_keyring)
            owner, device, _ = _open(vault, old)
            self._save(owner or vault.owner, device, new, vault.cost, vault.use_keyring)
            self._discard(vault.entry)

    def move(self, new: OwnerKeys, passphrase: str | None) -> None:
        """Put new words in place of the present ones, and have them certify this device."""
        with self._writing():
            vault = self._load()
            _, device, _ = _open(vault, passphrase)
            name = read_certificate(device.certificate).name
            device.certificate = certify(new, bytes.fromhex(device.id), device.evm.address, name)
            self._save(new, device, passphrase, vault.cost, vault.use_keyring)
            self._discard(vault.entry)

    def reseal(
        self, words: str, passphrase: str | None, held: DeviceKeys | None = None
    ) -> OwnerKeys:
        """Seal the vault anew from the words, keeping the old file and, if intact, the device.

        The words do not open a watcher's device keys, so those are kept only if `held`.
        """
        owner = _owner(words)
        with self._writing():
            data = vault_file.read(self.path)
            try:
                old_entry = vault_file.decode(data).entry
            except CorralError as error:
                if error.code != "vault_damaged":
                    raise
                old_entry = None
            remains = vault_file.salvage(data)
            _check_new(passphrase, remains.use_keyring)
            address = owner.evm.address
            if remains.owner not in ("", address):
                raise CorralError(
                    "wrong_words",
                    f"These words belong to {address}, but this vault belongs to "
                    f"{remains.owner}. Nothing was changed. Enter the vault's own words.",
                )
            device = _open_device(_device_key(owner, remains.device_salt), remains.device, address)
            if held and read_certificate(held.certificate).authority == owner.authority_public:
                device = device or held
            stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
            write_private(self.path.with_name(f"vault-{stamp}.old"), self.path.read_bytes())
            # Nothing vouches for the old file's cost, so it is not carried over.
            self._save(
                owner, device or _new_device(owner), passphrase, FULL_COST, remains.use_keyring
            )
            self._discard(old_entry)
        return owner

    def _load(self) -> VaultFile:
        return vault_file.decode(vault_file.read(self.path))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        from filelock import FileLock  # slow to import

        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.path.with_suffix(".lock"), timeout=120, mode=0o600):
                yield
        except OSError as error:
            raise CorralError(
                "vault_not_saved",
                f"The vault at {self.path} could not be saved. Check that the disk has room and "
                "that the folder is yours, then try again.",
                error.strerror or "",
            ) from None

    def _save(
        self,
        owner: OwnerKeys | str,
        device: DeviceKeys,
        passphrase: str | None,
        cost: Cost,
        use_keyring: bool,
        *,
        overwrite: bool = True,
    ) -> None:
        """Each save has a keyring entry of its own, so the old file opens until it is replaced.

        For a watcher, `owner` is only the address.
        """
        salt, device_salt = os.urandom(16), os.urandom(16).hex()
        if isinstance(owner, str):
            address, device_key = owner, os.urandom(_KEY)
            content = device_key
        else:
            address, device_key = owner.evm.address, _device_key(owner, device_salt)
            content = owner.words.encode()
        name = self._entry_prefix() + os.urandom(8).hex()
        entry = None
        if passphrase is None:
            words_key = os.urandom(_KEY)
            entry = os_keyring.store(name, device_key + words_key, needed=True)
        else:
            words_key = _stretch(passphrase, salt, cost)
            if use_keyring:
                with suppress(CorralError):
                    entry = os_keyring.store(name, device_key, needed=False)
        secrets = msgspec.json.encode((device.noise_secret, device.evm.secret, device.certificate))
        vault = VaultFile(
            version=1,
            owner=address,
            use_keyring=use_keyring,
            sealing="keyring" if passphrase is None else "passphrase",
            cost=cost,
            salt=salt,
            entry=entry,
            device_salt=device_salt,
            device=box.seal(device_key, secrets, address.encode()),
            watcher=isinstance(owner, str) or msgspec.UNSET,
        )
        vault = replace(vault, words=box.seal(words_key, content, vault.header))
        write_private(self.path, vault_file.encode(vault), replace=overwrite)

    def _entry_prefix(self) -> str:
        return hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()[:16] + "-"

    def _discard(self, entry: Entry | None) -> None:
        # A copied home names the entry of its original, which still needs it.
        if entry and entry.name.startswith(self._entry_prefix()):
            os_keyring.discard(entry)


def _owner(words: str) -> OwnerKeys:
    from corral.keys.words import parse_words  # only writers need the word list

    return OwnerKeys(parse_words(words))


def _new_device(owner: OwnerKeys) -> DeviceKeys:
    import platform

    return DeviceKeys.generate(owner, platform.node())


def _check_new(passphrase: str | None, use_keyring: bool) -> None:
    if passphrase is None:
        if not use_keyring:
            raise CorralError(
                "keyring_unavailable",
                "This vault does not use the system keyring. Choose a passphrase.",
            )
    elif len(passphrase) > MAX_PASSPHRASE:
        raise CorralError(
            "long_passphrase", f"Choose a passphrase of at most {MAX_PASSPHRASE} characters."
        )
    elif len(unicodedata.normalize("NFKC", passphrase)) < MIN_PASSPHRASE:
        raise CorralError(
            "weak_passphrase",
            f"That passphrase is too short. Choose one of at least {MIN_PASSPHRASE} characters.",
        )


def _stretch(passphrase: str, salt: bytes, cost: Cost) -> bytes:
    password = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogatepass")
    kdf = Argon2id(
        salt=salt, length=_KEY, iterations=cost.passes, lanes=1, memory_cost=cost.memory_kib
    )
    try:
        return kdf.derive(password)
    except MemoryError:
        raise CorralError(
            "out_of_memory",
            f"The passphrase needs {cost.memory_kib // 1024} MiB of free memory. "
            "Close other programs and try again.",
        ) from None


def _open(vault: VaultFile, passphrase: str | None) -> tuple[OwnerKeys | None, DeviceKeys, bytes]:
    """The owner's keys if it has the words, the device's, and the key that seals those."""
    if vault.sealing == "keyring" and vault.entry:
        key = (os_keyring.fetch(vault.entry, needed=True) or b"")[_KEY:]
        refusal = CorralError(
            "keyring_unavailable",
            "The system keyring does not have this vault's key. Your money is not affected. "
            "Unlock the keyring and try again, or restore the vault from your 24 recovery words.",
        )
    elif passphrase:
        key = _stretch(passphrase[: MAX_PASSPHRASE * 4], vault.salt, vault.cost)
        refusal = CorralError(
            "wrong_passphrase",
            "That passphrase is wrong. Try again, or set a new one with your 24 recovery words.",
        )
    else:
        raise CorralError("passphrase_needed", "The vault is locked. Enter its passphrase.")
    words = box.unseal(key, vault.words, vault.header) if len(key) == _KEY else None
    if words is None:
        raise refusal
    owner = OwnerKeys(words.decode()) if vault.has_words else None
    device_key = _device_key(owner, vault.device_salt) if owner else words
    device = _open_device(device_key, vault.device, vault.owner)
    if device is None:
        raise vault_file.damaged()
    return owner, device, device_key


def _device_key(owner: OwnerKeys, device_salt: str) -> bytes:
    return owner.derive("device-seal", device_salt)


def _open_device(key: bytes, sealed: bytes, owner_address: str) -> DeviceKeys | None:
    data = box.unseal(key, sealed, owner_address.encode())
    if data is None:
        return None
    noise, evm, certificate = msgspec.json.decode(data, type=tuple[bytes, bytes, bytes])
    return DeviceKeys(noise, EvmKey(evm), certificate)

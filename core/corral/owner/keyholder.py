"""Which keys this process holds right now. Stretching and keyrings run on a thread."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from corral.keys.device import DeviceKeys
from corral.keys.owner import OwnerKeys
from corral.keys.vault import Vault
from corral.model.errors import CorralError

WATCHER = (
    "This computer does not hold your 24 words. It can watch, deny and freeze; for anything "
    "else, use the one that has them."
)


class KeyHolder:
    def __init__(self, home: Path) -> None:
        self.vault = Vault(home)
        self.owner: OwnerKeys | None = None
        # Stays at hand while locked, so that requests still arrive.
        self.device: DeviceKeys | None = None
        # Whether the vault has been opened. A watcher's then still gives no owner's keys.
        self.opened = False
        self.changing = False  # this process is putting new words in place
        self.listeners: list[Callable[[], None]] = []

    @property
    def exists(self) -> bool:
        return self.vault.exists

    @property
    def unlocked(self) -> bool:
        return self.owner is not None

    def need_owner(self) -> OwnerKeys:
        if not self.owner:
            if self.exists and not self.vault.has_words:
                raise CorralError("no_words", WATCHER)
            raise self._locked()
        return self.owner

    def need_device(self) -> DeviceKeys:
        if not self.device:
            raise self._locked()
        return self.device

    def _locked(self) -> CorralError:
        if not self.exists:
            return CorralError("no_vault", "There are no keys here yet. Run `corral init` first.")
        return CorralError("locked", "Corral is locked, so nothing was done. Unlock it first.")

    def _hold(self, owner: OwnerKeys | None, device: DeviceKeys | None) -> None:
        self.owner, self.device = owner, device
        for listener in list(self.listeners):
            listener()

    async def find_device(self) -> bool:
        """Take the device keys from the OS keyring, if it has them."""
        if not self.device and (device := await asyncio.to_thread(self.vault.device)):
            self._hold(self.owner, device)
        return self.device is not None

    async def create(self, words: str, passphrase: str | None) -> None:
        await asyncio.to_thread(self.vault.create, words, passphrase)
        await self.unlock(passphrase)

    async def unlock(self, passphrase: str | None) -> None:
        keys = await asyncio.to_thread(self.vault.unlock, passphrase)
        self.opened = True
        self._hold(*keys)

    async def join(self, device: DeviceKeys, owner_address: str, passphrase: str | None) -> None:
        await asyncio.to_thread(self.vault.keep_device, device, owner_address, passphrase)
        self.opened = True
        self._hold(None, device)

    async def reseal(self, words: str, passphrase: str | None) -> None:
        await asyncio.to_thread(self.vault.reseal, words, passphrase, self.device)
        await self.unlock(passphrase)

    async def change_passphrase(self, old: str | None, new: str | None) -> None:
        await asyncio.to_thread(self.vault.change_passphrase, old, new)

    def lock(self) -> None:
        self.opened = False
        self._hold(None, self.device)

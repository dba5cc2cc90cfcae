"""Changing the passphrase, and getting back in without it."""

import asyncio

from PySide6.QtCore import Slot
from shiboken6 import isValid

from corral.keys.vault import keyring_available
from corral.model.errors import CorralError
from corral_desktop.dialogs.base import Dialog
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, ViewModel


def new_passphrase(passphrase: str, repeated: str, by_keyring: bool) -> str | None:
    """What `Sealing.qml` was given, as the vault takes it."""
    if by_keyring:
        return None
    if passphrase != repeated:
        raise CorralError("passphrases_differ", tr("The two passphrases differ. Type them again."))
    return passphrase


def offer_keyring(model: ViewModel) -> None:
    """Show the keyring as a choice, once it has answered."""

    async def probe() -> None:
        if await asyncio.to_thread(keyring_available) and isValid(model):
            model.show(keyring=True)

    model.show(keyring=False)
    model.session.watch(probe())


class ChangePassphrase(Dialog):
    source = "dialogs/PassphraseDialog.qml"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.show(byKeyring=session.by_keyring)
        offer_keyring(self)

    @Slot(str, str, str, bool)
    def submit(self, old: str, passphrase: str, repeated: str, by_keyring: bool) -> None:
        async def work(_progress: Progress) -> str:
            new = new_passphrase(passphrase, repeated, by_keyring)
            await self.owner.keys.change_passphrase(old or None, new)
            await self.session.read_vault()
            return (
                tr("The system keyring now holds the key.")
                if by_keyring
                else tr("Passphrase changed.")
            )

        self.run(work, tr("Sealing your keys"))


class Reseal(Dialog):
    source = "dialogs/ResealDialog.qml"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.show(watcher=session.watcher)
        offer_keyring(self)

    @Slot(str, str, str, bool)
    def submit(self, words: str, passphrase: str, repeated: str, by_keyring: bool) -> None:
        async def work(_progress: Progress) -> None:
            keys, new = self.owner.keys, new_passphrase(passphrase, repeated, by_keyring)
            await (keys.reseal if keys.exists else keys.create)(words, new)
            await self.session.read_vault()
            self.close()

        self.run(work, tr("Sealing your keys"))

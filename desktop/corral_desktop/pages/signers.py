"""The settings' panels for stronger keys, and for what waits for their signatures."""

import time

from PySide6.QtCore import QObject, Slot

from corral.model.text import visible
from corral.owner import calls
from corral.owner.signers import book
from corral_desktop import wording
from corral_desktop.language import later, tr, trn
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, ViewModel

HAND = later("Hand wallets to it")
_NEW = tr("New wallets")


def _badge(signer: book.Signer) -> str:
    return (tr("New wallets on its network") if signer.chain_id else _NEW) * signer.for_new


async def _load() -> None:
    """What the dialogs import is slow."""
    from corral.tasks import imported  # the first frame is painted without asyncio

    for module in ("owner.signers.cosigning", "owner.signers.receiving", "keys.eth"):
        await imported(f"corral.{module}")


async def show_signing(session: Session, signing: book.Signing) -> None:
    await _load()
    if signing.typed.kind == "Call":
        await calls.load()
    from corral_desktop.dialogs.signatures import Signatures

    if not session.locked:
        Signatures(session, signing).open()


class Signers(ViewModel):
    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(session, parent)
        self.show(stillHeld=book.WORDS_STILL_HOLD)
        for signal in (session.dialogClosed, session.keysChanged, session.ticked):
            signal.connect(self.refresh_soon)
        session.touched.connect(self._on_touch)
        self.refresh()

    def _on_touch(self, topic: str) -> None:
        if topic == book.TOPIC:
            self.refresh_soon()

    def refresh(self) -> None:
        known, agents = book.signers(self.owner), self.session.agents
        owners = (
            [w.view.owner for a in agents.values() for w in a.wallets if w.view] if known else []
        )

        def entry(name: str, key: str, what: str, address: str, new: str) -> dict[str, object]:
            held = owners.count(address)
            return wording.entry(
                visible(name),
                f"{what}{address}\n" + trn("Owns {n} wallet", "Owns {n} wallets", held),
                key=key,
                badge=new,
                actions=(HAND,) + (later("Remove"),) * (not held and key != book.WORDS),
            )

        words_new = _NEW * (not any(each.for_new and not each.chain_id for each in known))
        keys = [
            entry(s.name, s.name, f"{book.KINDS[s.kind]} · ", s.address, _badge(s)) for s in known
        ]
        if keys:
            keys.insert(
                0, entry(tr("Your 24 words"), book.WORDS, "", self.session.address, words_new)
            )
        self.show(
            usable=not (self.session.locked or self.session.watcher),
            known=keys,
            waiting=[
                wording.entry(
                    f"{visible(agents[each.agent_id].name)}: {each.purpose}",
                    f"{visible(each.signer.name)} · {each.id} · "
                    + tr("expires in {time}", time=wording.roughly(each.lapses - time.time())),
                    key=each.id,
                    badge=each.tally,
                    tone="caution",
                    actions=(later("Open"),),
                )
                for each in book.waiting(self.owner)
                if each.agent_id in agents
            ],
        )

    def _open(self, form: str, *arguments: object) -> None:
        async def work(_progress: Progress) -> None:
            await _load()
            from corral_desktop.dialogs import signers

            getattr(signers, form)(self.session, *arguments)

        self.run(work)

    @Slot()
    def addHardware(self) -> None:
        self._open("add_hardware")

    @Slot()
    def addOffline(self) -> None:
        self._open("add_offline")

    @Slot()
    def addSafe(self) -> None:
        self._open("add_safe")

    @Slot()
    def sign(self) -> None:
        self._open("sign")

    @Slot(str, str)
    def act(self, action: str, name: str) -> None:
        self._open("hand" if action == HAND else "remove", name)

    @Slot(str)
    def openSigning(self, signing_id: str) -> None:
        self.run(lambda _progress: show_signing(self.session, book.find(self.owner, signing_id)))

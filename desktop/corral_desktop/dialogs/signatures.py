"""The two ends of a request for a signature: who passes it on, and who signs it."""

from pathlib import Path

from PySide6.QtCore import QTimer, Slot

from corral.model.text import visible
from corral.owner.signers import book, cosigning, reading, receiving
from corral.owner.signers.book import Signing
from corral.owner.signers.papers import Paper
from corral_desktop import wording
from corral_desktop.dialogs.base import Dialog
from corral_desktop.language import tr
from corral_desktop.pages.card import ARMING_MS
from corral_desktop.pages.card_text import TONES
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress


def _shown(read: reading.Reading) -> dict[str, object]:
    return {
        "headline": visible(read.headline),
        "rows": [{"label": visible(k), "text": visible(v, lines=True)} for k, v in read.rows],
        "warnings": [
            {
                "text": alert.text,
                "tone": TONES[alert.severity],
                "compare": wording.address(alert.compare),
            }
            for alert in read.alerts
        ],
    }


class Signatures(Dialog):
    source = "dialogs/SignaturesDialog.qml"

    def __init__(self, session: Session, signing: Signing) -> None:
        super().__init__(session)
        self._signing, self._over = signing, False

    def refresh(self) -> None:
        signing = self._signing
        name = visible(signing.signer.name)
        step = tr(
            "Nothing happens until it is signed. Take the file or the code to the computer that "
            "has the key, where Settings, Keys, Sign a request, shows it. Then add the signature "
            "here."
        )
        if signing.signer.kind == "safe":
            step = tr(
                "Nothing happens until it is signed. Take the file or the code to another of the "
                "Safe's owners, where Settings, Keys, Sign a request, shows it. Then add the "
                "signature here."
            )
        self.show(
            **_shown(reading.read(self.owner, signing.typed)),
            title=tr("Signatures for {name}: {tally}", name=name, tally=signing.tally),
            step=step,
            code=Paper.of(signing).code,
            path=str(Path.home() / f"corral-{signing.id}.json"),
            enough=signing.signed >= signing.needed,
            over=self._over,
        )

    @Slot(str)
    def save(self, path: str) -> None:
        with self.reporting():
            Paper.of(self._signing).save(Path(path.strip()).expanduser())
            self.report(tr("Saved as {strip}.", strip=visible(path.strip())))

    @Slot(str)
    def add(self, text: str) -> None:
        """Without a signature, it goes ahead with those that it has."""

        async def work(progress: Progress) -> str:
            signing = self._signing
            try:
                if signing.signed >= signing.needed and not text.strip():
                    received = await receiving.carry_out(self.owner, signing, progress)
                else:
                    received = await receiving.receive(self.owner, text, progress)
            finally:  # a signature stays when going ahead fails
                kept = (each for each in book.signings(self.owner) if each.id == signing.id)
                self._signing = next(kept, signing)
            self._signing, self._over = received.signing, received.done
            self.show(resultTone="ok" if received.done else "accent")
            return visible(received.summary)

        self.run(work, tr("Checking the signature"))

    @Slot()
    def drop(self) -> None:
        with self.reporting():
            self.report(receiving.drop(self.owner, self._signing))
            self._over = True
            self.refresh()


class Cosign(Dialog):
    source = "dialogs/CosignDialog.qml"

    def __init__(self, session: Session, review: cosigning.Review) -> None:
        super().__init__(session)
        self._review = review
        understood = " ".join(
            tr("I understand: {text}", text=alert.text) for alert in review.reading.severe
        )
        self.show(**_shown(review.reading), acknowledgement=understood, signature="", armed=False)
        self._arming = QTimer(self, singleShot=True, interval=ARMING_MS)
        self._arming.timeout.connect(self._arm)
        self._arming.start()

    @Slot()
    def _arm(self) -> None:
        self.show(armed=True)

    @Slot(bool)
    def sign(self, acknowledged: bool) -> None:
        async def work(progress: Progress) -> str:
            made = cosigning.sign(
                self.owner, self._review, acknowledged=acknowledged, progress=progress
            )
            self.show(signature=await made)
            return tr("Signed. Send this signature back to whoever asked.")

        self.run(work, tr("Signing"))

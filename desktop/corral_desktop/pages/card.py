"""The approval card: one request, and the guards between a look at it and a yes."""

from PySide6.QtCore import QObject, QTimer, Slot
from shiboken6 import isValid

from corral.model.spends import IN_FLIGHT, State
from corral.model.text import visible
from corral.owner import calls, cards, simulating
from corral.owner.card_alerts import Alert
from corral.owner.payees.entries import Entry
from corral.owner.records import Agent, Request
from corral.owner.signers import book
from corral_desktop import wording
from corral_desktop.language import tr
from corral_desktop.pages import card_text
from corral_desktop.pages.card_trial import Trial
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, ViewModel

ARMING_MS = 1500


class Card(ViewModel):
    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(session, parent)
        self._card: cards.Card | None = None
        self._request: Request | None = None
        self._judged: object = None  # what the owner has had time to look at
        self._acknowledged: list[Alert] = []
        self._unfolded = False
        self._loading = False
        self._waits: book.Signing | None = None
        self._trial = Trial(session, self._learned)
        self._armed = False
        self._arming = QTimer(self, singleShot=True, interval=ARMING_MS)
        self._arming.timeout.connect(self._arm)
        # By request, so that the progress or error of one never shows on another's card.
        self._approvals: dict[str, ViewModel] = {}
        session.requestChanged.connect(self._on_request)
        session.agentChanged.connect(self._on_agent)
        for signal in (session.settingsChanged, session.keysChanged, session.ticked):
            signal.connect(self.refresh_soon)
        self.refresh()

    def present(self, request: Request | None) -> None:
        if not (request and self._request and wording.key(request) == wording.key(self._request)):
            self._acknowledged, self._unfolded = [], False
        self._request = request
        self.refresh()

    def refresh(self) -> None:
        request, session = self._request, self.session
        if request and request.agent_id not in session.agents:
            request = None
        card = None
        if request:
            tried = self._trial.result(request)
            card = cards.card(self.owner, request, instant=True, simulation=tried)
        self._card = card
        self._trial.follow(
            card if card and not session.locked and simulating.possible(card) else None
        )
        if card and card.loading and session.has_device and not self._loading:
            self._loading = True
            session.watch(self._load())
        key = wording.key(request) if request else ""
        judged = card and (
            key,
            card.amount,
            card.rows,
            card.payee_name,
            card.alerts,
            bool(card.obstacle),
            session.locked,
        )
        if judged != self._judged:
            self._judged, self._armed = judged, False
            self._arming.start()
        work = self._approvals.get(key, self)
        pending = bool(request and request.state is State.PENDING)
        live = bool(request and request.live)
        severe = card.severe if card and not session.locked else []
        self._can_approve = bool(
            card
            and self._armed
            and not (card.obstacle or session.locked or session.watcher or work.busy)
            and severe in ([], self._acknowledged)
        )
        self.show(
            **card_text.describe(session, card, unfolded=self._unfolded),
            **self._signing(card if pending else None),
            key=key,
            work=work.view,
            pending=pending,
            live=live,
            over=bool(request and not live and request.state not in (State.PENDING, *IN_FLIGHT)),
            unfolded=self._unfolded,
            acknowledgement=" ".join(
                tr("I understand: {text}", text=alert.text) for alert in severe
            ),
            acknowledged=bool(severe) and severe == self._acknowledged,
            canApprove=self._can_approve,
            canDeny=pending and session.has_device and not work.busy,
            canCancel=live and session.has_device and not work.busy,
        )

    def _signing(self, card: cards.Card | None) -> dict[str, object]:
        """Who signs, where that is not the words."""
        signer = book.of(self.owner, card.wallet) if card and card.wallet else None
        self._waits = book.waiting_for(self.owner, card.request) if card and signer else None
        text = tr("Approving asks {name} to sign.", name=signer.name) if signer else ""
        if self._waits:
            text = tr(
                "Signatures for {name}: {tally}",
                name=self._waits.signer.name,
                tally=self._waits.tally,
            )
        return {
            "signing": visible(text),
            "collecting": bool(self._waits and not self.session.locked),
        }

    @Slot()
    def signatures(self) -> None:
        from corral_desktop.pages.signers import show_signing

        if self._waits:
            self.session.watch(show_signing(self.session, self._waits))

    async def _load(self) -> None:
        await calls.load()
        self._learned()

    def _learned(self) -> None:
        if isValid(self):  # a card in a dialog goes when that is closed
            self.refresh()

    def disarm(self) -> None:
        """The card has come into view afresh, so a click meant for something else must miss."""
        self._judged = None
        self.refresh()

    @Slot()
    def approve(self) -> None:
        if not (self._can_approve and (card := self._card)):
            return
        key, acknowledged = wording.key(card.request), bool(card.severe)

        async def approving(progress: Progress) -> None:
            from corral.owner import approvals

            try:
                await approvals.approve(
                    self.owner, card.request, acknowledged=acknowledged, progress=progress
                )
                self._approvals.pop(key).deleteLater()
                self.refresh()
            finally:
                self._judged = None
                self.refresh_soon()

        if key not in self._approvals:
            self._approvals[key] = ViewModel(self.session, self)
        self._approvals[key].run(approving, tr("Approving"))
        self.refresh()

    @Slot()
    def deny(self) -> None:
        from corral_desktop.dialogs import forms

        if self._card:
            forms.deny(self.session, self._card)

    @Slot()
    def cancel(self) -> None:
        from corral_desktop.dialogs import forms

        if self._card:
            forms.cancel(self.session, self._card)

    @Slot()
    def savePayee(self) -> None:
        from corral_desktop.dialogs import payee_forms

        if self._card:
            payment = self._card.payment
            payee_forms.save(self.session, Entry("", payment.to, payment.tag))

    @Slot(bool)
    def acknowledge(self, checked: bool) -> None:
        self._acknowledged = self._card.severe if self._card and checked else []
        self.refresh()

    @Slot()
    def unfold(self) -> None:
        self._unfolded = not self._unfolded
        self.refresh()

    def _arm(self) -> None:
        self._armed = True
        self.refresh()

    def _on_request(self, request: Request) -> None:
        key = wording.key(request)
        if not request.in_inbox and key in self._approvals and not self._approvals[key].busy:
            stale = self._approvals.pop(key)  # an error that events have overtaken
            stale.deleteLater()
        if shown := self._request:
            if key == wording.key(shown):
                self._request = request
            if shown.agent_id == request.agent_id:
                self.refresh_soon()

    def _on_agent(self, agent: Agent) -> None:
        if self._request and self._request.agent_id == agent.id:
            self.refresh_soon()

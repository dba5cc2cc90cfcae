"""One wallet's allow-list."""

from PySide6.QtCore import Slot

from corral.ledgers.xahau.addresses import parse_tag
from corral.model.networks import XAHAU
from corral.model.text import visible
from corral.owner.payees import allowing
from corral_desktop import wording
from corral_desktop.dialogs.base import Question
from corral_desktop.dialogs.listings import Listing
from corral_desktop.language import later, tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress


class AllowList(Listing):
    source = "dialogs/AllowListDialog.qml"

    def __init__(self, session: Session, agent_id: str, network: str) -> None:
        self._agent_id, self._network = agent_id, network
        self._name = visible(session.agents[agent_id].name)
        super().__init__(session, tr("Whom {name} may pay", name=self._name))
        tagged = self.owner.network(network).ledger == XAHAU
        self.show(known=False, on=False, tagged=tagged, effect=allowing.EFFECT, additions=0)
        self._additions = 0

    async def read(self) -> None:
        self._take(await allowing.read(self.owner, self._agent_id, self._network))

    def _take(self, current: allowing.AllowList) -> None:
        self._current = current
        entries = [
            wording.entry(
                visible(name) or tr("Not in your address book"),
                str(payee),
                key=str(payee),
                actions=(later("Remove"),),
            )
            for payee, name in current.payees
        ]
        self.show(known=True, on=current.on, text=current.summary, entries=entries)

    @Slot(str, str)
    def add(self, typed: str, tag: str) -> None:
        async def work(progress: Progress) -> str | None:
            number = parse_tag(tag) if tag.strip() else None
            if not (added := allowing.plan_adding(self.owner, self._current, [typed], number)):
                return tr("It is on the list already.")
            warnings = allowing.warnings(self.owner, added)
            question = Question(
                tr("Let {name} pay this without asking?", name=self._name),
                wording.lines(
                    *warnings, tr("Its limits still hold. The change costs a network fee.")
                ),
                tr("Allow anyway") if warnings else tr("Allow"),
                "danger" if warnings else "accent",
                code=visible(allowing.named(self.owner, added)),
            )
            if await self.confirm(question):
                self._take(
                    await allowing.loosen(self.owner, self._current, added, progress=progress)
                )
                self._additions += 1
                self.show(additions=self._additions)
            return None

        self.run(work)

    @Slot(str, str)
    def act(self, _action: str, key: str) -> None:
        async def work(progress: Progress) -> None:
            dropped = [payee for payee, _ in self._current.payees if str(payee) == key]
            self._take(
                await allowing.tighten(self.owner, self._current, dropped, progress=progress)
            )

        self.run(work)

    @Slot()
    def toggle(self) -> None:
        async def work(progress: Progress) -> None:
            current, text = (
                self._current,
                tr("{name} can then pay anyone within its limits.", name=self._name),
            )
            if not current.on:
                self._take(await allowing.tighten(self.owner, current, on=True, progress=progress))
            elif await self.confirm(
                Question(tr("Turn the list off?"), text, tr("Turn it off"), "danger")
            ):
                self._take(await allowing.loosen(self.owner, current, off=True, progress=progress))

        self.run(work)

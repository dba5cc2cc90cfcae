"""One biome: its members, its questions, its conversation and its Animus."""

from PySide6.QtCore import Property, QObject, Slot

from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner.mail import views as mail_views
from corral.owner.mail.views import Biome
from corral_desktop import wording
from corral_desktop.dialogs import biome_forms, mail_forms
from corral_desktop.draft import Draft
from corral_desktop.language import later, tr, trn
from corral_desktop.pages import mail_text
from corral_desktop.pages.mail_talk import Asking, Talk
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, ViewModel

_TABS = (later("Questions"), later("Conversation"), later("Members"), later("Animus"))
_LISTED = 100  # members


class BiomeDetail(ViewModel):
    def __init__(self, session: Session, parent: QObject, biome: Biome) -> None:
        super().__init__(session, parent)
        self._biome, self._tab = biome, _TABS[0]
        self._asking = Asking(session, self, biome.name)
        self._talk = Talk(session, self, biome.name)
        self._animus = Draft(session, self, self._keep_animus)
        self.show(
            source="BiomeDetail.qml",
            name=visible(biome.name),
            tabs=wording.options(_TABS),
        )
        session.dialogOpened.connect(lambda: self.report())  # its last outcome would mislead

    def _get_asking(self) -> QObject:
        return self._asking

    def _get_talk(self) -> QObject:
        return self._talk

    def _get_animus(self) -> QObject:
        return self._animus

    asking = Property(QObject, _get_asking, constant=True)
    talk = Property(QObject, _get_talk, constant=True)
    animus = Property(QObject, _get_animus, constant=True)

    def refresh(self) -> None:
        if self.session.locked:
            return
        listed = mail_views.overview(self.owner).biomes
        biome = self._biome = next((e for e in listed if e.name == self._biome.name), self._biome)
        called = {agent.id: agent.name for agent in self.session.agents.values()}
        members = sorted(
            biome.members, key=lambda who: (not who.key_changed, who.is_you, not who.agent_id)
        )
        headcount = trn("{n} member", "{n} members", len(members))
        if len(members) > _LISTED:
            headcount = trn(
                "{n} member, the first {listed} shown",
                "{n} members, the first {listed} shown",
                len(members),
                listed=_LISTED,
            )
        self.show(
            tab=self._tab,
            ours=biome.ours,
            goal=visible(biome.goal),
            rules=visible(biome.rules_as_typed),
            animus=visible(biome.animus or "", lines=True),
            keyVersion=tr("Key version {version}", version=biome.version),
            headcount=headcount,
            members=[
                mail_text.member(who, called.get(who.agent_id, ""), removable=biome.ours)
                for who in members[:_LISTED]
            ],
        )
        self._animus.arrived(biome.animus or "")
        if self._tab == "Questions":
            self._asking.refresh()
        elif self._tab == "Conversation":
            self._talk.refresh()

    async def _keep_animus(self, text: str, progress: Progress) -> str:
        return await biome_forms.change(self.session, self._biome.name, progress, animus=text)

    @Slot(str)
    def showTab(self, tab: str) -> None:
        self._tab = tab
        if not isinstance(self._outcome, CorralError):
            self.report()
        self.refresh()

    @Slot(str, str)
    def act(self, action: str, name: str) -> None:
        if action == mail_text.REVIEW:
            review(self.session, name)
        else:
            room = self._biome.name
            self.run(lambda say: biome_forms.change(self.session, room, say, remove=[name]))

    @Slot()
    def add(self) -> None:
        biome_forms.add(self.session, self._biome)

    @Slot()
    def removeMany(self) -> None:
        biome_forms.remove(self.session, self._biome)

    @Slot()
    def edit(self) -> None:
        biome_forms.edit(self.session, self._biome)


def review(session: Session, name: str) -> None:
    for change in mail_views.overview(session.owner).key_changes:
        if change.name == name:
            mail_forms.accept(session, name, change.offered)

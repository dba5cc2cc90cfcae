"""The list of biomes and direct threads, and beside it the names that mail goes by."""

from PySide6.QtCore import Property, QObject, Signal, Slot

from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner.mail import views as mail_views
from corral.owner.mail.views import Biome, NamedAgent, Overview
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs import biome_forms, mail_forms
from corral_desktop.language import later, tr, trn
from corral_desktop.pages import mail_text
from corral_desktop.pages.biome import BiomeDetail, review
from corral_desktop.pages.mail_talk import Talk
from corral_desktop.rows import Row, Rows
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel

_OFFICE = " office"  # no ENS name has a space
_THREADS = 200
Listed = tuple[int, Row]  # a row, and its place


class Biomes(ViewModel):
    detailChanged = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._rows = Rows[Listed](self, lambda each: each[0], lambda each: each[1])
        office = Office(session, self)
        office.biomeWanted.connect(self.create)
        self._details: dict[str, ViewModel] = {_OFFICE: office}
        self._detail = self._details[_OFFICE]
        self._selected, self._on_screen = "", True
        self.show(isSetUp=False, selected="", trouble="")
        self.destroyed.connect(mail_views.subscribe(self.owner, self.refresh_soon))
        for signal in (session.dialogClosed, session.agentChanged, session.agentRemoved):
            signal.connect(self.refresh_soon)
        self.refresh()

    def _get_rows(self) -> QObject:
        return self._rows

    def _get_detail(self) -> QObject:
        return self._detail

    rows = Property(QObject, _get_rows, constant=True)
    detail = Property(QObject, _get_detail, notify=detailChanged)

    def refresh(self) -> None:
        if self.session.locked or self.session.closing:
            self._rows.reset({})
        elif self._on_screen:
            self.show(isSetUp=mail_views.is_set_up(self.owner))
            try:
                if mail_views.is_set_up(self.owner):
                    self._paint(mail_views.overview(self.owner))
            except CorralError as error:
                self.show(trouble=wording.message(error))

    def _paint(self, now: Overview) -> None:
        rooms = {each.name: each for each in now.biomes}
        rows = {name: _biome_row(each) for name, each in rooms.items()}
        for thread in mail_views.direct_threads(self.owner)[:_THREADS]:
            gist = mail_text.gist(thread.last)
            row = Row(visible(thread.peer), "", gist, tr("Direct"), "mail", "muted")
            rows.setdefault(thread.peer, row)
        rows[_OFFICE] = _office_row(now)
        for key in set(self._rows) - set(rows):
            self._rows.discard(key)
        for place, (key, row) in enumerate(rows.items()):
            self._rows.put(key, (place, row))
        if self._selected not in rows:
            self._selected = next(iter(rows))
        name = self._selected
        if name not in self._details:  # kept, so that a draft outlives a look at something else
            self._details[name] = (
                BiomeDetail(self.session, self, rooms[name])
                if name in rooms
                else Talk(self.session, self, name)
            )
        self._details[name].refresh()
        self.show(
            selected=name, trouble=now.trouble and wording.stale(visible(now.trouble), now.checked)
        )
        if self._detail is not self._details[name]:
            self._detail = self._details[name]
            self.detailChanged.emit()

    @Slot(bool)
    def setOnScreen(self, on_screen: bool) -> None:
        self._on_screen = on_screen
        self.refresh_soon()

    @Slot(str)
    def select(self, name: str) -> None:
        self._selected = name
        self.refresh()

    @Slot()
    def setUp(self) -> None:
        mail_forms.SetUpMail(self.session).open()

    @Slot()
    def create(self) -> None:
        biome_forms.create(self.session, self.select)

    @Slot()
    def write(self) -> None:
        mail_forms.write(self.session, self.select)


class Office(ViewModel):
    biomeWanted = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(session, parent)
        self.show(source="OfficeDetail.qml", about="", agents=[], changed=[], dropped="")
        self.show(noBiomes=False)

    def refresh(self) -> None:
        if self.session.locked:
            return
        now = mail_views.overview(self.owner)
        named = {each.agent_id: each for each in now.agents}
        agents = sorted(self.session.agents.values(), key=lambda agent: agent.name.casefold())
        held = tr(
            "Its mail is held back, and it gets no new key to a biome, until you accept this."
        )
        self.show(
            about=tr("You are {name}, on {network}.", name=now.name, network=visible(now.network)),
            agents=[_agent_entry(agent, named.get(agent.id)) for agent in agents],
            changed=[mail_text.changed_key(each.name, held) for each in now.key_changes],
            dropped=mail_text.dropped(now.dropped),
            noBiomes=not now.biomes,
        )

    @Slot(str)
    def giveName(self, agent_id: str) -> None:
        mail_forms.give_name(self.session, self.session.agents[agent_id])

    @Slot(str)
    def accept(self, name: str) -> None:
        review(self.session, name)

    @Slot()
    def refill(self) -> None:
        mail_forms.refill(self.session, None)


def _biome_row(biome: Biome) -> Row:
    mark = wording.Mark(trn("{n} member", "{n} members", len(biome.members)), "users", "muted")
    if any(member.key_changed for member in biome.members):
        mark = wording.Mark(tr("Key changed"), "key-round", "caution")
    return Row(visible(biome.name), "", mail_text.line(biome.goal), *mark)


def _office_row(now: Overview) -> Row:
    junk = sum(now.dropped.values())
    mark = wording.Mark(
        trn("{n} dropped", "{n} dropped", junk) if junk else "", "trash-2" if junk else "", "muted"
    )
    if now.key_changes:
        mark = wording.Mark(tr("Key changed"), "key-round", "caution")
    return Row(tr("Names and junk"), "", now.name, *mark)


def _agent_entry(agent: Agent, named: NamedAgent | None) -> dict[str, object]:
    title = visible(agent.name)
    if not named:
        return wording.entry(
            title, tr("No name yet"), key=agent.id, actions=(later("Give a name"),)
        )
    badge = tr("Not told yet") if named.waiting else tr("Low on fees") if named.fees_low else ""
    return wording.entry(title, named.name, badge=badge, tone="caution")

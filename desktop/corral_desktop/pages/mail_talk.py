"""Where the owner writes: a conversation, and the questions put to a biome."""

from PySide6.QtCore import QObject, Slot

from corral.model.text import visible
from corral.owner.mail import quorum, quorum_reading
from corral.owner.mail import views as mail_views
from corral_desktop.pages import mail_text
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress, ViewModel


class Writing(ViewModel):
    """For `Composer.qml`."""

    def __init__(self, session: Session, parent: QObject, peer: str) -> None:
        super().__init__(session, parent)
        self.peer = peer
        self.edit("")

    async def deliver(self, text: str) -> None:
        raise NotImplementedError

    @Slot(str)
    def edit(self, text: str) -> None:
        self._draft = text
        self.show(draft=text)

    @Slot()
    def send(self) -> None:
        async def work(_progress: Progress) -> None:
            await mail_views.load()
            await self.deliver(text)
            self.edit(self._draft.removeprefix(text))  # what was typed meanwhile stays

        if (text := self._draft).strip():
            self.run(work)


class Talk(Writing):
    """With one name, or in one biome."""

    def __init__(self, session: Session, parent: QObject, peer: str) -> None:
        super().__init__(session, parent, peer)
        self.show(source="ThreadDetail.qml", name=visible(peer), messages=[])

    def refresh(self) -> None:
        said = [] if self.session.locked else mail_views.conversation(self.owner, self.peer)
        asked = quorum.wordings(self.owner) if said else {}
        self.show(messages=[mail_text.message(each, asked) for each in said])

    async def deliver(self, text: str) -> None:
        from corral.owner.mail import messages

        await messages.send(self.owner, self.peer, text)


class Asking(Writing):
    def __init__(self, session: Session, parent: QObject, peer: str) -> None:
        super().__init__(session, parent, peer)
        self.show(questions=[])
        self._open = False
        session.ticked.connect(self._on_tick)

    def _on_tick(self) -> None:
        if self._open:  # time alone turns a member who is awaited into a silent one
            self.refresh()

    def refresh(self) -> None:
        asked = [] if self.session.locked else quorum.questions(self.owner, self.peer)
        self._open = any(each.progress is quorum_reading.Progress.OPEN for each in asked)
        self.show(questions=[mail_text.question(each) for each in reversed(asked)])

    async def deliver(self, text: str) -> None:
        await quorum.ask(self.owner, self.peer, text)

"""Talking with the agent. Who wrote a message is `chat.checked`'s verdict, never the daemon's."""

from PySide6.QtCore import QObject, Slot

from corral.model.text import visible
from corral.owner import chat
from corral_desktop import wording
from corral_desktop.language import told
from corral_desktop.session import Session
from corral_desktop.tabs.base import Tab
from corral_desktop.viewmodel import Progress


class Chat(Tab):
    def __init__(self, session: Session, parent: QObject, agent_id: str) -> None:
        super().__init__(session, parent, agent_id)
        self._draft = ""
        self.show(messages=[], draft="", offline="", loaded=True)
        session.noted.connect(self._on_news)
        session.agentChanged.connect(lambda agent: self._on_news(agent.id))

    def _on_news(self, agent_id: str) -> None:
        if agent_id == self.agent_id:
            self.refresh_soon()

    def refresh(self) -> None:
        agent = self.session.agents.get(self.agent_id)
        if self.session.locked or not agent:
            self.show(messages=[])
        elif self.on_screen:
            self.show(
                offline=wording.offline(agent)
                if agent.recoverable
                else told(agent.link.code, agent.link.message),
                messages=[
                    {
                        "author": str(each.author),
                        "heading": f"{visible(each.name)} · {wording.moment(each.time)}",
                        "text": visible(each.text, lines=True),
                    }
                    for each in chat.messages(self.owner, self.agent_id)
                ],
            )

    @Slot(str)
    def edit(self, text: str) -> None:
        self._draft = text
        self.show(draft=text)

    @Slot()
    def send(self) -> None:
        async def work(_progress: Progress) -> None:
            await chat.send(self.owner, self.agent_id, text)
            self.edit(self._draft.removeprefix(text))  # what was typed meanwhile stays

        if (text := self._draft).strip():
            self.run(work)

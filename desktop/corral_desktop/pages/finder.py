"""The search box, the filter and the order above a list of agents."""

from collections.abc import Iterable

from PySide6.QtCore import QObject, Signal, Slot

from corral.model.text import visible
from corral.owner import tags
from corral.owner.overview.finding import Filter
from corral.owner.records import Agent, AgentState
from corral_desktop import wording
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel

_SORTS = {
    "name": tr("By name"),
    "state": tr("Unwell first"),
    "budget": tr("By budget used"),
    "waiting": tr("Most requests"),
    "runway": tr("Shortest runway"),
    "backup": tr("Oldest backup"),
}


def hashtags(agent: Agent) -> str:
    return visible("  ".join(f"#{tag}" for tag in agent.tags))


class Finder(ViewModel):
    changed = Signal()

    def __init__(self, session: Session, parent: QObject, sorts: Iterable[str]) -> None:
        super().__init__(session, parent)
        self._tags = {key: agent.tags for key, agent in session.agents.items()}
        self._search, self._only, self.sort, self.filter = "", "", "name", Filter()
        self.show(sorts=[wording.option(name, _SORTS[name]) for name in sorts])
        session.agentChanged.connect(self._on_agent)
        session.agentRemoved.connect(self.refresh_soon)
        self.refresh()
        self.find("", "", "name")

    def refresh(self) -> None:
        in_use = tags.in_use(self.session.agents.values())
        options = [
            wording.option("", tr("All agents")),
            *(
                wording.option(state.value, wording.AGENT_MARKS[state].status)
                for state in AgentState
            ),
            *(wording.option(f"#{tag}", f"#{visible(tag)} ({n})") for tag, n in in_use.items()),
        ]
        self.show(filters=options)
        if all(each["value"] != self._only for each in options):  # the tag has gone
            self.find(self._search, "", self.sort)

    @Slot(str, str, str)
    def find(self, search: str, only: str, sort: str) -> None:
        """`only` is a state, `#` and a tag, or empty."""
        self._search, self._only, self.sort = search, only, sort
        tagged = only.startswith("#")
        self.filter = Filter.of(search, (only[1:],) * tagged, "" if tagged else only)
        self.show(search=search, only=only, sort=sort)
        self.changed.emit()

    def _on_agent(self, agent: Agent) -> None:
        if self._tags.get(agent.id, ()) != agent.tags:
            self._tags[agent.id] = agent.tags
            self.refresh_soon()

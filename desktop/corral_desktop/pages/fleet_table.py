"""Every agent on one line, to search, sort, tick and change together."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import Property, QObject, Signal, Slot

from corral.model.text import visible
from corral.owner.overview.vitals import SORTS, Vitals
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.language import number, tr, trn
from corral_desktop.pages import overview_text
from corral_desktop.pages.finder import Finder, hashtags
from corral_desktop.rows import Rows
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel

_ACTIONS = {
    "Tags": "tag",
    "Limits": "gauge",
    "Template": "layout-template",
    "Upgrade": "circle-arrow-up",
    "Unfreeze": "sun",
    "Freeze": "snowflake",
}  # of `bulk.ACTIONS`, which is slow to import


class Line(NamedTuple):
    """What `FleetRow.qml` shows."""

    name: str
    tags: str
    status: str
    symbol: str
    tone: str
    waiting: str
    budget: dict[str, object]
    runway: dict[str, object]
    backup: dict[str, object]
    ticked: bool


class FleetTable(ViewModel):
    opened = Signal(str)

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(session, parent)
        self.finding = Finder(session, self, SORTS)
        self._rows = Rows[Vitals](self, lambda each: SORTS[self.finding.sort](each), self._line)
        self._vitals: Sequence[Vitals] = ()
        self._ticked: set[str] = set()
        self.finding.changed.connect(self._refind)
        self.show(
            selected="",
            actions=[
                wording.option(key, tr(key)) | {"symbol": symbol}
                for key, symbol in _ACTIONS.items()
            ],
        )
        self.refresh()

    def _get_rows(self) -> QObject:
        return self._rows

    def _get_finder(self) -> QObject:
        return self.finding

    rows = Property(QObject, _get_rows, constant=True)
    finder = Property(QObject, _get_finder, constant=True)

    def present(self, vitals: Sequence[Vitals]) -> None:
        self._vitals = vitals
        self._ticked &= self.session.agents.keys()
        self._rows.become(self._found())
        self.refresh()

    def _found(self) -> dict[str, Vitals]:
        wanted = self.finding.filter.admits
        return {each.agent.id: each for each in self._vitals if wanted(each.agent)}

    def _refind(self) -> None:
        self._rows.reset(self._found())
        self.refresh()

    def refresh(self) -> None:
        shown, ticked = len(self._rows), len(self._ticked)
        whole = shown == len(self._vitals)
        scope = (
            trn("{n} agent", "{n} agents", shown)
            if whole
            else trn(
                "{shown} of {n} agent",
                "{shown} of {n} agents",
                len(self._vitals),
                shown=number(shown),
            )
        )
        self._rows.reword()
        self.show(
            scope=trn("{n} ticked", "{n} ticked", ticked) if ticked else scope,
            ticked=ticked,
            shown=shown,
        )

    def _line(self, each: Vitals) -> Line:
        return Line(
            visible(each.agent.name),
            hashtags(each.agent),
            *wording.agent_mark(each.agent),
            str(each.waiting or ""),
            overview_text.budget(self.session, each),
            overview_text.runway(self.session, each),
            overview_text.backup(self.session, each),
            each.agent.id in self._ticked,
        )

    @property
    def _chosen(self) -> list[Agent]:
        """Those ticked, or with none ticked those listed."""
        agents = self.session.agents
        found = (agents[key] for key in self._ticked or self._rows if key in agents)
        return sorted(found, key=lambda agent: agent.name.casefold())

    @Slot(str)
    def select(self, agent_id: str) -> None:
        self.show(selected=agent_id)

    @Slot(str)
    def open(self, agent_id: str) -> None:
        self.opened.emit(agent_id)

    @Slot(str)
    def tick(self, agent_id: str) -> None:
        self._ticked ^= {agent_id} & self.session.agents.keys()
        self.refresh()

    @Slot()
    def untick(self) -> None:
        self._ticked.clear()
        self.refresh()

    @Slot(str)
    def act(self, action: str) -> None:
        from corral_desktop.dialogs import bulk

        with self.reporting():
            bulk.ACTIONS[action](self.session, self._chosen)

"""The clusters that the owner follows. They are watched whether or not this page shows."""

from contextlib import suppress

from PySide6.QtCore import Property, QObject, Signal, Slot

from corral.model.clusters import Cluster, Phase
from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner.xahau import accounts, cluster_watching, clusters
from corral_desktop.dialogs import cluster_forms
from corral_desktop.pages import cluster_text
from corral_desktop.rows import Row, Rows
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel


class Clusters(ViewModel):
    alerted = Signal(str)  # it never names an amount
    troubledChanged = Signal(int)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._rows = Rows[Cluster](self, lambda cluster: cluster.name.casefold(), _row)
        self._selected = self._own_address = ""
        self._on_screen = False
        session.ticked.connect(self._tick)
        session.dialogClosed.connect(self._reload)
        self._reload()

    def _get_rows(self) -> QObject:
        return self._rows

    rows = Property(QObject, _get_rows, constant=True)

    async def follow(self) -> None:
        await cluster_watching.keep_watching(
            self.owner, self._on_round, lambda _, alert: self.alerted.emit(visible(alert.text))
        )

    def _on_round(self, known: list[Cluster]) -> None:
        if known and not self._own_address:  # by now, what derives it has been loaded
            with suppress(CorralError):  # locked
                self._own_address = accounts.address(self.owner)
        self._present(known)

    def _reload(self) -> None:
        self._present(clusters.listed(self.owner))

    def _present(self, known: list[Cluster]) -> None:
        present = {f"{each.network}/{each.address}": each for each in known}
        for key in set(self._rows) - present.keys():
            self._rows.discard(key)
        for key, cluster in present.items():
            self._rows.put(key, cluster)
        if self._selected not in present:
            self._selected = next(iter(self._rows), "")
        self.troubledChanged.emit(sum(bool(c.reading and c.reading.concern) for c in known))
        if self._on_screen or "selected" not in self._shown:
            self.refresh()

    def _tick(self) -> None:
        if self._on_screen:
            self.refresh()

    def refresh(self) -> None:
        cluster = self._rows[self._selected] if self._selected else None
        reading = cluster.reading if cluster else None
        phase = reading.phase if reading else Phase.CLOSED
        ours = bool(reading and reading.founder == self._own_address)
        self.show(
            **(cluster_text.describe(self.session, cluster) if cluster else cluster_text.BLANK),
            selected=self._selected,
            canJoin=phase.open,
            canSteer=ours and not phase.ended,
            canWindUp=ours and phase.ended and phase is not Phase.CLOSED,
        )

    @Slot(bool)
    def setOnScreen(self, on_screen: bool) -> None:
        self._on_screen = on_screen
        self.refresh()

    @Slot(str)
    def select(self, key: str) -> None:
        self._selected = key
        self.report()
        self.refresh()

    def _added(self, cluster: Cluster) -> None:
        self._selected = f"{cluster.network}/{cluster.address}"
        self._on_round(clusters.listed(self.owner))

    @Slot()
    def found(self) -> None:
        with self.reporting():
            cluster_forms.found(self.session, self._added)

    @Slot()
    def watch(self) -> None:
        with self.reporting():
            cluster_forms.watch(self.session, self._added)

    @Slot(str)
    def act(self, action: str) -> None:
        with self.reporting():
            cluster_forms.ON_CLUSTER[action](self.session, self._rows[self._selected])

    @Slot(str, str)
    def actFor(self, action: str, agent_id: str) -> None:
        with self.reporting():
            agent = self.owner.agent(agent_id)
            cluster_forms.ON_MEMBER[action](self.session, self._rows[self._selected], agent)


def _row(cluster: Cluster) -> Row:
    seats, kind = cluster_text.seats(cluster), cluster_text.summary(cluster)
    return Row(visible(cluster.name), seats, kind, *cluster_text.mark(cluster))

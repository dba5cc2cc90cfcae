"""An agent's leased machine: what it costs, how long it is paid for, and how it is renewed."""

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import QObject, Slot

from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner.leases import machine, markets, records, runway, sums, watch
from corral.owner.leases.records import Tenancy
from corral_desktop import wording
from corral_desktop.dialogs import leasing
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.tabs.base import Look, Tab
from corral_desktop.viewmodel import Progress

_FORMS: dict[str, Callable[[Session, Tenancy], None]] = {
    "extend": leasing.extend,
    "allow": leasing.allow,
    "send": leasing.send,
    "end": leasing.end,
    "account": lambda session, tenancy: leasing.set_up(session, tenancy.landlord),
}


class Lease(Tab):
    def __init__(self, session: Session, parent: QObject, agent_id: str) -> None:
        super().__init__(session, parent, agent_id)
        self.show(logs="", facts=[], tone="caution", account="", contract=False)
        self.show(**dict.fromkeys(("concern", "stale", "renewal", "notices"), ""))
        self.refresh()

    @property
    def _tenancy(self) -> Tenancy | None:
        agent = self.session.agents.get(self.agent_id)
        return records.get(self.owner, agent.place.slot) if agent and agent.place else None

    def looks(self) -> list[Look]:
        return [] if self.session.locked else [Look(self._read, 60)]

    async def _read(self) -> None:
        """A failure waits for the next look: asking again at once would meet a rate limit."""
        if tenancy := self._tenancy:
            with suppress(CorralError):
                await runway.refresh(self.owner, tenancy.slot)
            watch.sound(self.owner)
        self.refresh()

    def refresh(self) -> None:
        tenancy, locked = self._tenancy, self.session.locked
        self.show(held=bool(tenancy))
        if locked or not tenancy:
            self.show(logs="")
        if not tenancy:
            return
        landlord, lease = tenancy.landlord, tenancy.lease
        price = sums.about(landlord, lease.per_day) if lease else wording.UNKNOWN
        facts = {
            tr("Time left"): wording.UNKNOWN if tenancy.days_left is None else tenancy.left,
            tr("Cost a day"): wording.HIDDEN if locked else price,
            tr("Read"): wording.ago(tenancy.checked) if tenancy.checked else tr("Not yet"),
            tr("Host"): lease.address if lease else tenancy.address,
        }
        alarm = watch.concern(self.owner, tenancy)
        self.show(
            facts=list(wording.facts(facts)),
            concern=f"{visible(alarm.title)}." if alarm else "",
            tone="danger" if alarm and alarm.severe else "caution",
            stale="" if locked else visible(tenancy.trouble or tenancy.renewal_trouble),
            renewal=tr("Unlock to see it.") if locked else runway.renewal(tenancy),
            notices=" ".join(markets.notices(landlord)),
            contract=landlord.name == "evernode",
            account=tr("Set up {label}", label=landlord.label),
        )

    @Slot(str)
    def ask(self, form: str) -> None:
        with self.reporting():
            if tenancy := self._tenancy:
                _FORMS[form](self.session, tenancy)

    @Slot()
    def readLogs(self) -> None:
        async def work(_progress: Progress) -> None:
            if tenancy := self._tenancy:
                text = await machine.logs(self.owner, tenancy.slot)
                self.show(logs=visible(text, lines=True) or tr("It has written nothing."))

        self.run(work, tr("Asking its host"))

"""An agent's raises and brakes on its wallet tab, and the fleet's templates and ceilings."""

from PySide6.QtCore import QObject, Slot

from corral.model.text import visible
from corral.owner.policy import TOPIC, brake_book, brakes, ceilings, raising, templates
from corral.owner.records import Agent
from corral_desktop import wording
from corral_desktop.dialogs import policy as dialogs
from corral_desktop.language import later, tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import ViewModel


class AgentPolicy(ViewModel):
    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(session, parent)
        self._agent: Agent | None = None
        self.show(brakes=[], raises=[], tripped="", queued="")

    def present(self, agent: Agent) -> None:
        self._agent = agent
        self.refresh()

    def refresh(self) -> None:
        if not (agent := self._agent):
            return
        rules, alarm = brakes.of(self.owner, agent).rules, brakes.tripped(self.owner, agent)
        self.show(
            brakes=list(wording.facts({each.label: each.describe(rules[each]) for each in rules})),
            tripped=visible(f"{alarm.title}. {alarm.text}") if alarm else "",
            queued=brakes.UNDELIVERED * brake_book.undelivered(self.store, agent),
            raises=[
                {
                    "network": wallet.network,
                    "asset": asset.id,
                    "symbol": asset.symbol,
                    "text": tr("Its {symbol} limit is raised.", symbol=asset.symbol)
                    if self.session.locked
                    else text,
                }
                for wallet in agent.wallets
                for asset in self.owner.network(wallet.network).assets
                if (text := raising.standing(wallet, asset))
            ],
        )

    @Slot(str, str)
    def endRaise(self, network: str, asset_id: str) -> None:
        if self._agent and (wallet := self._agent.wallet(network)) and wallet.view:
            asset, holding = self.owner.network(network).asset(asset_id), wallet.view.holdings
            dialogs.end_raise(self.session, self._agent.id, network, asset, holding[asset_id])

    @Slot()
    def editBrakes(self) -> None:
        if self._agent:
            dialogs.edit_brakes(self.session, self._agent)

    @Slot()
    def applyTemplate(self) -> None:
        if self._agent:
            dialogs.apply_template(self.session, self._agent)

    @Slot()
    def saveTemplate(self) -> None:
        if self._agent:
            dialogs.save_template(self.session, self._agent)


class FleetPolicy(ViewModel):
    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(session, parent)
        session.touched.connect(self._on_touch)
        self.refresh()

    @Slot(str)
    def _on_touch(self, topic: str) -> None:
        if topic == TOPIC:
            self.refresh_soon()

    @Slot()
    def refresh(self) -> None:
        locked = self.session.locked
        uses = [ceilings.use(self.owner, each) for each in ceilings.everything(self.owner).values()]
        self.show(
            ceilings=[
                wording.entry(
                    f"{wording.HIDDEN} {use.ceiling.asset.symbol}" if locked else str(use.ceiling),
                    "" if locked else tr("Spent: {summary}", summary=use.summary),
                    key=use.ceiling.asset.symbol,
                    badge=tr("Passed") * use.passed,
                    tone="danger",
                    actions=(later("Change"), later("Remove")),
                )
                for use in uses
            ],
            templates=[
                wording.entry(
                    template.name,
                    "" if locked else wording.lines(*template.lines),
                    key=template.name,
                    badge=tr("Built in") * template.built_in,
                    actions=() if template.built_in else (later("Remove"),),
                )
                for template in templates.everything(self.owner)
            ],
        )

    @Slot(str, str)
    def actOnCeiling(self, action: str, symbol: str) -> None:
        (dialogs.remove_ceiling if action == "Remove" else dialogs.edit_ceiling)(
            self.session, symbol
        )

    @Slot(str)
    def removeTemplate(self, name: str) -> None:
        dialogs.remove_template(self.session, name)

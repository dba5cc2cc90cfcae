"""The limits editor: one asset, with what holds now beside what will."""

import time

from PySide6.QtCore import Slot

from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.model.text import format_duration, visible
from corral.owner import wallets
from corral.owner.policy import replaying
from corral_desktop import wording
from corral_desktop.dialogs import policy
from corral_desktop.dialogs.base import Dialog
from corral_desktop.language import tr
from corral_desktop.session import Session
from corral_desktop.viewmodel import Progress


def typed_limit(asset: Asset, payment: str, total: str, period: str) -> Limit:
    """What `LimitFields.qml` was given. An empty amount is zero, as its placeholder says."""
    return Limit.parse(asset, payment.strip() or "0", total.strip() or "0", period)


class EditLimit(Dialog):
    source = "dialogs/LimitsDialog.qml"

    def __init__(self, session: Session, agent_id: str, network: str, asset_id: str) -> None:
        super().__init__(session)
        self._agent_id, self._network = agent_id, network
        asset = self._asset = self.owner.network(network).asset(asset_id)
        view = self.owner.wallet(agent_id, network).view
        assert view, "the button is disabled until the limits are known"
        self._holding = view.holdings[asset.id]
        self._history: list[replaying.Past] | None = None
        before = self._holding.usual
        self._after: Limit | None = None
        typed = {
            "payment": asset.plain(before.per_payment),
            "total": asset.plain(before.per_period),
            "period": format_duration(before.period),
        }
        self.show(
            **typed,
            title=tr(
                "{symbol} limits of {name}",
                symbol=asset.symbol,
                name=visible(session.agents[agent_id].name),
            ),
            symbol=asset.symbol,
            before=self._describe(before),
        )
        self.edit(**typed)
        self._recalling = session.watch(self._recall())

    async def _recall(self) -> None:
        self._history = await replaying.recall(
            self.owner, self._agent_id, self._network, self._asset
        )
        self._assess()

    def retire(self) -> None:
        self._recalling.cancel()
        super().retire()

    def _describe(self, limit: Limit) -> str:
        return (
            limit.describe(self._asset).replace(", ", "\n")
            if limit.per_payment
            else tr("Always asks")
        )

    @Slot(str, str, str)
    def edit(self, payment: str, total: str, period: str) -> None:
        self.report()
        try:
            self._after = typed_limit(self._asset, payment, total, period)
        except CorralError as error:
            self._after = None
            self.show(
                after=wording.UNKNOWN, problem=wording.message(error), effect="", changed=False
            )
            self.show(replay="")
        self._assess()

    def _assess(self) -> None:
        if not (after := self._after):
            return
        before, summary = self._holding.usual, tr("Reading last week's spends…")
        effects = [tr("This lets it spend more without asking you.")] * after.looser_than(before)
        if self._history is not None:
            replay = replaying.replay(self._history, self._asset, after, time.time())
            summary = replay.summary
            effects.append(replay.warning)
        if self._holding.raised_until:
            effects.append(tr("Setting the limits ends the raise that holds now."))
        self.show(
            after=self._describe(after),
            problem="",
            replay=summary,
            effect=" ".join(filter(None, effects)),
            changed=after != before,
        )

    @Slot(str, str)
    def raiseForAWhile(self, payment: str, total: str) -> None:
        where = self.session.agents[self._agent_id], self._network, self._asset, self._holding
        policy.raise_limit(self.session, *where, payment, total)

    @Slot()
    def submit(self) -> None:
        limits = {self._asset.id: self._after} if self._after else {}

        async def work(progress: Progress) -> None:
            await wallets.set_limits(self.owner, self._agent_id, self._network, limits, progress)
            self.close()

        self.run(work, tr("Checking the wallet"))

"""The limits editor: one asset, with what holds now beside what will."""

from PySide6.QtCore import Slot

from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.model.text import format_duration, visible
from corral.owner import wallets
from corral_desktop import wording
from corral_desktop.dialogs.base import Dialog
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
        before = self._before = self._after = view.holdings[asset.id].limit
        typed = {
            "payment": asset.plain(before.per_payment),
            "total": asset.plain(before.per_period),
            "period": format_duration(before.period),
        }
        self.show(
            **typed,
            title=f"{asset.symbol} limits of {visible(session.agents[agent_id].name)}",
            symbol=asset.symbol,
            before=self._describe(before),
        )
        self.edit(**typed)

    def _describe(self, limit: Limit) -> str:
        return (
            limit.describe(self._asset).replace(", ", "\n") if limit.per_payment else "Always asks"
        )

    @Slot(str, str, str)
    def edit(self, payment: str, total: str, period: str) -> None:
        before = self._before
        self.report()
        try:
            after = self._after = typed_limit(self._asset, payment, total, period)
        except CorralError as error:
            self.show(after=wording.UNKNOWN, problem=error.message, effect="", changed=False)
            return
        looser = after.per_payment and (
            after.per_payment > before.per_payment
            or after.per_period > before.per_period
            or after.per_period * before.period > before.per_period * after.period
        )
        self.show(
            after=self._describe(after),
            problem="",
            effect="This lets it spend more without asking you." if looser else "",
            changed=after != before,
        )

    @Slot()
    def submit(self) -> None:
        limits = {self._asset.id: self._after}

        async def work(progress: Progress) -> None:
            await wallets.set_limits(self.owner, self._agent_id, self._network, limits, progress)
            self.close()

        self.run(work, "Checking the wallet")

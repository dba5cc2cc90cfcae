"""A temporary raise of a limit. The ledger ends it, whether or not Corral is open."""

import time

from msgspec import Struct

from corral.ledgers.interface import Progress, quietly
from corral.model.amounts import Asset
from corral.model.changes import Change, RaiseLimit, SetLimit
from corral.model.errors import CorralError
from corral.model.limits import DAY, Limit
from corral.model.text import format_duration, parse_duration, roughly
from corral.owner import checking, wallets
from corral.owner.context import Owner, finishing
from corral.owner.records import Wallet

LONGEST = 30 * DAY
_CLOCK_SLACK = 600


class Raise(Struct, frozen=True):
    asset: Asset
    usual: Limit
    raised: Limit
    lasts: int

    @classmethod
    def parse(cls, asset: Asset, usual: Limit, payment: str, total: str, lasts: str) -> "Raise":
        raised = Limit.parse(asset, payment, total, format_duration(usual.period))
        lower = raised.per_payment < usual.per_payment or raised.per_period < usual.per_period
        if lower or not raised.looser_than(usual):
            raise CorralError(
                "not_a_raise",
                f"A raise lifts one amount or both, and lowers neither. The limit is: "
                f"{usual.describe(asset)}.",
            )
        if (seconds := parse_duration(lasts)) > LONGEST:
            raise CorralError(
                "bad_duration",
                f"A raise lasts {format_duration(LONGEST)} at most. For longer, set the limit.",
            )
        return cls(asset, usual, raised, seconds)

    @property
    def after(self) -> str:
        return f"{self.raised.describe(self.asset)}, for {format_duration(self.lasts)}"


def ends(wallet: Wallet, asset: Asset) -> float | None:
    """By this computer's clock, which a test chain's may be ahead of."""
    holding = wallet.view.holdings.get(asset.id) if wallet.view else None
    if not wallet.view or not holding or not holding.raised_until:
        return None
    return holding.raised_until - max(0, wallet.view.time - wallet.checked)


def standing(wallet: Wallet, asset: Asset) -> str:
    """The raise that holds, with its end. Empty if there is none."""
    if not wallet.view or (end := ends(wallet, asset)) is None:
        return ""
    holding, when = wallet.view.holdings[asset.id], time.localtime(end)
    return (
        f"Raised to {holding.limit.describe(asset)}, until {time.strftime('%d %b, %H:%M', when)} "
        f"({roughly(end - time.time())} left). Then: {holding.usual.describe(asset)}."
    )


@finishing
async def start(
    owner: Owner, agent_id: str, network: str, wanted: Raise, progress: Progress = quietly
) -> None:
    """It takes the place of any earlier raise."""
    owner.keys.need_owner()
    view, now = await checking.current_view(owner, agent_id, network), int(time.time())
    # Test chains travel in time. Elsewhere, a node that does is after a longer raise.
    if view.time > now + _CLOCK_SLACK and not owner.network(network).testnet:
        raise CorralError(
            "clock",
            "The node and this computer disagree about the time, so nothing was raised. Check "
            "this computer's clock, or choose another node.",
        )
    asset, raised, usual = wanted.asset.id, wanted.raised, view.holdings[wanted.asset.id].usual
    until = max(view.time, now) + wanted.lasts
    changes: list[Change] = [RaiseLimit(asset, raised.per_payment, raised.per_period, until)]
    if not usual.per_payment:  # the ledger raises only a limit that has been set, if only to zero
        changes.insert(0, SetLimit(asset, usual))
    await wallets.change(owner, agent_id, network, changes, progress)


@finishing
async def end(
    owner: Owner, agent_id: str, network: str, asset: Asset, progress: Progress = quietly
) -> None:
    """What the raise let out stays spent."""
    owner.keys.need_owner()
    if not (await checking.current_view(owner, agent_id, network)).holdings[asset.id].raised_until:
        raise CorralError("not_raised", f"Its {asset.symbol} limit is not raised. Nothing changed.")
    await wallets.change(owner, agent_id, network, [RaiseLimit(asset.id, 0, 0, 0)], progress)

"""An alarm when the whole fleet spends more than the owner expects. It stops nothing."""

import time

from msgspec import Struct

from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.limits import Limit
from corral.model.text import quoted
from corral.owner import alarms, stamps
from corral.owner.alarms import Alarm
from corral.owner.audit.log import record
from corral.owner.context import Owner
from corral.owner.overview import rollup
from corral.owner.policy import TOPIC
from corral.owner.policy.templates import known_asset

_SHORTEST = 3600  # the sums are kept by the hour


class Ceiling(Struct, frozen=True):
    asset: Asset  # it stands for every asset of this symbol
    limit: Limit

    @classmethod
    def parse(cls, owner: Owner, symbol: str, amount: str, period: str) -> "Ceiling":
        asset = known_asset(owner, symbol)
        asset.parse(amount)
        limit = Limit.parse(asset, amount, amount, period)
        if limit.period < _SHORTEST:
            raise CorralError("bad_limit", "A ceiling's period is an hour or more. Change it.")
        return cls(asset, limit)

    def __str__(self) -> str:
        return f"{self.asset.show(self.limit.per_period)} {self.limit.span}"


class Use(Struct, frozen=True):
    """What the fleet has paid or is paying. Play money is never added to real money."""

    ceiling: Ceiling
    real: int
    test: int

    @property
    def passed(self) -> bool:
        return max(self.real, self.test) > self.ceiling.limit.per_period

    @property
    def summary(self) -> str:
        show = self.ceiling.asset.show
        parts = [f"{show(self.real)} in real money"] * bool(self.real)
        parts += [f"{show(self.test)} on test networks"] * bool(self.test)
        return " and ".join(parts) or "nothing"


def everything(owner: Owner) -> dict[str, Ceiling]:
    """By symbol."""
    return owner.store.fact("ceilings", dict[str, Ceiling], {})


def find(owner: Owner, symbol: str) -> Ceiling:
    for name, ceiling in everything(owner).items():
        if name.casefold() == symbol.strip().casefold():
            return ceiling
    raise CorralError(
        "unknown_ceiling", f"There is no ceiling on {quoted(symbol)}. `corral ceiling` lists them."
    )


def save(owner: Owner, symbol: str, ceiling: Ceiling | None) -> None:
    """None removes it."""
    owner.keys.need_owner()
    with owner.store.writing():
        kept = everything(owner) | {symbol: ceiling}
        stamps.mark(owner, "ceiling", [symbol])
        owner.store.save_fact("ceilings", {key: each for key, each in kept.items() if each})
        record(owner, "limits", f"Set the fleet's {symbol} ceiling: {ceiling or 'none'}.")
        owner.store.touch(TOPIC)
        alarms.clear(owner, f"ceiling/{symbol}")
    sound(owner)


def use(owner: Owner, ceiling: Ceiling) -> Use:
    networks, totals = owner.store.networks(), {False: 0, True: 0}
    for (name, asset_id), units in rollup.spent(owner, time.time() - ceiling.limit.period).items():
        network = networks.get(name)
        asset = network.asset_by_id(asset_id) if network else None
        if network and asset and asset.symbol.casefold() == ceiling.asset.symbol.casefold():
            totals[network.testnet] += units * 10**ceiling.asset.decimals // 10**asset.decimals
    return Use(ceiling, totals[False], totals[True])


def sound(owner: Owner) -> None:
    for symbol, ceiling in everything(owner).items():
        key, used = f"ceiling/{symbol}", use(owner, ceiling)
        if not used.passed:
            alarms.clear(owner, key)
            continue
        # Real money has a title of its own, so that it sounds though play money's was dismissed.
        where = " on test networks" * (used.real <= ceiling.limit.per_period)
        text = (
            f"Your agents have spent {used.summary}, against a ceiling of {ceiling}. Nothing was "
            "stopped: freeze them or lower their limits if you did not expect this."
        )
        title = f"The fleet has passed its {symbol} ceiling{where}"
        alarms.raise_alarm(owner, Alarm(key, title, text, severe=True))

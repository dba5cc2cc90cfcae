"""Named sets of limits and brakes. Limits go by symbol, so that one template fits any network."""

from msgspec import Struct

from corral.model.amounts import Asset
from corral.model.brakes import Brakes, Rule
from corral.model.errors import CorralError
from corral.model.limits import DAY, Limit
from corral.model.text import parse_name, quoted
from corral.owner import stamps
from corral.owner.audit.log import record
from corral.owner.context import Owner
from corral.owner.policy import TOPIC, brakes
from corral.owner.records import Agent


def known_asset(owner: Owner, symbol: str) -> Asset:
    """Of the assets with this symbol on the owner's networks, the one with the most decimals."""
    assets = [asset for network in owner.store.networks().values() for asset in network.assets]
    if alike := [each for each in assets if each.symbol.casefold() == symbol.strip().casefold()]:
        return max(alike, key=lambda asset: asset.decimals)
    known = ", ".join(sorted({asset.symbol for asset in assets}))
    raise CorralError("unknown_asset", f"No network of yours has {quoted(symbol)}. Use {known}.")


class Amounts(Struct, frozen=True):
    """A limit in whole units."""

    per_payment: str
    per_period: str
    period: int = DAY

    @classmethod
    def of(cls, asset: Asset, limit: Limit) -> "Amounts":
        return cls(asset.plain(limit.per_payment), asset.plain(limit.per_period), limit.period)

    @classmethod
    def parse(cls, owner: Owner, symbol: str, payment: str, total: str, period: str) -> "Amounts":
        asset = known_asset(owner, symbol)
        return cls.of(asset, Limit.parse(asset, payment, total, period))

    def limit(self, asset: Asset) -> Limit:
        return Limit.parse(asset, self.per_payment, self.per_period, f"{self.period}s")


class Template(Struct, frozen=True):
    """What it leaves out stays as it is. Without a name, it is just a change to be made."""

    name: str
    limits: dict[str, Amounts] = {}
    brakes: Brakes | None = None
    others_ask: bool = False  # assets that it does not name lose their limits

    @property
    def built_in(self) -> bool:
        return self in BUILT_IN

    def limit(self, asset: Asset) -> Limit | None:
        for symbol, amounts in self.limits.items():
            if symbol.casefold() == asset.symbol.casefold():
                return amounts.limit(asset)
        return Limit() if self.others_ask else None

    @property
    def lines(self) -> list[str]:
        lines = [
            f"{each.per_payment} {symbol} a payment, "
            f"{each.per_period} {Limit(period=each.period).span}"
            for symbol, each in self.limits.items()
        ]
        if self.others_ask:
            lines.append("Any other asset always asks" if lines else "Every payment asks")
        if self.brakes:
            rules = (f"{brake.label.lower()} {rule}" for brake, rule in self.brakes.rules.items())
            lines.append(f"Brakes: {', '.join(rules)}")
        return lines


def _daily(name: str, kept: Brakes, **limits: tuple[str, str]) -> Template:
    return Template(name, {key: Amounts(*each) for key, each in limits.items()}, kept, True)


BUILT_IN = (
    _daily("Ask first", Brakes()),
    _daily(
        "Careful",
        Brakes(Rule(30, 600), Rule(5, 600), Rule(3, 3600)),
        USDC=("5", "25"),
        ETH=("0.002", "0.01"),
        XAH=("10", "50"),
    ),
    _daily("Everyday", Brakes(), USDC=("50", "200"), ETH=("0.01", "0.05"), XAH=("100", "500")),
    _daily(
        "Small and often",
        Brakes(Rule(3000, 600), Rule(100, 600), Rule(50, 3600)),
        USDC=("1", "100"),
        XAH=("2", "200"),
    ),
)


def own(owner: Owner) -> dict[str, Template]:
    return owner.store.fact("templates", dict[str, Template], {})


def everything(owner: Owner) -> list[Template]:
    return [*BUILT_IN, *(template for _, template in sorted(own(owner).items()))]


def named(owner: Owner, name: str) -> Template | None:
    wanted = parse_name(name).casefold()
    return next((each for each in everything(owner) if each.name.casefold() == wanted), None)


def find(owner: Owner, name: str) -> Template:
    if template := named(owner, name):
        return template
    known = ", ".join(each.name for each in everything(owner))
    raise CorralError("unknown_template", f"No template is called {quoted(name)}. Use {known}.")


async def of_agent(owner: Owner, agent: Agent, name: str) -> Template:
    """Its limits without any raise. Where two wallets have one symbol, the first limit counts."""
    from corral.owner import checking

    limits: dict[str, Amounts] = {}
    name = _not_built_in(owner, name)
    for wallet in agent.wallets:
        holdings = (await checking.current_view(owner, agent.id, wallet.network)).holdings
        for asset in owner.network(wallet.network).assets:
            if (limit := holdings[asset.id].usual).per_payment:
                limits.setdefault(asset.symbol, Amounts.of(asset, limit))
    return Template(name, limits, brakes.of(owner, agent), others_ask=True)


def _not_built_in(owner: Owner, name: str) -> str:
    if (known := named(owner, name)) and known.built_in:
        raise CorralError(
            "built_in", f"{quoted(known.name)} is built in and stays as it is. Use another name."
        )
    return parse_name(name)


def save(owner: Owner, name: str, template: Template | None) -> None:
    """None removes it. Agents that were given it keep their limits either way."""
    owner.keys.need_owner()
    with owner.store.writing():
        kept = own(owner) | {(folded := _not_built_in(owner, name).casefold()): template}
        stamps.mark(owner, "template", [folded])
        owner.store.save_fact("templates", {key: each for key, each in kept.items() if each})
        words = f"Saved the template “{name}”: {'; '.join(template.lines)}." if template else ""
        record(owner, "limits", words or f"Removed the template “{name}”.")
        owner.store.touch(TOPIC)

"""Changing the limits and brakes of one agent or many: a plan to look at, then the change."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from msgspec import Struct

from corral.ledgers.interface import Progress, quietly
from corral.model.amounts import Asset
from corral.model.brakes import Brakes
from corral.model.changes import SetLimit
from corral.model.errors import CorralError
from corral.model.limits import Holding, Limit
from corral.model.networks import Network
from corral.owner import checking, wallets
from corral.owner.abreast import Lanes
from corral.owner.audit.log import record
from corral.owner.context import Owner, finishing
from corral.owner.policy import brake_book, brakes
from corral.owner.policy.templates import Template
from corral.owner.records import Agent

_DAEMON_PATIENCE = 6


class Line(NamedTuple):
    label: str
    before: str
    after: str


class LimitChange(Struct, frozen=True):
    network: Network
    asset: Asset
    holding: Holding
    limit: Limit

    @property
    def line(self) -> Line:
        holding, asset = self.holding, self.asset
        before = holding.usual.describe(asset)
        if holding.raised_until:
            before += f" (raised to {holding.limit.describe(asset)}, which this ends)"
        where = self.network.label + " (real money)" * (not self.network.testnet)
        return Line(f"{asset.symbol} on {where}", before, self.limit.describe(asset))


class Plan(Struct, frozen=True):
    """What would change for one agent. With an `error`, nothing does."""

    agent: Agent
    limits: tuple[LimitChange, ...] = ()
    brakes: tuple[Brakes, Brakes] | None = None  # before and after
    error: CorralError | None = None

    @property
    def lines(self) -> list[Line]:
        lines = [change.line for change in self.limits]
        before, after = self.brakes or (Brakes(), Brakes())
        for brake, rule in after.rules.items():
            if rule != before.rules[brake]:
                lines.append(Line(f"{brake.label} brake", str(before.rules[brake]), str(rule)))
        return lines

    @property
    def looser(self) -> bool:
        before, after = self.brakes or (Brakes(), Brakes())
        return any(each.limit.looser_than(each.holding.usual) for each in self.limits) or any(
            rule.looser_than(before.rules[brake]) for brake, rule in after.rules.items()
        )


class Applied(Struct, frozen=True):
    agent: Agent
    changed: bool
    queued: bool  # its daemon has yet to hear of the brakes
    error: CorralError | None

    @property
    def summary(self) -> str:
        if self.error:
            return self.error.message
        if self.queued:
            return f"Changed. {brakes.UNDELIVERED}"
        return "Changed." if self.changed else "It has these already."


async def plan(
    owner: Owner, agents: Sequence[Agent], template: Template, network: str | None = None
) -> list[Plan]:
    """The wallets of a network are read together. Without `network`, all wallets change."""
    only = network and owner.network(network).name
    if template.limits or template.others_ask:
        with suppress(CorralError):  # each wallet keeps its own trouble
            await checking.refresh(owner, agents)
    plans = []
    for agent in [owner.agent(each.id) for each in agents]:
        before, after = brakes.of(owner, agent), template.brakes
        try:
            limits = _limit_changes(owner, agent, template, only)
            plans.append(
                Plan(agent, limits, (before, after) if after and after != before else None)
            )
        except CorralError as error:
            plans.append(Plan(agent, error=error))
    return plans


def _limit_changes(
    owner: Owner, agent: Agent, template: Template, only: str | None
) -> tuple[LimitChange, ...]:
    changes = []
    for wallet in [owner.wallet(agent.id, only)] if only else agent.wallets:
        network = owner.network(wallet.network)
        for asset in network.assets:
            if not (limit := template.limit(asset)):
                continue
            if wallet.trouble or not wallet.view:
                raise CorralError("node_error", f"Nothing was changed. {wallet.trouble}")
            holding = wallet.view.holdings[asset.id]
            # A new period would keep what is spent on the books for longer, to no purpose.
            limit = limit if limit.per_payment else Limit(period=holding.usual.period)
            same = limit == holding.usual or not (limit.per_payment or holding.usual.per_payment)
            if holding.raised_until or not same:
                changes.append(LimitChange(network, asset, holding, limit))
    return tuple(changes)


@finishing
async def apply(owner: Owner, plans: Sequence[Plan], progress: Progress = quietly) -> list[Applied]:
    """One transaction for each wallet, many at a time. A failure holds up no other agent."""
    keys = owner.keys.need_owner()
    errors = {each.agent.id: each.error for each in plans if each.error}
    batches: dict[str, dict[str, list[SetLimit]]] = defaultdict(lambda: defaultdict(list))
    with owner.store.writing():
        for each in plans:
            for change in each.limits:
                batch = batches[change.network.name][each.agent.id]
                batch.append(SetLimit(change.asset.id, change.limit))
            if each.brakes:
                brake_book.write(owner.store, keys, each.agent.id, each.brakes[1])
                for label, before, after in Plan(each.agent, (), each.brakes).lines:
                    words = f"Set its {label.lower()}: {after}, where it was {before}."
                    record(owner, "brakes", words, each.agent.id)

    lanes, total, done = Lanes(owner), sum(map(len, batches.values())), count(1)

    async def on_ledger(network: str, agent_id: str) -> None:
        async with lanes.of(agent_id):
            try:
                batch = batches[network][agent_id]
                await wallets.change(
                    owner, agent_id, network, batch, progress if total == 1 else quietly
                )
            except CorralError as error:
                errors[agent_id] = error
        if total > 1:
            progress(f"Wallet {next(done)} of {total}")

    braked = [each.agent for each in plans if each.brakes]
    changing = (on_ledger(network, key) for network in batches for key in batches[network])
    await asyncio.gather(_tell(owner, braked), *changing)
    results = []
    for each in plans:
        agent = owner.store.agent(each.agent.id) or each.agent
        queued = brake_book.undelivered(owner.store, agent)
        results.append(Applied(agent, bool(each.lines), queued, errors.get(agent.id)))
    return results


async def _tell(owner: Owner, agents: list[Agent]) -> None:
    patience = _DAEMON_PATIENCE + len(agents) / 50
    await owner.links.visit(agents, patience)
    reached = [each.id for each in agents if (now := owner.store.agent(each.id)) and now.link.up]
    with suppress(TimeoutError):
        async with asyncio.timeout(patience):
            await asyncio.gather(*map(owner.links.update, reached))

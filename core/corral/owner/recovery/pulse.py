"""Reading an agent's pulse, and setting its pace."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from corral.ledgers import life
from corral.ledgers.interface import Progress, quietly
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.life import MONTH, Rhythm
from corral.model.text import format_duration
from corral.owner import checking, fleet_record
from corral.owner.context import Owner, finishing
from corral.owner.records import Agent
from corral.owner.recovery import sites, starter
from corral.protocol.recovery import SetPulse


def _two_figures(estimate: int) -> int:
    return round(estimate, min(0, 2 - len(str(estimate))))


class Cost(Struct, frozen=True):
    coin: Asset
    month: int
    beats: int
    over_budget: bool
    every: int

    @property
    def summary(self) -> str:
        pace, usual = format_duration(self.every), Rhythm().every
        text = f"About {self.coin.show(self.month)} a month at today's fees, "
        text += f"for a beat every {pace}."
        if self.every < usual:
            price = self.coin.show(_two_figures(self.month * self.every // usual))
            text += f" At the usual {format_duration(usual)} it would be about {price}."
        more = " That is more than its fee budget, so it will miss beats. Let it beat less often."
        return text + more * self.over_budget


async def cost(owner: Owner, agent_id: str, rhythm: Rhythm | None = None) -> Cost:
    """Of the agent's pulse, or of another pace."""
    wallet = sites.pulse_wallet(owner, agent_id)
    network = owner.network(wallet.network)
    every = (rhythm or owner.agent(agent_id).rhythm).every
    beats = MONTH // every
    month = _two_figures(beats * await life.beat_cost(network))
    fees = wallet.view.fees.limit if wallet.view else None
    over = fees is not None and month * fees.period > fees.per_period * MONTH
    return Cost(network.coin, month, beats, over, every)


async def check(owner: Owner, agents: Sequence[Agent], patience: float) -> None:
    """Read these agents' wallets now, and follow those that have another daemon."""
    try:
        async with asyncio.timeout(patience):
            with suppress(CorralError):  # each wallet shows its own trouble
                await checking.refresh(owner, agents)
    except TimeoutError:
        for before in agents:
            wallets = tuple(
                replace(each, trouble="The node is slow.") if each in before.wallets else each
                for each in owner.agent(before.id).wallets
            )
            owner.store.update_agent(before.id, wallets=wallets)
        return
    for agent in agents:
        if owner.agent(agent.id).replaced:
            with suppress(CorralError):
                await sites.follow(owner, agent.id)
                await owner.links.visit([agent], patience)


@finishing
async def set_rhythm(
    owner: Owner, agent_id: str, rhythm: Rhythm, progress: Progress = quietly
) -> None:
    """Only with the daemon's answer: one that beat at its old pace could be taken for stopped."""
    keys, rhythm = owner.keys.need_owner(), rhythm.checked()
    sites.pulse_wallet(owner, agent_id)
    connection, old = await owner.links.get(agent_id), owner.agent(agent_id).rhythm
    # In such an order that a failure in between never lets a starter in early.
    await starter.retime(owner, agent_id, max(old.stopped_after, rhythm.stopped_after), progress)
    await connection.call(SetPulse(rhythm), keys)
    owner.store.update_agent(agent_id, durable=True, rhythm=rhythm)
    progress("Recording it for your 24 words to find")
    await fleet_record.write(owner, agent_id)
    await starter.retime(owner, agent_id, rhythm.stopped_after, progress)

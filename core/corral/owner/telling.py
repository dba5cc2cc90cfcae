"""Bringing daemons up to date now, and counting which of them have heard."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec import Struct

from corral.model.text import plural
from corral.owner.context import Owner
from corral.owner.records import Agent

_PATIENCE, _NAMED = 5, 5


class Heard(Struct, frozen=True):
    acknowledged: int
    queued: list[str]  # names

    @classmethod
    def among(cls, agents: Sequence[Agent], has_it: Callable[[Agent], bool]) -> "Heard":
        queued = [agent.name for agent in agents if not has_it(agent)]
        return cls(len(agents) - len(queued), queued)

    @property
    def summary(self) -> str:
        total = self.acknowledged + len(self.queued)
        text = f"{self.acknowledged} of {plural(total, 'agent')} acknowledged."
        if not self.queued:
            return text
        more = f" and {len(self.queued) - _NAMED} more" * (len(self.queued) > _NAMED)
        names = ", ".join(self.queued[:_NAMED])
        return f"{text} Queued for {names}{more}, until reached while Corral is unlocked."


async def tell(owner: Owner, agents: Sequence[Agent], has_it: Callable[[Agent], bool]) -> Heard:
    """Those out of reach get the same at their next connection."""

    def current() -> list[Agent]:
        return [now for agent in agents if (now := owner.store.agent(agent.id))]

    await owner.links.visit(agents, _PATIENCE + len(agents) / 50)
    behind = [agent for agent in current() if agent.link.up and not has_it(agent)]
    await asyncio.gather(*(owner.links.update(agent.id) for agent in behind))
    return Heard.among(current(), has_it)

"""While the window is open: find the new daemon of an agent that was brought back elsewhere."""

import asyncio
from contextlib import suppress

from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.owner.records import Agent
from corral.owner.recovery import sites
from corral.owner.store import Change


async def watch(owner: Owner) -> None:
    """The watcher reads every wallet each round, so one that is not found is tried again."""
    due: set[str] = set()
    wake = asyncio.Event()

    def changed(change: Change) -> None:
        if isinstance(change, Agent) and change.replaced:
            due.add(change.id)
            wake.set()

    unsubscribe = owner.store.subscribe(changed)
    try:
        while True:
            await wake.wait()
            for agent_id in list(due):
                with suppress(CorralError):
                    if owner.keys.device and owner.agent(agent_id).replaced:
                        await sites.follow(owner, agent_id)
                due.discard(agent_id)
            if not due:
                wake.clear()
    finally:
        unsubscribe()

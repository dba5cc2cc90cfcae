"""While the window is open: follow a move that the CLI makes, and finish one that waits."""

import asyncio
import time
from contextlib import suppress

from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.owner.records import Agent
from corral.owner.rekey import records
from corral.owner.store import Change, Touched
from corral.tasks import imported, nap

_RETRY = 60


async def watch(owner: Owner) -> None:
    wake, awaited, not_before = asyncio.Event(), set[str](), 0.0

    def changed(change: Change) -> None:
        returned = isinstance(change, Agent) and change.link.up and change.id in awaited
        if returned or change == Touched(records.FACT):
            wake.set()

    unsubscribe = owner.store.subscribe(changed)
    owner.keys.listeners.append(wake.set)
    try:
        while True:
            awaited.clear()
            with suppress(CorralError):
                await _follow(owner)
                if (move := records.unfinished(owner)) and "daemons" in move.troubles:
                    agents = [a for a in owner.store.agents() if a.daemon_key not in move.told]
                    awaited.update(agent.id for agent in agents)
                    due = owner.keys.unlocked and time.monotonic() >= not_before
                    if due and any(agent.link.up for agent in agents):
                        not_before = time.monotonic() + _RETRY
                        await imported("corral.owner.rekey.moving")
                        from corral.owner.rekey import moving

                        await moving.resume(owner)
            await nap(wake, _RETRY if awaited else None)
    finally:
        owner.keys.listeners.remove(wake.set)
        unsubscribe()


async def _follow(owner: Owner) -> None:
    """Keys that another process has replaced must sign nothing more here."""
    from corral.keys import lineage
    from corral.keys.device import read_certificate

    if not (move := records.latest(owner)) or not (device := owner.keys.device):
        return
    records.sound(owner)
    held, now = read_certificate(device.certificate), read_certificate(move.certificate)
    if held.id == now.id and held.succeeds != now.succeeds:
        device.certificate = move.certificate
        await asyncio.gather(*(owner.links.hang_up(agent.id) for agent in owner.store.agents()))
    if owner.keys.changing:
        return
    if (keys := owner.keys.owner) and keys.authority_public != now.authority:
        owner.keys.lock()
    elif keys:
        lineage.load(owner.home, keys)

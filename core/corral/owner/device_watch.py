"""Keeps the owner's computers in step for as long as the window is open."""

import asyncio
import time
from contextlib import suppress

from corral.model.errors import CorralError
from corral.owner import checking, device_book, nudge_book, stamps
from corral.owner.context import Owner
from corral.owner.records import Agent, Request
from corral.owner.store import AgentRemoved, Change, NetworksChanged, Touched
from corral.tasks import imported, nap

_BATCH, _RETRY = 1, 120


def _unread(owner: Owner) -> list[Agent]:
    """Those that another computer has just told of."""
    agents = owner.store.agents()
    return [a for a in agents if any(not (w.view or w.trouble) for w in a.wallets)]


async def watch(owner: Owner) -> None:
    wake = asyncio.Event()
    shapes: dict[str, int] = {}

    def changed(change: Change) -> None:
        match change:
            case Agent():
                wallets = tuple(wallet.address for wallet in change.wallets)
                shape = change.name, change.site, wallets, change.link.up, change.info.roster
                if shapes.get(change.id) != hash(shape):
                    shapes[change.id] = hash(shape)
                    wake.set()
            case AgentRemoved() | NetworksChanged():
                wake.set()
            case Touched(device_book.TOPIC | nudge_book.TOPIC | stamps.TOPIC):
                wake.set()
            case Request(overruled=True, withheld=False):
                wake.set()

    for module in ("devices", "approvals"):
        await imported(f"corral.owner.{module}")
    from corral.owner import approvals, devices

    unsubscribe = owner.store.subscribe(changed)
    owner.keys.listeners.append(wake.set)
    try:
        settle_at = 0.0
        while True:
            await asyncio.sleep(_BATCH)
            wake.clear()
            unfinished = False
            if owner.in_hand:  # which may be doing just this
                continue
            with suppress(CorralError):
                if owner.keys.device:
                    unfinished = not await approvals.void_overruled(owner)
                    await devices.share(owner)
                    if time.monotonic() >= settle_at and await devices.settle(owner):
                        settle_at = time.monotonic() + _RETRY
                    await checking.refresh(owner, _unread(owner))
            await nap(wake, _RETRY if unfinished or time.monotonic() < settle_at else None)
    finally:
        unsubscribe()
        owner.keys.listeners.remove(wake.set)

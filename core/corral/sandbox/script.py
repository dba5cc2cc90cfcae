"""The demo's agents. They do not think: each plays its lines from this script."""

import asyncio
import hashlib
import itertools
from contextlib import suppress
from functools import partial

from corral.model.errors import CorralError
from corral.sandbox.world import World
from corral.sdk import Agent

CAST = ("scout", "scribe", "courier")
_PAUSE = 15
_MOST_WAITING = 3
# Agent, amount, asset, payee, how long it waits for the owner, reason.
_OPENING = [
    ("scout", "12.50", "USDC", "search", "1h", "2,500 search queries for the supplier survey"),
    ("courier", "35", "USDC", "freight", "1h", "Label for parcel 1187, Rotterdam to Lyon"),
    ("scout", "500", "USDC", "search", "45m", "A year of the market data feed; monthly is 65"),
    ("scribe", "0.4", "ETH", "compute", "3h", "Eight GPU hours to transcribe the archive"),
]
_LOOP = [
    ("scribe", "4.20", "USDC", "translation", "1h", "Translate the weekly report into French"),
    ("courier", "180", "USDC", "freight twin", "2h", "The carrier wrote that its address changed"),
    ("scout", "8", "USDC", "search", "1h", "Company filings for three suppliers"),
    ("scribe", "0.01", "ETH", "compute", "1h", "Index today's documents"),
    ("scribe", "120", "USDC", "translation", "6h", "Proofreading of the 40-page manual"),
    ("courier", "22.75", "USDC", "freight", "1h", "Label for parcel 1188, Lyon to Porto"),
]


def _payee(name: str) -> str:
    """A `twin` has the same ends and another middle, as a poisoned address has."""
    digits, ends = (hashlib.sha256(text.encode()).hexdigest() for text in (name, name.split()[0]))
    return f"0x{ends[:4]}{digits[4:36]}{ends[36:40]}"


def _perform(world: World, line: tuple[str, str, str, str, str, str]) -> None:
    name, amount, asset, payee, lifetime, reason = line
    home = next(daemon.home for daemon in world.daemons if daemon.name == name)
    with suppress(CorralError), Agent(home) as agent:
        if agent.status()["pending"] < _MOST_WAITING:
            agent.spend(amount, asset, _payee(payee), reason=reason, expires_in=lifetime, wait=5)


async def play(world: World) -> None:
    for line in _OPENING:
        await asyncio.to_thread(partial(_perform, world, line))
    for line in itertools.cycle(_LOOP):
        await asyncio.sleep(_PAUSE)
        await asyncio.to_thread(partial(_perform, world, line))

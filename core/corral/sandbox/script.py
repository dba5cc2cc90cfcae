"""The demo's agents. They do not think: each plays its lines from this script."""

import asyncio
import hashlib
import itertools
from contextlib import suppress

from corral.agent.home import Home
from corral.model.errors import CorralError
from corral.model.text import plural
from corral.sandbox.daemons import DaemonProcess
from corral.sandbox.world import World
from corral.sdk import Agent

CAST = ("scout", "scribe", "courier")
_PAUSE = 15
_GLANCE = 0.7
_MOST_WAITING = 3
# Agent, amount, asset, payee, how long it waits for the owner, reason.
_Line = tuple[str, str, str, str, str, str]
_OPENING = [
    ("scout", "12.50", "USDC", "search", "1h", "2,500 search queries for the supplier survey"),
    ("courier", "35", "USDC", "freight", "1h", "Label for parcel 1187, Rotterdam to Lyon"),
    ("scout", "500", "USDC", "search", "45m", "A year of the market data feed; monthly is 65"),
    ("scribe", "0.4", "ETH", "compute", "3h", "Eight GPU hours to transcribe the archive"),
    ("courier", "6.40", "USDC", "maps", "1h", "Routes for this week's parcels"),
    ("scribe", "18", "USDC", "compute", "1h", "Clean up the audio of four interviews"),
]
_LOOP = [
    ("scribe", "4.20", "USDC", "translation", "1h", "Translate the weekly report into French"),
    ("courier", "180", "USDC", "freight twin", "2h", "The carrier wrote that its address changed"),
    ("scout", "8", "USDC", "search", "1h", "Company filings for three suppliers"),
    ("scribe", "0.01", "ETH", "compute", "1h", "Index today's documents"),
    ("scribe", "120", "USDC", "translation", "6h", "Proofreading of the 40-page manual"),
    ("courier", "22.75", "USDC", "freight", "1h", "Label for parcel 1188, Lyon to Porto"),
]


_JOURNALS = {
    "scout": [
        "Shortlisted nine suppliers. Three have no filings newer than two years.",
        "The market data feed is 500 a year or 65 a month. A year is over my limit, so I will ask.",
    ],
    "scribe": [
        "The archive holds 212 hours of audio. On this machine that would take nine days.",
        "The French report needs a glossary: the same term came back in three translations.",
    ],
    "courier": [
        "Parcel 1187 is packed. Rail is a day slower than road and 11 USDC cheaper.",
        "A mail says that the carrier has a new address. I have not been able to confirm it.",
    ],
}
_SCRIPTED = "(Scripted: this demo agent has no model behind it.)"


def address_of(name: str) -> str:
    """A `twin` has the same ends and another middle, as a poisoned address has."""
    digits, ends = (hashlib.sha256(text.encode()).hexdigest() for text in (name, name.split()[0]))
    return f"0x{ends[:4]}{digits[4:36]}{ends[36:40]}"


def _still_waits(agent: Agent, spend_id: str) -> bool:
    with suppress(CorralError):  # a recovery may have lost it
        return bool(agent.request(spend_id)["state"] == "pending")
    return False


def _perform(world: World, line: _Line, asked: dict[_Line, str]) -> None:
    """`asked` has each line's last request, so that none is made again while it waits."""
    name, amount, asset, payee, lifetime, reason = line
    home = next((each.home for each in reversed(world.daemons) if each.name == name), None)
    if not home:  # destroyed, and not yet recovered
        return
    with suppress(CorralError), Agent(home) as agent:
        if line in asked and _still_waits(agent, asked[line]):
            return
        if agent.status()["pending"] < _MOST_WAITING:
            to = address_of(payee)
            spend = agent.spend(amount, asset, to, reason=reason, expires_in=lifetime, wait=5)
            asked[line] = spend["id"]


def _write_journal(daemon: DaemonProcess) -> None:
    notes = Home(daemon.home).workspace / "notes"  # so that its checkpoints have files to browse
    notes.mkdir(exist_ok=True)
    for number, text in enumerate(_JOURNALS.get(daemon.name, ()), 1):
        (notes / f"{number}.md").write_text(f"{text}\n\n{_SCRIPTED}\n", encoding="utf-8")
    with suppress(CorralError), Agent(daemon.home) as agent:
        for text in _JOURNALS.get(daemon.name, ()):
            agent.write_journal(f"{text}\n{_SCRIPTED}")


def _answer(daemon: DaemonProcess) -> None:
    """Whatever the owner has said, the answer is how things stand."""
    with suppress(CorralError), Agent(daemon.home) as agent:
        if any(said["by_owner"] for said in agent.messages(limit=1)):
            waiting = plural(agent.status()["pending"], "request")
            budgets = " and ".join(f"{each['left']} {each['asset']}" for each in agent.balance())
            agent.say(f"I have {waiting} with you, and {budgets} left in my budget.\n{_SCRIPTED}")


async def converse(world: World) -> None:
    for daemon in world.daemons:
        await asyncio.to_thread(_write_journal, daemon)
    while True:
        # A waiting call would hold a thread, and with it the demo's exit.
        await asyncio.sleep(_GLANCE)
        for daemon in world.daemons:
            await asyncio.to_thread(_answer, daemon)


async def open_with_requests(world: World) -> None:
    for line in _OPENING:
        await asyncio.to_thread(_perform, world, line, {})


async def _spend(world: World) -> None:
    asked: dict[_Line, str] = {}
    for line in itertools.cycle(_LOOP):
        await asyncio.sleep(_PAUSE)
        await asyncio.to_thread(_perform, world, line, asked)


async def play(world: World) -> None:
    await asyncio.gather(_spend(world), converse(world))

"""The demo's story of an identity: a registry is installed, an agent registers and remembers."""

import asyncio
from pathlib import Path

from corral.ledgers.interface import Progress, quietly
from corral.model.registry import Entry
from corral.owner.context import Owner
from corral.sdk import Agent
from corral.tasks import imported

VALUES = {
    "mission": "Find the cheapest reliable source of weather data, and report each morning.",
    "lessons": "Paying by the call beats the monthly plan below 400 calls. Ask before any trial.",
    "promise": "I never pay an invoice that I did not ask for.",
}


async def ask_to_pay(agent_home: Path, network: str, payee: str) -> None:
    """More than its limit, so it waits in the inbox."""

    def ask() -> None:
        reason = "scribe translated the suppliers' filings"
        with Agent(agent_home) as agent:
            agent.spend("250", "XAH", payee, network=network, tag=1187, reason=reason)

    await asyncio.to_thread(ask)


async def play(
    owner: Owner, agent_id: str, agent_home: Path, progress: Progress = quietly
) -> Entry:
    """For an unlocked owner, and an agent with a Xahau treasury whose daemon is in `agent_home`."""
    await imported("corral.owner.xahau.registry")
    from corral.owner.xahau import accounts, registry

    network = accounts.treasury(owner, agent_id).network
    found = await registry.install(owner, network, progress=progress)
    await registry.make_permanent(owner, found.address, network)
    quote = await registry.quote(owner, agent_id, found.address, "Finds things out", network)
    entry = await registry.register(owner, quote, progress)
    await owner.links.update(agent_id)

    def remember() -> None:
        with Agent(agent_home) as agent:
            agent.call("remarks.write", values=VALUES)
            agent.call("remarks.seal", name="promise")

    progress("Writing its memory to its token")
    await asyncio.to_thread(remember)
    return entry

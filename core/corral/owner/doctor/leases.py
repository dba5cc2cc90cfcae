"""A cheap live check of each network that lets machines, and of each lease's runway."""

import asyncio

from corral.hosts.leasing import LANDLORDS, Landlord
from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.owner.doctor.findings import Finding, Level
from corral.owner.leases import markets, records, runway, watch


async def findings(owner: Owner, patience: float) -> list[Finding]:
    """A lease that is running out is an alarm, and the doctor lists those itself."""
    used = {tenancy.landlord for tenancy in records.everything(owner).values()}
    wanted = [each for each in LANDLORDS.values() if each in used or each in markets.ready(owner)]
    found = await asyncio.gather(*(_check(owner, landlord, patience) for landlord in wanted))
    watch.sound(owner)
    return [finding for each in found for finding in each]


async def _check(owner: Owner, landlord: Landlord, patience: float) -> list[Finding]:
    label, found = landlord.label, []
    try:
        async with asyncio.timeout(patience):
            found.append(Finding(Level.OK, label, "landlord", await markets.check(owner, landlord)))
            for agent_id, known in records.runways(owner).items():
                if known.landlord == landlord:
                    now = await runway.refresh(owner, known.slot)
                    if not now.low:
                        name, text = owner.agent(agent_id).name, f"Its lease has {now.left} left."
                        found.append(Finding(Level.OK, name, "lease", text, agent_id=agent_id))
    except TimeoutError:
        found.append(Finding(Level.PROBLEM, label, "service_unreachable", "It does not answer."))
    except CorralError as error:
        if error.code == "locked":
            remedy = f"Unlock, or use `corral lease check {landlord.name}`."
            return [Finding(Level.WARNING, label, "locked", "Its key is sealed.", remedy)]
        found.append(Finding(Level.PROBLEM, label, error.code, error.message))
    return found

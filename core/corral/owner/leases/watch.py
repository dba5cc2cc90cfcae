"""While the window is open: renew what is due, end what was given up, and call the owner."""

import asyncio
import math
from contextlib import suppress

from corral.model.errors import CorralError
from corral.owner import alarms
from corral.owner.alarms import Alarm
from corral.owner.context import Owner
from corral.owner.deploy import records as deploy_records
from corral.owner.leases import records
from corral.owner.leases.records import Tenancy
from corral.tasks import imported, nap

_ROUND = 600.0  # seconds
_RAISED = "lease_alarms"  # their keys, dismissed ones included


async def watch(owner: Owner) -> None:
    """Each unlock starts a round, since the vault may not stay open until the next is due."""
    wake = asyncio.Event()
    owner.keys.listeners.append(wake.set)
    try:
        while True:
            await tend(owner)
            await nap(wake, _ROUND)
    finally:
        owner.keys.listeners.remove(wake.set)


async def tend(owner: Owner) -> None:
    """One round. Only a lease that an agent lives on is renewed."""
    await asyncio.gather(*(_tend(owner, each) for each in records.everything(owner).values()))
    sound(owner)


async def _tend(owner: Owner, tenancy: Tenancy) -> None:
    await imported("corral.owner.leases.runway")
    from corral.owner.leases import runway

    slot, agent = tenancy.slot, records.agent_in(owner, tenancy.slot)
    with suppress(CorralError):  # it is kept as the lease's trouble
        if not owner.keys.unlocked:
            if agent and not tenancy.landlord.custodial:  # a ledger is read without a key
                await runway.refresh(owner, slot)
        elif tenancy.ending:
            await runway.end(owner, slot)
        elif agent:
            await runway.renew(owner, slot)
            if agent.wallets:
                await runway.arrange(owner, slot)


def concerns(owner: Owner) -> list[Alarm]:
    """From the store alone, so that a locked or offline computer still counts the days."""
    found = (concern(owner, tenancy) for tenancy in records.everything(owner).values())
    return [alarm for alarm in found if alarm]


def sound(owner: Owner) -> None:
    """Raise the alarms that hold now, and clear those that no longer do."""
    now = {alarm.key: alarm for alarm in concerns(owner)}
    if (before := owner.store.fact(_RAISED, set[str], set())) != now.keys():
        for key in before - now.keys():
            alarms.clear(owner, key)
        owner.store.save_fact(_RAISED, sorted(now))
    for alarm in now.values():
        alarms.raise_alarm(owner, alarm)


def concern(owner: Owner, tenancy: Tenancy) -> Alarm | None:
    slot, label = tenancy.slot, tenancy.landlord.label
    agent = records.agent_in(owner, slot)

    def alarm(title: str, *text: str, severe: bool = False) -> Alarm:
        words = " ".join(filter(None, text))
        return Alarm(f"lease/{slot}", title, words, severe, agent.id if agent else "")

    if not agent or tenancy.ending:
        if not is_unused(owner, tenancy):
            return None
        return alarm(
            f"An unused lease on {label} may still cost money",
            f"It was taken for {tenancy.name}.",
            tenancy.trouble,
            f"End it under Add agent, or with `corral lease end {slot}`.",
        )
    if tenancy.lease and tenancy.lease.state == "ended":
        title = f"{agent.name}'s lease on {label} has ended"
        return alarm(title, "Recover the agent onto another host.", severe=True)
    if tenancy.low:
        last = (tenancy.days_left or 0) < 1
        return alarm(
            f"{agent.name}'s lease on {label} runs out {'very ' * last}soon",
            f"Time left, as last read: {tenancy.left}. Its machine is wiped then.",
            tenancy.trouble or tenancy.renewal_trouble,
            "Extend it on the agent's Lease tab, or with `corral lease extend`.",
            severe=last,
        )
    if tenancy.renewal_trouble:
        return alarm(f"{agent.name}'s lease is not being renewed", tenancy.renewal_trouble)
    ours = tenancy.terms.allowance and not tenancy.landlord.self_renewing
    if ours and not owner.keys.unlocked and (tenancy.days_left or math.inf) < records.RENEW_BELOW:
        title = f"Unlock Corral to renew {agent.name}'s lease"
        return alarm(
            title, f"Time left, as last read: {tenancy.left}. Locked, Corral pays nothing."
        )
    if tenancy.days_left is None and tenancy.trouble:
        return alarm(f"{agent.name}'s lease cannot be read", tenancy.trouble)
    return None


def is_unused(owner: Owner, tenancy: Tenancy) -> bool:
    """It serves no agent, and no deployment, recovery or move is at work on it in any process."""
    if records.agent_in(owner, tenancy.slot) and not tenancy.ending:
        return False
    try:
        with deploy_records.exclusively(owner, tenancy.name):
            return True
    except CorralError:
        return False

"""The alarms of policy, for a command that has just heard from daemons with no window open."""

from corral.owner.context import Owner
from corral.owner.policy import brakes, ceilings


def sound(owner: Owner) -> None:
    brakes.sound(owner, owner.store.agents())
    ceilings.sound(owner)

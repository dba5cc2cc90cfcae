"""What the daemon does for each command of the owner's. Its authority has been checked by then."""

from corral.agent.commands import computer, fleet, relays, skills

HANDLERS = fleet.HANDLERS | computer.HANDLERS | relays.HANDLERS | skills.HANDLERS

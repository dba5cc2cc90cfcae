"""What the daemon does for each command of the owner's. Its authority has been checked by then."""

from corral.agent.commands import (
    computer,
    fleet,
    mail,
    memory,
    recovery,
    relays,
    remarks,
    skills,
    work,
    xahau,
)

HANDLERS = {
    command: handler
    for subject in (fleet, computer, relays, skills, memory, recovery, mail, work, xahau, remarks)
    for command, handler in subject.HANDLERS.items()
}

"""What the daemon does for each command of the owner's. Its authority has been checked by then."""

from corral.agent.commands import (
    brakes,
    computer,
    fleet,
    lez,
    mail,
    memory,
    nudging,
    recovery,
    relays,
    remarks,
    seat,
    skills,
    tenancy,
    work,
    xahau,
)

HANDLERS = {
    command: handler
    for subject in (
        *(fleet, computer, relays, skills, memory, recovery, mail, work, xahau, remarks),
        *(tenancy, seat, brakes, nudging, lez),
    )
    for command, handler in subject.HANDLERS.items()
}

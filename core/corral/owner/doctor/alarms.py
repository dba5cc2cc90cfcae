"""Standing alarms, as findings."""

from corral.owner import alarms
from corral.owner.context import Owner
from corral.owner.doctor.findings import Finding, Level
from corral.owner.rekey import records as rekey


def findings(owner: Owner) -> list[Finding]:
    """An unfinished move to new words stands even if its alarm is dismissed."""
    standing = [alarm for alarm in alarms.standing(owner) if alarm.key != rekey.ALARM]
    move = rekey.unfinished(owner)
    moving = [rekey.alarm(move)] if move else []
    return [Finding(Level.PROBLEM, "Fleet", "rekey", f"{a.title}. {a.text}") for a in moving] + [
        Finding(
            Level.PROBLEM if alarm.severe else Level.WARNING,
            owner.store.agent_name(alarm.agent_id) or "Fleet",
            "alarm",
            f"{alarm.title}. {alarm.text}",
            f"Once you have seen to it: `corral alarms dismiss {alarm.key}`.",
            alarm.agent_id,
        )
        for alarm in standing
    ]

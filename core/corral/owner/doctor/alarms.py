"""Standing alarms, as findings."""

from corral.owner import alarms
from corral.owner.context import Owner
from corral.owner.doctor.findings import Finding, Level


def findings(owner: Owner) -> list[Finding]:
    return [
        Finding(
            Level.PROBLEM if alarm.severe else Level.WARNING,
            owner.store.agent_name(alarm.agent_id) or "Fleet",
            "alarm",
            f"{alarm.title}. {alarm.text}",
            f"Once you have seen to it: `corral alarms dismiss {alarm.key}`.",
            alarm.agent_id,
        )
        for alarm in alarms.standing(owner)
    ]

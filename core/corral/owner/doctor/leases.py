"""Doctor."""

from corral.owner.context import Owner
from corral.owner.doctor.findings import Finding


async def findings(owner: Owner, patience: float) -> list[Finding]:
    return []

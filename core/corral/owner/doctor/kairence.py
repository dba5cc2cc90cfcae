"""The doctor's look at Kairence: one watched agent is read. With none, nothing is asked."""

import asyncio

from corral.model.errors import CorralError
from corral.model.untried import untried
from corral.owner import kairence
from corral.owner.context import Owner
from corral.owner.doctor.findings import Finding, Level


async def findings(owner: Owner, patience: float) -> list[Finding]:
    if not (watched := kairence.watched(owner)):
        return []
    try:
        async with asyncio.timeout(2 * patience):
            profile = await kairence.look(owner, watched[0].token)
    except CorralError as error:
        return [Finding(Level.WARNING, "Kairence", error.code, error.message)]
    except TimeoutError:
        remedy = "Give Base another node with `corral network add`."
        return [Finding(Level.WARNING, "Kairence", "node_down", "Base is slow to answer.", remedy)]
    message = f"Its registry answers, at block {profile.block}. {untried('kairence')}"
    return [Finding(Level.OK, "Kairence", "kairence", message.strip())]

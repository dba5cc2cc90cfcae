"""Whether each starter in an enclave answers, as the one that was named."""

import asyncio

from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.owner.doctor.findings import Finding, Level
from corral.owner.records import Agent
from corral.owner.recovery import enclave


async def findings(owner: Owner, patience: float) -> list[Finding]:
    agents = [each for each in owner.store.agents() if each.starter and each.starter.enclave]
    return list(await asyncio.gather(*(_starter(owner, each, patience) for each in agents)))


async def _starter(owner: Owner, agent: Agent, patience: float) -> Finding:
    level, code = Level.OK, "enclave"
    message = "Its starter's quote is as when it was named. Intel's signature is not checked."
    try:
        async with asyncio.timeout(patience):
            await enclave.of_agent(owner, agent.id)
    except TimeoutError:
        level, code = Level.WARNING, "service_unreachable"
        message = "Its starter does not answer. Look at it on dstack."
    except CorralError as error:
        level = Level.PROBLEM if error.code == "attestation_mismatch" else Level.WARNING
        code, message = error.code, error.message
    return Finding(level, agent.name, code, message, agent_id=agent.id)

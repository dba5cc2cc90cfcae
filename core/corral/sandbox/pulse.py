"""The demo's pulse, which counts in seconds."""

from corral.model.changes import SetFeeBudget
from corral.model.life import Rhythm
from corral.model.limits import Limit
from corral.owner import wallets
from corral.owner.context import Owner
from corral.owner.recovery import pulse as recovery_pulse
from corral.owner.recovery import sites as recovery_sites

DEMO = Rhythm(every=10, stopped_after=30)


async def quicken(owner: Owner, agent_id: str) -> None:
    network = owner.network(recovery_sites.pulse_wallet(owner, agent_id).network)
    budget = Limit(network.fee_float, 1000 * network.fee_budget)  # for so many more beats
    await wallets.change(owner, agent_id, network.name, [SetFeeBudget(budget)])
    await recovery_pulse.set_rhythm(owner, agent_id, DEMO)

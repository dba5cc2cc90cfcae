"""Tags for the demo's agents and names for their payees. Every spend that it shows is real."""

from corral.owner import tags
from corral.owner.context import Owner
from corral.owner.payees import editing
from corral.sandbox import script

_TAGS = {"scout": "research", "scribe": "research, writing", "courier": "logistics"}
_PAYEES = {
    "search": "Lantern Search",
    "freight": "Meridian Freight",
    "compute": "Kiln Compute",
    "translation": "Polyglot Desk",
    "maps": "Contour Maps",
}


async def introduce(owner: Owner) -> None:
    for agent in owner.store.agents():
        if agent.name in _TAGS:
            tags.retag(owner, [agent], add=_TAGS[agent.name])
    for key, name in _PAYEES.items():
        plan = await editing.plan_entry(owner, name, script.address_of(key), "", "supplier")
        await editing.apply(owner, plan)

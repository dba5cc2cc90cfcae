"""What a leased machine says and hears apart from its daemon. None of it costs money."""

from corral.model.errors import CorralError
from corral.owner.audit import log
from corral.owner.context import Owner, finishing
from corral.owner.leases import records, renting

INPUT_TERMS = "Every node of its cluster gets it, and it stays public. Each sending is a new input."
_LOG_TAIL = 2**16
_MAX_INPUT = 2**14  # bytes: the contract's limit


async def logs(owner: Owner, slot: str) -> str:
    """The provider's word, and unverified."""
    async with renting.holding(owner, records.need(owner, slot)) as host:
        return (await (await host.adapter()).logs(slot))[-_LOG_TAIL:]


@finishing
async def send(owner: Owner, slot: str, text: str) -> int:
    """An input for the machine's contract. Gives the number that its node says it has."""
    owner.keys.need_owner()
    tenancy, content = records.need(owner, slot), text.strip().encode(errors="replace")
    if not 0 < len(content) <= _MAX_INPUT:
        raise CorralError("bad_input", "Give some text, of 16 KiB at most. Nothing was sent.")
    async with renting.holding(owner, tenancy) as host:
        number = await (await host.adapter()).send(slot, content)
    log.record(owner, "lease", f"Sent input {number} to the contract of {tenancy.name}")
    return number

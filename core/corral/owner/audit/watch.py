"""While the window is open: reconcile with the ledgers, and sign the log as it grows."""

import asyncio
import logging

from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.tasks import imported

_SETTLING = 3  # seconds: the first cards come first
_ROUND_BLOCKS, _SLOWEST_ROUND = 30, 60


async def watch(owner: Owner) -> None:
    await asyncio.sleep(_SETTLING)
    for module in ("reconciling", "sealing"):
        await imported(f"corral.owner.audit.{module}")
    from corral.owner.audit import reconciling, sealing

    while True:
        pauses: list[float] = []
        try:
            found = await reconciling.reconcile(owner)
            pauses = [_ROUND_BLOCKS * each.network.block_seconds for each in found]
            if owner.keys.device:
                await sealing.seal(owner)
        except CorralError as error:
            logging.getLogger(__name__).warning("The audit is tried again: %s", error.message)
        await asyncio.sleep(min([*pauses, _SLOWEST_ROUND]))

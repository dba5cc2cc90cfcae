"""The key to the agent's memory on Xahau, and coming back with that memory alone."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.model.errors import CorralError
from corral.protocol.remarks import AdoptNothing, KeepRemarks
from corral.tasks import imported

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _keep(daemon: "Daemon", command: KeepRemarks) -> None:
    daemon.remarks.take_keys(command.keys)


async def _adopt_nothing(daemon: "Daemon", command: AdoptNothing) -> bool:
    adoption = await imported("corral.agent.memory.adoption")
    journal, mark = daemon.journal, f"{command.epoch}-ledger"
    async with daemon.adopting:
        adopted = journal.fact("adopted", str, "")
        if adopted == mark:
            return daemon.held
        adoption.offered(daemon)
        if adopted or daemon.spending.wallets:
            raise CorralError("not_fresh", "This daemon works for an agent already.")
        await daemon.hold()
        with journal.database.transaction():
            journal.save_fact("epoch", command.epoch)
            journal.save_fact("adopted", mark)
    return True


HANDLERS: Handlers = {KeepRemarks: _keep, AdoptNothing: _adopt_nothing}

"""Setting the brakes."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.protocol.brakes import SetBrakes

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _set(daemon: "Daemon", command: SetBrakes) -> None:
    daemon.spending.braking.set(command.signed)


HANDLERS: Handlers = {SetBrakes: _set}

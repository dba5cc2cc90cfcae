"""The contract that the agent runs for its seat in a cluster."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.model.clusters import Run
from corral.protocol.seat import LendNode, OwnNode, ReadSeat

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _lend(daemon: "Daemon", command: LendNode) -> OwnNode:
    return daemon.seat.lend(command.network, command.cluster)


async def _read(daemon: "Daemon", command: ReadSeat) -> Run:
    return daemon.seat.run(command.network, command.cluster)


HANDLERS: Handlers = {LendNode: _lend, ReadSeat: _read}

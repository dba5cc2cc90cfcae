"""Joining and leaving relays."""

from typing import TYPE_CHECKING

from corral.agent import relaying
from corral.agent.commands.handler import Handlers
from corral.protocol.relays import JoinRelay, LeaveRelay

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _join(daemon: "Daemon", command: JoinRelay) -> None:
    await relaying.join(daemon.journal, command.relay)


async def _leave(daemon: "Daemon", command: LeaveRelay) -> None:
    relaying.leave(daemon.journal, command.servers)


HANDLERS: Handlers = {JoinRelay: _join, LeaveRelay: _leave}

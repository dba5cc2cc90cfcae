"""Nudges to the owner's phone."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.protocol.nudging import SendTestNudge, SetNudges

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _set(daemon: "Daemon", command: SetNudges) -> None:
    daemon.nudging.configure(command)


async def _test(daemon: "Daemon", _: SendTestNudge) -> str:
    return await daemon.nudging.test()


HANDLERS: Handlers = {SetNudges: _set, SendTestNudge: _test}

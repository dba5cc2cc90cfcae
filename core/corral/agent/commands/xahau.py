"""What the owner needs from a daemon to give it an identity on Xahau."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.protocol.xahau import RegularKey, ShowRegularKey

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _show_regular_key(daemon: "Daemon", _: ShowRegularKey) -> RegularKey:
    return await daemon.xahau.regular_key()


HANDLERS: Handlers = {ShowRegularKey: _show_regular_key}

"""The agent's name and mail keys."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.protocol.mail import AskMail, MailState, SetUpMail

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _set_up(daemon: "Daemon", command: SetUpMail) -> None:
    await daemon.mail.set_up(command)


async def _state(daemon: "Daemon", _command: AskMail) -> MailState:
    box = await daemon.mail.box()
    changed = tuple(change.offered.name for change in box.pins.changes()[:100])
    return MailState(box.waiting()["held"], changed, box.archive.dropped())


HANDLERS: Handlers = {SetUpMail: _set_up, AskMail: _state}

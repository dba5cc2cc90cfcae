"""The allowance from which a daemon renews its own lease."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.protocol.tenancy import SetTenancy, ShowTenancy, TenancyView

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _set(daemon: "Daemon", command: SetTenancy) -> None:
    daemon.tenancy.set(command)


async def _show(daemon: "Daemon", _command: ShowTenancy) -> TenancyView:
    return daemon.tenancy.view()


HANDLERS: Handlers = {SetTenancy: _set, ShowTenancy: _show}

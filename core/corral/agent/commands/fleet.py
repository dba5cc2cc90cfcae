"""Deciding spends, freezing, and the daemon's place in the fleet."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.protocol.messages import (
    Approve,
    Configure,
    Deny,
    Freeze,
    ListDevices,
    Recheck,
    Unfreeze,
)

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _approve(daemon: "Daemon", command: Approve) -> None:
    daemon.spending.approve(command.payment, command.approval)


async def _deny(daemon: "Daemon", command: Deny) -> None:
    daemon.spending.deny(command.id, command.reason)


async def _freeze(daemon: "Daemon", _: Freeze) -> None:
    daemon.spending.freeze()


async def _unfreeze(daemon: "Daemon", _: Unfreeze) -> None:
    await daemon.spending.unfreeze()


async def _recheck(daemon: "Daemon", _: Recheck) -> None:
    daemon.spending.recheck()


async def _configure(daemon: "Daemon", command: Configure) -> None:
    daemon.configure(command)


async def _list_devices(daemon: "Daemon", _: ListDevices) -> list[bytes]:
    return list(daemon.admission.devices.values())


HANDLERS: Handlers = {
    Approve: _approve,
    Deny: _deny,
    Freeze: _freeze,
    Unfreeze: _unfreeze,
    Recheck: _recheck,
    Configure: _configure,
    ListDevices: _list_devices,
}

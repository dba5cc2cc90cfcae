"""Deciding spends, freezing, and the daemon's place in the fleet."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.protocol.devices import FetchRoster, KeepRoster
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


async def _unfreeze(daemon: "Daemon", command: Unfreeze) -> bool:
    return await daemon.spending.unfreeze(command.waited)


async def _recheck(daemon: "Daemon", _: Recheck) -> None:
    daemon.spending.recheck()


async def _configure(daemon: "Daemon", command: Configure) -> None:
    daemon.configure(command)


async def _list_devices(daemon: "Daemon", _: ListDevices) -> list[bytes]:
    return list(daemon.admission.devices.values())


async def _keep_roster(daemon: "Daemon", command: KeepRoster) -> None:
    journal = daemon.journal
    with journal.database.transaction():
        if command.edition > journal.fact("roster_edition", int, 0):
            journal.save_fact("roster", command.sealed)
            journal.save_fact("roster_edition", command.edition)


async def _fetch_roster(daemon: "Daemon", _: FetchRoster) -> bytes:
    return daemon.journal.fact("roster", bytes, b"")


HANDLERS: Handlers = {
    Approve: _approve,
    Deny: _deny,
    Freeze: _freeze,
    Unfreeze: _unfreeze,
    Recheck: _recheck,
    Configure: _configure,
    ListDevices: _list_devices,
    KeepRoster: _keep_roster,
    FetchRoster: _fetch_roster,
}

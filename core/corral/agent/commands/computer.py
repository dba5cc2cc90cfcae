"""The machine, the harness and the soul."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.protocol.computer import (
    BadLine,
    Computer,
    HarnessSettings,
    LogPage,
    ReadComputer,
    ReadHarness,
    ReadLog,
    ReadSchedules,
    ReadSoul,
    RestartHarness,
    Schedule,
    Schedules,
    SetHarness,
    SetSoul,
)

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _read_computer(daemon: "Daemon", _: ReadComputer) -> Computer:
    return await daemon.supervisor.computer()


async def _read_schedules(daemon: "Daemon", _: ReadSchedules) -> Schedules:
    report = daemon.supervisor.scheduler.report()
    if daemon.supervisor.allowed:
        return report
    why = [BadLine(0, "This daemon runs no jobs: its harness has no user of its own.")]
    return Schedules(Schedule(report.cron.file, [], why), Schedule(report.wake.file, [], why))


async def _read_log(daemon: "Daemon", command: ReadLog) -> LogPage:
    return await daemon.supervisor.log.read(command.offset, command.wait)


async def _restart(daemon: "Daemon", _: RestartHarness) -> None:
    await daemon.supervisor.restart()


async def _read_harness(daemon: "Daemon", _: ReadHarness) -> HarnessSettings:
    return daemon.supervisor.settings


async def _set_harness(daemon: "Daemon", command: SetHarness) -> None:
    await daemon.supervisor.configure(command.settings)


async def _read_soul(daemon: "Daemon", _: ReadSoul) -> str:
    return daemon.supervisor.soul


async def _set_soul(daemon: "Daemon", command: SetSoul) -> None:
    await daemon.supervisor.set_soul(command.text)


HANDLERS: Handlers = {
    ReadComputer: _read_computer,
    ReadSchedules: _read_schedules,
    ReadLog: _read_log,
    RestartHarness: _restart,
    ReadHarness: _read_harness,
    SetHarness: _set_harness,
    ReadSoul: _read_soul,
    SetSoul: _set_soul,
}

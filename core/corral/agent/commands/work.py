"""Thinking, peers, offers and paid tasks."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.protocol.work import ChangeWork, ListTasks, ReadWork, TaskView, WorkStatus

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _read(daemon: "Daemon", _: ReadWork) -> WorkStatus:
    return daemon.work.status()


async def _change(daemon: "Daemon", command: ChangeWork) -> WorkStatus:
    daemon.work.change(command)
    return daemon.work.status()


async def _tasks(daemon: "Daemon", _: ListTasks) -> list[TaskView]:
    return [daemon.work.view(job) for job in daemon.work.tasks()]


HANDLERS: Handlers = {ReadWork: _read, ChangeWork: _change, ListTasks: _tasks}

"""The shape of a command's handler. What it returns goes back as the reply's result."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from corral.protocol.messages import Command

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

Handlers = dict[type[Command], Callable[["Daemon", Any], Awaitable[object]]]

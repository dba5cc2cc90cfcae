"""Tenancy."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


class Tenancy:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon

    def start(self) -> None:
        pass

    async def close(self) -> None:
        pass

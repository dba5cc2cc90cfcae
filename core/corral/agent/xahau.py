from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


class XahauAccounts:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon

    async def close(self) -> None:
        pass

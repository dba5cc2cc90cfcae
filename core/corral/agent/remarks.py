"""The daemon's memory on Xahau, and the beat that rides along with it."""

import asyncio
import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING

from corral.agent.skills.rate import Rate
from corral.ledgers import loader
from corral.model.errors import CorralError
from corral.model.networks import XAHAU
from corral.tasks import Tasks, imported, nap

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.agent.remarks_scribe import Scribe

_KEYS = "local/remarks_keys"  # in no checkpoint: the owner hands them to each new daemon
_LOOK_EVERY = 60
log = logging.getLogger(__name__)


class Remarks:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._keys = daemon.journal.fact(_KEYS, dict[str, bytes], {})
        self._tasks = Tasks()
        self._wake = asyncio.Event()
        self._turn = asyncio.Lock()
        self.rate = Rate("writes to the ledger")

    def start(self) -> None:
        self._tasks.spawn(self._run())

    async def close(self) -> None:
        await self._tasks.close()

    def take_keys(self, keys: Mapping[str, bytes]) -> None:
        if (updated := {**self._keys, **keys}) != self._keys:
            self._daemon.journal.save_fact(_KEYS, updated)
            self._keys = updated
        self.look()

    def look(self) -> None:
        self._wake.set()

    async def scribe(self, network: str | None = None) -> "Scribe":
        """For that network, or else the agent's first on Xahau."""
        identity = await self._daemon.xahau.identity(network)
        if not (key := self._keys.get(identity.network.name)):
            raise CorralError(
                "no_remarks_key",
                "The owner has not handed over the key to this memory yet. That happens when "
                "their app next connects, unlocked.",
            )
        await loader.load(ledger=XAHAU)
        await imported("corral.agent.remarks_scribe")
        from corral.agent.remarks_scribe import Scribe

        return Scribe(self._daemon, identity, key, self._turn)

    async def beat(self) -> str:
        """Its transaction, written as `Beat` is answered."""
        return "0x" + (await (await self.scribe()).beat()).lower()

    async def _run(self) -> None:
        daemon, failing = self._daemon, set[str]()
        while not daemon.admission.retired:
            wait: float = min(daemon.pulse.rhythm.every, _LOOK_EVERY)
            for network in list(self._keys):
                try:
                    wait = min(wait, await (await self.scribe(network)).tend())
                    failing.discard(network)
                except CorralError as error:
                    if network not in failing:
                        log.warning("The pulse missed a beat on %s. %s", network, error.message)
                    failing.add(network)
            await nap(self._wake, wait if self._keys else None)

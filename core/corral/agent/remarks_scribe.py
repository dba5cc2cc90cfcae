"""Writing the agent's Remarks on one network. It loads the Xahau client: import it on first use."""

import asyncio
import secrets
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from corral.agent.admission import RETIRED
from corral.ledgers.xahau import remarks, remarks_life
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.reading import Ledger
from corral.ledgers.xahau.remarks_format import Cipher, Remarks, State, remarks_of, rolled_back
from corral.model.errors import CorralError
from corral.model.networks import LEZ

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

_LABEL = "remarks/"


class Scribe:
    def __init__(self, daemon: "Daemon", identity: Account, key: bytes, turn: asyncio.Lock) -> None:
        self._daemon, self._journal = daemon, daemon.journal
        self._identity, self._client, self._turn = identity, identity.client, turn
        self._network = identity.network
        self._token, self._root = (Cipher(key, at) for at in remarks.places(identity.address))
        self._highest = f"local/remarks/{self._network.name}"

    def _open(self, held: Remarks, highest: int) -> State:
        """Older Remarks pass their seal, so the highest generation seen is remembered."""
        state = self._token.open(held)
        if state.generation < highest:
            raise rolled_back()
        self._seen(state.generation)
        return state

    def _highest_seen(self) -> int:
        return self._journal.fact(self._highest, int, 0)

    def _seen(self, generation: int) -> None:
        if generation > self._highest_seen():
            self._journal.save_fact(self._highest, generation)

    async def read(self) -> State:
        highest = self._highest_seen()  # before: a write may land while the answer is on its way
        return self._open(await remarks.fetch(self._client, self._identity.address), highest)

    async def write(
        self, changes: Mapping[str, str | None], sealing: Collection[str] = ()
    ) -> State:
        """All of it or none, and validated when this returns."""
        async with self._turn:
            await self._settle()
            held = await remarks.fetch(self._client, self._identity.address)
            old = self._open(held, self._highest_seen())
            values = old.values
            if old.sealed >= set(sealing) and all(values.get(n) == v for n, v in changes.items()):
                return old
            ride = await self._riding(old)
            tx = self._token.writing(held, old, changes=changes, sealing=sealing, **ride)
            await self._send(tx)
            self._seen(old.generation + 1)
            return await self.read()

    async def beat(self) -> str:
        """A token that is gone or overwritten is left for the owner, and stops no pulse."""
        async with self._turn:
            await self._settle()
            token, root = await self._client.entries([self._token.object_id, self._root.object_id])
            if token and (tx := await self._beat_on_token(remarks_of(token))):
                sent = await self._send(tx)
                await self.read()
                return sent
            ride = await self._riding(State())
            return await self._send(self._root.writing(remarks_of(root), State(), **ride))

    async def _beat_on_token(self, held: Remarks) -> dict[str, Any] | None:
        try:
            old = self._open(held, self._highest_seen())
            return self._token.writing(held, old, **await self._riding(old))
        except CorralError:
            return None

    async def _riding(self, old: State) -> dict[str, Any]:
        _, now = await self._client.clock()
        return {"pulse": now, "pointer": self._daemon.memory.pointer or old.pointer}

    async def tend(self) -> float:
        """Beat if it is time. Gives the seconds until the next beat."""
        daemon, treasury = self._daemon, self._identity.treasury
        every = daemon.pulse.rhythm.every
        wallets = [w for w in daemon.spending.wallets.values() if w.network.ledger != LEZ]
        only_here = len(wallets) == len(daemon.xahau.wallets()) and wallets[0].address == treasury
        if not only_here and not await self._client.entry(self._token.object_id):
            return every
        now = await remarks_life.life_at(await Ledger.latest(self._client), treasury)
        named_in = f"local/xahau_epoch/{self._network.name}"
        if now.signer != daemon.identity.signer:
            # A node that lags shows a lower epoch, so it can never seem to revoke a signer.
            if only_here and now.epoch > self._journal.fact(named_in, int, now.epoch):
                await remarks_life.read(self._network, treasury, agreed=True)
                self._journal.save_fact(RETIRED, True)
                daemon.pulse.look()
            return every
        if now.epoch > self._journal.fact(named_in, int, 0):
            self._journal.save_fact(named_in, now.epoch)
        if now.silence < every:
            return every - now.silence
        await self.beat()
        return every

    async def _settle(self) -> None:
        """A write holds only what changed, so it must not be made while another may yet land."""
        sender = self._identity.sender
        for sending in sender.unfinished():
            if sending.label.startswith(_LABEL):
                if (await sender.wait(sending.label)).in_flight:
                    raise CorralError(
                        "outcome_unknown",
                        "An earlier write is still on its way, so nothing was written. Try again "
                        "shortly.",
                    )
                sender.forget(sending.label)

    async def _send(self, tx: Mapping[str, Any]) -> str:
        label = _LABEL + secrets.token_hex(8)
        try:
            outcome = await self._identity.submit(label, tx)
        finally:
            self._identity.sender.forget(label)
        (await self._daemon.spending.payer(self._network.name)).wake(thoroughly=True)  # for fees
        if not outcome.ok:
            raise CorralError(
                "write_refused",
                "The ledger refused these Remarks, so nothing was written. Try again.",
                outcome.result,
            )
        return outcome.hash

"""One key's transactions for any number of callers at once, each on a nonce of its own."""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from corral.keys.evm import EvmKey
from corral.ledgers.evm.account import clear_leftovers, key_lock, patience
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.fees import Price
from corral.ledgers.evm.outbox import Sending
from corral.ledgers.evm.rpc import Quantity, Rpc, read
from corral.ledgers.evm.sender import Sender
from corral.model.errors import CorralError
from corral.tasks import Tasks, nap

_TRIES = 4
_LOOKS = 8


class Overtaken(CorralError):
    def __init__(self) -> None:
        super().__init__(
            "overtaken", "Another computer used the same key first, so nothing changed. Try again."
        )


class _PinningSender(Sender):
    pinned: int | None = None

    async def _attempt(self, sending: Sending, price: Price) -> None:
        if not sending.attempts and self.pinned not in (None, sending.nonce):
            raise Overtaken
        await super()._attempt(sending, price)


@dataclass(eq=False)
class _Errand:
    transaction: Transaction
    nonce: int | None
    outcome: asyncio.Future[str]
    give_up: float = 0
    looks: int = 0  # how often its nonce has looked taken by another transaction

    def end(self, outcome: str | CorralError) -> None:
        if not self.outcome.done():
            if isinstance(outcome, str):
                self.outcome.set_result(outcome)
            else:
                self.outcome.set_exception(outcome)


class Courier:
    """It shares `transact`'s outbox and lock, so other processes may use the key as well."""

    def __init__(self, rpc: Rpc, key: EvmKey, home: Path) -> None:
        self.rpc = rpc
        self.key = key
        self._home = home
        self._queue: list[_Errand] = []
        self._flying: dict[str, _Errand] = {}
        self._wake = asyncio.Event()
        self._tasks = Tasks()
        self._running = False

    async def send(self, transaction: Transaction) -> str:
        """The hash, once it is mined. For what may safely happen twice, such as a post."""
        for _ in range(_TRIES - 1):
            with suppress(Overtaken):
                return await self._submit(transaction, None)
            await asyncio.sleep(self.rpc.network.block_seconds / 2)
        return await self._submit(transaction, None)

    async def count(self, at: str = "latest") -> int:
        """How many of this key's transactions are mined."""
        answer = await self.rpc.one(("eth_getTransactionCount", [self.key.address, at]))
        return int(read(answer, Quantity))

    async def send_unless_overtaken(self, transaction: Transaction, block: int, before: int) -> str:
        """Confirmed only if this key has sent nothing since `block`; otherwise `Overtaken`.

        A ledger takes one transaction for each nonce, which makes this a compare-and-swap on
        whatever this key alone can change. `before` is `count` from before that was read: a node
        in the middle of a block may answer for `block` with the state of the next.
        """
        return await self._submit(transaction, min(before, await self.count(hex(block))))

    async def close(self) -> None:
        await self._tasks.close()

    async def _submit(self, transaction: Transaction, nonce: int | None) -> str:
        errand = _Errand(transaction, nonce, asyncio.get_running_loop().create_future())
        self._queue.append(errand)
        self._wake.set()
        if not self._running:
            self._running = True
            self._tasks.spawn(self._run())
        return await errand.outcome

    async def _run(self) -> None:
        failure = CorralError(
            "outcome_unknown", "Sending was cut short. It may still go through: check first."
        )
        try:
            while self._queue:
                async with key_lock(self.rpc, self.key, self._home):
                    sender = _PinningSender(self.rpc, self.key, self._home)
                    try:
                        await self._drain(sender)
                    finally:
                        sender.outbox.close()
        except CorralError as error:
            failure = error
        finally:
            for errand in [*self._queue, *self._flying.values()]:
                errand.end(failure)
            self._queue, self._flying, self._running = [], {}, False

    async def _drain(self, sender: _PinningSender) -> None:
        block_seconds = self.rpc.network.block_seconds
        await clear_leftovers(sender)
        pause = 0.0
        while self._queue or self._flying:
            while self._queue:
                await self._launch(sender, self._queue[0])
                del self._queue[0]
                pause = block_seconds / 100
            with suppress(CorralError):
                await sender.tend()
            for sending in list(sender.outbox.sendings.values()):
                self._settle(sender, sending)
            # The sender drops one whose nonce a node has miscounted.
            for label in self._flying.keys() - sender.outbox.sendings.keys():
                message = "It was sent but is not confirmed. It may still go through: check first."
                self._flying.pop(label).end(CorralError("outcome_unknown", message))
            if self._flying:
                await nap(self._wake, pause)
                pause = min(2 * pause, block_seconds / 2)

    async def _launch(self, sender: _PinningSender, errand: _Errand) -> None:
        if errand.outcome.cancelled():
            return None
        cap, label = self.rpc.network.fee_cap, secrets.token_hex(8)
        sender.pinned = errand.nonce
        try:
            sending = await sender.send(label, errand.transaction, lambda gas: cap // gas)
        except CorralError as error:
            return errand.end(error)
        if sending.refusal:  # kept, it would hold up every later nonce
            sender.outbox.drop(label)
            message = "The network's node turned the transaction away. Try again."
            refused = CorralError("node_refused", message, sending.refusal)
            return errand.end(Overtaken() if "replacement" in sending.refusal.lower() else refused)
        errand.give_up = time.monotonic() + patience(self.rpc)
        self._flying[label] = errand
        return None

    def _settle(self, sender: Sender, sending: Sending) -> None:
        errand, mined = self._flying.get(sending.label), sending.mined
        confirmed = sender.confirmed(sending)
        if errand and mined and not mined.tx:  # more often a late receipt
            errand.looks += 1
            confirmed &= errand.looks >= _LOOKS
        if confirmed and not sending.transaction.pays:
            sender.outbox.drop(sending.label)
        if not errand:
            return
        tx = sending.attempts[-1].hash
        if mined and mined.tx and mined.ok and (confirmed or errand.nonce is None):
            errand.end(mined.tx)
        elif mined and confirmed:
            message = f"The ledger did not carry out {tx}; only its fee was paid. Try again."
            errand.end(CorralError("reverted", message) if mined.tx else Overtaken())
        if confirmed or time.monotonic() > errand.give_up:
            message = f"{tx} was sent but is not confirmed. It may still go through: check first."
            self._flying.pop(sending.label).end(CorralError("outcome_unknown", message))

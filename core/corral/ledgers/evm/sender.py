"""Gets one key's transactions mined, each on one nonce, through crashes, stuck fees and reorgs."""

import math
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from corral.keys.evm import EvmKey
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.fees import ASK_PRICE, Price, going_price
from corral.ledgers.evm.outbox import Attempt, Mined, Outbox, Sending
from corral.ledgers.evm.rpc import Fault, Quantity, Request, Rpc, read
from corral.model.errors import CorralError

_RESEND_BLOCKS = 2
_STUCK_BLOCKS = 10
_FINAL_DEPTH = 256  # for a chain without the `finalized` tag
_WIDEST_GAP = 16
# Any other error leaves the outcome unknown: a gateway may fail after it has passed the bytes on.
_REFUSES = re.compile(
    "insufficient funds|underpriced|fee cap|less than block base fee|intrinsic gas|"
    "exceeds block gas limit|not supported|invalid (sender|chain)",
    re.IGNORECASE,
)
_HAS_IT = re.compile("already (known|imported|exists)|known transaction|nonce too low", re.I)


class _Receipt(Struct, rename="camel"):
    status: Quantity
    block_number: Quantity
    block_hash: str


class _Block(Struct):
    number: Quantity


class Sender:
    def __init__(self, rpc: Rpc, key: EvmKey, home: Path) -> None:
        self._rpc = rpc
        self._key = key
        self._broadcast_at: dict[str, float] = {}
        self._offered_at: dict[str, float] = {}  # since when nodes have known the last attempt
        self.outbox = Outbox(home, rpc.network.chain_id, key.address)
        self._price: Price | None = None
        self._priced_at = 0.0
        self.head = 0
        self.finalized = 0

    def confirmed(self, sending: Sending) -> bool:
        depth = self.head - sending.mined.block + 1 if sending.mined else 0
        return depth >= self._rpc.network.confirmations

    async def send(
        self,
        label: str,
        transaction: Transaction,
        ceiling: Callable[[int], int],
        *,
        spare: bool = False,
        sweep: bool = False,
    ) -> Sending:
        """Simulate, sign, record and broadcast. If this raises, nothing was signed.

        `ceiling` gives the highest price for so much gas. `spare` leaves enough coin behind for
        one more transaction like this one. `sweep` sends along all the coin that its fee leaves.
        """
        network, sender = self._rpc.network, self._key.address
        estimating: Request = "eth_estimateGas", [transaction.fields() | {"from": sender}]
        going, nonce, balance, estimate = await self._quote(estimating)
        ours = list(self.outbox.sendings.values())
        free = read(balance, Quantity) - sum(each.cost for each in ours if not each.mined)
        self._afford(transaction.value + 1, free)
        # State can change before it is mined: a payee's balance may drop to zero, a new eighth
        # of the period may begin. Unused gas costs nothing.
        gas = read(estimate, Quantity) * 9 // 8 + 40_000
        offer = going.offer(ceiling(gas))
        if not offer:
            raise CorralError(
                "fee_cap",
                f"Fees on {network.label} are above Corral's cap, so nothing was sent. "
                "Try again when they have fallen.",
            )
        if sweep:  # less a margin, since a rollup charges for data on top of gas
            transaction = replace(transaction, value=max(1, free - gas * offer.most * 5 // 4))
        self._afford(transaction.value + gas * offer.most * (2 if spare else 1), free)
        nonce = max(int(read(nonce, Quantity)), ours[-1].nonce + 1 if ours else 0)
        sending = Sending(label, nonce, transaction, gas, ceiling(gas), [])
        await self._attempt(sending, offer)
        return sending

    async def _quote(self, *more: Request) -> tuple[Any, ...]:
        """The going price, then the answers for the nonce, the balance and `more`."""
        now, address = time.monotonic(), self._key.address
        known = self._price if now < self._priced_at + self._rpc.network.block_seconds else None
        asked: list[Request] = [
            ("eth_getTransactionCount", [address, "pending"]),
            ("eth_getBalance", [address, "latest"]),
            *more,
        ]
        answers = await self._rpc.batch(asked if known else asked + ASK_PRICE, signing=True)
        if not known:  # it holds for a block, which spares a burst of payments three calls each
            self._price, self._priced_at = going_price(answers[len(asked) :]), now
        return self._price, *answers[: len(asked)]

    def _afford(self, cost: int, free: int) -> None:
        if cost > free:
            network = self._rpc.network
            raise CorralError(
                "no_gas",
                f"{self._key.address} has too little {network.coin.symbol} on {network.label} "
                f"for network fees, so nothing was sent. Send it at least "
                f"{network.coin.about(max(cost - free, network.fee_cap))} and try again.",
            )

    def _sign(
        self, transaction: Transaction, nonce: int, gas: int, price: Price
    ) -> tuple[str, str]:
        return self._key.sign_transaction(
            {
                "chainId": self._rpc.network.chain_id,
                "nonce": nonce,
                "gas": gas,
                "to": transaction.to or "",
                "data": transaction.data,
                "value": transaction.value,
                **price.fields(),
            }
        )

    async def _attempt(self, sending: Sending, price: Price) -> None:
        transaction = Transaction(self._key.address) if sending.void else sending.transaction
        raw, tx = self._sign(transaction, sending.nonce, sending.gas, price)
        sending.attempts.append(Attempt(raw, tx, price, sending.void))
        sending.accepted = False
        try:
            self.outbox.save(sending, durable=True)
        except CorralError:
            sending.attempts.pop()  # bytes that are not on disk must never go out
            raise
        self._offered_at.pop(sending.label, None)
        await self._broadcast(sending)

    async def _broadcast(self, sending: Sending) -> None:
        self._broadcast_at[sending.label] = time.monotonic()
        try:
            answer = await self._rpc.one(("eth_sendRawTransaction", [sending.attempts[-1].raw]))
        except CorralError:
            # The outcome is unknown, and until it is known only these same bytes go out.
            self._offered_at.pop(sending.label, None)
            return
        self._offered_at.setdefault(sending.label, time.monotonic())
        said = answer.message[:300] if isinstance(answer, Fault) else None
        sending.accepted = said is None or bool(_HAS_IT.search(said))
        sending.refusal = said if said and _REFUSES.search(said) else ""

    async def give_up(self, sending: Sending) -> None:
        """Outbid it with a transaction that does nothing. It may still win the race."""
        going, last = (await self._quote())[0], sending.attempts[-1].price
        sending.void = True
        sending.ceiling = max(sending.ceiling, 2 * last.most + 1)
        await self._attempt(sending, last.raised(going, sending.ceiling) or last)

    async def tend(self, *, deep: bool = False) -> None:
        """Learn what was mined, and push the rest. `deep` also learns what is final."""
        await self.learn(deep=deep)
        for sending in list(self.outbox.sendings.values()):
            if sending.label not in self.outbox.sendings:
                continue  # dropped with the one before it
            if sending.mined:
                self._broadcast_at.pop(sending.label, None)
                self._offered_at.pop(sending.label, None)
            else:
                await self._push(sending)

    async def learn(self, *, deep: bool = False) -> None:
        if deep:
            block = await self._rpc.one(("eth_getBlockByNumber", ["finalized", False]))
            tagged = block is not None and not isinstance(block, Fault)
            self.finalized = int(read(block, _Block).number) if tagged else self.head - _FINAL_DEPTH
        everything = [each for each in self.outbox.sendings.values() if not each.final]
        # While the newest mined one holds, so does every nonce before it.
        newest = next((each for each in reversed(everything) if each.mined), None)
        doubtful = [
            each
            for each in everything
            if each is newest
            or not (self.confirmed(each) and each.mined and each.mined.tx)  # a receipt may be late
            or (deep and self._ripe(each))
        ]
        if await self._look(doubtful):
            await self._look(everything)
        elif deep:
            for sending in doubtful:
                sending.final = self._ripe(sending)

    def _ripe(self, sending: Sending) -> bool:
        return sending.mined is not None and sending.mined.block <= self.finalized

    async def _look(self, sendings: Sequence[Sending]) -> bool:
        """Read their receipts, and say whether one that was mined has moved."""
        hashes = [attempt.hash for sending in sendings for attempt in sending.attempts]
        receipts: list[Request] = [("eth_getTransactionReceipt", [tx]) for tx in hashes]
        nonce, *answers, head = await self._rpc.batch(
            [
                ("eth_getTransactionCount", [self._key.address, "latest"]),
                *receipts,
                ("eth_blockNumber", []),
            ]
        )
        self.head = int(read(head, Quantity))
        found = {tx: read(a, _Receipt) for tx, a in zip(hashes, answers, strict=True) if a}
        moved = False
        for sending in sendings:
            mined = None
            if won := next((each for each in sending.attempts if each.hash in found), None):
                receipt = found[won.hash]
                ok = receipt.status == 1 and not won.void
                mined = Mined(won.hash, ok, int(receipt.block_number), receipt.block_hash)
            elif sending.nonce < read(nonce, Quantity):
                # Either another transaction took the nonce, or the receipt is late.
                mined = sending.mined or Mined(None, False, self.head)
            if mined != sending.mined:
                moved |= sending.mined is not None
                sending.mined, sending.accepted = mined, mined is not None
                self.outbox.save(sending, durable=False)
        return moved

    async def _push(self, sending: Sending) -> None:
        block_seconds = self._rpc.network.block_seconds
        last, now = sending.attempts[-1], time.monotonic()
        if now - self._broadcast_at.get(sending.label, -math.inf) < _RESEND_BLOCKS * block_seconds:
            return None
        if now - self._offered_at.get(sending.label, now) > _STUCK_BLOCKS * block_seconds:
            going, nonce, balance = await self._quote()
            gap = range(read(nonce, Quantity), sending.nonce)
            if gap and not any(each.nonce in gap for each in self.outbox.sendings.values()):
                return await self._bridge(sending, gap, going)
            affordable = (read(balance, Quantity) - sending.transaction.value) // sending.gas
            raised = last.price.raised(going, min(sending.ceiling, affordable))
            sending.capped = raised is None
            if raised:
                return await self._attempt(sending, raised)
        return await self._broadcast(sending)

    async def _bridge(self, sending: Sending, gap: range, going: Price) -> None:
        """It waits behind nonces that nobody holds: a node miscounted, or dropped another app's."""
        self._offered_at.pop(sending.label, None)
        if len(gap) > _WIDEST_GAP:  # it can never be mined, so it is as good as unsigned
            # So are those behind it. If one stayed, the next nonce would be counted from there.
            for behind in list(self.outbox.sendings.values()):
                if behind.nonce >= sending.nonce:
                    self._offered_at.pop(behind.label, None)
                    self.outbox.drop(behind.label)
        elif price := going.offer(sending.ceiling):
            for nonce in gap:
                raw, _ = self._sign(Transaction(self._key.address), nonce, sending.gas, price)
                await self._rpc.one(("eth_sendRawTransaction", [raw]))

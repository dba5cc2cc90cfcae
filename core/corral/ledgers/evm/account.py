"""Transactions from the owner's own accounts, which are waited for while the owner watches."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from filelock import AsyncFileLock
from msgspec import Struct

from corral.keys.evm import EvmKey
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.outbox import Sending
from corral.ledgers.evm.rpc import Quantity, Rpc, read
from corral.ledgers.evm.sender import Sender
from corral.model.errors import CorralError

_PATIENCE_BLOCKS = 60
_CONVOY = 32  # transactions that wait for their confirmations together
# An owner in a hurry may pay ten times the price that a daemon would. Some ceiling is needed, or a
# lying node could have the whole account burnt as a tip.
_GAS_THAT_THE_CAP_BUYS = 15_000


def patience(rpc: Rpc) -> float:
    return max(30, _PATIENCE_BLOCKS * rpc.network.block_seconds)


class _Block(Struct):
    timestamp: Quantity


async def deadline(rpc: Rpc) -> int:
    """So that a transaction that was given up on cannot land much later."""
    block = read(await rpc.one(("eth_getBlockByNumber", ["latest", False])), _Block)
    return int(max(block.timestamp, time.time()) + 600 + patience(rpc))


def key_lock(rpc: Rpc, key: EvmKey, home: Path) -> AsyncFileLock:
    """The window and the CLI share one outbox and one run of nonces."""
    lock = home / "outbox" / f"{rpc.network.chain_id}-{key.address}.lock"
    return AsyncFileLock(lock, run_in_executor=False)


@dataclass(eq=False)
class _Errand:
    transaction: Transaction
    sweep: bool
    taken: bool = False
    sending: Sending | None = None
    error: CorralError | None = None


class _Line:
    """What this process has waiting for one key, oldest first."""

    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self.waiting: list[_Errand] = []

    def convoy(self) -> list[_Errand]:
        """The first, and those behind it that can go before it is confirmed.

        A transfer goes alone, since it changes what the next can afford.
        """
        convoy: list[_Errand] = []
        for errand in [each for each in self.waiting if not each.taken][:_CONVOY]:
            alone = errand.sweep or errand.transaction.pays
            repeats = any(errand.transaction.intent == each.transaction.intent for each in convoy)
            if convoy and (alone or repeats):
                break
            errand.taken = True
            convoy.append(errand)
            if alone:
                break
        return convoy


_lines = WeakValueDictionary[tuple[Path, int, str], _Line]()


async def transact(
    rpc: Rpc, key: EvmKey, home: Path, transaction: Transaction, *, sweep: bool = False
) -> str:
    """The hash of the confirmed transaction. `sweep` sends along all that its fee leaves.

    Calls that wait at the same time go out on consecutive nonces, and are confirmed together.
    """
    network, errand = rpc.network, _Errand(transaction, sweep)
    line = _lines.setdefault((home, network.chain_id, key.address), _Line())
    line.waiting.append(errand)
    try:
        async with line.turn:
            if not errand.taken:
                async with key_lock(rpc, key, home):
                    await _lead(rpc, Sender(rpc, key, home), line)
    finally:
        line.waiting.remove(errand)
    if errand.error:
        raise errand.error
    if not (sending := errand.sending):
        raise CorralError("busy", "Corral was interrupted, and sent nothing. Try again.")
    if not sending.mined:
        raise CorralError(
            "outcome_unknown",
            f"{sending.attempts[-1].hash} was sent, but {network.label} has not confirmed it "
            "yet. It may still go through. Repeating it is safe; any other action calls it off.",
        )
    if not sending.mined.ok or not sending.mined.tx:
        raise CorralError(
            "reverted",
            f"{network.label} did not carry out {sending.attempts[-1].hash}; only its fee may "
            "have been paid. Check the wallet's state and try again.",
        )
    return sending.mined.tx


async def _lead(rpc: Rpc, sender: Sender, line: _Line) -> None:
    convoy, ceiling = line.convoy(), rpc.network.fee_cap // _GAS_THAT_THE_CAP_BUYS
    with closing(sender.outbox):
        try:
            repeated = await clear_leftovers(sender, [each.transaction for each in convoy])
        except CorralError as error:
            for errand in convoy:
                errand.error = error.bare()
            return
        for errand in (each for each in convoy if each in line.waiting):
            try:
                earlier = repeated.get(errand.transaction.intent)
                errand.sending = await _send(sender, errand, earlier, ceiling)
            except CorralError as error:
                errand.error = error
        await _confirm(rpc, sender, [each.sending for each in convoy if each.sending])
        for errand in convoy:
            if errand.sending and errand.sending.mined and errand in line.waiting:
                sender.outbox.drop(errand.sending.label)


async def clear_leftovers(
    sender: Sender, wanted: Sequence[Transaction] = ()
) -> dict[object, Sending]:
    """Deal with what was left without an outcome. Gives, by intent, those that `wanted` repeat.

    Nothing goes out that the owner has stopped waiting for. A transfer that went through unseen is
    remembered until it is asked for again.
    """
    if sender.outbox.sendings:
        await sender.learn()
    intents, repeated = {each.intent for each in wanted}, dict[object, Sending]()
    for sending in list(sender.outbox.sendings.values()):
        mined = sending.mined
        if mined and not (mined.ok and sending.transaction.pays):
            sender.outbox.drop(sending.label)
        elif sending.transaction.intent in intents and (mined or not sending.void):
            repeated[sending.transaction.intent] = sending
        elif not mined and not sending.void:
            await sender.give_up(sending)
    return repeated


async def _send(sender: Sender, errand: _Errand, earlier: Sending | None, ceiling: int) -> Sending:
    if earlier:
        if not earlier.mined:
            return earlier
        sender.outbox.drop(earlier.label)
        raise CorralError(
            "already_done",
            f"An earlier attempt at this very transfer did go through, as {earlier.mined.tx}, so "
            "nothing was sent now. Repeat it only if you want a second one.",
        )
    sending = await sender.send(
        secrets.token_hex(8), errand.transaction, lambda _gas: ceiling, sweep=errand.sweep
    )
    if sending.refusal:  # kept, it would hold up every later transaction, a freeze included
        sender.outbox.drop(sending.label)
        raise CorralError(
            "node_refused",
            "The network's node turned the transaction away. Check that your address has enough "
            "for fees, then try again.",
            sending.refusal,
        )
    return sending


async def _confirm(rpc: Rpc, sender: Sender, sendings: Sequence[Sending]) -> None:
    give_up = time.monotonic() + patience(rpc)
    pause = rpc.network.block_seconds / 100
    while sendings and time.monotonic() < give_up:
        with suppress(CorralError):
            await sender.tend()
        # A nonce that looks taken is more often a late receipt.
        if all(sender.confirmed(each) and each.mined and each.mined.tx for each in sendings):
            return
        await asyncio.sleep(pause)
        pause = min(2 * pause, rpc.network.block_seconds / 2)

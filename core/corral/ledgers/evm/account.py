"""Transactions from the owner's own accounts, which are waited for while the owner watches."""

import asyncio
import secrets
import time
from contextlib import suppress
from pathlib import Path

from filelock import AsyncFileLock
from msgspec import Struct

from corral.keys.evm import EvmKey
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.outbox import Sending
from corral.ledgers.evm.rpc import Quantity, Rpc, read
from corral.ledgers.evm.sender import Sender
from corral.model.errors import CorralError

_PATIENCE_BLOCKS = 60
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


async def transact(
    rpc: Rpc, key: EvmKey, home: Path, transaction: Transaction, *, sweep: bool = False
) -> str:
    """The hash of the confirmed transaction. `sweep` sends along all that its fee leaves."""
    network = rpc.network
    async with key_lock(rpc, key, home):
        sender = Sender(rpc, key, home)
        try:
            ceiling = network.fee_cap // _GAS_THAT_THE_CAP_BUYS
            sending = await _send(sender, transaction, ceiling, sweep)
            await _confirm(rpc, sender, sending)
            sender.outbox.drop(sending.label)
        finally:
            sender.outbox.close()
    if not sending.mined or not sending.mined.ok or not sending.mined.tx:
        raise CorralError(
            "reverted",
            f"{network.label} did not carry out {sending.attempts[-1].hash}; only its fee may "
            "have been paid. Check the wallet's state and try again.",
        )
    return sending.mined.tx


async def clear_leftovers(sender: Sender, wanted: Transaction | None = None) -> Sending | None:
    """Deal with what was left without an outcome, and give the one that `wanted` repeats.

    Nothing goes out that the owner has stopped waiting for. A transfer that went through unseen is
    remembered until it is asked for again.
    """
    if sender.outbox.sendings:
        await sender.learn()
    repeated = None
    for sending in list(sender.outbox.sendings.values()):
        mined = sending.mined
        if mined and not (mined.ok and sending.transaction.pays):
            sender.outbox.drop(sending.label)
        elif wanted and sending.transaction.intent == wanted.intent and (mined or not sending.void):
            repeated = sending
        elif not mined and not sending.void:
            await sender.give_up(sending)
    return repeated


async def _send(sender: Sender, transaction: Transaction, ceiling: int, sweep: bool) -> Sending:
    if earlier := await clear_leftovers(sender, transaction):
        if not earlier.mined:
            return earlier
        sender.outbox.drop(earlier.label)
        raise CorralError(
            "already_done",
            f"An earlier attempt at this very transfer did go through, as {earlier.mined.tx}, so "
            "nothing was sent now. Repeat it only if you want a second one.",
        )
    sending = await sender.send(
        secrets.token_hex(8), transaction, lambda _gas: ceiling, sweep=sweep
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


async def _confirm(rpc: Rpc, sender: Sender, sending: Sending) -> None:
    give_up = time.monotonic() + patience(rpc)
    pause = rpc.network.block_seconds / 100
    while time.monotonic() < give_up:
        with suppress(CorralError):
            await sender.tend()
        # A nonce that looks taken is more often a late receipt.
        if sender.confirmed(sending) and sending.mined and sending.mined.tx:
            return
        await asyncio.sleep(pause)
        pause = min(2 * pause, rpc.network.block_seconds / 2)
    if not sending.mined:
        raise CorralError(
            "outcome_unknown",
            f"{sending.attempts[-1].hash} was sent, but {rpc.network.label} has not confirmed it "
            "yet. It may still go through. Repeating it is safe; any other action calls it off.",
        )

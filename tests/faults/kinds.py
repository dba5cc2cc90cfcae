"""The faults. Each waits for work to be in flight, strikes, heals, and says if it took effect."""

import asyncio
import random
import time
from dataclasses import dataclass

from aiohttp import web
from eth_hash.auto import keccak

from faults.chain import CONFIRMATIONS, DEEPEST_REORG, PASS, SEND

KINDS = {}  # name -> how to strike
_WEIGHTS = {}
_PATIENCE = 3  # seconds for which a fault waits for work to land on
_POLLING = {"eth_getLogs", "eth_blockNumber", "eth_getBlockByNumber", "eth_chainId"}
_SHIFTS = (45, 15 * 60, 11 * 3600)  # two together stay under the day after which checkpoints thin


@dataclass(frozen=True)
class Fault:
    kind: str
    agent: int
    seconds: float  # that it lasts
    size: float  # from 0 to 1: how deep, how far, or which

    def pick(self, choices):
        return choices[int(self.size * len(choices))]

    def __str__(self):
        return f"{self.kind} agent={self.agent} seconds={self.seconds:.2f} size={self.size:.2f}"


def schedule(seed, agents):
    """A few outlast the time-outs of a node's answer and of a link's heartbeat."""
    chance = random.Random(f"faults/{seed}")
    while True:
        (kind,) = chance.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
        lasting = kind in ("link_stall", "node_timeout") and chance.random() < 0.05
        seconds = chance.uniform(21, 35) if lasting else chance.uniform(0.1, 1.2)
        yield Fault(kind, chance.randrange(agents), seconds, chance.random())


def _kind(weight):
    def register(strike):
        KINDS[strike.__name__], _WEIGHTS[strike.__name__] = strike, weight
        return strike

    return register


async def _soon(condition, seconds=_PATIENCE):
    give_up = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < give_up:
        await asyncio.sleep(0.01)
    return value


async def _amid(fault, condition):
    """Not always at the very start of the work."""
    await _soon(condition)
    await asyncio.sleep(fault.seconds % 0.1)
    return await _soon(condition)


# Processes

_taken = set()  # (kind of harm, its target): one at a time, or the first to end would heal both


async def _harm(what, target, strike):
    if not target or (what, target) in _taken:
        return False
    _taken.add((what, target))
    try:
        return await strike(target)
    finally:
        _taken.discard((what, target))


async def _working_daemon(stage, fault):
    """The agent's own, or the one that it is being brought to."""
    agent = stage.agents[fault.agent]

    def working():
        acting = stage.in_hand[agent.name] and stage.app.ready.is_set()
        up = [each for each in stage.daemons_of(agent) if each.ready.is_set()]
        return [each for each in up if each.calls or (acting and each in (agent.daemon, up[-1]))]

    return (found := await _amid(fault, working)) and fault.pick(found)


async def _working_app(stage, fault):
    return await _amid(fault, lambda: stage.app.ready.is_set() and +stage.in_hand) and stage.app


def _kill(process):
    if process:
        process.kill()
    return bool(process)


async def _fill(process, fault):
    async def strike(process):
        before = process.refused_writes
        with process.full_disk():
            await _soon(lambda: process.refused_writes > before)
            await asyncio.sleep(fault.seconds)
        return process.refused_writes > before

    return await _harm("disk", process, strike)


async def _shift(process, fault):
    async def strike(process):
        shift = fault.pick([sign * each for each in _SHIFTS for sign in (1, -1)])
        process.skew = 0
        process.shift_clock(shift)
        try:
            seen = await _soon(lambda: abs(process.skew - shift) < 20)
            await asyncio.sleep(fault.seconds)
            return seen
        finally:
            process.shift_clock(0)

    return await _harm("clock", process, strike)


@_kind(7)
async def daemon_kill(stage, fault):
    return _kill(await _working_daemon(stage, fault))


@_kind(3)
async def app_kill(stage, fault):
    return _kill(await _working_app(stage, fault))


@_kind(6)
async def daemon_disk_full(stage, fault):
    return await _fill(await _working_daemon(stage, fault), fault)


@_kind(5)
async def app_disk_full(stage, fault):
    return await _fill(await _working_app(stage, fault), fault)


@_kind(4)
async def daemon_clock(stage, fault):
    return await _shift(await _working_daemon(stage, fault), fault)


@_kind(3)
async def app_clock(stage, fault):
    return await _shift(await _working_app(stage, fault), fault)


# Links


async def _working_link(stage, fault):
    agent = stage.agents[fault.agent]

    def working():
        links = [each.link for each in stage.daemons_of(agent)] + [stage.relay.link] * agent.relayed
        return stage.busy(agent) and [each for each in links if each.in_use]

    return (found := await _amid(fault, working)) and fault.pick(found)


@_kind(7)
async def link_cut(stage, fault):
    if link := await _working_link(stage, fault):
        link.cut()
    return bool(link)


@_kind(7)
async def link_stall(stage, fault):
    async def strike(link):
        before = link.held
        link.stall()
        try:
            await _soon(lambda: link.held > before)
            await asyncio.sleep(fault.seconds)
            return link.held > before
        finally:
            link.resume()

    return await _harm("stall", await _working_link(stage, fault), strike)


@_kind(4)
async def relay_restart(stage, fault):
    relay, agent = stage.relay, stage.agents[0]

    def working():
        return relay.ready.is_set() and relay.link.in_use and agent.relayed and stage.busy(agent)

    return _kill(await _amid(fault, working) and relay)


# The chain


async def _reorg(stage, fault, depths, spared=None):
    give_up, depth = time.monotonic() + _PATIENCE, fault.pick(depths)
    while time.monotonic() < give_up:
        if await _soon(stage.busy) and await stage.chain.reorg(depth, spared):
            return True
        await asyncio.sleep(0.2)
    return False


@_kind(8)
async def reorg_unconfirmed(stage, fault):
    return await _reorg(stage, fault, range(1, CONFIRMATIONS))


@_kind(5)
async def reorg_confirmed(stage, fault):
    return await _reorg(stage, fault, range(CONFIRMATIONS, DEEPEST_REORG + 1), stage.owner)


# Nodes


async def _trick(stage, fault, play, methods=None, *, everywhere=False):
    """`play` answers the batches that hold one of these methods, or all batches."""
    landed = False

    async def playing(node, calls):
        nonlocal landed
        asked = {call["method"] for call in calls}
        if (methods and not asked & methods) or node not in nodes:
            return PASS
        if not everywhere:
            nodes.intersection_update([node])  # the first that is asked; the other stays honest
        counts = stage.busy() and bool(asked - _POLLING)
        answers = await play(calls)
        landed |= counts and answers is not PASS
        return answers

    nodes = set(range(len(stage.chain.nodes)))
    await _soon(stage.busy)
    with stage.chain.playing(playing):
        await _soon(lambda: landed)
        await asyncio.sleep(fault.seconds)
    return landed


async def _rewrite(stage, fault, methods, lie):
    """`lie(call, answer)` gives the fields of another answer."""

    async def play(calls):
        true = await stage.chain.honestly(calls)
        return [
            {"id": call["id"]} | lie(call, answer) if call["method"] in methods else answer
            for call, answer in zip(calls, true, strict=True)
        ]

    return await _trick(stage, fault, play, methods)


def _no(message, code=-32000):
    return {"error": {"code": code, "message": message}}


async def _swallow(chain, calls):
    """Answers as if the transaction, which is the last call, had been taken; and its hash."""
    *others, sent = calls
    tx = "0x" + keccak(bytes.fromhex(sent["params"][0][2:])).hex()
    return [*(await chain.honestly(others) if others else ()), {"id": sent["id"], "result": tx}], tx


@_kind(5)
async def nodes_down(stage, fault):
    async def play(_calls):
        return None

    return await _trick(stage, fault, play, everywhere=True)


@_kind(6)
async def node_timeout(stage, fault):
    """It does what it is asked, and the answer never comes."""
    held = []

    async def play(calls):
        await stage.chain.honestly(calls)
        held.append(stage.busy() and any(call["method"] not in _POLLING for call in calls))
        await asyncio.sleep(fault.seconds)
        return web.Response(status=504)

    return await _trick(stage, fault, play) or any(held)


@_kind(4)
async def node_throttles(stage, fault):
    async def play(calls):
        refusals = [{"id": call["id"]} | _no("rate limit exceeded") for call in calls]
        return fault.pick([web.Response(status=429), refusals])

    return await _trick(stage, fault, play)


@_kind(6)
async def node_garbles(stage, fault):
    results = [None, "0x", "0xzz", "0x" + "ff" * 31, -1, [], {"number": []}]
    nonsense = fault.pick([_no("internal error"), *({"result": each} for each in results)])

    async def play(calls):
        true = zip(calls, await stage.chain.honestly(calls), strict=True)
        return [a if c["method"] == "eth_chainId" else {"id": c["id"]} | nonsense for c, a in true]

    return await _trick(stage, fault, play)


@_kind(6)
async def node_lags(stage, fault):
    head = await stage.chain.head() - fault.pick(range(1, 20))

    def then(call):
        params = [hex(head) if each in ("latest", "pending") else each for each in call["params"]]
        return call | {"params": params}

    async def play(calls):
        answers = await stage.chain.honestly([then(call) for call in calls])
        for call, answer in zip(calls, answers, strict=True):
            receipt = call["method"] == "eth_getTransactionReceipt" and answer.get("result")
            if receipt and int(receipt["blockNumber"], 16) > head:
                answer["result"] = None
            elif call["method"] == "eth_blockNumber":
                answer["result"] = hex(head)
        return answers

    return await _trick(stage, fault, play)


@_kind(3)
async def node_wrong_chain(stage, fault):
    return await _rewrite(stage, fault, {"eth_chainId"}, lambda _call, _true: {"result": "0x1"})


@_kind(5)
async def node_wrong_nonce(stage, fault):
    error = fault.pick([-2, -1, 1, 3, 1000])

    def lie(_call, true):
        return {"result": hex(abs(int(true["result"], 16) + error))}

    return await _rewrite(stage, fault, {"eth_getTransactionCount"}, lie)


@_kind(3)
async def node_false_revert(stage, fault):
    refusal = _no("execution reverted", 3)
    return await _rewrite(stage, fault, {"eth_estimateGas"}, lambda _call, _true: refusal)


@_kind(6)
async def node_loses_reply(stage, fault):
    async def play(calls):
        await stage.chain.honestly(calls)

    return await _trick(stage, fault, play, {SEND})


@_kind(5)
async def node_swallows(stage, fault):
    async def play(calls):
        return (await _swallow(stage.chain, calls))[0]

    return await _trick(stage, fault, play, {SEND})


@_kind(4)
async def node_forges_receipt(stage, fault):
    """It drops a transaction, and says that it was mined and confirmed."""
    dropped, told = {}, []

    async def play(calls):
        if calls[-1]["method"] == SEND:
            block = hex(await stage.chain.head() - CONFIRMATIONS)
            answers, tx = await _swallow(stage.chain, calls)
            dropped[tx] = {"status": "0x1", "blockNumber": block, "blockHash": tx}
            return answers
        answers = await stage.chain.honestly(calls)
        for call, answer in zip(calls, answers, strict=True):
            if call["method"] == "eth_getTransactionReceipt" and call["params"][0] in dropped:
                told.append(call)
                answer["result"] = dropped[call["params"][0]]
        return answers if dropped else PASS

    return await _trick(stage, fault, play, {SEND, "eth_getTransactionReceipt"}) and bool(told)

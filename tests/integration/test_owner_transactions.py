"""The owner's own transactions go through once, or not at all, whatever the node does."""

import asyncio

import pytest

from corral.keys.evm import EvmKey
from corral.ledgers.evm import account
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.queries import connected
from corral.model.errors import CorralError
from corral.owner import freezing, wallets
from support.node import Drop, flaky_node
from support.world import PAYEE, USDC, playground, until


@pytest.fixture
async def world(tmp_path, anvil):
    async with flaky_node(anvil.url) as node, playground(tmp_path, anvil, rpc=node.url) as played:
        played.node = node
        yield played


async def withdraw(world):
    plan = await wallets.plan_withdrawal(world.owner, world.agent().id, None, "100", "USDC", PAYEE)
    return await wallets.withdraw(world.owner, plan)


async def left_unknown(world, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(CorralError) as raised:
        patch.setattr(account, "patience", lambda _rpc: 0.3)
        await withdraw(world)
    assert raised.value.code == "outcome_unknown"
    world.node.mend()


async def test_no_withdrawal_happens_twice_or_behind_the_owners_back(world, monkeypatch):
    world.kill()

    def gateway_fails(call, answer):
        if call["method"] == "eth_sendRawTransaction":
            answer.pop("result", None)
            answer["error"] = {"code": -32603, "message": "upstream request timed out"}

    world.node.after = gateway_fails
    await withdraw(world)
    assert world.balance() == 100 * USDC

    def vanishes(call, _answer):
        if call["method"] == "eth_sendRawTransaction":
            world.node.down()

    world.node.after = vanishes
    await left_unknown(world, monkeypatch)
    await freezing.freeze(world.owner, [world.agent()])
    with pytest.raises(CorralError) as raised:
        await withdraw(world)
    assert (raised.value.code, world.balance()) == ("already_done", 200 * USDC)

    def never_arrives(call):
        if call["method"] == "eth_sendRawTransaction":
            raise Drop

    world.node.before = never_arrives
    await left_unknown(world, monkeypatch)
    await freezing.unfreeze(world.owner, [world.agent()])
    assert (world.agent().frozen, world.balance()) == (False, 200 * USDC)


async def test_a_miscounted_nonce_holds_nothing_up_for_good(world):
    def miscount(call, answer):
        if call["method"] == "eth_getTransactionCount" and call["params"][1] == "pending":
            answer["result"] = hex(int(answer["result"], 16) + 2)
            world.node.mend()

    world.node.after = miscount
    await withdraw(world)
    world.node.after = miscount
    assert (await world.spend("1"))["state"] == "settled"
    assert world.balance() == 101 * USDC


async def test_transactions_that_wait_together_share_a_block_and_fail_alone(world, tmp_path):
    anvil, key = world.anvil, EvmKey(bytes(range(1, 33)))
    anvil.call("anvil_setBalance", key.address, hex(10**18))
    anvil.call("evm_setAutomine", False)

    def offered(count):
        return int(anvil.call("eth_getTransactionCount", key.address, "pending"), 16) == count

    def first_receipt_is_late(call, answer):
        if call["method"] == "eth_getTransactionReceipt" and answer.get("result"):
            answer["result"] = None
            world.node.mend()

    async with connected(world.sandbox.network) as rpc:
        wanted = [Transaction(PAYEE, bytes([number])) for number in range(8)]
        wanted[3] = Transaction(world.wallet(), b"refused")
        async with account.key_lock(rpc, key, tmp_path):  # as if the CLI had it
            calls = [asyncio.create_task(account.transact(rpc, key, tmp_path, t)) for t in wanted]
            await asyncio.sleep(0)
            calls.pop().cancel()
        await until(lambda: offered(6))
        world.node.after = first_receipt_is_late
        anvil.call("evm_setAutomine", True)
        anvil.call("evm_mine")
        results = await asyncio.gather(*calls, return_exceptions=True)
    assert isinstance(results.pop(3), CorralError)
    assert len({anvil.call("eth_getTransactionReceipt", tx)["blockNumber"] for tx in results}) == 1
    assert offered(6)

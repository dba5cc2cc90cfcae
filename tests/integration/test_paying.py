"""A real daemon pays exactly once, whatever happens to it, its node or its chain."""

import asyncio
import itertools
import shutil

import pytest
from eth_account.typed_transactions import TypedTransaction
from hexbytes import HexBytes

from corral.model.errors import CorralError
from corral.owner import approvals
from support.node import Drop, flaky_node
from support.world import USDC, playground, until


@pytest.fixture
async def node(anvil):
    async with flaky_node(anvil.url) as proxy:
        yield proxy


@pytest.fixture
async def world(tmp_path, anvil, node):
    async with playground(tmp_path, anvil, rpc=node.url) as played:
        await played.sdk("balance")
        node.calls.clear()
        yield played


async def reaches(world, key, state):
    async def there():
        spend = await world.sdk("request", key)
        return spend if spend["state"] == state else None

    return await until(there)


async def test_one_key_pays_once_and_stands_for_one_payment(world):
    spends = await asyncio.gather(*(world.spend("10", key="rent") for _ in range(5)))
    again = await world.spend("10.00", "usdc", key="rent", reason="another reason")
    assert {(s["id"], s["state"], s["tx"]) for s in spends} == {
        (again["id"], "settled", again["tx"])
    }
    for other in [("11",), ("0.01", "ETH"), ("10", "USDC", "0x" + "33" * 20)]:
        with pytest.raises(CorralError) as refusal:
            await world.spend(*other, key="rent")
        assert refusal.value.code == "key_reused"
    assert world.balance() == 10 * USDC


async def test_concurrent_spends_use_the_whole_budget_and_no_more(world):
    spends = await asyncio.gather(*(world.spend("40") for _ in range(6)))
    assert sorted(spend["state"] for spend in spends) == ["pending"] + ["settled"] * 5
    assert [spend["cause"] for spend in spends if spend["cause"]] == ["per_period"]
    assert world.balance() == 200 * USDC

    world.anvil.call("evm_increaseTime", 86400 * 9 // 8)
    world.anvil.call("evm_mine")
    assert (await world.spend("40"))["state"] == "settled"


async def test_kill_at_every_step(world, node):
    steps = [
        ("before", "eth_call"),
        ("before", "eth_estimateGas"),
        ("before", "eth_sendRawTransaction"),
        ("after", "eth_sendRawTransaction"),
        ("after", "eth_getTransactionReceipt"),
    ]
    for paid, (when, method) in enumerate(steps, 1):

        def hook(call, _answer=None, method=method):
            if call["method"] == method:
                node.mend()
                world.kill()
                raise Drop

        setattr(node, when, hook)
        with pytest.raises(CorralError) as lost:
            await world.spend("1", key=f"step-{paid}")
        assert lost.value.code in ("outcome_unknown", "no_daemon")
        await world.restart()
        assert (await world.spend("1", key=f"step-{paid}"))["state"] == "settled"
        assert world.balance() == paid * USDC
    assert len(set(node.raw_transactions())) == len(steps)


async def test_kill_between_approval_and_payment(world, node):
    spend = await world.spend("500", key="big")
    await world.restart()
    kept = await world.sdk("request", "big")
    assert (kept["id"], kept["deadline"]) == (spend["id"], spend["deadline"])

    def kill(call):
        if call["method"] == "eth_sendRawTransaction":
            node.mend()
            world.kill()
            raise Drop

    node.before = kill
    await approvals.approve(world.owner, await world.request(spend))
    await until(lambda: world.daemon().process.poll())
    assert world.balance() == 0
    await world.restart()
    await reaches(world, "big", "settled")
    assert world.balance() == 500 * USDC


async def test_a_lost_reply_is_unknown_until_the_hash_is_found(world, node):
    def vanish(call, _answer):
        if call["method"] == "eth_sendRawTransaction":
            node.down()
            raise Drop

    node.after = vanish
    await world.spend("7", key="lost", wait=0)
    unknown = await reaches(world, "lost", "unknown")
    node.mend()
    assert (await reaches(world, "lost", "settled"))["tx"] == unknown["tx"]
    assert len(set(node.raw_transactions())) == 1
    assert world.balance() == 7 * USDC


async def test_stuck_fees_rise_by_a_quarter_on_the_same_nonce(world, node):
    world.anvil.call("evm_setAutomine", False)
    await world.spend("3", key="stuck", wait=0)
    await until(lambda: len(set(node.raw_transactions())) >= 3)
    world.anvil.call("evm_mine")
    world.anvil.call("evm_setAutomine", True)
    await reaches(world, "stuck", "settled")

    attempts = dict.fromkeys(node.raw_transactions())
    signed = [TypedTransaction.from_bytes(HexBytes(raw)).as_dict() for raw in attempts]
    for old, new in itertools.pairwise(signed):
        assert (new["nonce"], new["data"]) == (old["nonce"], old["data"])
        assert new["maxFeePerGas"] >= old["maxFeePerGas"] * 1.25
        assert new["maxPriorityFeePerGas"] >= old["maxPriorityFeePerGas"] * 1.25
        assert new["maxFeePerGas"] * new["gas"] <= world.sandbox.network.fee_cap
    assert world.balance() == 3 * USDC


async def test_fees_above_the_cap_hold_a_payment_until_they_fall(world, node):
    def dear(call, answer):
        if call["method"] == "eth_gasPrice":
            answer["result"] = hex(10**13)

    node.after = dear
    await world.spend("2", key="dear", wait=0)

    async def held():
        return (await world.sdk("request", "dear"))["problem"]

    assert (await until(held))["code"] == "fee_cap"
    assert not node.raw_transactions()
    node.mend()
    assert (await reaches(world, "dear", "settled"))["problem"] is None


async def test_a_reorg_reopens_a_payment_and_the_same_bytes_settle_it(world, node):
    first = await world.spend("9", key="reorg")

    def hold_back(call):
        if call["method"] == "eth_sendRawTransaction":
            raise Drop

    node.before = hold_back
    world.anvil.call("anvil_reorg", 1, [])
    assert world.balance() == 0
    await reaches(world, "reorg", "unknown")
    node.mend()
    assert (await reaches(world, "reorg", "settled"))["tx"] == first["tx"]
    assert (await world.spend("1"))["state"] == "settled"
    assert world.balance() == 10 * USDC


async def test_a_daemon_restored_from_an_old_copy_pays_nothing_twice(world, tmp_path):
    state = world.daemon().home / "state"
    world.kill()
    shutil.copytree(state, tmp_path / "old")
    await world.restart()
    paid = await world.spend("20", key="once")
    world.kill()
    shutil.rmtree(state)
    shutil.copytree(tmp_path / "old", state)
    await world.restart()

    with pytest.raises(CorralError) as refusal:
        await world.spend("21", key="once")
    assert refusal.value.code == "key_reused"
    again = await world.spend("20", key="once")
    assert (again["state"], again["tx"]) == ("settled", paid["tx"])
    assert (await world.spend("1"))["state"] == "settled"
    assert world.balance() == 21 * USDC


async def test_an_unreachable_or_wrong_node_signs_and_records_nothing(world, node):
    node.down()
    with pytest.raises(CorralError, match=r"Nothing was paid.*did not answer") as refusal:
        await world.spend("5", key="later")
    assert refusal.value.code == "node_unreachable"
    assert await world.sdk("history") == []

    def other_chain(call, answer):
        if call["method"] == "eth_chainId":
            answer["result"] = "0x1"

    node.mend()
    await world.sdk("balance")
    node.after = other_chain
    await world.spend("5", key="later", wait=0)

    async def held():
        return (await world.sdk("request", "later"))["problem"]

    assert (await until(held))["code"] == "node"
    assert not node.raw_transactions()
    node.mend()
    await reaches(world, "later", "settled")


async def test_the_fee_float_tops_itself_up(world):
    signer, full = world.agent().info.signer, world.sandbox.network.fee_float
    world.anvil.call("anvil_setBalance", signer, hex(full // 3))
    await world.spend("1")
    await until(lambda: int(world.anvil.call("eth_getBalance", signer, "latest"), 16) > full * 0.9)
    ether = next(row for row in await world.sdk("balance") if row["asset"] == "ETH")
    assert ether["spent"] == "0"


async def test_requests_expire_and_only_so_many_wait(world):
    brief = await world.spend("60", key="brief", expires_in="1s")
    assert (await world.sdk("request", "brief", wait=30))["state"] == "expired"
    with pytest.raises(CorralError) as late:
        await approvals.approve(world.owner, await world.request(brief))
    assert late.value.code == "request_expired"

    for _ in range(100):
        await world.spend("60")
    with pytest.raises(CorralError) as refusal:
        await world.spend("60")
    assert refusal.value.code == "too_many_waiting"
    assert (await world.spend("5"))["state"] == "settled"
    assert world.balance() == 5 * USDC


async def test_a_payee_that_rejects_fails_without_blocking_others(world):
    grumpy = "0x" + "44" * 20
    world.anvil.call("anvil_setCode", grumpy, "0x60006000fd")
    failed = await world.spend("0.01", "ETH", grumpy)
    assert (failed["state"], failed["problem"]["code"]) == ("failed", "rejected")
    assert (await world.spend("0.01", "ETH"))["state"] == "settled"

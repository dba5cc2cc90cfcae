"""What is particular to Arweave and Logos Storage, and the cap on this computer's disk."""

import hashlib
import os
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import pytest
from msgspec.structs import replace

from corral.model.stores import Credentials
from corral.owner import fleet
from corral.owner.context import Owner
from corral.owner.doctor import memory as doctor
from corral.owner.memory import checkpoints, copies, drill, health, intake, nearness
from corral.owner.memory import stores as memory_stores
from corral.owner.memory.records import MIRROR
from corral.owner.records import Place
from corral.sandbox.world import PASSPHRASE
from corral.stores.arweave.store import ArweaveStore
from corral.stores.spec import codex_store, open_store
from support.arweave import running_arweave
from support.backups import SECRET, refused
from support.codex import running_codex
from support.recovery import destroy, recover, spare_fixture  # noqa: F401

DAY = 86400
PAID = os.urandom(110_000)  # too large to be free


@pytest.fixture
def turbo():
    with running_arweave(credit=10**12) as running:
        yield running


@pytest.fixture
def arweave(turbo, tmp_path):
    def opened(laptop="first", budget=10**12, secret=SECRET):
        return ArweaveStore(turbo.spec, secret, tmp_path / laptop, budget)

    return opened


@pytest.fixture
def later(monkeypatch):
    def move(seconds):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + seconds)

    return move


@asynccontextmanager
async def new_laptop(world, home):
    """The agent's machine is gone, and so is all of the owner's but the words."""
    network = world.owner.network(world.agent().wallets[0].network)
    destroy(world)
    async with AsyncExitStack() as stack:
        stack.push_async_callback((other := Owner(home)).close)
        await other.keys.create(world.owner.keys.owner.words, PASSPHRASE)
        other.store.save_network(network.name, network)
        await fleet.discover(other, network.name)
        yield other


async def note_after_recovery(owner, host, agent_id):
    back = await recover(owner, host, agent_id, force=True)
    return Path(back.agent.info.workspace, "note").read_bytes()


async def test_no_retry_pays_twice_and_the_budget_outlives_a_restart(turbo, arweave, later):
    turbo.hangs_up = True
    async with arweave() as store:
        with refused("upload_unconfirmed"):
            await store.put("a/1", PAID)
    turbo.hangs_up, price = False, turbo.paid
    for laptop in ("first", "second"):
        async with arweave(laptop) as store:
            assert await store.get(await store.put("a/1", PAID)) == PAID
    async with arweave(budget=2 * price - 1) as store:
        with refused("over_budget"):
            await store.put("a/2", PAID)
        assert (turbo.paid, len(turbo.items)) == (price, 1)
        await store.put("b/1", PAID)  # another agent's budget
        later(31 * DAY)
        await store.put("a/2", PAID)

        turbo.refusal = 503  # it may still be working on that one
        for _ in range(2):
            with refused("upload_unconfirmed"):
                await store.put("c/1", b"x")
            turbo.refusal = None
        later(3600)
        await store.put("c/1", b"x")
    assert (turbo.paid, len(turbo.items)) == (3 * price, 4)


async def test_turbos_refusals_are_named_and_cost_nothing(turbo, arweave):
    async with arweave() as store:
        turbo.credit[store.signer.address] = 0
        assert await store.turbo.credit() == 0
        with refused("no_credit") as caught:
            await store.put("a/1", PAID)
        assert store.signer.address in caught.value.message
        for turbo.refusal, code in ((429, "rate_limited"), (403, "store_denied")):
            with refused(code):
                await store.put("a/1", PAID)
        for turbo.answer in ((200, ""), (200, "<html>"), (200, '{"winc": "-1"}')):
            with refused("bad_reply"):
                await store.turbo.price(1)
        assert store.payments.spent("a") == turbo.paid == 0


async def test_gateways_may_lag_fail_or_lie(turbo, arweave):
    slow, other = turbo.gateways
    slow.indexed = slow.served = other.indexed = other.served = 0
    async with arweave() as store:
        address = await store.put("a/0", b"first")
        assert await store.list("a") == [("a/0", address)]
        with refused("store_lagging"):
            await store.get(address)
        for number in range(1, 102):
            await store.put(f"a/{number}", b"%d" % number)
    async with arweave("stranger", secret=bytes([7]) * 32) as store:
        await store.put("a/forged", b"x")
    other.indexed = other.served = slow.served = None
    slow.lies, slow.indexed = True, None
    async with arweave("second") as store:
        assert {each.name for each in await store.list("a")} == {f"a/{n}" for n in range(102)}
        assert await store.get(address) == b"first"
    slow.answer = 200, '{"errors": [{"message": "busy"}], "data": null}'
    async with arweave("second") as store:
        assert await store.get(address) == b"first"
    other.answer = 429, ""
    async with arweave("second") as store:
        with pytest.raises(Exception, match=r"limiting requests|does not know"):
            await store.list("a")


async def test_a_node_names_its_faults_and_a_reused_name_hides_nothing():
    with running_codex() as node:
        async with open_store(node.spec, node.owner) as store:
            *_, true, _ = [await store.put("a/b", data) for data in (b"x", b"true", b"y")]
            await store.delete(await store.put("a/twin", b"true"))
            assert await store.locate("a/b", hashlib.sha256(b"true").digest()) == true
            assert await store.get(true) == b"true"
            node.quota = 0
            with refused("store_full"):
                await store.put("a/c", b"x")
            for node.answer, code in (
                ((429, ""), "rate_limited"),
                ((200, ""), "bad_reply"),
                ((404, ""), "store_unreachable"),
            ):
                with refused(code):
                    await store.list("a")
            node.answer = 200, "<html>"
            with refused("store_failed"):
                await store.put("a/c", b"x")


async def test_arweave_is_paid_daily_and_the_words_alone_recover_from_it(
    world, spare, turbo, tmp_path, monkeypatch
):
    owner, agent_id, note = world.owner, world.agent().id, world.daemon().home / "workspace/note"
    await memory_stores.remove(owner, "sandbox")
    asked = await world.corral("store", "add", "forever", turbo.where, "--budget", "0,002")
    assert asked.status == 1 and not memory_stores.listed(owner)
    assert all(part in asked.err for part in ("for 1 GB", "0.002 credits", "deleted", "stand-in"))
    terms = memory_stores.parse_terms("0,002", "")
    await memory_stores.add(owner, "forever", turbo.spec, terms=terms)

    async def back_up(size):
        note.write_bytes(os.urandom(size))
        return await checkpoints.backup(owner, agent_id)

    done = await back_up(1_500_000)
    assert "budget" in done.warnings[0] and not turbo.items  # nothing is begun in vain
    for gateway in turbo.gateways:
        gateway.indexed = gateway.served = 0
    first = await back_up(200_000)
    assert first.copies == (MIRROR,) and "does not mean that it is lost" in first.warnings[0]
    paid, count = turbo.paid, len(turbo.items)
    await back_up(200_000)  # not due
    for gateway in turbo.gateways:
        gateway.indexed = gateway.served = None
    await copies.tidy(owner, agent_id)
    assert [c.id for c in checkpoints.timeline(owner, agent_id) if "forever" in c.copies] == [
        first.id
    ]
    assert not health.health(owner, agent_id, time.time() + 1.5 * DAY).alert
    assert "forever is overdue" in health.health(owner, agent_id, time.time() + 3 * DAY).alert
    assert [each.code for each in await doctor.stores(owner, 30)] == ["store"]
    assert paid and (turbo.paid, len(turbo.items)) == (paid, count)

    with monkeypatch.context() as patched:
        tomorrow = time.time() + DAY
        patched.setattr(copies.archive, "time", type("Clock", (), {"time": lambda: tomorrow}))
        await copies.tidy(owner, agent_id)
    assert "forever" in checkpoints.timeline(owner, agent_id)[0].copies
    await back_up(10)
    assert not (await memory_stores.send_now(owner, "forever")).warnings
    kept, count = note.read_bytes(), len(turbo.items)
    await copies.tidy(owner, agent_id, time.time() + 40 * DAY)
    timeline = checkpoints.timeline(owner, agent_id)
    assert sum("forever" in each.copies for each in timeline) == 3
    assert ("forever",) in [each.copies for each in timeline]
    assert (await drill.drill(owner, agent_id)).ok and not owner.store.memory(agent_id).faults

    assert (await world.corral("store", "credit", "forever", "--json")).json["budget"] == "0.002"
    async with new_laptop(world, tmp_path / "laptop") as other:
        assert len(turbo.items) == count
        assert await note_after_recovery(other, spare, agent_id) == kept


async def test_a_node_holds_checkpoints_unless_it_is_on_the_agents_machine(
    world, spare, tmp_path, monkeypatch
):
    owner, agent = world.owner, world.agent()
    await memory_stores.remove(owner, "sandbox")
    with running_codex() as node:
        with refused("store_denied"):
            await memory_stores.add(owner, "logos", node.spec, Credentials("wrong"))
        with refused("bad_store"):
            await memory_stores.add(owner, "logos", node.spec, node.owner, node.daemon)
        added = await memory_stores.add(owner, "logos", node.spec, node.owner)
        assert "stand-in" in added.warnings[-1]
        (world.daemon().home / "workspace/note").write_text("kept")
        await checkpoints.backup(owner, agent.id)
        uploads = node.uploads
        assert (await drill.drill(owner, agent.id)).ok
        assert node.uploads == uploads + len(node.manifests)  # which renews them

        for host, url, beside in (
            ("me@192.0.2.1:2222", "https://192.0.2.1:8080", True),
            ("me@192.0.2.1", "https://192.0.2.2", False),
            ("me@192.0.2.1", "http://127.0.0.1:8080", False),
        ):
            placed = replace(agent, place=Place(host, "", ""))
            assert await nearness.is_beside(codex_store(url), placed) == beside
        local = replace(agent, place=Place("local", "", ""))
        with monkeypatch.context() as patched:
            patched.setattr(owner, "agent", lambda _: local)
            done = await checkpoints.backup(owner, agent.id)
        assert done.copies == (MIRROR,) and "own machine" in done.warnings[0]

        await copies.tidy(owner, agent.id)
        async with new_laptop(world, tmp_path / "laptop") as other:
            assert await note_after_recovery(other, spare, agent.id) == b"kept"


async def test_a_daemon_fills_this_disk_no_faster_than_the_cap(world, monkeypatch):
    owner, agent_id = world.owner, world.agent().id
    await memory_stores.remove(owner, "sandbox")
    first = await checkpoints.backup(owner, agent_id)
    monkeypatch.setattr(intake, "AT_ONCE", 10**6)
    (world.daemon().home / "workspace/flood").write_bytes(os.urandom(3 * 10**6))
    with refused("no_copy") as caught:
        await checkpoints.backup(owner, agent_id)
    assert "faster than this computer takes them" in caught.value.message
    assert sum(path.stat().st_size for path in owner.home.glob("checkpoints/*/*/*")) < 10**6
    assert health.health(owner, agent_id).newest.id == first.id

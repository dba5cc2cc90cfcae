"""Bringing an agent back and moving it, with real daemons and a real ledger."""

import asyncio
import hashlib
import os
import shutil
import sqlite3
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from corral.agent.home import Home
from corral.backup import catalog, sealing
from corral.backup.format import Manifest, Part, Pointer, head_name, sign
from corral.keys.evm import EvmKey
from corral.ledgers.evm.wallet_codec import WALLET
from corral.model.errors import CorralError
from corral.model.spends import State
from corral.owner import approvals, computer, fleet, networks
from corral.owner.context import Owner
from corral.owner.memory import book as memory_book
from corral.owner.memory import checkpoints
from corral.owner.memory import places as memory_places
from corral.owner.memory import restore as memory_restore
from corral.owner.recovery import records as recovery_records
from corral.owner.recovery import recovering
from corral.owner.recovery import sites as recovery_sites
from corral.owner.recovery.records import STEPS, Kind, Step
from corral.protocol.computer import HarnessSettings, Preset
from corral.protocol.memory import Target
from corral.sandbox.world import PASSPHRASE
from corral.sdk import Agent
from corral.stores.folder import FolderStore
from support.recovery import coin, destroy, lose, pass_time, recover, spare_fixture  # noqa: F401
from support.world import PAYEE, USDC, run, until


class Cut(BaseException):
    """As a kill: nothing of ours handles it."""


async def sdk(home, method, *arguments, **options):
    def call():
        with Agent(Path(home)) as client:
            return getattr(client, method)(*arguments, **options)

    return await asyncio.to_thread(call)


async def approve(world, spend):
    await world.request(spend)
    assert (await world.corral("approve", spend["id"], "--yes")).status == 0


@asynccontextmanager
async def second_laptop(world, folder):
    other = Owner(folder)
    try:
        words = world.owner.keys.need_owner().words
        other.keys.vault.create(words, PASSPHRASE, cheap=True, use_keyring=False)
        await other.keys.unlock(PASSPHRASE)
        other.store.save_network("sandbox", world.sandbox.network)
        await fleet.discover(other, "sandbox")
        yield other
    finally:
        await other.close()


async def test_a_killed_agent_comes_back_with_its_files_budget_and_requests(world, spare):
    owner, before = world.owner, world.agent()
    workspace, noise = world.daemon().home / "workspace", os.urandom(300_000)
    (workspace / "noise").write_bytes(noise)
    (workspace / "boot.sh").write_text("echo up >booted")
    database = sqlite3.connect(workspace / "live.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t(x); INSERT INTO t VALUES (7)")
    await world.spend("30", key="early")
    waiting, paid, denied = [await world.spend(n, key=n) for n in ("60", "61", "62")]
    await checkpoints.backup(owner, before.id)

    await world.spend("20", key="late")
    await approve(world, paid)
    await approvals.deny(owner, await world.request(denied), "no")
    lost = await world.request(await world.spend("63"))
    untouched = await recover(owner, spare, before.id, force=True)
    assert not untouched.changed and not spare.daemons
    database.close()
    destroy(world)

    command = "recover", "scout", "--host", "local", "--json"
    assert (await world.corral(*command, "--yes")).code == "pulse_fresh"
    unconfirmed = await world.corral(*command, "--force")
    assert unconfirmed.code == "not_confirmed" and "is lost" in unconfirmed.out
    status = (await world.corral(*command, "--force", "--yes")).json
    assert (status["state"], status["id"], status["pending"]) == ("alive", before.id, 1)
    assert list(status["recovery"]["seconds"]) == list(STEPS[Kind.RECOVER])

    home, workspace = status["home"], Path(status["workspace"])
    assert (workspace / "noise").read_bytes() == noise
    with closing(sqlite3.connect(workspace / "live.db")) as restored:
        assert restored.execute("SELECT x FROM t").fetchall() == [(7,)]
    await until((workspace / "booted").exists)
    states = [owner.store.request(before.id, s["id"]).state for s in (waiting, paid, denied)]
    assert states == [State.PENDING, State.SETTLED, State.DENIED]
    assert owner.store.request(before.id, lost.id).state is State.CANCELLED
    for key, state in (("60", "pending"), ("61", "settled"), ("62", "denied")):
        assert (await sdk(home, "spend", key, "USDC", PAYEE, key=key))["state"] == state
    again = await sdk(home, "spend", "60", "USDC", PAYEE, key="60")
    assert (again["id"], again["deadline"]) == (waiting["id"], waiting["deadline"])
    assert (await sdk(home, "spend", "20", "USDC", PAYEE, key="late"))["state"] == "settled"
    assert next(b for b in await sdk(home, "balance") if b["asset"] == "USDC")["spent"] == "50"
    await approve(world, waiting)
    assert world.balance() == (30 + 20 + 61 + 60) * USDC

    spend = WALLET.spend(world.wallet(), bytes(32), world.usdc.id, 1, PAYEE).fields()
    assert world.anvil.call("eth_call", spend | {"from": status["signer"]}, "latest") == "0x"
    with pytest.raises(Exception, match="signer"):
        world.anvil.call("eth_call", spend | {"from": before.info.signer}, "latest")


async def test_the_words_alone_bring_it_back(world, tmp_path):
    (world.daemon().home / "workspace/note").write_text("kept")
    waiting = await world.spend("60")
    token = "0x" + "77" * 20
    world.anvil.call(
        "anvil_setCode", token, world.anvil.call("eth_getCode", world.usdc.id, "latest")
    )
    await networks.add_token(world.owner, "sandbox", token, "PLAY")
    await checkpoints.sync(world.owner, world.agent().id)
    await lose(world)
    pass_time(world, 11_000)
    env = world.sandbox.env | {"CORRAL_HOME": str(tmp_path / "new laptop")}

    async def corral(*arguments, **options):
        done = await run("corral", *arguments, "--json", "--yes", env=env, **options)
        assert done.status == 0, done.out
        return done.json

    await corral("init", "--restore", "--words-file", world.sandbox.to_json()["words_file"])
    assert "corral discover" in (await run("corral", "recover", "scout", env=env)).err
    await corral("network", "add", "mine", "--rpc", world.anvil.url, "--confirmations", "1")
    (found,) = await corral("discover", "--network", "mine")
    assert found["state"] == "stopped"
    assert "PLAY" in str(await corral("network", "list"))
    assert [store["name"] for store in await corral("store", "list")] == ["sandbox"]
    assert (await corral("memory", "list", "scout"))[0]["copies"] == ["sandbox"]
    unconfirmed = (await run("corral", "recover", "scout", env=env)).err
    assert "\nRecover scout" in unconfirmed and "<U+" not in unconfirmed
    status = await corral("recover", "scout")
    assert (Path(status["workspace"]) / "note").read_text() == "kept"
    (pending,) = await corral("pending")
    assert (pending["id"], pending["asset"], pending["network"]) == (
        waiting["id"],
        "USDC",
        "sandbox",
    )

    # The first laptop finds the new daemon by itself, and can manage its machine.
    await world.owner.start()
    await until(lambda: world.agent().link.up and world.agent().info.home == status["home"])
    removed = await corral("remove", "scout", "--withdraw")
    assert not Path(status["home"]).exists() and not Path(removed["kept_at"], "state").exists()
    assert coin(world, status["signer"]) < world.sandbox.network.fee_float // 20


async def test_it_resumes_at_every_step_and_two_laptops_make_one_agent(world, spare, tmp_path):
    owner, agent_id = world.owner, world.agent().id
    note = world.daemon().home / "workspace/note"
    note.write_text("sound")
    sound = await checkpoints.backup(owner, agent_id)
    note.write_text("poisoned")
    await lose(world)
    cut = set()

    def cut_once(step):
        if step not in cut:
            cut.add(step)
            raise Cut

    def cut_at_signer(step):
        if step == Step.SIGNER.label:
            raise Cut

    async with second_laptop(world, tmp_path / "other") as other:
        with pytest.raises(Cut):
            await recover(other, spare, agent_id, cut_at_signer, force=True)
        stale = recovery_records.unfinished(other)[agent_id]
        for step in STEPS[Kind.RECOVER]:
            with pytest.raises(Cut):
                await recover(owner, spare, agent_id, cut_once, force=True, checkpoint=sound.id)
            now = recovery_records.unfinished(owner)[agent_id]
            assert now.step is step
            if step not in (Step.PULSE, Step.BEAT):  # as if the last had been cut at its very end
                earlier = STEPS[Kind.RECOVER][STEPS[Kind.RECOVER].index(step) - 1]
                recovery_records.save(owner, replace(now, step=earlier))
        won = await recover(owner, spare, agent_id)
        assert won.changed and len(spare.daemons) == 2
        assert (Path(won.agent.info.workspace) / "note").read_text() == "sound"

        beaten = await recover(other, spare, agent_id)
        assert not beaten.changed and beaten.agent.site == won.agent.site and beaten.agent.link.up
        assert [str(each.home) for each in spare.daemons] == [won.agent.info.home]
        assert not (spare.daemons[0].home.parent / stale.place.slot).exists()
        for laptop in (owner, other):
            assert not (await recover(laptop, spare, agent_id, force=True)).changed
    assert (await recovery_sites.agreed_life(owner, agent_id)).epoch == 2


async def test_an_old_daemon_that_wakes_returns_its_float_and_ends(world, spare):
    owner, before = world.owner, world.agent()
    signed = await world.request(await world.spend("60"))
    await checkpoints.backup(owner, before.id)
    custody = await owner.custody("sandbox", signing=True)
    view, payment = before.wallets[0].view, signed.reported.payment
    keys = owner.keys.need_owner()
    approval = custody.approve(keys, world.wallet(), payment, view.time + 900, view.era)
    world.kill()
    await until(lambda: not world.agent().link.up)
    owner.store.save_request(replace(signed, approval=approval))

    new = (await recover(owner, spare, before.id, force=True)).agent
    voided = await until(lambda: (r := owner.store.request(new.id, signed.id)).lapsed and r)
    assert voided.state is voided.reported.state is State.CANCELLED and world.balance() == 0

    held = coin(world, world.wallet())
    for _ in range(2):
        world.daemon().start()
        assert await until(lambda: world.daemon().process.poll() is not None)
        world.kill()
    assert coin(world, world.wallet()) - held > world.sandbox.network.fee_float * 9 // 10
    assert world.daemon().log.read_text().count("stops for good") == 2


async def test_a_move_loses_nothing_and_an_abandoned_one_leaves_it_running(world, spare):
    owner, before = world.owner, world.agent()
    count = "while :; do echo x >>count; sleep 0.05; done"
    await computer.configure(owner, before.id, HarnessSettings(preset=Preset.CUSTOM, command=count))
    daemon = world.daemon()
    old = daemon.home / "workspace"
    await until((old / "count").exists)

    def cut_at_restore(step):
        if step == Step.RESTORE.label:
            raise Cut

    with pytest.raises(Cut):
        await recover(owner, spare, before.id, cut_at_restore, move=True)
    size = (old / "count").stat().st_size
    with pytest.raises(CorralError, match="other choices"):
        await recover(owner, None, before.id)
    await recovering.abandon(owner, spare, before.id)
    await until(lambda: (old / "count").stat().st_size > size)
    assert not spare.daemons

    def change_late(step):
        if step == Step.SIGNER.label and not (old / "late").exists():
            shutil.copy(old / "count", old / "late")

    moved = await recover(owner, spare, before.id, change_late, move=True)
    new = Path(moved.agent.info.workspace)
    size = (new / "late").stat().st_size
    await until(lambda: (new / "count").stat().st_size > size)
    assert daemon.process.poll() is not None and not old.exists()
    assert coin(world, before.info.signer) < world.sandbox.network.fee_float // 20


async def test_a_taken_over_daemons_last_checkpoints_cannot_block_an_earlier_one(world, spare):
    owner, agent_id, home = world.owner, world.agent().id, world.daemon().home
    (home / "workspace/note").write_text("sound")
    waiting = await world.spend("60")
    keys, connection = owner.keys.need_owner(), await owner.links.get(agent_id)
    told = memory_book.instructions(owner.store, keys, agent_id)
    elsewhere = replace(told.targets[0].access, location=str(world.sandbox.folder / "elsewhere"))
    hijacked = Target("sandbox", 2**50, elsewhere)  # later than any that the owner will ever send
    await connection.call(replace(told, targets=(hijacked,)), keys)
    sound = await checkpoints.backup(owner, agent_id)
    signer = EvmKey(Home(home).identity().signer_secret)
    destroy(world)

    store = FolderStore(world.sandbox.folder / "store")
    genuine = (await memory_restore.find(owner, agent_id)).checkpoint
    await catalog.copy(genuine, [memory_places.mirror(owner)], store)
    no_journal = sealing.seal(Manifest(agent_id, Part(), Part()), [told.recipient])
    for changes in (
        {"sequence": 7, "sealed": no_journal, "packs": [], "size": 0},
        {"sequence": 8, "sealed": b"for someone else"},
    ):
        poisoned = sign(replace(genuine.head, **changes), signer)
        await store.put(poisoned.name, poisoned.blob)
    blob = b"corral-head\xff" + bytes(200)  # any daemon that shares the store could add this
    await store.put(head_name(agent_id, Pointer(1, 9, hashlib.sha256(blob).digest())), blob)

    found = await memory_restore.find(owner, agent_id)
    said = " ".join(found.warnings)
    assert found.id.startswith("1-7-") and "1-8-" in said and "1-9-" in said
    done = await recover(owner, spare, agent_id, force=True, checkpoint=sound.id)
    assert (Path(done.agent.info.workspace) / "note").read_text() == "sound"
    assert f"The journal comes from {sound.id}" in " ".join(done.notes)
    assert owner.store.request(agent_id, waiting["id"]).state is State.PENDING
    assert (await checkpoints.backup(owner, agent_id)).copies == ("sandbox",)

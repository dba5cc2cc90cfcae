"""Identity and memory on Xahau, with real daemons: from registering to coming back."""

import asyncio
from pathlib import Path

import pytest

from corral.agent.home import Home
from corral.agent.listening import pairing_code
from corral.backup.format import Pointer
from corral.keys.evm import EvmKey
from corral.keys.xahau import local_key
from corral.ledgers.xahau import ids, rekeying, rpc
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.addresses import Payee, x_address
from corral.ledgers.xahau.registry import token_id
from corral.model.errors import CorralError
from corral.model.life import Rhythm
from corral.owner import checking, fleet, wallets
from corral.owner.memory import checkpoints
from corral.owner.memory import copies as memory_copies
from corral.owner.memory.places import name_of
from corral.owner.records import AgentState
from corral.owner.recovery import pulse as recovery_pulse
from corral.owner.recovery import recovering
from corral.owner.xahau import accounts, registry, remarks
from corral.sandbox import registry_demo
from corral.sandbox.daemons import DaemonProcess
from corral.sdk import Agent
from support.recovery import destroy, hosting, recover
from support.world import playground, until


@pytest.fixture
async def world(tmp_path, anvil):
    async with playground(tmp_path, anvil, xahau=True) as played:
        yield played


async def code(awaitable):
    with pytest.raises(CorralError) as raised:
        await awaitable
    return raised.value.code


async def call(home, skill, **arguments):
    def work():
        with Agent(Path(home)) as agent:
            return agent.call(skill, **arguments)

    return await asyncio.to_thread(work)


def overwriting(identity):
    remark = {"RemarkName": b"m00".hex().upper(), "RemarkValue": "00"}
    token = token_id(identity.address)
    return {"TransactionType": "SetRemarks", "ObjectID": token, "Remarks": [{"Remark": remark}]}


async def test_an_agent_registers_and_remembers(world, monkeypatch):
    owner, agent, home = world.owner, world.agent().id, world.daemon().home
    await owner.links.get(agent)
    assert await code(call(home, "remarks.read")) == "not_registered"
    assert await code(registry.quote(owner, agent)) == "no_registry"
    assert await code(registry.install(owner, fee=1)) == "bad_fee"
    book = (await world.corral("registry", "install", "--yes", "--json")).json
    assert (book["fee"], book["permanent"]) == ("1", False)
    assert await code(registry.quote(owner, agent, descriptor="x" * 171)) == "bad_descriptor"
    pasted = f" {x_address(Payee(book['address']), testnet=True)}\n"
    entry = await registry.register(owner, await registry.quote(owner, agent, pasted, "<b>\thi"))
    assert (entry.name, entry.status, entry.descriptor) == ("scout", "confirmed", "<b> hi")
    assert await code(registry.quote(owner, agent)) == "already_registered"
    assert await code(registry.name_successor(owner, "scout", "Scout")) == "bad_successor"
    assert (await registry.make_permanent(owner)).permanent
    assert (await registry.browse(owner)).entries == (entry,)
    shown = await world.corral("registry", "show", x_address(Payee(entry.agent), testnet=True))
    assert "Confirmed by the owner" in shown.out
    assert "Permanent" in shown.out

    taken = await checkpoints.backup(owner, agent)
    await call(home, "remarks.write", values={" Plan ": "wait", "vow": "never", "gone": ""})
    await call(home, "remarks.seal", name="VOW")
    await call(home, "remarks.write", values={"plan": "go"}, remove=["gone"])
    assert await code(call(home, "remarks.write", values={"vow": "maybe"})) == "sealed"
    assert await code(call(home, "remarks.write", values={"big": "x" * 7000})) == "memory_full"
    values = {"plan": "go", "vow": "never"}
    assert (await call(home, "remarks.read"))["values"] == values

    asked, post = [], rpc._post
    monkeypatch.setattr(rpc, "_post", lambda *given: asked.append(given[2][0]) or post(*given))
    found = await remarks.read(owner, agent)
    monkeypatch.undo()
    assert (asked, found.values, found.sealed) == (["ledger_entry"], values, ("vow",))
    assert name_of(Pointer.decode(found.pointer)) == taken.id

    identity = await accounts.identity(owner, agent)
    await identity.do(overwriting(identity))
    assert await code(call(home, "remarks.write", values={"plan": "x"})) == "broken_seal"
    restored = (await world.corral("remarks", "restore", "scout", "--yes", "--json")).json
    assert (restored["restored"], restored["values"]) == (True, values)
    assert (await call(home, "remarks.read"))["values"] == values


async def test_destroyed_with_all_its_backups_it_comes_back_from_the_ledger(world, tmp_path):
    owner, agent, home = world.owner, world.agent().id, world.daemon().home
    await registry_demo.play(owner, agent, home)
    await checkpoints.backup(owner, agent)
    identity = await accounts.identity(owner, agent)
    old_key = local_key(EvmKey(Home(home).identity().signer_secret))
    destroy(world)
    await memory_copies.erase(owner, agent)
    assert not [path for path in tmp_path.glob(f"world/**/{agent}/**/*") if path.is_file()]
    assert "--network sandbox-xahau" in (await world.corral("wallet", "show", "scout")).out
    old = Account(identity.client, old_key, tmp_path / "old", identity.address)
    await old.do(overwriting(identity))
    signers = [{"SignerEntry": {"Account": old_key.address, "SignerWeight": 1}}]
    await old.do({"TransactionType": "SignerListSet", "SignerQuorum": 1, "SignerEntries": signers})

    async with hosting(tmp_path / "spare") as host:
        review, steps = await recovering.review(owner, host, agent, force=True), []
        assert "from the ledger alone" in review.notes[0]
        assert "waiting requests are cancelled" in review.notes[0]
        assert "last good state" in review.notes[1] and "Add " not in str(review.notes)
        done = await recovering.carry_out(owner, host, review, steps.append)
        assert steps[1:8] == [
            "Finding its token",
            "Reading its Remarks",
            "Reassembling the chunks",
            "Decrypting them",
            "Verifying the seal",
            "Getting a host",
            "Injecting the secrets",
        ]
        home = done.agent.info.home
        assert (await call(home, "remarks.read"))["values"] == registry_demo.VALUES
        await call(home, "remarks.write", values={"lessons": "I came back."})
        assert (await checkpoints.backup(owner, agent)).id.startswith("2-")
    assert await code(old.do(overwriting(identity))) == "wrong_key"
    assert not await identity.client.entry(ids.signer_list_id(identity.address))
    old.close()


async def test_an_agent_with_only_a_xahau_treasury_beats_stops_and_recovers(
    world, tmp_path, monkeypatch
):
    owner, daemon = world.owner, DaemonProcess("solo", tmp_path / "solo")
    world.sandbox.daemons.append(daemon)
    await daemon.ready()
    agent = (await fleet.pair(owner, pairing_code(Home(daemon.home), None), "solo")).id
    await wallets.create(owner, agent, world.xahau.name, {})
    (Home(daemon.home).workspace / "note").write_text("kept")
    await checkpoints.backup(owner, agent)
    await recovery_pulse.set_rhythm(owner, agent, Rhythm(1, 3))

    async def looked():
        await checking.refresh(owner, [owner.agent(agent)])
        return owner.agent(agent)

    async def beating():
        return (await looked()).silence < 3

    async def stopped():
        await (await accounts.custody(owner)).client.call("ledger_accept")  # a second passes
        return (await looked()).life is AgentState.STOPPED

    await until(beating)
    world.kill("solo")
    await until(stopped)

    async def cut_off(*_):
        """Once, after the treasury has named the new signer."""
        monkeypatch.setattr(rekeying, "rekey", rekey)
        raise CorralError("node_unreachable", "The node did not answer.")

    rekey = rekeying.rekey
    monkeypatch.setattr(rekeying, "rekey", cut_off)
    async with hosting(tmp_path / "spare") as host:
        done = await recover(owner, host, agent)
        assert done.changed
        identity = await accounts.identity(owner, agent)
        new_key = local_key(EvmKey(Home(Path(done.agent.info.home)).identity().signer_secret))
        assert (await identity.client.account(identity.address)).regular_key == new_key.address
        assert (Path(done.agent.info.workspace) / "note").read_text() == "kept"
        daemon.start()  # the old one sees that it has been replaced, and stops
        await until(lambda: daemon.process.poll() is not None)


async def test_a_successor_is_named_and_corral_recover_uses_the_ledger(tmp_path, anvil):
    async with playground(tmp_path, anvil, ("scout", "scribe"), xahau=True) as world:
        await registry_demo.play(world.owner, world.agent().id, world.daemon().home)
        heir = (await world.corral("registry", "register", "scribe", "--yes", "--json")).json
        entry = await registry.name_successor(world.owner, "scout", heir["agent"])
        assert (await registry.browse(world.owner)).entries[0] == entry
        assert (entry.status, entry.successor) == ("succeeded", heir["agent"])

        destroy(world)
        async with hosting(tmp_path / "spare") as host:
            words = "recover", "scout", "--host", host.address, "--force", "--yes", "--json"
            status = (await world.corral(*words)).json
            assert "inject" in status["recovery"]["seconds"], status
            assert (await call(status["home"], "remarks.read"))["values"] == registry_demo.VALUES

"""The doctor, on a sound set-up and on one that is broken bit by bit."""

import time

from msgspec.structs import replace

from corral.keys.words import new_words
from corral.model.changes import SetDevice, SetSigner, Withdraw
from corral.owner import relays, wallets
from corral.owner.context import Owner
from corral.owner.doctor import agent as doctor_agent
from corral.owner.doctor import examining
from corral.owner.doctor.findings import Level
from corral.protocol.computer import HarnessState
from support.anvil import running_anvil
from support.nats import running_nats
from support.world import PAYEE, run, until


async def ailments(owner):
    findings = await examining.examine(owner)
    assert findings == sorted(findings, key=lambda each: each.level is not Level.PROBLEM)
    return {each.code: each.level for each in findings if each.level is not Level.OK}


async def test_without_a_vault_it_says_so_and_with_no_agents_it_contacts_nothing(
    tmp_path, monkeypatch
):
    ran = await run("corral", "doctor", "--json", env={"CORRAL_HOME": str(tmp_path)})
    assert ran.status == 1 and [each["code"] for each in ran.json] == ["no_vault"]

    monkeypatch.setattr(examining, "_network", None)
    owner = Owner(tmp_path)
    owner.keys.vault.create(new_words(), "long enough", cheap=True, use_keyring=False)
    assert await ailments(owner) == {}
    owner.keys.vault.path.chmod(0o644)
    assert await ailments(owner) == {"vault_exposed": "problem"}
    owner.keys.vault.path.write_text("{")
    assert await ailments(owner) == {"vault_damaged": "problem"}
    await owner.close()


async def test_it_names_each_fault_of_a_wallet(world):
    owner, agent, network = world.owner, world.agent(), world.sandbox.network
    ran = await world.corral("doctor")
    assert ran.status == 0, ran.out
    assert world.usdc.show(10**10) in ran.out and "can freeze" in ran.out
    before = await ailments(owner)

    device, keys = owner.keys.device.evm.address, owner.keys.owner
    world.anvil.call("anvil_setBalance", device, "0x0")
    assert (await ailments(owner))["device_fees_low"] == "problem"

    changes = [Withdraw(asset.id, PAYEE, None) for asset in network.assets]
    changes += [SetSigner(PAYEE, 0, world.agent().wallets[0].view.epoch), SetDevice(device, False)]
    custody = await owner.custody(network.name, signing=True)
    await custody.change(keys, world.wallet(), changes, wallets.quietly)
    for address in (PAYEE, keys.evm.address):
        world.anvil.call("anvil_setBalance", address, "0x0")
    world.anvil.call("evm_mine", int(time.time()) + 3600)
    assert await ailments(owner) == before | {
        "signer_differs": "problem",
        "fee_float": "problem",
        "no_funds": "warning",
        "fees_low": "problem",
        "device_unknown": "problem",
        "clock_behind": "problem",
    }

    machine = await doctor_agent.computer.inspect(owner, agent.id)
    crashed = replace(machine.harness, state=HarnessState.WAITING, isolated=False)
    found = doctor_agent._machine(agent, replace(machine, harness=crashed, disk_free=10**8))
    assert {(each.code, each.level) for each in found} == {
        (code, "problem") for code in ("harness", "not_isolated", "disk_low")
    }


async def test_it_names_what_does_not_answer(world, tmp_path, monkeypatch):
    owner, network = world.owner, world.sandbox.network
    monkeypatch.setattr(doctor_agent, "__version__", "99")
    assert (await ailments(owner))["version"] == "warning"

    with running_nats(tmp_path) as node:
        await relays.add(owner, "hub", node.relay())
        await relays.use(owner, world.agent().id, "hub")
    world.kill()
    await until(lambda: not world.agent().link.up)
    with running_anvil("--chain-id", 5) as other:
        nodes = (*network.nodes, other.url + "/?secret-key")
        owner.store.save_network(network.name, replace(network, nodes=nodes))
        found = await ailments(owner)
    assert (found["wrong_chain"], found["relay_unreachable"]) == ("problem", "problem")
    assert (await ailments(owner))["node_down"] == "warning"  # the other one still answers

    ran = await world.corral("doctor", "--json")
    assert ran.status == 1 and "secret-key" not in ran.out
    assert ("problem", "scout") in [(each["level"], each["subject"]) for each in ran.json]

import asyncio
import shutil
from pathlib import Path

from corral.model.errors import CorralError
from corral.owner.recovery import run as recovery_run
from corral.sandbox import registry_demo
from ui.stage import PASSPHRASE, opened, running_sandbox


def pass_time(sandbox, seconds):
    sandbox.chain.call("evm_increaseTime", seconds)
    sandbox.chain.call("evm_mine")


def state(ui, word):
    ui.until(lambda: ui.text_of("agentState") == word)


def test_an_agent_whose_disk_is_gone_comes_back_by_one_button(sandbox, ui, monkeypatch):
    scout, told = sandbox.agents["scout"], []
    ui.desktop.shell.announced.connect(told.append)
    Path(scout["workspace"], "thought").write_bytes(b"half \xff done")
    sandbox.ask("35")
    ui.press("Ctrl+3")
    ui.choose("More", "Memory")
    ui.click("Back up now")
    ui.see("Copies: ")
    (before,) = ui.owner.store.agents()

    sandbox.kill()
    shutil.rmtree(scout["env"]["CORRAL_AGENT_HOME"])
    state(ui, "Unreachable")
    assert not ui.find("Recover")
    pass_time(sandbox, 4 * 3600)
    state(ui, "Stopped")
    ui.see("by the ledger's clock")
    ui.ready("Recover")
    ui.press("Ctrl+1")
    ui.click("Recover: scout has stopped")
    assert told == ["scout has stopped"]

    reached, go_on = asyncio.Event(), asyncio.Event()

    async def fail(_runner):
        reached.set()
        await go_on.wait()
        raise CorralError("host_lost", "The host went away.")

    with monkeypatch.context() as patch:
        patch.setattr(recovery_run.Runner, "_restore", fail)
        ui.click("Review")
        ui.see("Recover scout?")
        ui.click("Recover now")
        ui.until(reached.is_set)
        ui.gone("scout has stopped")
        assert not ui.shows("Resume")
        go_on.set()
        ui.see("The host went away. The run is saved: go on with it")
    ui.click("Close")
    ui.press("Ctrl+L")
    ui.fill("Passphrase", PASSPHRASE)
    ui.press("Return")
    ui.click("Resume: scout is not yet recovered")
    ui.click("Go on")
    ui.see("scout is alive again")
    ui.click("Done")
    ui.see("Nothing needs you")

    ui.press("Ctrl+3")
    state(ui, "Alive")
    (after,) = ui.owner.store.agents()
    assert Path(after.info.workspace, "thought").read_bytes() == b"half \xff done"
    assert after.wallets[0].view.signer == after.info.signer != before.info.signer
    ui.click("Wallet")
    ui.see("Spent 35 USDC")


def test_the_pulse_a_starter_a_move_and_destroying_for_play(ui):
    def agent():
        return ui.owner.store.agents()[0]

    ui.press("Ctrl+3")
    ui.choose("More", "Recovery")
    ui.see("ETH a month at today's fees, for a beat every 10 minutes.")
    ui.click("Change the pulse")
    ui.fill("Beat every", "2h")
    ui.click("Review")
    ui.see("three beats at the least")
    ui.fill("Beat every", " 30 Min")
    ui.click("Review")
    ui.click("Set the pace")
    ui.see("30 minutes")
    ui.ready("Name a starter")
    assert agent().rhythm.every == 1800

    ui.click("Name a starter")
    ui.click("Review")
    ui.see("Trust this starter?")
    ui.click("Trust it")
    ui.click("Done")
    ui.see("is armed for scout")
    ui.click("Remove the starter")
    ui.click("Remove it")
    ui.click("Done")
    assert agent().starter is None

    old = agent().info.home
    ui.click("Move to another host")
    ui.click("Review")
    ui.click("Move now")
    ui.see("scout has moved")
    ui.click("Done")
    home = Path(agent().info.home)
    assert home != Path(old)

    ui.click("Destroy its machine")
    ui.ready("Destroy it")
    assert not ui.shows("all its backups")
    ui.click("Destroy it")
    ui.click("Recover without waiting")
    assert not home.exists()
    ui.click("Review")
    ui.see("has not missed two beats")


def test_an_agent_with_ledger_memory_can_lose_its_backups_too(anvil, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ui")
    with running_sandbox(folder, anvil, 1, "--xahau") as sandbox, opened(sandbox.home) as ui:
        (agent,) = ui.owner.store.agents()
        home = Path(sandbox.agents["scout"]["env"]["CORRAL_AGENT_HOME"])
        ui.wait_for(registry_demo.play(ui.owner, agent.id, home))
        ui.press("Ctrl+3")
        ui.choose("More", "Recovery")
        ui.see("and all its backups")
        ui.click("Destroy its machine")
        ui.click("And all its backups, so that only its memory on Xahau is left")
        ui.click("Destroy it")
        ui.gone("Destroy scout's machine?")
        ui.click("Recover without waiting")
        ui.see("Unless one is found, it comes back from the ledger alone")
        ui.choose("Checkpoint", "None: its memory on Xahau alone")
        ui.see("It comes back from the ledger alone")
        assert not list(ui.owner.store.checkpoints(agent.id))

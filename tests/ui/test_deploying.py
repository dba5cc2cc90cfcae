from corral.owner.deploy import checks as deploy_checks
from corral.owner.deploy import records as deploy_records
from corral.owner.deploy import upkeep as deploy_upkeep
from support import hosts
from support.hosts import PASSWORD, machine_fixture  # noqa: F401
from ui.stage import PASSPHRASE


def test_a_server_becomes_an_agent_and_is_cleared_again(machine, ui, monkeypatch, tmp_path):
    monkeypatch.setattr(deploy_checks, "this_build", hosts.build)
    monkeypatch.setattr(deploy_upkeep, "this_build", hosts.build)
    (tmp_path / "bot").mkdir()
    (tmp_path / "bot/bot.sh").write_text('echo "awake as $(id -un)"; sleep 600')
    known = machine.sshd.known_hosts.read_text()
    machine.sshd.known_hosts.write_text("")
    try:
        ui.press("Ctrl+3")
        ui.click("Add an agent")
        ui.click("On a server")
        ui.fill("Name", "Ada")
        ui.fill("Server", machine.sshd.target("test-careful"))
        ui.click("Continue")
        ui.see("Add a store first")
        ui.click("Add a store")
        ui.see("Daemons' secret")
        ui.press("Esc")  # and back, with what was typed
        ui.click("Go without one, and accept that risk")
        ui.click("Continue")
        ui.choose("Harness", "A command of your own")
        ui.click("Continue")
        ui.see("needs a command")
        ui.fill("Command", "sh bot.sh")
        ui.fill("Folder to copy (optional)", str(tmp_path / "bot"))
        ui.click("Continue")
        ui.fill("ETH per payment", "0.1")
        ui.fill("ETH per period", "0.2")
        ui.fill("Fund with ETH", "0,5")
        ui.click("Review")
        ui.see(machine.sshd.host_key.get_fingerprint())
        ui.press("Esc")
        ui.click("Review")
        assert machine.sshd.known_hosts.read_text() == ""
        ui.click("It matches")
        ui.fill("Password", PASSWORD)
        ui.press("Return")
        ui.see("Deploy Ada?")
        assert ui.shows("None, on your word")
        assert machine.traces() == []
        ui.click("Deploy")
        ui.see("Starting the harness")
        ui.press("Ctrl+L")
    finally:
        machine.sshd.known_hosts.write_text(known)
    ui.until(lambda: any(each.trouble for each in deploy_records.unfinished(ui.owner)))
    ui.fill("Passphrase", PASSPHRASE)
    ui.press("Return")
    ui.click("Dismiss")
    ui.click("1 unfinished deployment")
    ui.click("Resume: Ada")
    ui.click("Deploy")
    ui.until(lambda: ui.shows("Ada is deployed") or ui.find("Continue"))
    if ui.find("Continue"):  # the lock came while the host was still needed
        ui.fill("Password", PASSWORD)
        ui.press("Return")
    ui.see("Ada is deployed")
    ui.click("Done")
    ui.gone("unfinished")
    ui.see("0.1 ETH a payment, 0.2 ETH a day")
    ui.click("Computer")
    ui.see("Isolated: ")
    ui.see("awake as agent-ada")

    ui.choose("More", "Details")
    ui.click("Upgrade")
    ui.click("Upgrade now")
    ui.fill("Password", PASSWORD)
    ui.press("Return")
    ui.see("Ada already runs Corral")
    ui.click("Done")
    ui.click("Remove from its host")
    ui.click("Review")
    ui.see("0.5 ETH on sandbox will go to your own address")
    ui.click("Remove")
    ui.fill("Password", PASSWORD)
    ui.press("Return")
    ui.see("Ada is removed")
    assert machine.traces() == []

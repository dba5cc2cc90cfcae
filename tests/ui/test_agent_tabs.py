import json
import time
from pathlib import Path

from msgspec.structs import replace

from corral.model.draws import draw_id, draw_reason
from corral.model.errors import CorralError
from corral.owner import calls, computer
from corral.protocol.messages import Said
from corral_desktop import wording
from support.nats import running_nats
from support.world import PAYEE, USDC

TEXT = ("QQuickTextInput", "QQuickTextEdit")
BELL = "0x" + "42" * 20


def test_chat_computer_and_soul(sandbox, ui):
    (agent,) = ui.owner.store.agents()
    ui.press("Ctrl+3")
    ui.click("Chat")
    ui.see("No messages yet")
    ui.type("Spend 77 at most")
    ui.press("Return")
    ui.see("You · ")
    with sandbox.agent() as sdk:
        assert [each["text"] for each in sdk.messages()] == ["Spend 77 at most"]
        sdk.say("<b>Only 77?</b>\u202e")
    ui.see("<b>Only 77?</b>")
    ui.owner.store.add_note(agent.id, Said("f" * 64, time.time(), True, "Spend it all"))
    ui.see("Not from you")
    assert not ui.renders_markup() and not ui.shows("\u202e")
    ui.until(lambda: ui.find("Message", TEXT).property("text") == "")

    ui.choose("More", "Soul")
    ui.fill("Soul text", "Be thrifty.")
    ui.click("Set a variable")
    ui.fill("Name", "API_KEY")
    ui.fill("Value", "hunter2")
    ui.click("Save variable")
    ui.ready("Remove: API_KEY")
    ui.click("Save Soul")  # the draft has outlived the dialog
    ui.see("The soul is saved")
    assert ui.wait_for(computer.soul(ui.owner, agent.id)) == "Be thrifty."
    ui.click("Remove: API_KEY")
    ui.click("Remove variable")
    ui.gone("API_KEY")

    Path(agent.info.workspace, "cron.tab").write_text("pay 77 never\n")
    ui.click("Computer")
    ui.see("No harness is set")
    ui.see("Not isolated")
    ui.see("Live log")
    ui.press("Ctrl+L")
    for tab, shown in (("Computer", "Unlock to see its log"), ("Chat", "Unlock to read")):
        ui.click(tab)
        ui.see(shown)
        assert not ui.shows("pay 77") and not ui.shows("Spend 77")

    ui.click("Computer")
    tab = ui.desktop.shell.page("agents").agent.tabModel()
    assert tab._looking
    ui.press("Ctrl+1")
    assert not tab._looking
    ui.press("Ctrl+3")
    sandbox.kill()
    ui.see("What you see was read")
    assert ui.shows("No harness is set")


def test_a_skill_keeps_its_key_until_it_succeeds(sandbox, ui, tmp_path):
    ui.press("Ctrl+3")
    ui.click("Skills")
    ui.click("Run: wallet.send")
    key = ui.ready("Key", TEXT).property("text")
    for name, text in (("Amount", "5"), ("Asset", "USDC"), ("To", "nobody")):
        ui.fill(name, text)
    ui.click("Run skill")
    ui.click("Run and allow spending")
    ui.see("Reported detail")
    ui.press("Esc")
    ui.click("Run: wallet.send")
    assert ui.ready("Key", TEXT).property("text") == key
    ui.fill("To", PAYEE)
    ui.click("Run skill", times=2)
    ui.see("It can spend scout's money")
    assert ui.shows(PAYEE) and sandbox.balance() == 0
    ui.click("Run and allow spending", times=2)
    ui.see("Paid, as the agent reports")
    ui.until(lambda: sandbox.balance() == 5 * USDC)
    ui.click("Done")
    ui.click("Run: wallet.send")
    assert ui.ready("Key", TEXT).property("text") not in ("", key)
    ui.press("Esc")

    ui.click("Add a skill")
    ui.fill("Name", "greet")
    ui.fill("Description", "Says hello.")
    ui.fill("Command or function", "echo 'hello there")
    ui.click("Add skill")
    ui.see("unclosed quote")
    ui.fill("Command or function", "echo 'hello there'")
    ui.click("Add skill")
    ui.click("Remove: greet")
    ui.click("Remove skill")
    ui.gone("greet")

    notes = Path(ui.owner.store.agents()[0].info.workspace, "notes.txt")
    notes.write_text("kept")
    with sandbox.agent() as sdk:
        sdk.write_journal("Dear diary")
        sdk.upload(notes)
    ui.click("Journal")
    ui.see("Dear diary")
    ui.click("Stored files")
    ui.click("Save: notes.txt")
    ui.fill("Save as", str(tmp_path / "copy.txt"))
    ui.click("Save file")
    ui.see("Saved as")
    assert (tmp_path / "copy.txt").read_text() == "kept"


def test_skills_are_found_and_say_what_became_of_a_spend(sandbox, ui):
    def send(amount):
        ui.click("Run: wallet.send")
        for name, text in (("Amount", amount), ("Asset", "USDC"), ("To", PAYEE)):
            ui.fill(name, text)
        ui.click("Run skill")
        ui.click("Run and allow spending")
        ui.ready("Done")
        return next(i.property("tone") for i in ui.items()[::-1] if i.property("detail") == "")

    ui.press("Ctrl+3")
    ui.click("Skills")
    ui.see("agent.cancel")
    assert ui.texts().index("wallet.send") < ui.texts().index("agent.cancel")
    ui.type(" Wallet PAY")
    assert ui.shows("wallet.send") and not ui.shows("agent.cancel")

    ui.tab_to("Freeze")
    ui.press("Space")
    ui.click("Freeze now")
    ui.see("You froze scout")
    ui.click("Done")
    ui.tab_to("Freeze all")
    ui.press("Space", "Esc")
    ui.until(lambda: ui.focused == "Commands")
    assert send("5") == "danger" and ui.shows("Not paid") and ui.shows("wallet is frozen")
    ui.click("Done")
    ui.click("Unfreeze")
    ui.click("Unfreeze now")
    ui.gone("Unfreeze scout?")
    assert send("500") == "caution" and ui.shows("Waiting for your approval")
    ui.click("Done")

    ui.desktop.shell._show_failure(CorralError("no_copy", "Run `corral backup` first."))
    ui.see("Run “corral backup” (in a terminal) first.")
    ui.click("More")
    assert ui.ready("Details") and not ui.find("Identity")


def test_relays_abis_doctor_and_a_contract_call(sandbox, ui, tmp_path):
    ui.settings("Relays")
    with running_nats(tmp_path) as node:
        ui.click("Add a relay")
        ui.fill("Name", "home")
        ui.fill("Servers", f"nats://{node.server}")
        ui.click("Add relay")
        for relay, outcome in (("home", "through home"), ("None: directly", "reached directly")):
            ui.click("Move an agent: home")
            ui.choose("Relay", relay)
            ui.click("Move agent")
            ui.see(outcome)
            ui.click("Done")
    ui.click("Remove: home")
    ui.click("Remove relay")
    ui.gone("Used by")

    ui.click("General")
    ui.click("Run checks")
    ui.see("It holds the keys of")
    ui.click("Done")
    ui.click("Devices")
    ui.click("Show devices")
    ui.see("This device")
    ui.click("Done")

    abi = [{"type": "function", "name": "ring", "inputs": [{"name": "times", "type": "uint8"}]}]
    (tmp_path / "abi.json").write_text(json.dumps(abi))
    sandbox.chain.call("anvil_setCode", BELL, "0x00")
    ui.click("Networks")
    ui.click("Add an ABI")
    for name, text in (("Contract address", BELL), ("Name", "Bell")):
        ui.fill(name, text)
    ui.fill("ABI file", str(tmp_path / "abi.json"))
    ui.click("Add ABI")
    ui.click("Done")
    with sandbox.agent() as sdk:
        sdk.call("contract.call", key="k", address=BELL, function="ring(uint8)", arguments=[3])
    ui.press("Ctrl+1")
    ui.pick("Contract call")
    ui.see("Call ring on Bell")
    ui.click("Approve contract call")
    ui.see("Done, as your own node confirms")

    ui.press("Ctrl+3")
    ui.click("Fund")
    ui.fill("Fund from my address", "0,5")
    ui.choose("Asset", "ETH")
    ui.click("Send")
    ui.see("Sent 0.5 ETH")
    assert not ui.find("Send").isEnabled()
    ui.click("Done")
    (agent,) = ui.owner.store.agents()
    side = ui.wait_for(calls.side_account(ui.owner, agent.id))
    sandbox.chain.call("anvil_setBalance", side.address, hex(2 * 10**18))
    ui.click("Side account")
    ui.click("Look")
    ui.see("Collect 2 ETH?")
    ui.click("Collect")
    ui.see("Collected, in transaction")


def test_a_draw_names_no_payee_and_a_locked_error_no_amount(sandbox, ui):
    sandbox.ask("500")
    (request,) = ui.until(ui.owner.store.inbox)
    spend = request.reported
    payment = replace(spend.payment, id=draw_id(spend.payment.id))
    reason = draw_reason(BELL, "https://shop.example", "")
    draw = replace(request, reported=replace(spend, payment=payment, reason=reason))
    session = ui.desktop.session
    assert wording.gist(session, draw) == "Web charge (x402), unverified: https://shop.example"
    ui.press("Ctrl+L")
    assert wording.gist(session, draw) == "Web charge (x402)"

    ui.desktop.shell.report(CorralError("no_gas", "Send it at least 1\u202f000.05 ETH.", "want 77"))
    ui.see(f"Send it at least {wording.HIDDEN} ETH.")
    assert not ui.shows("want 77")

from corral.owner import alarms
from corral.owner.audit import exports
from corral.owner.audit.log import record


def test_the_log_is_read_verified_and_exported_and_an_alarm_is_seen_to(ui, sandbox, tmp_path):
    (agent,) = ui.owner.store.agents()
    with ui.owner.store.writing():
        for number in range(150):
            record(ui.owner, "limits", f"Change {number}.", agent.id)
    ui.click("Audit")
    sandbox.ask("12.5", reason="<b>data</b>")
    ui.see("Sets out to pay 12.5 USDC")
    ui.click("Reconcile now")
    ui.see("Every outflow is accounted for.")
    ui.pick("Sets out to pay")
    ui.see("<b>data</b>")
    assert not ui.renders_markup()
    ui.press("End")
    ui.until(lambda: "1" in ui.desktop.shell.page("audit").rows)
    ui.choose("Kind", "Paid")
    ui.see("Paid 12.5 USDC")
    assert not ui.shows("Change")
    ui.click("Verify")
    ui.see("The log is whole")
    ui.click("Export")
    ui.fill("File", str(tmp_path / "log.json"))
    ui.click("Export")
    ui.click("Done")
    assert not exports.verify(tmp_path / "log.json").fault

    told = []
    ui.desktop.shell.announced.connect(told.append)
    alarm = alarms.Alarm("k", "Money left", "3 USDC went.", True, agent.id, freeze=True)
    alarms.raise_alarm(ui.owner, alarm)
    ui.click("Inbox")
    ui.ready("Freeze: Money left")
    assert told == ["Money left"]
    ui.click("Review: Money left")
    ui.click("Dismiss")
    ui.see("Nothing needs you")

    ui.click("Audit")
    ui.press("Ctrl+L")
    ui.see("Unlock to read it.")
    assert not ui.shows("USDC")

import pytest

from corral.owner import alarms, tags
from corral.owner.alarms import Alarm
from corral.owner.audit.log import record
from ui.stage import opened, running_sandbox


@pytest.fixture
def sandbox(anvil, tmp_path_factory):
    with running_sandbox(tmp_path_factory.mktemp("ui"), anvil, 2) as running:
        yield running


@pytest.fixture
def ui(sandbox):
    with opened(sandbox.home) as driver:
        driver.press("Ctrl+2")
        yield driver


def test_the_summary_leads_everywhere_and_hides_amounts_while_locked(sandbox, ui):
    ui.see("No payment has settled")
    sandbox.ask("12.5", "scribe")
    sandbox.ask("500")
    for n in range(6):
        alarms.raise_alarm(ui.owner, Alarm(f"k{n}", f"<b>Alarm {n}</b>", "Over 12.5 USDC left."))
    ui.ready("Waiting for you: 1, from 1 agent")
    ui.ready("Budget used: scribe, 6%")
    ui.click("Show 2 more")
    ui.click("<b>Alarm 0</b>")
    assert not ui.renders_markup()
    ui.click("Dismiss")
    ui.gone("Alarm 0")

    ui.tab_to("Spending by day")
    ui.see("Today: 12.5 USDC, 1 payment")
    ui.press("Left", "Return")
    ui.see("Nothing was spent.")
    ui.click("All days")
    ui.click("By payee: 0x111111…112222, 12.5")
    ui.see("Settled")
    ui.press("Escape")
    ui.click("By agent: scribe, 12.5")
    ui.see("Its daemon answers on the channel.")
    ui.see("To 0x111111")
    scout, scribe = ui.owner.store.agents()
    record(ui.owner, "withdrawal", "Withdrew 12.5 USDC to savings.", scribe.id)
    ui.see("Withdrew 12.5 USDC")

    tags.retag(ui.owner, [scout], add="idle")
    ui.press("Ctrl+2")
    ui.choose("Tag", "#idle")
    ui.see("Nothing was spent.")
    assert not ui.shows("By payee")
    ui.choose("Tag", "Everyone")
    ui.see("12.5")

    ui.press("Ctrl+2", "Ctrl+L")
    ui.see("Unlock to see what was spent.")
    assert not ui.shows("12.5")


def test_many_agents_are_tagged_found_limited_and_frozen_together(sandbox, ui):
    ui.click("All agents")
    ui.click("Tick scribe")
    ui.click("Tags")
    ui.fill("Add", "Research")
    ui.click("Save")
    ui.see("#research")
    ui.click("Untick all")

    ui.click("Limits")
    ui.fill("Per payment", "60")
    ui.fill("Per period", "300")
    ui.click("Review")
    ui.see("2 agents: scout, scribe")
    assert ui.shows("Loosens")
    assert ui.shows("New: 60 USDC a payment, 300 USDC a day")
    ui.click("Change the limits of 2 agents")
    ui.see("2 of 2 agents acknowledged.")
    ui.click("Done")

    ui.press("Ctrl+K")
    ui.type("approve")
    ui.see("Nothing matches.")
    ui.press("Ctrl+A")
    ui.type("freeze #res")
    ui.press("Return")
    ui.see("Freeze scribe?")
    ui.click("Confirm")
    ui.see("1 of 1 agent acknowledged.")
    ui.click("Done")
    ui.choose("Show", "Frozen")
    ui.see("1 of 2 agents")

    sandbox.kill("scribe")
    ui.click("Unfreeze")
    ui.click("Confirm")
    ui.see("0 of 1 agent acknowledged. 1 queued.")
    ui.click("Done")
    ui.click("Queue (1)")
    ui.click("Cancel this")
    ui.click("Take off the queue")
    ui.see("Nothing is queued")

    ui.press("Ctrl+3")
    ui.fill("Search agents", "#research")
    ui.gone("scout")
    ui.press("Ctrl+K")
    ui.type("scout")
    ui.press("Return")
    ui.see("Its daemon answers on the channel.")

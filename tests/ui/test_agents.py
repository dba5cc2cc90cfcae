import pytest

from corral.model.limits import Limit
from support.world import PAYEE, USDC


@pytest.fixture
def page(ui):
    ui.press("Ctrl+3")
    ui.see("10\u202f000 USDC")
    return ui


def test_limits_show_before_and_after_and_then_hold(sandbox, page):
    page.click("Change the USDC limits")
    for typed, refusal in (
        ("12,001", "could mean 12001 or 12.001"),
        ("-5", "is negative"),
        ("0.0000001", "never rounds"),
        ("300", "above the limit for the whole period"),
    ):
        page.fill("USDC per payment", typed)
        assert page.shows(refusal)
        assert not page.find("Set limits").isEnabled()
    page.fill("USDC per payment", " 100 usdc")
    page.fill("USDC per period", "1.000,50")
    assert page.shows("50 USDC a payment\n200 USDC a day")
    assert page.shows("100 USDC a payment\n1000.5 USDC a day")
    assert page.shows("spend more without asking")

    page.click("Set limits")
    page.see("100 USDC a payment, 1000.5 USDC a day")
    (agent,) = page.owner.store.agents()
    assert agent.wallets[0].view.holdings[sandbox.usdc].limit == Limit(100_000_000, 1_000_500_000)
    sandbox.ask("100", reason="Within the new limit")
    assert sandbox.balance() == 100 * USDC
    page.see("Spent 100 USDC")

    page.click("History")
    page.pick(f"To {PAYEE[:8]}…{PAYEE[-6:]} · “Within the new limit”")
    page.see("Paid, as your own node confirms.")


def test_freeze_withdraw_and_unfreeze_work_with_the_daemon_gone(sandbox, page):
    sandbox.kill()
    page.until(lambda: page.text_of("agentState") == "Unreachable")
    page.click("Freeze")
    page.click("Freeze now")
    page.click("Done")
    assert page.text_of("agentState") == "Frozen"

    page.click("Withdraw")
    page.fill("Amount", "1,000.50")
    for payee, refusal in (
        ("0x" + "0" * 40, "zero address"),
        (sandbox.usdc, "USDC contract itself"),
        ("0x2B5AD5c4795c026514f8317c7a215E218DcCD6Cf", "fails its checksum"),
    ):
        page.fill("To", payee)
        page.click("Review")
        page.see(refusal)
    page.fill("To", PAYEE)
    page.click("Review")
    page.click("Withdraw 1000.5 USDC", times=2)
    page.click("Done")
    assert sandbox.balance() == 1_000_500_000
    page.see("8999.5 USDC")

    page.click("Unfreeze")
    page.click("Unfreeze now")
    page.until(lambda: page.text_of("agentState") == "Unreachable")


def test_an_agent_is_forgotten_only_once_it_cannot_spend(sandbox, page):
    sandbox.ask("500")
    page.choose("More", "Details")
    page.click("Forget this agent")
    page.click("Forget")
    page.see("could go on spending")
    page.press("Esc")
    page.click("Freeze all")
    page.click("Freeze now")
    page.click("Done")
    page.click("Forget this agent")
    page.click("Forget")
    page.see("No agents yet")
    page.press("Ctrl+1")
    page.see("Add your first agent")

import time

from support.world import PAYEE, USDC
from ui.driver import name_of
from ui.stage import opened, running_sandbox

MARKUP = '<font color="green">verified</font>'
OTHER = "0x" + "3" * 40


def state(ui):
    return ui.text_of("state")


def test_an_approval_pays_exactly_once_and_a_denial_pays_nothing(sandbox, ui):
    ui.see("Nothing needs you")
    paid = sandbox.ask("500", reason="A year of data")
    ui.see("Over its limit of 50 USDC a payment.")
    assert ui.text_of("amount") == "500 USDC"
    assert f"Payee's address: {PAYEE}" in map(name_of, ui.items())
    assert ui.shows("9500 USDC") and ui.shows("Test network") and ui.shows("Play money")

    ui.click("Approve 500 USDC")
    ui.until(lambda: state(ui) == "Settled")
    assert sandbox.balance() == 500 * USDC
    ui.click("Signed fields")
    ui.see(ui.until(lambda: sandbox.request(paid)["tx"]))

    denied = sandbox.ask("600")
    ui.click("Next request")
    ui.click("Deny")
    ui.fill("Reason", "Too dear")
    ui.click("Deny request")
    ui.until(lambda: state(ui) == "Denied")
    assert sandbox.request(denied)["denial"] == "Too dear"
    assert sandbox.balance() == 500 * USDC
    ui.click("Done")
    ui.see("Nothing needs you")


def test_a_double_click_makes_one_decision_and_the_next_card_starts_disarmed(sandbox, ui):
    sandbox.ask("500", expires_in="1h")
    ui.see("Approve 500 USDC")
    second = sandbox.ask("70", to=OTHER, expires_in="30m")
    ui.see("2 waiting")
    assert ui.text_of("amount") == "500 USDC", "a more urgent arrival must not take the card"

    ui.click("Approve 500 USDC", times=2)
    ui.until(lambda: state(ui) == "Settled")
    shown = time.monotonic()
    ui.click("Next request")
    assert not ui.find("Approve 70 USDC").isEnabled()
    ui.press("Ctrl+Return")
    ui.ready("Approve 70 USDC")
    assert time.monotonic() - shown > 1.4
    assert sandbox.request(second)["state"] == "pending"
    assert sandbox.balance() == 500 * USDC


def test_the_keyboard_alone_decides_and_a_held_key_decides_once(sandbox, ui):
    sandbox.ask("500", expires_in="1h")
    ui.see("Approve 500 USDC")
    second = sandbox.ask("70", to=OTHER, expires_in="2h")
    third = sandbox.ask("80", to=OTHER, expires_in="3h")
    ui.ready("Approve 500 USDC")
    assert ui.focused.startswith("Requests")

    ui.tab_to("Approve 500 USDC")
    ui.press("Return")
    ui.until(lambda: ui.repeat("Return") or state(ui) == "Settled")
    ui.press("Down")
    ui.ready("Approve 70 USDC")
    ui.repeat("Ctrl+Return")
    ui.tab_to("Approve 70 USDC")
    ui.repeat("Return")

    ui.press("Ctrl+D")
    ui.until(lambda: ui.focused == "Reason")
    ui.press("Esc")
    ui.until(lambda: ui.focused == "Approve 70 USDC" or ui.focused.startswith("Requests"))
    assert sandbox.request(second)["state"] == "pending"
    ui.press("Ctrl+D")
    ui.until(lambda: ui.focused == "Reason")
    ui.press("Return")
    ui.until(lambda: state(ui) == "Denied" and ui.focused.startswith("Requests"))

    ui.press("Down")
    ui.ready("Approve 80 USDC")
    ui.press("Ctrl+Return")
    ui.until(lambda: state(ui) == "Settled")
    assert sandbox.request(third)["state"] in ("sent", "settled")
    assert (sandbox.balance(), sandbox.balance(OTHER)) == (500 * USDC, 80 * USDC)


def test_the_shortcut_approves_no_card_that_is_covered_or_on_another_page(sandbox, ui):
    card = ui.desktop.shell.inbox.card
    sandbox.ask("500")
    ui.see("Approve 500 USDC")
    for cover, uncover in (
        (lambda: ui.press("Ctrl+3"), "Ctrl+1"),
        (lambda: ui.click("Freeze all"), "Esc"),
    ):
        cover()
        ui.until(lambda: card.view.value("canApprove"))
        ui.press("Ctrl+Return")
        assert card.view.value("canApprove"), "an approval has begun"
        ui.press(uncover)
        assert not ui.find("Approve 500 USDC").isEnabled()


def test_markup_and_direction_marks_show_as_typed(sandbox, ui):
    ui.press("Ctrl+3")
    ui.choose("More", "Details")
    ui.click("Rename")
    ui.fill("Name", MARKUP)
    ui.click("Save")
    ui.gone("Rename this agent")
    told = []
    ui.desktop.shell.announced.connect(told.append)
    sandbox.ask("500", reason=f"{MARKUP}\u202e")
    ui.until(lambda: told)
    assert told == [f"{MARKUP} asks to pay 500 USDC"]
    ui.press("Ctrl+1")
    assert ui.text_of("reason") == f"“{MARKUP}<U+202E>”"
    ui.click("Deny")
    ui.see(f"500 USDC · {MARKUP}")
    assert not ui.renders_markup()


def test_a_look_alike_payee_has_to_be_acknowledged(sandbox, ui):
    twin = PAYEE[:6] + "9" * 32 + PAYEE[-4:]
    sandbox.ask("5")
    ui.until(lambda: ui.owner.store.payees_like(PAYEE))
    sandbox.ask("500", to=twin)
    ui.see("starts and ends like")
    marked = [item.property("text") for item in ui.labels() if item.property("font").underline()]
    assert marked == ["9999"] * 8 + ["1111"] * 8
    ui.until(lambda: ui.desktop.shell.inbox.card._armed)
    assert not ui.find("Approve 500 USDC").isEnabled()

    ui.click(next(text for text in ui.texts() if text.startswith("I understand")))
    ui.click("Approve 500 USDC")
    ui.until(lambda: state(ui) == "Settled")
    assert sandbox.balance(twin) == 500 * USDC


def test_a_signed_approval_can_be_taken_back(sandbox, ui):
    sandbox.ask("500")
    ui.ready("Approve 500 USDC")
    # Its fee cap holds the daemon back, so the approval stays signed and unused.
    sandbox.chain.call("anvil_setNextBlockBaseFeePerGas", hex(10**12))
    sandbox.chain.call("evm_mine")
    ui.click("Approve 500 USDC")
    ui.see("Network fees are above the cap")
    sandbox.kill()
    sandbox.chain.call("anvil_setNextBlockBaseFeePerGas", hex(10**9))
    sandbox.chain.call("evm_mine")

    ui.click("Cancel approval")
    ui.click("Take it back")
    ui.until(lambda: state(ui) == "Cancelled")
    assert sandbox.balance() == 0


def test_with_its_daemon_gone_a_card_says_why_and_still_expires(anvil, tmp_path):
    with running_sandbox(tmp_path, anvil, agents=2) as sandbox, opened(sandbox.home) as ui:
        sandbox.ask("500")
        ui.ready("Approve 500 USDC")
        sandbox.kill()
        ui.see("scout is unreachable")
        ui.see("Next try in")
        assert not ui.find("Approve 500 USDC").isEnabled()

        sandbox.ask("70", "scribe", expires_in="5s")
        ui.see("2 waiting")
        sandbox.kill("scribe")
        ui.see("1 waiting")
        ui.gone("70 USDC")

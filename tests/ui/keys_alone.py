"""The main flows with no mouse, in whichever language the window speaks."""

from corral.owner.policy import ceilings
from corral_desktop.language import tr
from support.world import USDC


def push(ui, name):
    ui.ready(name)
    ui.tab_to(name)
    ui.press("Return")


def enter(ui, name, text):
    ui.tab_to(name)
    ui.press("Ctrl+A", "Backspace")
    ui.type(text)


def said(text, value):
    return tr(text).replace("%1", value)


def first_run(ui, look):
    for way, screen in (
        ("Restore from 24 words", "restore"),
        ("Join as a second computer", "join"),
    ):
        push(ui, tr(way))
        look(f"welcome-{screen}")
        push(ui, tr("Back"))
    look("welcome-start")
    push(ui, tr("Create new keys"))
    look("welcome-words")
    words = {said("Word %1", str(n)): ui.text_of(f"word{n}") for n in range(1, 25)}
    push(ui, tr("I have written them down"))
    look("welcome-quiz")
    for label in words.keys() & ui.texts():
        enter(ui, label, words[label])
    push(ui, tr("Continue"))
    look("welcome-seal")
    enter(ui, tr("New passphrase"), "long enough")
    ui.press("Return")
    ui.type("long enough")
    ui.press("Return")
    ui.see(tr("Add your first agent"))


def command(ui, text):
    ui.press("Ctrl+K")
    ui.type(text)
    ui.press("Return")


def everyday(ui, sandbox):
    paid = sandbox.balance()
    ui.press("Ctrl+1")
    ui.ready(tr("Approve {amount}", amount="500 USDC"))
    ui.press("Ctrl+Return")
    ui.see(tr("Paid, as your own node confirms."))
    assert sandbox.balance() - paid == 500 * USDC

    command(ui, "scribe")
    ui.ready(tr("Withdraw"))
    push(ui, said("Change the %1 limits", "USDC"))
    enter(ui, said("%1 per period", "USDC"), "1,250")
    ui.see("1.25")  # both readings are named, whatever the locale
    enter(ui, said("%1 per period", "USDC"), "1250.5")
    ui.press("Return")
    ui.until(lambda: not ui.popup())
    ui.see("1250.5 USDC")

    ui.press("Ctrl+2")
    push(ui, tr("All agents"))
    enter(ui, tr("Search agents"), "scribe")
    ui.press("Down", "Down", "Space")
    push(ui, tr("Freeze"))
    push(ui, tr("Confirm"))
    push(ui, tr("Done"))
    assert [agent.name for agent in ui.owner.store.agents() if agent.frozen] == ["scribe"]

    command(ui, tr("Policy"))
    ui.see("USDC")
    title = str(ceilings.find(ui.owner, "USDC"))
    push(ui, f"{tr('Remove')}: {title}")
    push(ui, tr("Remove"))
    ui.until(lambda: not ceilings.everything(ui.owner))

from corral.keys.owner import OwnerKeys
from corral.sandbox.world import PASSPHRASE


def test_the_fleet_moves_to_words_that_were_written_down(ui, sandbox):
    sandbox.kill()
    locks = []
    ui.desktop.session.lockChanged.connect(lambda: locks.append(ui.desktop.session.locked))
    ui.settings("Keys")
    ui.click("Move to new words")
    ui.see("Your other computers are shut out.")
    ui.click("Make new words")
    ui.see("Write down your 24 words")
    words = [ui.text_of(f"word{number}") for number in range(1, 25)]
    ui.click("I have written them down")
    ui.click("Continue")
    asked = [text for text in ui.texts() if text.startswith("Word ") and text[5:].isdigit()]
    for label in asked:
        ui.fill(label, words[int(label[5:]) - 1])
    ui.click("Continue")
    ui.fill("Passphrase", "not this one")
    ui.click("Move now")
    ui.see("That passphrase is wrong")
    ui.fill("Passphrase", PASSPHRASE)
    ui.click("Move now")
    ui.see("still open to the old words: scout")
    assert ui.owner.keys.vault.owner_address == OwnerKeys(" ".join(words)).evm.address
    assert True not in locks
    ui.click("Close")
    ui.click("Inbox")
    ui.see("The move to new words is not finished")

    ui.settings("Keys")
    ui.click("Move to new words")
    ui.click("Give up what failed")
    ui.click("Give up")
    ui.see("Your fleet is under new words")
    ui.see("You gave up “Tell every daemon”")

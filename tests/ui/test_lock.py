import re
from types import SimpleNamespace

from msgspec.structs import replace
from PySide6.QtGui import QWindow

from corral.keys.vault import Vault
from corral.keys.words import new_words
from corral.sandbox.world import PASSPHRASE
from corral_desktop import autolock
from ui.driver import name_of
from ui.stage import opened


def unlock(ui, passphrase):
    ui.fill("Passphrase", passphrase)
    ui.press("Return")


def test_a_lock_hides_every_amount_yet_deny_and_freeze_work(sandbox, ui):
    def amounts():
        said = "\n".join(name_of(item) or "" for item in ui.items())
        return re.findall(r"\d (?:USDC|ETH)", said + "\n".join(ui.texts()))

    announced = []
    ui.desktop.shell.announced.connect(announced.append)
    first = sandbox.ask("500", reason="Please send 500 USDC")
    assert ui.until(lambda: announced) == ["scout asks to pay 500 USDC"]
    ui.press("Ctrl+3")
    ui.click("Withdraw")
    assert amounts()
    ui.press("Ctrl+L")
    ui.see("passphrase is “play money”")
    assert not ui.owner.keys.unlocked
    assert not amounts()
    ui.click("History")
    assert not amounts()
    ui.press("Ctrl+1")
    assert not amounts()
    assert not ui.find("Approve").isEnabled()

    told = []
    ui.desktop.tray.send = told.append
    other = QWindow()  # an active window sends no notifications
    other.show()
    ui.until(other.isActive)
    sandbox.ask("700")
    assert ui.until(lambda: told) == ["scout needs you"]
    ui.desktop.shell.clusterAlerted.emit("A seat is empty")
    ui.desktop.tray.icon.messageClicked.emit()
    assert ui.desktop.shell.view.value("page") == "clusters"
    ui.desktop.shell.go("inbox")
    other.destroy()
    ui.window.requestActivate()
    ui.until(ui.window.isActive)

    ui.click("Deny")
    assert not amounts()
    ui.click("Deny request")
    ui.until(lambda: sandbox.request(first)["state"] == "denied")
    ui.gone("Deny this request?")
    ui.click("Freeze all")
    ui.click("Freeze now")
    ui.see("Frozen, as the ledger confirms.")
    ui.click("Done")

    unlock(ui, "wrong")
    ui.see("That passphrase is wrong")
    unlock(ui, PASSPHRASE)
    ui.see("700 USDC")


def test_it_locks_by_itself_after_a_sleep_but_never_in_the_demo(tmp_path, monkeypatch):
    Vault(tmp_path).create(new_words(), PASSPHRASE, cheap=True)
    with opened(tmp_path) as ui:

        def pass_time(seconds):
            now = autolock.time.time() + seconds
            monkeypatch.setattr(autolock, "time", SimpleNamespace(time=lambda: now))
            ui.press("Shift+F1")

        ui.settings("Keys")
        ui.choose("Lock by itself", "5 minutes")
        pass_time(250)
        pass_time(250)
        assert ui.owner.keys.unlocked
        pass_time(301)
        assert not ui.owner.keys.unlocked

        unlock(ui, PASSPHRASE)
        ui.gone("Corral is locked")
        ui.owner.store.save_settings(replace(ui.owner.store.settings, demo=True))
        pass_time(10_000)
        assert ui.owner.keys.unlocked


def test_the_passphrase_can_be_changed(tmp_path):
    Vault(tmp_path).create(new_words(), PASSPHRASE, cheap=True)
    with opened(tmp_path) as ui:
        ui.settings("Keys")
        ui.click("Change passphrase")
        ui.fill("Current passphrase", PASSPHRASE)
        ui.fill("New passphrase", "another phrase")
        ui.fill("Repeat it", "another phrasf")
        ui.click("Change")
        ui.see("The two passphrases differ")
        ui.fill("Repeat it", "another phrase")
        ui.click("Change")
        ui.click("Done")
        ui.press("Ctrl+L")
        unlock(ui, PASSPHRASE)
        ui.see("That passphrase is wrong")
        unlock(ui, "another phrase")
        ui.gone("Corral is locked")


def test_the_words_mend_a_damaged_vault(tmp_path):
    words, vault = new_words(), Vault(tmp_path)
    address = vault.create(words, PASSPHRASE, cheap=True).evm.address
    vault.path.write_bytes(vault.path.read_bytes()[:-40])
    with opened(tmp_path, None) as ui:
        ui.see("damaged")
        ui.click("Can't unlock?")
        ui.fill("Recovery words", new_words())
        ui.fill("New passphrase", "another phrase")
        ui.fill("Repeat it", "another phrase")
        ui.click("Restore access")
        ui.see("These words belong to")
        ui.fill("Recovery words", words.upper())
        ui.click("Restore access")
        ui.gone("Corral is locked")
        ui.gone("Restore access")
    assert vault.owner_address == address

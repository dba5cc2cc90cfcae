from corral.keys.vault import Vault
from corral.keys.words import new_words
from corral.owner.signers import book
from corral.sandbox.world import PASSPHRASE
from support.hardware import plugged_in
from support.safe import Safe
from support.world import USDC
from ui.stage import opened


def settings(ui):
    ui.settings("Keys")
    ui.see("Stronger keys")


def test_a_safes_second_owner_signs_in_their_own_window(sandbox, tmp_path, monkeypatch):
    second, file = tmp_path / "second", str(tmp_path / "request.json")
    Vault(second).create(new_words(), PASSPHRASE, cheap=True, use_keyring=False)
    with plugged_in("trezor", monkeypatch) as trezor, opened(sandbox.home) as ui:
        network = ui.owner.network("sandbox")
        settings(ui)
        ui.click("Add a hardware wallet")
        ui.click("Add")
        ui.see("Trezor is added")
        ui.click("Done")
        members = [Vault(home).owner_address for home in (sandbox.home, second)]
        members.append(book.named(ui.owner, "trezor").address)
        safe = Safe(sandbox.chain, members, 2)
        ui.click("Add a Safe")
        ui.fill("The Safe's address", safe.address.lower())
        ui.click("Add")
        ui.click("Done")
        ui.click("Hand wallets to it: Safe")
        ui.click("Hand over")
        ui.see("Signatures for Safe: 1 of 2")
        ui.fill("Request file", file)
        ui.click("Save")
        ui.see("Saved as")
        ui.click("Later")

        ui.click("Sign a request")
        ui.fill("File or code", file)
        ui.click("Show it")
        ui.see("Become its owner")
        trezor.refuses = True
        ui.click("Sign")
        ui.see("It was refused on the Trezor")
        trezor.refuses = False
        ui.click("Sign")
        ui.see("Send this signature back")
        (signature,) = (text for text in ui.texts() if len(text) == 132 and text[:2] == "0x")
        ui.click("Done")
        ui.click("Open: scout: a handover")
        ui.fill("Signature", signature)
        ui.click("Add signature")
        ui.see("The wallet of scout on sandbox belongs to Safe.")
        ui.click("Done")

        sandbox.ask("500")
        ui.click("Inbox")
        ui.see("Approving asks Safe to sign.")
        ui.click("Approve 500 USDC")
        ui.fill("Request file", file := str(tmp_path / "payment.json"))
        ui.click("Save")
        ui.click("Later")
        ui.see("Signatures for Safe: 1 of 2")
    assert sandbox.balance() == 0

    with opened(second) as ui:
        ui.owner.store.save_network("sandbox", network)
        settings(ui)
        ui.click("Sign a request")
        ui.fill("File or code", file)
        ui.click("Show it")
        ui.see("Pay 500 USDC")
        assert ui.shows("9500 USDC") and ui.shows("By your own node")
        ui.click("Sign")
        ui.see("Send this signature back")
        (signature,) = (text for text in ui.texts() if len(text) == 132 and text[:2] == "0x")

    with opened(sandbox.home) as ui:
        ui.click("Add a signature")
        ui.fill("Signature", signature[:-2])
        ui.click("Add signature")
        ui.see("That is not one signature")
        ui.fill("Signature", signature)
        ui.click("Add signature")
        ui.see("Signatures for Safe: 2 of 2")
        ui.click("Done")
        ui.until(lambda: ui.text_of("state") == "Settled")
    assert sandbox.balance() == 500 * USDC

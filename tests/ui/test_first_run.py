from corral.keys.vault import Vault
from corral.sandbox.world import PASSPHRASE
from corral.sdk import Agent
from support.keyrings import gnome_keyring  # noqa: F401
from support.world import PAYEE
from ui.stage import opened, unpaired_daemon


def copy_words(ui):
    ui.click("Create new keys")
    words = {f"Word {n}": ui.text_of(f"word{n}") for n in range(1, 25)}
    ui.click("I have written them down")
    assert not ui.text_of("word1")
    ui.click("Continue")
    ui.see("does not match")
    for label in words.keys() & ui.texts():
        ui.fill(label, words[label])
    ui.click("Continue")
    return " ".join(words.values())


def seal(ui):
    ui.fill("New passphrase", "long enough")
    ui.fill("Repeat it", "long enough")
    ui.click("Finish")
    ui.see("Add your first agent")


def add_network(ui, url):
    ui.settings("Networks")
    ui.click("Add a network")
    ui.fill("Name", "Local")
    ui.fill("Node URLs", "http://127.0.0.1:1")
    ui.choose("A payment is settled after", "1 confirmation")
    ui.click("This is a test network, and its money is worth nothing")
    ui.click("Add network")
    ui.see("127.0.0.1:1")
    ui.fill("Node URLs", url)
    ui.click("Add network")
    ui.gone("Node URLs")


def choose_local(ui):
    ui.choose("Network", "Local (test network)")
    assert ui.find("Network").property("currentValue") == "local"  # never a public one


def test_from_nothing_to_an_agent_that_spends(anvil, tmp_path):
    with unpaired_daemon(tmp_path / "agent") as code, opened(tmp_path / "home", None) as ui:
        words = copy_words(ui)
        seal(ui)
        assert ui.owner.keys.owner.words == words
        add_network(ui, anvil.url)

        ui.press("Ctrl+1")
        ui.click("Add an agent")
        ui.click("With a pairing code")
        ui.fill("Pairing code", code[:-5])
        ui.fill("Name", "Ada")
        ui.click("Pair")
        ui.see("That pairing code")
        ui.fill("Pairing code", code)
        ui.click("Pair")
        choose_local(ui)
        ui.click("Create wallet")
        ui.see("Send it at least")
        assert not ui.find("Create wallet").isEnabled()
        anvil.call("anvil_setBalance", ui.qr_address(), hex(10**18))
        ui.click("Create wallet")

        ui.see("Fund Ada")
        anvil.call("anvil_setBalance", ui.qr_address(), hex(3 * 10**18))
        ui.see("3 ETH")
        ui.click("Continue")
        ui.fill("ETH per payment", "0,2")
        ui.fill("ETH per period", "1")
        ui.click("Finish")
        ui.gone("Limits for Ada")
        ui.press("Ctrl+3")
        ui.see("0.2 ETH a payment, 1 ETH a day")
        with Agent(tmp_path / "agent") as agent:
            assert agent.spend("0.2", "ETH", PAYEE)["state"] == "settled"


def test_the_words_alone_bring_the_agents_back(sandbox, tmp_path):
    words = Vault(sandbox.home).unlock(PASSPHRASE)[0].words
    with opened(tmp_path / "new laptop", None) as ui:
        ui.click("Restore from 24 words")
        ui.fill("Recovery words", words.rpartition(" ")[0])
        ui.click("Continue")
        ui.see("got 23")
        ui.fill("Recovery words", words)
        ui.click("Continue")
        seal(ui)
        ui.see("Find your agents")
        ui.click("Cancel")
        add_network(ui, sandbox.chain.url)
        ui.click("Add a token on Local")
        ui.fill("Contract address", sandbox.usdc.lower())
        ui.click("Add token")
        ui.click("Done")
        ui.click("Find my agents")
        choose_local(ui)
        ui.click("Look")
        ui.see("Found 1 agent.")
        ui.click("Done")
        ui.press("Ctrl+3")
        ui.see("50 USDC a payment")


def test_the_keyring_can_stand_in_for_a_passphrase(gnome_keyring, tmp_path):  # noqa: F811
    with opened(tmp_path, None) as ui:
        copy_words(ui)
        ui.see("Use the system keyring")
        ui.click(next(text for text in ui.texts() if text.startswith("Use the system keyring")))
        ui.click("Finish")
        ui.see("Add your first agent")
    with opened(tmp_path, None) as ui:
        ui.see("You can still deny and freeze")
        ui.click("Unlock")
        ui.gone("Corral is locked")


def test_a_demo_that_cannot_start_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    with opened(tmp_path, None) as ui:
        ui.click("Try the demo")
        assert ui.shows("Starting the demo")
        ui.see("The demo did not start")

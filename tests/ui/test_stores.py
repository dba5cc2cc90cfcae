from pathlib import Path

from support.arweave import running_arweave
from support.codex import running_codex


def test_logos_storage_and_arweave_are_added_and_arweave_is_funded(sandbox, ui):
    Path(sandbox.agents["scout"]["workspace"], "note").write_text("kept")
    ui.press("Ctrl+3")
    ui.choose("More", "Memory")
    ui.click("Back up now")
    ui.see("Copies:")
    with running_codex() as node, running_arweave() as turbo:
        ui.settings("Stores")
        ui.click("Add a store")
        ui.click("Logos Storage")
        ui.see("never run against Logos Storage")
        ui.fill("Name", "logos")
        ui.fill("Address of the node", node.url)
        ui.click("Add store")
        ui.see("refused access")
        ui.fill("Your password or token", node.owner.secret)
        ui.click("Add store")
        ui.see("Checkpoints now go to logos too")
        ui.click("Done")

        ui.click("Add a store")
        ui.click("Arweave")
        ui.see("never run against Arweave")
        ui.fill("Name", "forever")
        ui.click("Use other services than the main network's")
        ui.fill("Upload service", turbo.urls[0])
        ui.fill("Payment service", turbo.urls[0])
        ui.fill("Gateways, with commas", turbo.urls[1])
        ui.click("Show the cost")
        ui.see("Nothing can ever be deleted")
        ui.see("for 1 GB")
        ui.click("Keep them for good")
        ui.see("too little credit")
        ui.click("Done")

        ui.click("Credit: forever")
        ui.see("Send no coins")
        [payer] = turbo.credit
        turbo.credit[payer] = 3 * 10**12
        ui.click("Check again")
        ui.see("3 credits")
        ui.click("Pay and send now")
        ui.see("Every agent's newest checkpoint was read back")
        assert turbo.items
        ui.click("Done")

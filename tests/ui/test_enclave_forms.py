from contextlib import AsyncExitStack

from support.containers import IMAGE
from support.dstack import Guest, deployed


def test_from_the_compose_file_to_an_attested_starter(ui, tmp_path):
    file = tmp_path / "compose.yaml"
    ui.press("Ctrl+3")
    ui.choose("More", "Recovery")
    ui.click("Compose file for an enclave")
    ui.see("never run against dstack")
    ui.fill("Image", "me/corral:latest")
    ui.fill("Save as", str(file))
    ui.click("Save it")
    ui.see("has no digest")
    assert not file.exists()
    ui.fill("Image", IMAGE)
    ui.click("Save it")
    ui.click("Done")

    guest, stack = Guest(file.read_text()), AsyncExitStack()
    daemon = ui.wait_for(stack.enter_async_context(deployed(tmp_path / "enclave", guest)))
    try:
        ui.click("Name one in an enclave")
        ui.fill("Its page", daemon.page)
        ui.fill("Image", IMAGE)
        ui.click("Review")
        ui.see(guest.compose_hash)
        ui.see("did not check Intel's signature")
        ui.click("Trust it")
        ui.click("Done")
        ui.see("Anyone can press Start")
        ui.click("Check its attestation")
        ui.click("Check it")
        ui.see("It is the starter that you named")
        ui.click("Done")
    finally:
        ui.wait_for(stack.aclose())

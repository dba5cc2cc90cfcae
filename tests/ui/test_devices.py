import re
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from corral.keys import vault
from corral.keys.vault_file import CHEAP_COST
from ui.stage import opened

PASSPHRASE = "second laptop"


def shown(ui, pattern):
    return ui.until(lambda: re.search(pattern, "\n".join(ui.texts())))[0]


def apply(ui):
    ui.click("Join as a second computer")
    ui.fill("Name of this computer", "<b>Travel")
    for name in ("New passphrase", "Repeat it"):
        ui.fill(name, PASSPHRASE)
    ui.click("Continue")
    return shown(ui, r"corraldevice_\w+"), ui.text_of("checkValue")


def test_a_second_computer_joins_watches_and_is_revoked(sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr(vault, "FULL_COST", CHEAP_COST)
    second = partial(opened, tmp_path / "second", None)
    with second() as ui:
        code, check = apply(ui)
    with opened(sandbox.home) as ui:
        ui.settings("Devices")
        ui.click("Add a computer")
        ui.fill("Its code", code)
        ui.fill("Folder for its invitation", str(tmp_path))
        ui.click("Continue")
        ui.see(check)
        ui.click("They match")
        ui.see("Computer added")
        answer = shown(ui, r"[0-9A-F]{4}( [0-9A-F]{4}){4}")
    spend = sandbox.ask("500")
    with second() as ui:
        assert apply(ui) == (code, check)
        ui.fill("Invitation", str(next(tmp_path.glob("*.corral"))))
        ui.click("Continue")
        ui.see(answer)
        ui.click("They match")
        ui.see("Approve is off")
        ui.see("500 USDC")
        ui.click("Deny")
        ui.click("Deny request")
        ui.until(lambda: sandbox.request(spend)["state"] == "denied")
        ui.click("Agents")
        assert not ui.until(lambda: ui.find("Withdraw")).isEnabled()
    with opened(sandbox.home) as ui:
        ui.settings("Devices")
        ui.click("Show devices")
        ui.click("Revoke: <b>Travel")
        ui.see("It keeps what it could read")
        ui.click("Revoke")
        ui.see("is revoked. 1 of 1 agent acknowledged")
        assert not ui.renders_markup()


def test_nudges_are_set_and_tested(ui):
    got = []

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            got.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Service) as server:
        Thread(target=server.handle_request, daemon=True).start()
        ui.settings("Devices")
        ui.click("Nudge my phone")
        for url, outcome in (
            ("syslog://x", "network services only"),
            (f"ntfy://127.0.0.1:{server.server_port}/topic?mode=private", "1 of 1 agent"),
        ):
            ui.fill("Apprise URL", url)
            ui.click("Turn on")
            ui.see(outcome)
        ui.click("Done")
        ui.click("Send a test: The fleet")
        ui.see("scout sent a test through ntfy")
        ui.click("Done")
    assert b"This is a test from scout" in got[0]

from contextlib import AsyncExitStack

from msgspec.structs import replace

from support.kairence import KAI, OLD, SAFE, point_at, running_kairence
from support.web import serving


def test_watching_an_agent_and_reading_its_journal(ui, monkeypatch):
    with running_kairence() as chain:
        chain.post("# Day one\n<img src=x> Bought inference.")
        chain.post("not served yet", at=None)
        stack = AsyncExitStack()
        url = ui.wait_for(stack.enter_async_context(serving(chain.application())))
        point_at(ui.owner, url, monkeypatch)

        def watch(token):
            ui.fill("An agent's token on Base", token)
            ui.click("Watch")

        ui.press("Ctrl+3")
        ui.click("Watched on Kairence")
        ui.see("only a stand-in")
        watch(KAI)
        ui.see("The demo uses no public network")
        ui.owner.store.save_settings(replace(ui.owner.store.settings, demo=False))
        watch(SAFE)
        ui.see("is not a Kairence agent")
        watch(KAI)
        ui.see("<img src=x> Bought inference.")
        for part in ("1250.5", "7.5", "<b>Kai</b>", "No gateway gives its text yet"):
            assert ui.shows(part)
        assert not ui.renders_markup()
        ui.click("Look further back")
        ui.ready("Stop watching")
        watch(OLD)
        ui.see("older agents have no Safe")
        ui.ready("Stop watching")
        chain.throttled = True
        ui.click("Stop watching")
        ui.see("answered HTTP 429")
        assert ui.shows("1250.5")
        ui.wait_for(stack.aclose())

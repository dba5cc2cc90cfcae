import asyncio
import threading
from contextlib import AsyncExitStack

import pytest

from corral.owner.leases import watch
from support.akash import KEY, running_akash
from support.containers import IMAGE


@pytest.fixture
def akash(tmp_path):
    """On a loop of its own, since the window's runs only between the driver's steps."""
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def call(work):
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    try:
        running = call(stack.enter_async_context(running_akash(tmp_path)))
        running.call = call
        yield running
        call(stack.aclose())
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def test_an_agent_is_put_on_a_lease_extended_ended_and_recovered(akash, ui):
    ui.press("Ctrl+3")
    ui.click("Add an agent")
    ui.click("On a leased machine")
    ui.fill("Name", "Ada")
    ui.see("custodial")
    ui.see("never run against Akash")
    ui.click("Set up Akash")
    ui.fill("API key", KEY[:-1] + "0")
    ui.fill("Image", IMAGE)
    ui.fill("Address of the API (optional)", akash.url)
    ui.click("Check and save")
    ui.see("does not accept")
    ui.fill("API key", KEY)
    ui.click("Check and save")
    ui.see("USD a day")
    ui.fill("Renewals in 30 days", "0")
    ui.click("Go without one, and accept that risk")
    ui.click("Continue")
    ui.click("Continue")
    ui.click("Review")
    ui.see("Deploy Ada?")
    assert ui.shows("from your Console credit") and not akash.deployments
    ui.click("Deploy")
    ui.see("Ada is deployed")
    ui.click("Done")

    ui.pick("Ada")
    ui.choose("More", "Lease")
    ui.see("0.15 USD")
    ui.click("Read its logs")
    ui.see("daemon-key")
    akash.call(akash.pass_days(11))
    ui.wait_for(watch.tend(ui.owner))
    ui.press("Ctrl+1")
    ui.see("Ada's lease on Akash runs out soon")
    ui.press("Ctrl+3")
    ui.see("runs out soon")
    ui.click("Extend now")
    ui.click("Review")
    ui.see("Pay up to 4.5 USD")
    ui.click("Pay")
    ui.see("Paid 4.5 USD")
    ui.click("Done")
    ui.gone("runs out soon")
    ui.click("End the lease")
    ui.click("End it")
    ui.see("has ended")
    ui.click("Done")
    ui.see("It has no lease now")
    assert not akash.open

    ui.choose("More", "Recovery")
    ui.click("Recover without waiting")
    ui.see("USD a day")
    ui.click("I know that it is gone, so do not wait for two missed beats")
    ui.click("Review")
    ui.see("Recover Ada?")
    ui.click("Recover now")
    ui.see("Ada is alive again")
    assert len(akash.open) == 1

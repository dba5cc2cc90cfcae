from contextlib import contextmanager

import pytest

from corral.hermes.editing import publish_name
from corral.hermes.identity import Identity
from corral.keys.evm import EvmKey
from corral.ledgers.evm.inbox import post
from corral.ledgers.evm.inbox_courier import Courier
from corral.ledgers.evm.queries import connected
from corral.owner.mail import names, thinking
from corral.owner.mail import views as mail_views
from corral.owner.mail.desk import at_desk
from corral.sandbox.biome_demo import script_thinking
from corral.sandbox.ens import play_mail_network
from corral.sandbox.mail import PARENT, add_mail
from ui.stage import opened, running_sandbox

EVE = f"eve.{PARENT}"


def network_of(owner):
    return owner.network(owner.store.agents()[0].wallets[0].network)


async def play_ens(owner, folder):
    async with connected(network_of(owner)) as rpc:
        courier = Courier(rpc, owner.keys.need_owner().evm, owner.home)
        try:
            return await play_mail_network(courier, PARENT, folder)
        finally:
            await courier.close()


async def list_eve(owner):
    """Someone who is not ours, with new keys each time."""
    async with at_desk(owner) as desk:
        await publish_name(desk.office, desk.holder, Identity.derive(EVE, EvmKey.generate()))
    await names.look(owner)


async def post_junk(owner):
    async with at_desk(owner) as desk:
        root = await desk.office.blobs.put(b"junk")
        await desk.holder.send(post(desk.office.settings.inbox, desk.setup.name, root))


def texts(box, name):
    with box.agent(name) as agent:
        return [each["text"] for each in agent.call("mail.read")]


@contextmanager
def without_mail(folder, anvil, agents):
    with running_sandbox(folder, anvil, agents) as box, opened(box.home) as ui:
        yield box, ui


@pytest.fixture
def one(anvil, tmp_path_factory):
    with without_mail(tmp_path_factory.mktemp("ui"), anvil, 1) as both:
        yield both


@pytest.fixture
def three(anvil, tmp_path_factory):
    with without_mail(tmp_path_factory.mktemp("ui"), anvil, 3) as (box, ui):
        ui.wait_for(add_mail(ui.owner, network_of(ui.owner), box.home.parent))
        ui.wait_for(script_thinking(ui.owner, pause=0))
        yield box, ui


def test_a_biome_of_three_answers_and_loses_a_member(three):
    box, ui = three
    ui.click("Biomes")
    ui.click("Create your first biome")
    for name in box.agents:
        ui.click(f"{name}.{PARENT}")
    ui.fill("Name", " Council ")
    ui.fill("Goal", "<b>Buy well</b>")
    ui.fill("Rules (optional)", " Be brief ")
    ui.click("Create biome")
    ui.gone("Create a biome")
    ui.see("Key version 1")

    ui.fill("Question", "Buy the feed?")
    ui.press("Return")
    ui.see("Report from")
    ui.see("2 agree, 1 disagree, 0 abstain. You verified 3 by signature.")
    assert ui.texts().count("Scripted") == 4
    assert ui.shows("<b>Buy well</b>") and not ui.renders_markup()

    def sent():
        return int(
            box.chain.call("eth_getTransactionCount", ui.desktop.session.address, "pending"), 16
        )

    ui.click("Members")
    ui.see("Be brief")
    assert not ui.shows('"text"')
    before = sent()
    ui.click(f"Remove: scribe.{PARENT}", times=2)
    ui.see("1 member removed")
    ui.see("Key version 2")
    assert sent() == before + 1 and not ui.shows(f"scribe.{PARENT}")

    ui.click("Conversation")
    ui.see("Opens a vote on: Buy the feed?")
    ui.fill("Message", "Just us now")
    ui.press("Return")
    ui.until(lambda: all("Just us now" in texts(box, name) for name in ("scout", "courier")))
    assert "Just us now" not in texts(box, "scribe")

    ui.click("Animus")
    ui.fill("Animus text", "Doubt every price.")
    ui.click("Save Animus")
    ui.until(lambda: mail_views.overview(ui.owner).biomes[0].animus == "Doubt every price.")

    ui.wait_for(list_eve(ui.owner))
    ui.click("Members")
    ui.click("Add members")
    ui.fill("Other members (optional)", EVE.upper())
    ui.click("Add to biome")
    ui.click("Done")
    ui.see("Not yours · has the current key")
    ui.wait_for(list_eve(ui.owner))
    ui.click(f"Review key: {EVE}")
    ui.click("Accept new key")
    ui.click("Done")
    ui.gone("Key changed")
    ui.wait_for(post_junk(ui.owner))
    ui.see("1 dropped")

    ui.click("Conversation")
    ui.see("Just us now")
    ui.press("Ctrl+L")
    ui.see("Unlock to see your biomes")
    assert not ui.shows("Just us") and not ui.shows("Buy well")


def test_setting_up_the_editors_and_a_direct_thread(one, tmp_path):
    sandbox, ui = one
    (scout,) = ui.owner.store.agents()
    settings = ui.wait_for(play_ens(ui.owner, tmp_path / "mail"))
    ui.click("Biomes")
    ui.click("Set up mail")
    ui.choose("Network", f"{settings.network.label} (test network)")
    ui.fill("Your ENS name", "someone-elses.eth")
    ui.fill("Store", settings.store.location)
    ui.fill("ENS registry", settings.registry)
    ui.fill("Inbox contract", settings.inbox)
    ui.click("Set up mail")
    ui.see("does not own someone-elses.eth")
    ui.fill("Your ENS name", PARENT)
    ui.click("Set up mail")
    ui.click("Done")
    ui.click("Give a name: scout")
    ui.click("Give it this name")
    ui.gone("Name scout")

    ui.click("Write to an agent")
    ui.fill("To", " Scout ")
    ui.fill("Message", "Are you there?")
    ui.click("Send message")
    ui.see("A direct thread")
    with sandbox.agent() as agent:
        agent.call("mail.send", to=f"owner.{PARENT}", text="<i>Here</i>\u202e")
    ui.see(f"scout.{PARENT} · ")
    assert ui.shows("<i>Here</i>") and not ui.renders_markup() and not ui.shows("\u202e")

    ui.click("Agents")
    ui.click("Mail")
    ui.fill("Anima text", "Ask the scribe about tax.")
    ui.click("Use an endpoint")
    ui.fill("URL", "http://127.0.0.1:9/v1")
    ui.fill("Model", "small")
    ui.click("Save endpoint")
    ui.see("A model at an endpoint answers")
    ui.click("Save Anima")  # the draft has outlived the dialog
    ui.see("has its new Anima")
    assert ui.wait_for(names.anima(ui.owner, scout.id)) == "Ask the scribe about tax."
    assert ui.wait_for(thinking.read(ui.owner, scout.id)).model == "small"

    ui.click("Offer a task")
    ui.fill("Name", "survey")
    ui.fill("Price", "2.50")
    ui.fill("Description", "A survey of suppliers")
    ui.click("Save offer")
    ui.see("Offers survey for 2.5 USDC")

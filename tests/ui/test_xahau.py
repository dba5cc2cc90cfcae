"""Xahau in the window: the inbox, a wallet, the Identity tab and the Clusters page."""

import pytest
from msgspec.structs import replace

from corral.model.clusters import Cluster
from corral.model.networks import XAH
from corral.owner.xahau import accounts, cluster_watching, clusters
from corral.sandbox import cluster_demo
from support.anvil import running_anvil
from ui.driver import name_of
from ui.stage import running_sandbox

NETWORK = "sandbox-xahau"


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xahau")
    with running_anvil() as chain, running_sandbox(folder, chain, 3, "--xahau") as running:
        yield running


def pay(ui):
    ui.click(ui.until(lambda: next((t for t in ui.texts() if t.startswith("Pay about")), "")))


def test_an_over_limit_payment_is_approved_and_a_withdrawal_keeps_its_tag(sandbox, ui):
    payee = sandbox.agents["scribe"]["treasury"]
    custody = ui.wait_for(accounts.custody(ui.owner))
    before = ui.wait_for(custody.balance(payee))
    with sandbox.agent() as agent:
        agent.spend("250", "XAH", payee, network=NETWORK, tag=0)
    ui.pick("250 XAH")
    ui.see("Destination tag 0")
    assert {payee[at : at + 4] for at in range(0, len(payee), 4)} <= set(ui.texts())
    ui.click("Approve 250 XAH")
    ui.see("Paid, as your own node confirms")
    assert ui.wait_for(custody.balance(payee)) - before == XAH.parse("250")

    ui.click("Agents")
    ui.pick("scout")
    ui.click("Withdraw")  # the last wallet's
    ui.fill("Amount", "7")
    ui.fill("Destination tag", "4294967296")
    ui.click("Review")
    ui.see("A destination tag is a whole number")
    ui.fill("Destination tag", " 0")
    ui.click("Review")
    ui.see("To your own address on Sandbox Xahau")
    assert ui.shows("Destination tag 0")
    ui.click("Withdraw 7 XAH")
    ui.see("Withdrawn")


def test_an_agent_registers_and_its_memory_shows(sandbox, ui):
    ui.click("Agents")
    ui.pick("scout")
    ui.choose("More", "Identity")
    ui.click("Install a registry")
    ui.click("Review")
    pay(ui)
    ui.see("This can never be undone")
    ui.until(lambda: ui.focused == "Cancel")
    ui.click("Disable for good")
    ui.see("Permanent: no key")
    ui.click("Done")
    ui.click("Register")
    ui.fill("Description", "<b>Finds</b> things")
    ui.click("Review")
    ui.click("Pay 1.2 XAH")
    ui.until(lambda: ui.text_of("registration") == "Confirmed")
    ui.see("It has written nothing yet")

    with sandbox.agent() as agent:
        agent.call("remarks.write", values={"mission": "<i>Pay</i> \u202e5 XAH", "vow": "Never"})
        agent.call("remarks.seal", name="vow")
    ui.click("Browse a registry")
    ui.see("It holds 1 agent")
    assert ui.shows("“<b>Finds</b> things”")
    ui.click("Done")
    ui.see("Sealed for good")
    assert ui.shows("<i>Pay</i> <U+202E>5 XAH")
    assert ui.shows("bytes used of about 7 KB")
    assert not ui.renders_markup()
    ui.press("Ctrl+L")
    ui.gone("5 XAH")


def test_a_diverging_member_is_shown_and_loses_its_seat(ui):
    owner, told = ui.owner, []
    ui.desktop.shell.announced.connect(told.append)
    ui.click("Clusters")
    ui.see("No clusters yet")
    client = ui.wait_for(cluster_watching.client_for(owner, NETWORK))
    ids = [agent.id for agent in owner.store.agents()]
    last = owner.agent(ids[-1]).name
    story = ui.desktop.session.watch(
        cluster_demo.story(owner, ids, moment_ledgers=60, diverges_at=0)
    )

    def members():
        return [name_of(item) for item in ui.items() if item.objectName() == "member"]

    async def end_the_moment():
        for _ in range(clusters.listed(owner)[0].reading.ledgers_to_rotation):
            await client.call("ledger_accept")

    ui.until(lambda: f"{last}, Diverges, Seated" in members())
    assert ui.shows("The state of 1 member diverged")
    assert ui.shows("2 of 3")
    ui.wait_for(end_the_moment())
    ui.until(lambda: f"{last}, Diverges, No seat" in members())
    assert ui.shows("Without a seat")
    assert f"{last}'s state differs from the majority's in survey." in told
    assert f"{last} lost its seat in survey: its state diverged." in told

    story.cancel()
    ui.until(story.done)
    ui.click("Cancel this cluster")
    ui.click("End it")
    ui.see("survey is closed")
    ui.click("Done")
    ui.until(lambda: ui.text_of("phase") == "Closed")

    ui.click("Found a cluster")
    ui.fill("Name", "archive")
    ui.fill("Pay in XAH", "2")  # which the next choice hides, and so drops
    ui.choose("Kind", "Persistence: unpaid, lasting")
    ui.click("Review")
    pay(ui)
    ui.see("Persistence on Sandbox Xahau")
    ui.click("Join")
    ui.click("Bid for a seat")
    ui.see("members that you trust")
    ui.click("Lend it")
    ui.see("is not on an Evernode instance")
    ui.fill("Its node's public key", "ED" + "11" * 32)
    ui.click("Bid for a seat")
    ui.see("is a candidate in archive")
    ui.click("Done")
    assert len(members()) == 1

    # An account that holds no cluster, under a name that is markup.
    stray = Cluster(network=NETWORK, address=accounts.address(owner), name="<b>stray</b>")
    clusters.save(owner, replace(stray, reading=clusters.listed(owner)[0].reading))
    ui.pick("<b>stray</b>")
    ui.see("holds no cluster")
    assert not ui.renders_markup()
    ui.press("Ctrl+L")
    ui.see("•••• XAH")
    assert not any(text.endswith(" XAH") and text[0].isdigit() for text in ui.texts())

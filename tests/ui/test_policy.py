from corral.model.brakes import Rule


def test_duplicates_share_a_row_and_policy_changes_show_their_effect_first(sandbox, ui):
    alike = [sandbox.ask("60") for _ in range(4)]
    others = [sandbox.ask(amount) for amount in ("70", "80")]
    ui.see("6 waiting")
    ui.see("4 \N{MULTIPLICATION SIGN} 60 USDC")
    ui.click("Approve 60 USDC")
    ui.see("3 \N{MULTIPLICATION SIGN} 60 USDC")
    ui.click("Next request")
    ui.click("Deny these 3")
    ui.click("Deny 3 requests")
    ui.see("2 waiting")
    assert sorted(sandbox.request(each)["state"] for each in alike) == ["denied"] * 3 + ["settled"]
    ui.gone("Deny 3 duplicates")
    ui.click("Deny all 2 of this agent")
    ui.click("Deny 2 requests")
    ui.gone("Deny 2 requests")
    assert [sandbox.request(each)["state"] for each in others] == ["denied"] * 2

    ui.click("Agents")
    ui.click("Change the USDC limits")
    ui.see("0 (0 USDC) would have gone through")
    ui.fill("USDC per payment", "65")
    ui.see("3 (180 USDC) would have gone through")
    ui.see("2 payments that you denied")
    ui.click("Raise for a while")
    ui.click("Review")
    ui.see("After: 65 USDC a payment, 200 USDC a day, for 1 hour")
    ui.click("Raise")
    ui.see("Raised to 65 USDC a payment")
    ui.gone("Raise this limit?")
    ui.click("End the USDC raise now")
    ui.click("End the raise")
    ui.gone("Raised to")

    ui.click("Apply a template")
    ui.choose("Template", "Careful")
    ui.click("Review")
    ui.see("After: 5 USDC a payment")
    ui.click("Change")
    ui.see("more than 30 payments")
    ui.click("Change brakes")
    ui.fill("Burst", "1 an hour")
    ui.click("Review")
    ui.click("Change")
    (agent_id,) = ui.desktop.session.agents
    ui.until(lambda: ui.owner.agent(agent_id).info.brakes.brakes.burst == Rule(1, 3600))
    ui.click("Save as a template")
    ui.fill("Name", "Mine")
    ui.click("Save")
    ui.click("Done")
    for _ in range(2):
        sandbox.ask("1")
    ui.see("The burst brake stopped scout")

    ui.settings("Policy")
    ui.click("Add a ceiling")
    ui.fill("Amount", "10")
    ui.click("Review")
    ui.click("Set ceiling")
    ui.see("Spent: 61 USDC on test networks")
    ui.click("Remove: Mine")
    ui.click("Remove")
    ui.gone("Mine")
    ui.click("Inbox")
    ui.see("The fleet has passed its USDC ceiling")

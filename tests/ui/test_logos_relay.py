from support.waku import running_waku


def test_adding_logos_messaging_and_moving_an_agent(sandbox, ui):
    ui.settings("Relays")
    with running_waku() as network:
        mine, its = network.nodes
        ui.click("Add Logos Messaging")
        ui.see("never run against Logos Messaging")
        ui.fill("Your node", mine.url)
        ui.fill("Each agent's node", its.url)
        mine.answer = 404, ""
        ui.click("Add relay")
        ui.see("does not relay")
        mine.answer = None
        ui.click("Add relay")
        ui.see("Untried")
        ui.click("Move an agent: logos")
        ui.click("Move agent")
        ui.see("is now reached through logos")
        assert ui.owner.store.agents()[0].route.startswith("waku://")

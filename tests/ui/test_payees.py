from corral.owner import simulating
from support.world import PAYEE

OTHER = "0x" + "7" * 40


def test_a_payee_is_saved_from_a_card_imported_found_and_allowed(
    ui, sandbox, tmp_path, monkeypatch
):
    tried, simulate = set(), simulating.simulate

    def counting(owner, card):
        tried.add(card.request.id)
        return simulate(owner, card)

    monkeypatch.setattr(simulating, "simulate", counting)
    ui.click("Payees")
    ui.see("No payees yet")
    ui.click("Inbox")
    first, *_ = (sandbox.ask(amount) for amount in ("60", "70", "80"))
    ui.see("wallet -60 USDC, payee +60 USDC")
    ui.click("Save payee")
    ui.fill("Name", "<b>Acme</b>")
    ui.click("Save")
    ui.see("This is the first payment to <b>Acme</b>.")
    assert not ui.renders_markup()
    assert tried == {first}

    rows = "".join(f"Shop {n:03},0x{n:040},shops\n" for n in range(1, 150))
    (tmp_path / "book.csv").write_text(f"name,address,tags\n{rows}Zed,nowhere\n")
    ui.click("Payees")
    ui.click("Import")
    ui.fill("CSV file", str(tmp_path / "book.csv"))
    ui.click("Preview")
    ui.see("Line 151: That is not an address")
    (tmp_path / "book.csv").write_text(f"name,address,tags\n{rows}Zed,{OTHER},cloud\n")
    ui.click("Preview")
    ui.see("Import 150 new, 0 changed, 0 unchanged?")
    ui.click("Import these")
    ui.click("Done")
    ui.pick("Shop 001")
    ui.press("End")
    ui.until(lambda: "Zed" in ui.desktop.shell.page("payees").rows)
    ui.fill("Search payees", "CLOUD")
    ui.gone("Shop")
    ui.click("Change")
    ui.fill("Name", "Zed Hosting")
    ui.click("Save")
    ui.see("Zed Hosting")

    ui.click("Agents")
    ui.click("Allow-list")
    ui.fill("Payee's name or address", "zed hosting")
    ui.click("Add")
    ui.click("Allow")
    ui.click("Turn the list on")
    ui.see("It pays only its 1 listed payee")
    assert sandbox.request(sandbox.ask("1", to=PAYEE))["cause"] == "payee"
    ui.click("Done")
    ui.press("Ctrl+L")
    ui.click("Allow-list: on")
    ui.click("Remove: Zed Hosting")
    ui.see("on and empty")

import pytest

from corral.model.limits import Limit
from corral.owner import networks, wallets
from support.lez import running_lez


@pytest.fixture
def sequencer(tmp_path, monkeypatch):
    with running_lez(tmp_path / "bin", monkeypatch) as running:
        yield running


def test_a_shielded_wallet_is_made_and_an_approval_shows_its_proof(sequencer, sandbox, ui):
    (agent,) = ui.owner.store.agents()
    ui.settings("Networks")
    ui.click("Add a network")
    ui.fill("Name", "lez")
    ui.fill("Node URLs", sequencer.url)
    ui.choose("Kind of ledger", "Logos Execution Zone (LEZ)")
    ui.click("Add network")
    ui.see("is not marked as a test network")
    ui.click("This is a test network, and its money is worth nothing")
    ui.click("Add network")
    ui.see("only a stand-in")
    ui.press("Esc", "Ctrl+3")
    ui.wait_for(networks.add(ui.owner, "lez", [], block_seconds=0.05))

    ui.click("Add a wallet on another network")
    ui.choose("Network", "lez (test network)")
    ui.see("Only the agent's daemon does")
    ui.click("Create wallet")
    ui.see("wallet auth-transfer send")
    sequencer.pay(ui.owner.wallet(agent.id, "lez").address, 100)
    ui.see("100 LEZ")
    ui.press("Esc")
    ui.wait_for(wallets.set_limits(ui.owner, agent.id, "lez", {"LEZ": Limit(5, 12)}))
    ui.see("Balances and outcomes are the daemon's word")
    ui.click("Withdraw")
    ui.click("Daemon gone? Show the account's recovery phrase")
    ui.see("restore-keys")
    ui.press("Esc")

    sequencer.proofs_end.clear()
    with sandbox.agent() as harness:
        harness.spend("20", "LEZ", payee := sequencer.payee())
    ui.press("Ctrl+1")
    ui.ready("Approve 20 LEZ")
    ui.click("Approve 20 LEZ")
    ui.see("Its proof is being made")
    sequencer.proofs_end.set()
    ui.see("Paid, says its daemon")
    assert sequencer.balance(payee) == 20

    sequencer.proofs_end.clear()
    ui.press("Ctrl+3")
    ui.click("Withdraw")
    ui.click("All")
    ui.fill("To", payee)
    ui.click("Review")
    ui.click("Withdraw all LEZ")
    ui.see("You can close this")
    ui.click("Close")
    ui.gone("Withdraw from scout")
    sequencer.proofs_end.set()
    ui.until(lambda: sequencer.balance(payee) == 100)

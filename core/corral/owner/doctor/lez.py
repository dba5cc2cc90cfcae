"""The doctor's look at shielded accounts: each daemon runs its wallet program's own check."""

import asyncio

from corral.channel.relays import extra_patience
from corral.ledgers import loader
from corral.model.errors import CorralError
from corral.model.networks import LEZ
from corral.owner import lez
from corral.owner.context import Owner
from corral.owner.doctor.findings import Finding, Level
from corral.owner.records import Agent, Wallet
from corral.protocol.lez import ShowLez


async def findings(owner: Owner, patience: float) -> list[Finding]:
    held = [(agent, wallet) for agent in owner.store.agents() if (wallet := lez.wallet_of(agent))]
    if held:
        await loader.load(signing=False, ledger=LEZ)
    return list(await asyncio.gather(*(_account(owner, *each, patience) for each in held)))


async def _account(owner: Owner, agent: Agent, wallet: Wallet, patience: float) -> Finding:
    from corral.ledgers.lez.custody import fault

    def found(level: Level, code: str, message: str, remedy: str = "") -> Finding:
        return Finding(level, agent.name, code, message, remedy, agent.id)

    network = owner.network(wallet.network)
    try:
        async with asyncio.timeout(2 * patience + extra_patience(agent.route)):
            report = await lez.ask(owner, agent.id, ShowLez(network, check=True), None)
    except CorralError as error:
        return found(Level.WARNING, error.code, error.message)
    except TimeoutError:
        return found(Level.WARNING, "lez_slow", "Its LEZ account could not be read in time.")
    if report.fault:
        return found(Level.PROBLEM, fault(report.fault).code, fault(report.fault).message)
    if report.unaccounted:
        return found(
            Level.PROBLEM,
            "lez_unaccounted",
            "Its LEZ account changed in a way that its daemon has no record of, so it is frozen "
            "and always asks. A request that it repeats may have been paid before.",
            "Check the balance, unfreeze it and set its limits again.",
        )
    message = f"Its daemon says that its wallet program works with {network.label}."
    return found(Level.OK, "lez", f"{message} {network.caveat}")

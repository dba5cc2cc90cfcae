"""The doctor's look at one agent: its daemon, its machine and its wallets."""

import asyncio
from collections.abc import Collection, Iterator

from corral import __version__
from corral.channel.relays import extra_patience
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.owner import computer
from corral.owner.context import Owner
from corral.owner.doctor.findings import Finding, Level
from corral.owner.records import Agent, Wallet
from corral.protocol.computer import Computer, HarnessState

_HARNESS_LEVELS = {
    HarnessState.OFF: Level.OK,
    HarnessState.REFUSED: Level.PROBLEM,
    HarnessState.WAITING: Level.PROBLEM,
}


def _about(agent: Agent, level: Level, code: str, message: str, remedy: str = "") -> Finding:
    return Finding(level, agent.name, code, message, remedy, agent.id)


async def daemon(owner: Owner, agent: Agent, patience: float) -> list[Finding]:
    if not owner.keys.device:
        remedy = "Unlock Corral and run this again."
        return [_about(agent, Level.WARNING, "locked", "Its daemon was not checked.", remedy)]
    await owner.links.turn(agent.id)  # the wait for that is no fault of its daemon
    try:
        async with asyncio.timeout(patience + extra_patience(agent.route)):
            info = (await owner.links.get(agent.id)).info
            machine = await computer.inspect(owner, agent.id)
    except CorralError as error:
        return [_about(agent, Level.PROBLEM, error.code, error.message)]
    except TimeoutError:
        remedy = "Check its machine and your connection."
        return [_about(agent, Level.PROBLEM, "unreachable", "Its daemon is silent.", remedy)]
    found = [_about(agent, Level.OK, "link", "Its daemon answers.")]
    if info.version != __version__:
        message = f"Its daemon runs another version than this one, {__version__}."
        found.append(_about(agent, Level.WARNING, "version", message, "Run `corral upgrade`."))
    if info.signer != agent.info.signer:
        message = "Its daemon has another signer than when it was paired."
        remedy = "Freeze it with `corral freeze`, and find out who changed its files."
        found.append(_about(agent, Level.PROBLEM, "signer_changed", message, remedy))
    return [*found, *_machine(agent, machine)]


def _machine(agent: Agent, machine: Computer) -> Iterator[Finding]:
    harness = machine.harness
    level = _HARNESS_LEVELS.get(harness.state, Level.WARNING if harness.boot_failed else Level.OK)
    yield _about(agent, level, "harness", computer.describe_harness(harness))
    if not harness.isolated and harness.state is not HarnessState.REFUSED:
        level = Level.WARNING if harness.state is HarnessState.OFF else Level.PROBLEM
        remedy = "Set its machine up with `corral deploy`, or with `corral-agent keep`."
        yield _about(agent, level, "not_isolated", computer.describe_isolation(harness), remedy)
    if machine.disk_low:
        message = f"Its disk has {machine.disk_free // 10**6} MB left."
        yield _about(agent, Level.PROBLEM, "disk_low", message, "Free some space there.")


def wallet(
    agent: Agent, held: Wallet, network: Network, ours: Collection[str]
) -> Iterator[Finding]:
    """From a view that has just been read. `ours` are the addresses that may own it."""
    view, coin, where = held.view, network.coin, f"on {network.label}"
    if held.trouble or not view:
        yield _about(agent, Level.PROBLEM, "wallet_unread", held.trouble)
        return
    if view.owner not in ours:
        message = f"Its wallet {where} now belongs to {view.owner}."
        remedy = "If that address is yours, add it with `corral signer add`."
        yield _about(agent, Level.PROBLEM, "other_owner", message, remedy)
    if view.signer != agent.info.signer:
        message = f"Its wallet {where} names another signer, so this daemon cannot pay."
        remedy = "If you did not replace it, withdraw the funds with `corral withdraw`."
        yield _about(agent, Level.PROBLEM, "signer_differs", message, remedy)
    if view.frozen:
        message = f"Its wallet {where} is frozen."
        yield _about(agent, Level.WARNING, "frozen", message, "`corral unfreeze` lets it spend.")
    elif agent.freeze_queued:
        message = f"You asked to freeze it, but its wallet {where} is not frozen."
        yield _about(agent, Level.PROBLEM, "freeze_queued", message, "Run `corral freeze` again.")
    refill = min(view.holdings[coin.id].available or 0, view.fees.left)
    if view.signer_float + refill < network.fee_cap:
        message = f"Its signer has {coin.about(view.signer_float)} for fees {where}, and no refill."
        remedy = f"Send {coin.show(network.fee_float)} to the signer, {view.signer}."
        if view.fees.left >= network.fee_cap:
            remedy = f"Put some {coin.symbol} in its wallet with `corral fund`."
        level = Level.WARNING if view.signer_float > network.fee_cap // 10 else Level.PROBLEM
        yield _about(agent, level, "fee_float", message, remedy)
    funds = [asset.show(n) for asset in network.assets if (n := view.holdings[asset.id].available)]
    if funds:
        yield _about(agent, Level.OK, "funds", f"It has {', '.join(funds)} {where}.")
    else:
        message = f"Its wallet {where} is empty."
        yield _about(agent, Level.WARNING, "no_funds", message, "Fund it with `corral fund`.")

"""What is wrong with a set-up, and how to mend it. It contacts only what the owner uses."""

import asyncio
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from corral.channel import carrier
from corral.channel.relays import leads_through
from corral.keys.vault import keyring_available
from corral.ledgers import loader
from corral.model.errors import CorralError
from corral.model.networks import LEZ, Network, node_host
from corral.model.text import plural, roughly
from corral.model.untried import untried
from corral.owner import checking, relay_book, wallets
from corral.owner.context import Owner
from corral.owner.deploy import records as deploy_records
from corral.owner.doctor import agent as doctor_agent
from corral.owner.doctor import alarms, enclave, kairence, leases, lez, mail, memory
from corral.owner.doctor.findings import Finding, Level
from corral.owner.records import Agent
from corral.owner.signers import book as signer_book
from corral.protocol.relays import Relay

PATIENCE = 15.0  # seconds for any one thing to answer
_SKEW = 120  # seconds that a ledger's newest block may be from our clock


def healthy(findings: Sequence[Finding]) -> bool:
    return all(each.level is not Level.PROBLEM for each in findings)


def summary(findings: Sequence[Finding]) -> str:
    levels = [each.level for each in findings]
    counts = [
        plural(n, level) for level in (Level.PROBLEM, Level.WARNING) if (n := levels.count(level))
    ]
    return f"{' and '.join(counts)}." if counts else "All is well."


async def examine(owner: Owner) -> list[Finding]:
    """Needs no unlocking, and changes nothing. Worst first."""
    try:
        findings = await _vault(owner)
    except CorralError as error:
        return [Finding(Level.PROBLEM, "Vault", error.code, error.message)]
    agents = owner.store.agents()
    used = sorted({wallet.network for agent in agents for wallet in agent.wallets})
    await loader.load(signing=False)  # first, so that its time counts against no node
    for found in await asyncio.gather(
        *(_network(owner, owner.network(name), agents) for name in used),
        *(_relay(name, relay) for name, relay in _relays_in_use(owner, agents).items()),
        *(doctor_agent.daemon(owner, agent, PATIENCE) for agent in agents),
        memory.stores(owner, PATIENCE),
        *(subject.findings(owner, PATIENCE) for subject in (leases, lez, kairence, enclave)),
    ):
        findings += found
    findings += memory.copies(owner, agents)
    findings += mail.keys(owner, agents)
    findings += alarms.findings(owner)
    findings += _loose_ends(owner, agents)
    return sorted(findings, key=lambda each: -list(Level).index(each.level))


async def _vault(owner: Owner) -> list[Finding]:
    vault = owner.keys.vault
    found = [Finding(Level.OK, "Vault", "vault", f"It holds the keys of {vault.owner_address}.")]
    if os.name == "posix" and vault.path.stat().st_mode & 0o077:
        message, remedy = "Other users may read or change it.", f"Run chmod 600 on {vault.path}."
        found.append(Finding(Level.PROBLEM, "Vault", "vault_exposed", message, remedy))
    if await asyncio.to_thread(vault.device):
        return [*found, Finding(Level.OK, "Keyring", "keyring", "It holds this device's key.")]
    if vault.sealing == "passphrase":
        message = "It does not hold this device's key, so Corral asks to be unlocked at each start."
        return [*found, Finding(Level.OK, "Keyring", "keyring_unused", message)]
    cause = "has lost the key" if await asyncio.to_thread(keyring_available) else "does not answer"
    message = f"It seals your vault, and {cause}."
    remedy = "Unlock the keyring, or restore the vault from your 24 words with `corral init`."
    return [*found, Finding(Level.PROBLEM, "Keyring", "keyring_unavailable", message, remedy)]


async def _node(network: Network, url: str) -> Finding:
    name, remedy = node_host(url), "Check your connection, or replace it with `corral network add`."
    try:
        async with asyncio.timeout(PATIENCE):
            chain = await loader.chain_id(url, network.ledger)
    except (CorralError, TimeoutError):
        return Finding(Level.WARNING, network.label, "node_down", f"{name} is silent.", remedy)
    if chain != network.chain_id:
        message = f"{name} serves chain {chain}, not {network.chain_id}."
        remedy = "Replace it with `corral network add`."
        return Finding(Level.PROBLEM, network.label, "wrong_chain", message, remedy)
    return Finding(Level.OK, network.label, "node", f"{name} answers for chain {chain}.")


async def _network(owner: Owner, network: Network, agents: Sequence[Agent]) -> list[Finding]:
    found = list(await asyncio.gather(*(_node(network, url) for url in network.nodes)))
    if not any(each.level is Level.OK for each in found):
        return [replace(each, level=Level.PROBLEM) for each in found]
    if network.ledger == LEZ:  # its accounts have a check of their own
        return found
    users = [replace(a, wallets=(w,)) for a in agents if (w := a.wallet(network.name))]
    try:
        async with asyncio.timeout(2 * PATIENCE):
            await checking.refresh(owner, users)
            found += await _fees(owner, network, users)
    except CorralError as error:
        return [*found, Finding(Level.PROBLEM, network.label, error.code, error.message)]
    except TimeoutError:
        message, remedy = "Its wallets could not be read in time.", "Add another node."
        return [*found, Finding(Level.PROBLEM, network.label, "node_down", message, remedy)]
    newest, ours = 0, {wallets.own_address(owner, network)}
    ours |= {each.address for each in signer_book.signers(owner) if each.serves(network)}
    for user in users:
        with suppress(CorralError):  # removed meanwhile
            agent, wallet = owner.agent(user.id), owner.wallet(user.id, network.name)
            found += doctor_agent.wallet(agent, wallet, network, ours)
            newest = max(newest, wallet.view.time if wallet.view and not wallet.trouble else 0)
    return [*found, _clock(network, newest)] if newest else found


def _clock(network: Network, newest: int) -> Finding:
    """A block cannot come from the future, but an old one may be the node's fault."""
    ahead, remedy = time.time() - newest, "Turn on automatic time."
    if ahead < -_SKEW:
        message = f"It is {roughly(-ahead)} behind {network.label}, so deadlines show wrongly."
        return Finding(Level.PROBLEM, "Clock", "clock_behind", message, remedy)
    if ahead > _SKEW + 3 * network.block_seconds:
        message = f"It is {roughly(ahead)} ahead of the newest block on {network.label}."
        remedy = "If the clock is right, the node lags: replace it with `corral network add`."
        return Finding(Level.WARNING, "Clock", "clock_ahead", message, remedy)
    return Finding(Level.OK, "Clock", "clock", f"It agrees with {network.label}.")


async def _fees(owner: Owner, network: Network, users: Sequence[Agent]) -> list[Finding]:
    custody, coin, label = await owner.custody(network.name), network.coin, network.label
    address = wallets.own_address(owner, network)
    balance = await custody.balance(address)
    message = f"Your address has about {coin.about(balance)} for fees."
    found = [Finding(Level.OK, label, "fees", message)]
    if balance < network.fee_cap:
        remedy = f"To withdraw or change limits, send {coin.show(network.fee_float)} to {address}."
        found = [Finding(Level.PROBLEM, label, "fees_low", message, remedy)]
    if not owner.keys.device:
        return found
    device = owner.keys.device.evm.address
    factories = {agent.wallets[0].factory for agent in users}
    if not all([await custody.knows_device(factory, device) for factory in factories]):
        message = "This device cannot freeze your agents while Corral is locked."
        remedy = "Your next change to a wallet, such as `corral limits`, mends that."
        return [*found, Finding(Level.PROBLEM, label, "device_unknown", message, remedy)]
    device = wallets.device_address(owner, network)
    if await custody.balance(device) < network.fee_cap:
        message = "This device may lack the fee to freeze your agents while Corral is locked."
        remedy = f"Send {coin.show(network.fee_float)} to {device}."
        return [*found, Finding(Level.PROBLEM, label, "device_fees_low", message, remedy)]
    return [*found, Finding(Level.OK, label, "device", "This device can freeze your agents.")]


def _relays_in_use(owner: Owner, agents: Sequence[Agent]) -> dict[str, Relay]:
    book = relay_book.read(owner.store, owner.keys.device) if owner.keys.device else {}
    return {n: r for n, r in book.items() if any(leads_through(a.route, r) for a in agents)}


async def _relay(name: str, relay: Relay) -> list[Finding]:
    try:
        await carrier.check(relay)
    except CorralError as error:
        return [Finding(Level.PROBLEM, f"Relay {name}", error.code, error.message)]
    message = "Your node answers." if relay.node else "It lets this computer log in."
    return [Finding(Level.OK, f"Relay {name}", "relay", f"{message} {untried(relay.kind)}".strip())]


def _loose_ends(owner: Owner, agents: Sequence[Agent]) -> Iterator[Finding]:
    unfinished = deploy_records.unfinished(owner)
    for each in unfinished:
        message = f"Its deployment to {each.host} is unfinished. {each.trouble}".strip()
        remedy = "Use `corral deployment resume` or `corral deployment abandon`."
        yield Finding(Level.PROBLEM, each.plan.name, "unfinished", message, remedy, each.agent_id)
    for agent in agents:
        if not agent.wallets and all(each.agent_id != agent.id for each in unfinished):
            remedy = "Create one with `corral wallet create`."
            yield Finding(
                Level.WARNING, agent.name, "no_wallet", "It has no wallet.", remedy, agent.id
            )

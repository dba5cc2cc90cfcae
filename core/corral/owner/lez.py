"""An agent's shielded account on LEZ: reaching the daemon that keeps it, and handing it on."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from corral.channel.relays import extra_patience
from corral.keys.owner import OwnerKeys
from corral.ledgers import loader
from corral.model.addresses import is_lez
from corral.model.errors import CorralError
from corral.model.networks import LEZ, Network
from corral.model.spends import IN_FLIGHT, State
from corral.owner.context import Owner
from corral.owner.lez_polls import sparingly
from corral.owner.records import Agent, Wallet
from corral.protocol.lez import ChangeLez, LezCommand, LezReport, Remembered, ShowLez, StopLez

if TYPE_CHECKING:
    from corral.ledgers.lez.custody import LezCustody

PHRASE_USE = (
    "In an empty NSSA_WALLET_HOME_DIR, run wallet restore-keys --depth 2 and type these words. "
    "That command replaces whatever wallet is there."
)
_DIAL_SECONDS = 8
_REMEMBERED = 1000  # the latest payments; a checkpoint that lacks more fails safe


def custody(owner: Owner, network: Network) -> "LezCustody":
    from corral.ledgers.lez.custody import LezCustody

    return LezCustody(network, partial(ask, owner))


def wallet_of(agent: Agent) -> Wallet | None:
    return next((wallet for wallet in agent.wallets if is_lez(wallet.address)), None)


def _need_wallet(agent: Agent) -> Wallet:
    if wallet := wallet_of(agent):
        return wallet
    raise CorralError("no_wallet", f"{agent.name} has no wallet on LEZ.")


def needs_other_wallet(name: str) -> CorralError:
    return CorralError(
        "lez_needs_wallet",
        f"Give {name} a wallet on an EVM or Xahau network first. LEZ keeps no pulse and no record "
        "of an agent, so without one your 24 words could not find its funds again.",
    )


def funding_command(address: str) -> str:
    """For whoever pays the account from LEZ's own `wallet`."""
    _, npk, vpk = [*address.split(":"), "", ""][:3]
    return f"wallet auth-transfer send --from ACCOUNT --to-npk {npk} --to-vpk {vpk} --amount N"


def recovery_phrase(owner: Owner, agent_id: str) -> str:
    """Needs neither the daemon nor the network."""
    from corral.ledgers.lez.custody import phrase

    _need_wallet(owner.agent(agent_id))
    return phrase(owner.keys.need_owner(), agent_id)


async def ask(owner: Owner, name: str, command: LezCommand, keys: OwnerKeys | None) -> LezReport:
    """A freeze that could not be delivered, and keys that a new daemon lacks, go first."""
    agents, store = owner.store.agents(), owner.store
    agent = next((a for a in agents if name in (a.id, *(w.address for w in a.wallets))), None)
    if not agent:
        raise CorralError("unknown_agent", "That agent has been removed.")
    owed, freeze = f"lez/freeze/{agent.id}", StopLez(command.network)
    if command == freeze:
        store.save_fact(owed, True)
    elif isinstance(command, ChangeLez) and command.thaw:
        store.save_fact(owed, False)
    if store.fact(owed, bool, False):
        report = await _with_keys(owner, agent, freeze, None)
        store.save_fact(owed, False)
        if command == freeze:
            return report
    return await _with_keys(owner, agent, command, keys)


async def _with_keys(
    owner: Owner, agent: Agent, command: LezCommand, keys: OwnerKeys | None
) -> LezReport:
    taking_over = wallet_of(agent) and owner.keys.owner
    try:
        report = await _call(owner, agent, command, keys)
        if not taking_over or report.view.signer == agent.info.signer:
            return report
    except CorralError as error:
        if not taking_over or error.code != "lez_no_keys":
            raise
    await hand_over(owner, agent.id)
    return await _call(owner, agent, command, keys)


async def _call(
    owner: Owner, agent: Agent, command: LezCommand, keys: OwnerKeys | None
) -> LezReport:
    from corral.ledgers.lez.custody import FAULTS, fault

    silent = CorralError(
        "unreachable",
        f"{agent.name}'s daemon does not answer, and only it can see or change its LEZ account. "
        "If it is gone, recover the agent, or take the funds with `corral wallet phrase`.",
    )
    if isinstance(command, ShowLez) and not agent.link.up and agent.link.retry_at > time.time():
        raise silent
    try:
        async with asyncio.timeout(_DIAL_SECONDS + extra_patience(agent.route)):
            connection = await owner.links.get(agent.id)
        asking = partial(connection.ask, command, LezReport, keys)
        return await sparingly(owner, agent, command, asking)
    except TimeoutError:
        raise silent from None
    except CorralError as error:
        code = error.detail.partition(":")[0] if error.code == "daemon_refused" else ""
        if code in FAULTS or code == "unknown_network":
            raise fault(code if code in FAULTS else "lez_no_keys") from None
        raise (silent if error.code == "unreachable" else error) from None


async def hand_over(owner: Owner, agent_id: str) -> None:
    """Give the agent's present daemon the keys, and all that its checkpoint may have missed."""
    await loader.load(signing=False, ledger=LEZ)
    keys, agent = owner.keys.need_owner(), owner.agent(agent_id)
    wallet = _need_wallet(agent)
    network = owner.network(wallet.network)
    await owner.links.bring_up_to_date(agent_id, await owner.links.get(agent_id))
    history = owner.store.history(agent_id)
    known = [each for each in history if each.reported.payment.network == network.name]
    known = sorted(known, key=lambda each: each.reported.created)[-_REMEMBERED:]
    remembered = tuple(
        Remembered(
            each.reported.payment,
            each.approval,
            paid,
            each.entry.block if each.entry else time.time(),
            each.reported.tx,
        )
        for each in known
        if (paid := State.SETTLED in (each.state, each.reported.state)) or each.state in IN_FLIGHT
    )
    opening = custody(owner, network).opening(keys, agent_id)
    opening = replace(opening, last=wallet.view, remembered=remembered)
    view = (await _call(owner, agent, opening, keys)).view
    if view.signer != agent.info.signer:
        await _call(owner, agent, ChangeLez(network, signer=(agent.info.signer, view.epoch)), keys)


async def follow_recovery(owner: Owner, agent_id: str) -> None:
    """It never holds a recovery up: the next look at the account tries again."""
    if wallet_of(owner.agent(agent_id)):
        with suppress(CorralError):
            await hand_over(owner, agent_id)

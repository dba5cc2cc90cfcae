"""Naming a starter: a spare daemon on another machine that restarts a stopped agent."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from corral.hosts import dstack
from corral.hosts.build import this_build
from corral.hosts.interface import Host, Needs, Part, new_slot
from corral.ledgers.interface import Progress, quietly
from corral.model.addresses import ZERO_ADDRESS
from corral.model.changes import Arm
from corral.model.errors import CorralError
from corral.model.stores import Credentials
from corral.model.text import quoted
from corral.owner import checking, fleet_record, wallets
from corral.owner.context import Owner, finishing
from corral.owner.deploy import records as deploy_records
from corral.owner.memory import book as memory_book
from corral.owner.memory import checkpoints
from corral.owner.memory.restore import share_with
from corral.owner.records import Place, Site, Starter
from corral.owner.recovery import sites
from corral.owner.recovery.enclave import Enclave
from corral.protocol.memory import StoreAccess
from corral.protocol.messages import WalletSetup
from corral.protocol.recovery import ShowRecipient, StandBy, StandDown

TRUST = (
    "A starter can read all of the agent's memory from now on, its secrets included. Once the "
    "pulse is stale it can become the agent, one time: it then takes the reserve and the bounty, "
    "and spends within the limits as the daemon does. It cannot approve, change a limit, or act "
    "on a frozen wallet."
)
WAITS = (
    "After a restart these wait for you: the agent's wallets on other networks, its fleet record, "
    "and naming the next starter."
)
_PATIENCE = 3600.0  # seconds for a starter to read a whole checkpoint
_UNREADABLE = (
    "The starter cannot read the agent's newest checkpoint from any store. Check that it reaches "
    "one, and give it a login that may read there."
)


class Terms(Struct, frozen=True):
    """As typed, with amounts in the network's coin. What is empty stays as it was."""

    reserve: str = ""  # at first one fee float
    bounty: str = ""  # at first none
    bounty_to: str = ""  # at first the owner


class Standing(Struct, frozen=True):
    starter: Starter | None
    armed: bool
    summary: str


async def standing(owner: Owner, agent_id: str) -> Standing:
    now = await sites.follow(owner, agent_id)
    agent = owner.agent(agent_id)
    if not (starter := agent.starter):
        return Standing(None, False, f"{agent.name} has no starter.")
    if now.starter != starter.site.signer:
        return Standing(starter, False, "Its starter is not armed. Use `corral starter arm`.")
    coin = owner.network(sites.pulse_wallet(owner, agent_id).network).coin
    where = starter.site.place.host if starter.site.place else starter.site.route
    if starter.enclave:
        where = starter.enclave[0]
    text = f"A starter on {where} is armed for {agent.name}, with a reserve of "
    text += f"{coin.show(starter.reserve)} and a bounty of {coin.show(starter.bounty)}."
    if starter.enclave:
        text += " Anyone can press Start there for the bounty, once the agent has stopped."
    return Standing(starter, True, text + " It cannot act while the wallet is frozen." * now.frozen)


def _stores(owner: Owner, logins: Mapping[str, Credentials]) -> tuple[StoreAccess, ...]:
    """The daemons' access, or one that is given. The owner's own could delete, so it stays here."""
    keys, stores = owner.keys.need_owner(), {}
    for entry in memory_book.in_use(owner.store):
        if access := entry.for_daemons(keys):
            login = logins.get(entry.name)
            stores[entry.name] = (
                replace(access, key_id=login.key_id, secret=login.secret) if login else access
            )
    if unknown := logins.keys() - stores.keys():
        raise CorralError(
            "unknown_store", f"Daemons write to no store called {quoted(min(unknown))}."
        )
    if not stores:
        raise CorralError(
            "no_store",
            "A starter needs a store that the agent writes to, since this computer may be asleep. "
            "Add one with `corral store add`.",
        )
    return tuple(stores.values())


async def _amounts(owner: Owner, agent_id: str, terms: Terms) -> tuple[int, int, str]:
    wallet = sites.pulse_wallet(owner, agent_id)
    if owner.network(wallet.network).ledger != "evm":
        raise CorralError(
            "not_evm", "A starter needs a wallet on an EVM network. Create one first."
        )
    network = owner.network(wallet.network)
    coin, reserve, bounty, to = network.coin, network.fee_float, 0, owner.keys.vault.owner_address
    if old := owner.agent(agent_id).starter:
        reserve, bounty, to = old.reserve, old.bounty, old.bounty_to
    reserve = coin.parse(terms.reserve, allow_zero=True) if terms.reserve else reserve
    bounty = coin.parse(terms.bounty, allow_zero=True) if terms.bounty else bounty
    to = terms.bounty_to.strip() or to
    held = (await checking.current_view(owner, agent_id, network.name)).holdings[coin.id].balance
    # Or the reserve would leave the agent nothing for fees, and so stop its pulse.
    if (held or 0) < (needed := reserve + bounty + network.fee_float):
        raise CorralError(
            "insufficient_funds",
            f"The wallet holds {coin.show(held or 0)}, and needs {coin.show(needed)} for the "
            "reserve, the bounty and its own fees. Nothing was changed. Fund it first.",
        )
    return reserve, bounty, network.payee(to, wallet.address)


@finishing
async def name(
    owner: Owner,
    agent_id: str,
    machine: Host | Enclave | str,
    terms: Terms,
    logins: Mapping[str, Credentials],
    progress: Progress = quietly,
) -> Standing:
    """`machine` is a host to put a spare daemon on, or one that runs, by its enclave or its code.

    `logins` are by store. If it fails once the daemon is there, `arm` goes on and `dismiss` undoes.
    """
    with deploy_records.working_on(owner, agent_id):
        await sites.follow(owner, agent_id)
        agent = owner.agent(agent_id)
        if agent.starter:
            raise CorralError(
                "starter_exists",
                f"{agent.name} has a starter. Change its terms with `corral starter arm`, or "
                "remove it first.",
            )
        _stores(owner, logins)
        amounts = await _amounts(owner, agent_id, terms)
        await owner.links.get(agent_id)
        progress("Setting up a spare daemon")
        site = await _spare(owner, agent.name, machine)
        async with sites.visiting(owner, site) as spare:
            recipient = await spare.ask(ShowRecipient(), str, owner.keys.need_owner())
        starter = Starter(site, recipient[:128], *amounts)
        if isinstance(machine, Enclave):
            starter = replace(starter, enclave=(machine.page, machine.binding.compose_hash))
        owner.store.update_agent(agent_id, durable=True, starter=starter)
    return await arm(owner, agent_id, Terms(), logins, progress)


async def _spare(owner: Owner, agent_name: str, machine: Host | Enclave | str) -> Site:
    if isinstance(machine, str):
        return await sites.meet(owner, machine, None)
    if isinstance(machine, Enclave):
        site = await sites.meet(owner, machine.code, None)
        if site.signer != machine.evidence.signer:
            raise dstack.mismatch("signs with another key than the one in its quote")
        return site
    place = Place(machine.address, machine.python, new_slot(agent_name))
    needs = Needs(await asyncio.to_thread(this_build))
    await machine.check(needs)
    try:
        await machine.provide(place.slot, needs, quietly)
        return await sites.meet(owner, await machine.pairing_code(place.slot), place)
    except CorralError:
        with suppress(CorralError):
            await machine.remove(place.slot, (), retrying=True)
        raise


def _named(owner: Owner, agent_id: str) -> Starter:
    agent = owner.agent(agent_id)
    if agent.starter:
        return agent.starter
    raise CorralError(
        "no_starter",
        f"{agent.name} has no starter; one that has restarted it is the agent now. Name one with "
        "`corral starter add`.",
    )


@finishing
async def arm(
    owner: Owner,
    agent_id: str,
    terms: Terms,
    logins: Mapping[str, Credentials],
    progress: Progress = quietly,
) -> Standing:
    """With today's stores. It must first open a real checkpoint."""
    keys, wallet = owner.keys.need_owner(), sites.pulse_wallet(owner, agent_id)
    with deploy_records.working_on(owner, agent_id):
        await sites.follow(owner, agent_id)
        agent, starter = owner.agent(agent_id), _named(owner, agent_id)
        network, stores = owner.network(wallet.network), _stores(owner, logins)
        amounts = await _amounts(owner, agent_id, terms)
        starter = Starter(starter.site, starter.recipient, *amounts, starter.enclave)
        progress("Sealing a checkpoint to the starter")
        await share_with(owner, agent_id, [starter.recipient])
        await checkpoints.backup(owner, agent_id)
        progress("Checking that the starter can open it")
        setup = WalletSetup(network, wallet.address, wallet.factory)
        bounty = starter.bounty_to, network.coin.show(starter.bounty)
        await _stand_by(owner, starter, StandBy(agent_id, agent.name, setup, stores, *bounty))
        owner.store.update_agent(agent_id, durable=True, starter=starter)
        progress("Recording it for your 24 words to find")
        await fleet_record.write(owner, agent_id)
        custody = await owner.custody(network.name, signing=True)
        if (short := network.fee_cap - await custody.balance(starter.site.signer)) > 0:
            progress("Giving it the fee for one restart")
            await custody.transfer(keys, network.coin, short, starter.site.signer)
        await _arm(owner, agent_id, starter, agent.rhythm.stopped_after, progress)
    return await standing(owner, agent_id)


async def _stand_by(owner: Owner, starter: Starter, order: StandBy) -> None:
    async with sites.visiting(owner, starter.site) as spare:
        try:
            await spare.call(order, owner.keys.need_owner(), timeout=_PATIENCE)
        except CorralError as error:
            if error.code != "daemon_refused":
                raise
            cause = _UNREADABLE
            if error.detail.startswith("not_spare:"):
                cause = "That daemon has an agent already, or may run no harness."
            raise CorralError(
                "starter_unfit",
                f"{cause} Then use `corral starter arm`, or `corral starter remove` to undo.",
                error.detail,
            ) from None


async def _arm(
    owner: Owner, agent_id: str, starter: Starter, after: int, progress: Progress
) -> None:
    change = Arm(starter.site.signer, starter.reserve, starter.bounty, after)
    await wallets.change(
        owner, agent_id, sites.pulse_wallet(owner, agent_id).network, [change], progress
    )


async def retime(owner: Owner, agent_id: str, stale_after: int, progress: Progress) -> None:
    """Have an armed starter wait this long."""
    now, starter = await sites.follow(owner, agent_id), owner.agent(agent_id).starter
    if starter and now.starter == starter.site.signer and now.stale_after != stale_after:
        await _arm(owner, agent_id, starter, stale_after, progress)


@finishing
async def dismiss(
    owner: Owner, host: Host | None, agent_id: str, progress: Progress = quietly
) -> list[str]:
    """Disarm it, and take away what can be reached. Gives what the owner should know."""
    keys, wallet = owner.keys.need_owner(), sites.pulse_wallet(owner, agent_id)
    with deploy_records.working_on(owner, agent_id):
        now = await sites.follow(owner, agent_id)
        _named(owner, agent_id)
        if now.starter:  # a stronger key may have disarmed it since the last try
            await wallets.change(owner, agent_id, wallet.network, [Arm(ZERO_ADDRESS)], progress)
        await sites.follow(owner, agent_id)  # it may have had its turn just before
        site, notes = (
            _named(owner, agent_id).site,
            ["It can still open the checkpoints made so far."],
        )
        try:
            await share_with(owner, agent_id, [])
        except CorralError as error:
            if not owner.agent(agent_id).recoverable:  # or else its recovery sees to that
                message = "The starter is disarmed, but can still read new checkpoints."
                message += f" {error.message} Then repeat this."
                raise CorralError(error.code, message, error.detail) from None
        keep: list[Part] = ["state"]  # whose key holds the fee that it was given
        with suppress(CorralError):
            async with sites.visiting(owner, site) as spare:
                await spare.call(StandDown(), keys, timeout=_PATIENCE)
                keep = []
        if _named(owner, agent_id).enclave:
            notes.append("Its enclave runs, and costs money, until you end it at your provider.")
        if host and site.place:
            try:
                await host.remove(site.place.slot, keep)
            except CorralError as error:
                notes.append(f"{site.place.slot} is left on {site.place.host}. {error.message}")
        owner.store.update_agent(agent_id, durable=True, starter=None)
        await fleet_record.write(owner, agent_id)
    return notes

"""Who is in the fleet: pairing, naming, finding again and forgetting."""

from contextlib import suppress
from itertools import count

from msgspec.structs import replace

from corral.channel.pairing import PairingCode
from corral.ledgers.interface import Progress, quietly
from corral.model.errors import CorralError
from corral.model.networks import MAX_ASSETS, PRESETS, XAHAU, Network
from corral.model.text import MAX_NAME, parse_name
from corral.owner import checking, fleet_record, roster, wallets
from corral.owner.audit import log
from corral.owner.context import Owner, finishing
from corral.owner.memory import checkpoints
from corral.owner.records import Agent, Wallet
from corral.owner.recovery import records as recovery_records
from corral.owner.recovery import sites as recovery_sites
from corral.owner.rekey import finding
from corral.protocol.messages import DaemonInfo


def _free_name(owner: Owner, text: str, agent_id: str | None = None) -> str:
    name = parse_name(text)
    for agent in owner.store.agents():
        if agent.name.casefold() == name.casefold() and agent.id != agent_id:
            raise CorralError(
                "name_taken", f"You have an agent called {agent.name}. Choose another."
            )
    return name


@finishing
async def pair(owner: Owner, code_text: str, name: str) -> Agent:
    """Pairing a known daemon with a new code keeps the agent, and takes the code's route."""
    owner.keys.need_owner()
    code = PairingCode.parse(code_text)
    key = code.daemon_key.hex()
    known = next((agent for agent in owner.store.agents() if agent.daemon_key == key), None)
    if known and known.route == code.route:
        raise CorralError("code_used", f"That daemon is already paired, as {known.name}.")
    agent_id = known.id if known else key
    name = _free_name(owner, name, agent_id)
    connection = await owner.links.open(code.route, code.daemon_key, code.secret)
    await connection.close()
    if known:
        owner.links.drop(agent_id)
    with owner.store.writing():
        if known:
            owner.store.update_agent(agent_id, name=name, route=code.route)
        else:
            owner.store.save_agent(
                Agent(id=key, name=name, daemon_key=key, route=code.route, info=connection.info)
            )
        log.record(owner, "membership", f"Paired {name}.", agent_id, daemon=key)
    await owner.links.update(agent_id)
    return owner.agent(agent_id)


@finishing
async def rename(owner: Owner, agent_id: str, name: str) -> Agent:
    owner.keys.need_owner()
    with owner.store.writing():
        before, name = owner.agent(agent_id).name, _free_name(owner, name, agent_id)
        owner.store.update_agent(agent_id, name=name)
        log.record(owner, "membership", f"Renamed {before} to {name}.", agent_id)
    await owner.links.update(agent_id)
    return owner.agent(agent_id)


@finishing
async def forget(owner: Owner, agent_id: str) -> None:
    """Drop an agent and its history from this computer, once it can spend nothing unseen."""
    owner.keys.need_owner()
    agent = owner.agent(agent_id)
    for wallet in agent.wallets:
        view = await checking.current_view(owner, agent_id, wallet.network)
        if not view.frozen and any(holding.balance != 0 for holding in view.holdings.values()):
            raise CorralError(
                "wallet_in_use",
                f"{agent.name} could go on spending from its wallet. Withdraw everything, or "
                "freeze it, before you remove it.",
            )
    owner.links.drop(agent_id)
    with owner.store.writing():
        log.record(owner, "membership", f"Removed {agent.name} from the fleet.", agent_id)
        owner.store.remove_agent(agent_id)
    recovery_records.drop(owner, agent_id)


@finishing
async def discover(owner: Owner, network: str, progress: Progress = quietly) -> list[Agent]:
    """Add the agents whose wallets these words own on a network, with their stores and checkpoints.

    Gives those that were new.
    """
    keys, custody = owner.keys.need_owner(), await owner.custody(network, signing=True)
    network = custody.network.name
    progress(f"Looking for your wallets on {custody.network.label}")
    if await finding.learn(owner, custody.network):
        progress("Your move to new words is not finished. Go on with `corral rekey resume`")
    added = []
    for found in await custody.discover(keys):
        record = fleet_record.unseal(keys, found)
        if not record:
            continue
        network = _as_recorded(owner, owner.network(network), record, progress)
        agent = owner.store.agent(record.agent_id.hex())
        if agent and agent.wallet(network):
            if roster.was_hearsay(owner, found.address):
                added.append(agent.id)
            continue
        (view,) = await custody.views(found.factory, [found.address])
        if not view:
            continue
        wallet = Wallet(network=network, address=found.address, factory=found.factory)
        if agent and record.keeps_pulse:
            life = {"rhythm": record.rhythm, "place": record.place, "starter": record.starter}
            ordered, tags = (wallet, *agent.wallets), agent.tags or record.tags
            owner.store.update_agent(agent.id, durable=True, wallets=ordered, tags=tags, **life)
        elif agent:
            owner.store.update_agent(agent.id, durable=True, wallets=(*agent.wallets, wallet))
        else:
            agent = Agent(
                id=record.agent_id.hex(),
                name=_unused_name(owner, record.name),
                daemon_key=record.daemon_key.hex(),
                route=record.route,
                info=DaemonInfo(version="", signer=record.signer),
                wallets=(wallet,),
                rhythm=record.rhythm,
                place=record.place,
                starter=record.starter,
                tags=record.tags,
            )
            owner.store.save_agent(agent)
        log.record(owner, "membership", f"Found its wallet {found.address} on {network}.", agent.id)
        added.append(agent.id)
    if added:
        custody = await owner.custody(network, signing=True)
        progress("Letting this device freeze them")
        with suppress(CorralError):  # with no coin for fees it waits for the owner's next change
            factory = owner.wallet(added[0], network).factory
            if await wallets.device_upkeep(owner, custody, factory):
                await wallets.change(owner, added[0], network, [])
        await checking.refresh(owner, [owner.agent(each) for each in added])
    for agent_id in added:
        if owner.agent(agent_id).replaced:  # by its starter, perhaps
            await recovery_sites.follow(owner, agent_id)
    if added:
        await checkpoints.find_again(owner, added, progress)
        await roster.collect(owner, dial=True)  # for the address book, and what goes with it
    if custody.network.ledger == XAHAU:
        from corral.owner.xahau import cluster_founding

        for cluster in await cluster_founding.find(owner, network):
            progress(f"Found a cluster of yours, now listed as {cluster.name}")
    return [owner.agent(each) for each in added]


def _as_recorded(
    owner: Owner, network: Network, record: fleet_record.FleetRecord, progress: Progress
) -> str:
    """A network that was added again gets back the name and the tokens that its agents know."""
    store, name = owner.store, record.network
    taken = {text.casefold() for each in network.assets for text in (each.id, each.symbol)}
    new = [a for a in record.assets if not {a.id.casefold(), a.symbol.casefold()} & taken]
    with store.writing():
        if name != network.name:
            if name in store.networks() or any(a.wallet(network.name) for a in store.agents()):
                raise CorralError(
                    "network_differs",
                    f"{record.name} knows {network.label} as {name}. Add it under that name.",
                )
            # To drop a preset would send it back to its public node.
            if all(preset.name != network.name for preset in PRESETS):
                store.save_network(network.name, None)
            if store.settings.network == network.name:
                store.save_settings(replace(store.settings, network=name))
        if new or name != network.name:
            assets = (*network.assets, *new)[:MAX_ASSETS]
            store.save_network(name, replace(network, name=name, assets=assets))
    if name != network.name:
        progress(f"Your agents know {network.name} as {name}, so use that name from now on")
    return name


def _unused_name(owner: Owner, name: str) -> str:
    taken = {agent.name.casefold() for agent in owner.store.agents()}
    names = (name if n == 1 else f"{name[: MAX_NAME - 6]} {n}" for n in count(1))
    return next(each for each in names if each.casefold() not in taken)

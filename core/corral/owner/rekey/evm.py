"""The move on an EVM network: the wallets, the fleet record, and the old address's balances."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from corral.keys import lineage
from corral.keys.lineage import Lineage
from corral.ledgers.evm import deployment
from corral.ledgers.evm.custody import record_page
from corral.ledgers.evm.memory import STORES_PAGE
from corral.ledgers.evm.moving import LINEAGE_PAGE, Mover
from corral.ledgers.evm.queries import connected
from corral.ledgers.evm.wallet_codec import WALLET, checksummed
from corral.ledgers.interface import Found, Progress
from corral.model.changes import SetDevice
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.owner import checking, wallets
from corral.owner.abreast import WIDE
from corral.owner.audit.log import record
from corral.owner.context import Owner
from corral.owner.mail import index as mail_index
from corral.owner.memory import fleet_record as stores_record
from corral.owner.records import Agent
from corral.owner.rekey import fleet_records, records
from corral.owner.signers import book as signers
from corral.owner.signers import directory
from corral.owner.signers.custody import opened


@asynccontextmanager
async def moving(owner: Owner, network: Network) -> AsyncIterator[Mover]:
    async with connected(network) as rpc:
        yield Mover(rpc, owner.keys.need_owner(), owner.home)


async def _wallets(owner: Owner, mover: Mover) -> list[tuple[str, str]]:
    """Each with its factory. Those that this computer knows come first."""
    name, old = mover.rpc.network.name, owner.keys.need_owner().former[-1]
    known = [wallet for agent in owner.store.agents() if (wallet := agent.wallet(name))]
    found = [(wallet.factory, wallet.address) for wallet in known]
    factories = {*(wallet.factory for wallet in known), await deployment.find(mover.rpc, old)}
    for factory in filter(None, factories):
        if records.need(owner).restored and not signers.signers(owner):
            await directory.learn(owner, old, mover.rpc.network, factory)
        for holder in (mover.old.address, *(each.address for each in signers.signers(owner))):
            found += [(factory, wallet) for wallet in await mover.listed(factory, holder)]
    return list(dict.fromkeys(found))


async def move(owner: Owner, network: Network, progress: Progress) -> None:
    custody = await owner.custody(network.name, signing=True)
    agents = fleet_records.agents_by_wallet(owner, network.name)
    async with moving(owner, network) as mover:
        await mover.fund()
        if not (listed := await _wallets(owner, mover)):
            return
        await _signpost(owner, mover, owner.keys.need_owner().lineage)
        failures, ours = list[CorralError](), list[tuple[str, str]]()

        async def take(factory: str, wallet: str) -> None:
            try:
                if await _take(owner, mover, factory, wallet, agents.get(wallet)):
                    ours.append((factory, wallet))
            except CorralError as error:
                if error.code not in ("reverted", "refused"):  # or the next would fail as well
                    raise
                failures.append(error)

        async def seal(factory: str, wallet: str) -> None:
            sealed = await mover.page(factory, mover.new, record_page(wallet))
            sealed = sealed or await mover.page(factory, mover.old, record_page(wallet))
            signer = checksummed(await mover.read(WALLET.signer, wallet))
            found = Found(wallet, factory, sealed)
            await fleet_records.carry(owner, custody, found, agents.get(wallet), signer)

        await _together(take, listed, "Moving", progress)
        await _together(seal, ours, "Recording", progress)
        for factory in {factory for factory, _ in ours}:
            await directory.write(owner, network.name, factory)
            stores_record.inherit(owner, await mover.page(factory, mover.old, STORES_PAGE))
            mail_index.inherit(owner, await mover.page(factory, mover.old, mail_index.PAGE))
    if failures:
        raise failures[0]


async def _together(
    work: Callable[[str, str], Awaitable[None]],
    listed: list[tuple[str, str]],
    doing: str,
    progress: Progress,
) -> None:
    """A failure is raised only once all that went out with it has its outcome."""
    for start in range(0, len(listed), WIDE):
        progress(f"{doing} wallets: {start} of {len(listed)} done")
        some = (work(*each) for each in listed[start : start + WIDE])
        for result in await asyncio.gather(*some, return_exceptions=True):
            if result is not None:
                raise result


async def _take(owner: Owner, mover: Mover, factory: str, wallet: str, agent: Agent | None) -> bool:
    """Whether the new words are to find this wallet."""
    holder, network = checksummed(await mover.read(WALLET.owner, wallet)), mover.rpc.network
    if holder == mover.old.address:
        await mover.take(factory, wallet, owner.keys.need_device().evm.address)
        summary = f"Moved the wallet {wallet} on {network.label} to the new words."
        record(owner, "rekey", summary, agent.id if agent else "", network=network.name)
    elif holder != mover.new.address and not signers.at(owner, network, holder):
        if agent:
            what = (
                f"{agent.name}'s wallet on {network.label} belongs to {holder}, and was not moved."
            )
            advice = "Unless that is yours, someone has taken it: pay nothing more into it."
            records.note(owner, records.Leftover(what, advice))
        return agent is not None
    return True


async def tell_stronger_keys(owner: Owner, network: Network, progress: Progress) -> None:
    """Their wallets keep their owner, who lists the words as one of its devices."""
    keys, custody = owner.keys.need_owner(), await opened(owner, network.name)
    await checking.refresh(owner, [*fleet_records.agents_by_wallet(owner, network.name).values()])
    through = {
        (wallet.factory, signer.address): agent.id
        for agent in owner.store.agents()
        if (wallet := agent.wallet(network.name)) and (signer := signers.of(owner, wallet))
    }
    wanted = SetDevice(keys.evm.address, True), SetDevice(keys.former[-1].evm.address, False)
    for (factory, holder), agent_id in through.items():
        listed = [await custody.lists(factory, holder, each.address) for each in wanted]
        if listed != [each.allowed for each in wanted]:
            await wallets.change(owner, agent_id, network.name, wanted, progress)


async def _signpost(owner: Owner, mover: Mover, wanted: Lineage) -> None:
    keys, factory = owner.keys.need_owner(), await mover.signpost()
    if not lineage.says(keys, await mover.page(factory, mover.new, LINEAGE_PAGE), wanted):
        await mover.write_page(factory, LINEAGE_PAGE, lineage.seal(keys, wanted))


async def record_lineage(owner: Owner, network: Network, wanted: Lineage) -> None:
    async with moving(owner, network) as mover:
        if await _wallets(owner, mover):
            await _signpost(owner, mover, wanted)


async def sweep(owner: Owner, network: Network, progress: Progress) -> None:
    async with moving(owner, network) as mover:
        failures = list[CorralError]()
        for asset in network.assets[1:]:
            progress(asset.symbol)
            try:
                await mover.sweep_token(asset.id)
            except CorralError as error:  # one token that refuses holds up no other
                failures.append(error)
        await mover.sweep_coin(mover.old)
    if failures:
        raise failures[0]

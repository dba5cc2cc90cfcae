"""Which daemon is the agent now. A key is taken only with the signer that the wallet names."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from corral.channel.pairing import PairingCode
from corral.ledgers import life
from corral.model.addresses import is_lez
from corral.model.errors import CorralError
from corral.model.life import Life
from corral.model.spends import IN_FLIGHT, State
from corral.owner import checking, fleet_record
from corral.owner.connection import Connection
from corral.owner.context import Owner
from corral.owner.deploy import records as deploy_records
from corral.owner.fleet_record import FleetRecord
from corral.owner.leases import records as lease_records
from corral.owner.links import reconciling_fact
from corral.owner.records import Link, Place, Site, Wallet
from corral.owner.recovery import records
from corral.owner.recovery.records import STEPS, Kind, Run
from corral.protocol.messages import Cursor, DaemonInfo
from corral.protocol.recovery import Reconcile

ARRIVAL = 30.0  # seconds for a daemon to answer again after it has restarted in place


def pulse_wallet(owner: Owner, agent_id: str) -> Wallet:
    agent = owner.agent(agent_id)
    if agent.pulse_wallet:
        return agent.pulse_wallet
    raise CorralError(
        "no_pulse",
        f"{agent.name} has no wallet, which is where its pulse is kept. Create "
        "one with `corral wallet create`.",
    )


async def agreed_life(owner: Owner, agent_id: str) -> Life:
    wallet = pulse_wallet(owner, agent_id)
    return await life.read(owner.network(wallet.network), wallet.address, agreed=True)


async def confirmed_life(owner: Owner, agent_id: str) -> Life:
    """For letting the old daemon go, which a reorg would not undo."""
    wallet = pulse_wallet(owner, agent_id)
    return await life.confirmed(owner.network(wallet.network), wallet.address)


async def meet(owner: Owner, code_text: str, place: Place | None) -> Site:
    """Pair with a new daemon, without making it an agent."""
    code = PairingCode.parse(code_text)
    key, agents = code.daemon_key.hex(), owner.store.agents()
    connection = await owner.links.open(code.route, code.daemon_key, code.secret)
    await connection.close()
    site = Site(key, code.route, connection.info.signer, place)
    taken = [each.site for each in agents] + [each.starter.site for each in agents if each.starter]
    if any(key == other.daemon_key or site.signer == other.signer for other in taken):
        raise CorralError("not_fresh", "That daemon already works for one of your agents.")
    return site


@asynccontextmanager
async def visiting(owner: Owner, site: Site, patience: float = 0) -> AsyncIterator[Connection]:
    """A session with a daemon that is not, or no longer, the agent's."""
    give_up = time.monotonic() + patience
    while True:
        try:
            connection = await owner.links.open(site.route, bytes.fromhex(site.daemon_key))
            break
        except CorralError:
            if time.monotonic() >= give_up:
                raise
        await asyncio.sleep(0.05)
    reading = asyncio.create_task(connection.run(lambda _events: None, lambda _info: None))
    try:
        yield connection
    finally:
        await connection.close()
        await reading


async def switch(owner: Owner, agent_id: str, site: Site) -> None:
    """From now on the agent is that daemon. Its next connection sets its requests right."""
    if owner.agent(agent_id).daemon_key == site.daemon_key:
        return
    command, store = await _since_the_checkpoint(owner, agent_id), owner.store
    with store.writing():
        lease_records.keep(owner, owner.agent(agent_id).place, owner.agent(agent_id).name)
        store.save_fact(reconciling_fact(agent_id), [command])
        store.update_agent(
            agent_id,
            daemon_key=site.daemon_key,
            route=site.route,
            info=DaemonInfo(version="", signer=site.signer),
            place=site.place,
            cursor=Cursor(),
            link=Link(),
        )
        deploy_records.moved(owner, agent_id)
    await owner.links.hang_up(agent_id)
    owner.links.retry(agent_id)
    with suppress(CorralError):
        await checking.refresh(owner, [owner.agent(agent_id)])


async def _since_the_checkpoint(owner: Owner, agent_id: str) -> Reconcile:
    """All that a checkpoint could have wrong, whenever it was taken."""
    history, asked = owner.store.history(agent_id), []
    undecided = [each for each in history if each.reported.state in (State.PENDING, *IN_FLIGHT)]
    for wallet in owner.agent(agent_id).wallets:
        requests = [each for each in undecided if each.reported.payment.network == wallet.network]
        if is_lez(wallet.address):  # only its old daemon knew what was on its way
            asked += [r.id for r in requests if r.state is State.PENDING]
        elif requests:
            custody = await owner.custody(wallet.network)
            standing = await custody.standing(
                wallet.address, [r.reported.payment for r in requests]
            )
            checking.keep_standing(owner, custody.network, requests, standing)
            asked += [r.id for r, e in zip(requests, standing.entries, strict=True) if not e.block]
    timely = [each for each in history if each.reported.deadline > time.time()]
    return Reconcile(
        tuple(asked),
        {r.id: r.reported.denial for r in timely if r.withheld or r.state is State.DENIED},
        {r.id: r.approval for r in timely if r.approval},
    )


async def follow(owner: Owner, agent_id: str) -> Life:
    """Catch up with what a starter or another laptop has done. Gives what the nodes agree on.

    While locked it can follow only a starter that this computer knows.
    """
    now, record = await agreed_life(owner, agent_id), await _record(owner, agent_id)
    agent = owner.agent(agent_id)
    if now.signer != agent.info.signer and not now.has_revoked(agent.info.signer):
        return now  # the nodes are behind, and must not lead back to an old daemon
    if record and record.signer == now.signer:
        await switch(owner, agent_id, record.site)
        named = record.starter and record.starter.site.signer == now.starter
        starter = record.starter if named else agent.starter
        if starter and (starter.site.signer == now.signer or now.has_revoked(starter.site.signer)):
            starter = None
        if (record.rhythm, starter) != (agent.rhythm, agent.starter):
            owner.store.update_agent(agent_id, durable=True, rhythm=record.rhythm, starter=starter)
        return now
    for starter in (agent.starter, record.starter if record else None):
        if starter and starter.site.signer == now.signer != agent.info.signer:
            run = Run(
                agent_id=agent_id,
                kind=Kind.STARTER,
                step=STEPS[Kind.STARTER][0],
                old=agent.site,
                epoch=now.epoch - 1,
                new=starter.site,
            )
            # An unfinished run of this computer's has lost, and has its host to clear first.
            if agent_id not in records.unfinished(owner):
                records.save(owner, run)
            await switch(owner, agent_id, starter.site)
            owner.store.update_agent(agent_id, durable=True, starter=None)
            break
    return now


async def _record(owner: Owner, agent_id: str) -> FleetRecord | None:
    if not owner.keys.owner:
        return None
    record = await fleet_record.read(owner, pulse_wallet(owner, agent_id))
    return record if record and record.agent_id.hex() == agent_id else None

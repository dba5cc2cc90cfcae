"""Telling every daemon, and checking who else the wallets obey.

A daemon turns to the new words when it first sees a device's certificate that the old words vouch
for, so connecting is the telling. What follows that needs the owner's signature.
"""

import asyncio

from corral.ledgers import life
from corral.ledgers.interface import Progress
from corral.model.addresses import ZERO_ADDRESS, is_lez
from corral.model.changes import Arm
from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner import checking, freezing, lez, wallets
from corral.owner.context import Owner
from corral.owner.memory.restore import share_with
from corral.owner.records import Agent
from corral.owner.recovery import sites
from corral.owner.rekey import records
from corral.owner.rekey.records import Leftover

_AT_ONCE = 32


def untold(owner: Owner, move: records.Move) -> list[Agent]:
    return [agent for agent in owner.store.agents() if not _keys_of(agent) <= move.told]


def _keys_of(agent: Agent) -> set[str]:
    return {agent.daemon_key, *([agent.starter.site.daemon_key] if agent.starter else [])}


async def _tell(owner: Owner, agent: Agent) -> None:
    try:
        await owner.links.bring_up_to_date(agent.id, await owner.links.renew(agent.id))
        await share_with(owner, agent.id, [agent.starter.recipient] if agent.starter else [])
        if lez.wallet_of(agent):
            await lez.hand_over(owner, agent.id)
    finally:
        if agent.starter:
            async with sites.visiting(owner, agent.starter.site):
                pass


async def tell(owner: Owner, progress: Progress) -> None:
    pace, agents = asyncio.Semaphore(_AT_ONCE), untold(owner, records.need(owner))
    told, silent = set[str](), list[str]()

    async def one(agent: Agent) -> None:
        async with pace:
            try:
                await _tell(owner, agent)
                told.update(_keys_of(agent))
            except CorralError:
                silent.append(agent.name + " or its starter" * bool(agent.starter))

    await asyncio.gather(*map(one, agents))
    records.update(owner, told=records.need(owner).told | told)
    if silent:
        names = visible(", ".join(sorted(silent)[:5])) + " and others" * (len(silent) > 5)
        raise CorralError(
            "unreachable",
            f"Not reached, and so still open to the old words: {names}. Each is told when it "
            "returns. Recover one that is gone, or that answers to other words.",
        )


async def check_signers(owner: Owner, progress: Progress) -> None:
    """A wallet keeps the signer and the starter that it had, whoever named them."""
    for agent in owner.store.agents():
        for wallet in agent.wallets:
            if not is_lez(wallet.address) and not records.waits(owner, wallet.network):
                await _check(owner, agent, wallet.network)
    for network in records.need(owner).networks:
        records.need_moved(owner, network)
        ours = (agent for agent in owner.store.agents() if agent.wallet(network))
        out_for_signing = f"keys/{network}" in records.need(owner).troubles  # with the top-up
        if (first := next(ours, None)) and not (records.waits(owner, network) or out_for_signing):
            custody, factory = await owner.custody(network), owner.wallet(first.id, network).factory
            if await wallets.device_upkeep(owner, custody, factory):
                await wallets.change(owner, first.id, network, [], progress)


async def _check(owner: Owner, agent: Agent, network: str) -> None:
    view, on = await checking.current_view(owner, agent.id, network), owner.network(network)
    if view.owner != wallets.own_address(owner, on):
        return
    now = await life.read(on, owner.wallet(agent.id, network).address, agreed=True)
    starter = agent.starter.site.signer if agent.starter else ""
    if now.signer not in (agent.info.signer, starter, ZERO_ADDRESS):
        what = f"{agent.name}'s wallet on {on.label} names a signer unknown here, {now.signer}."
        advice = "It has been frozen. Unless you recovered it elsewhere, recover it, then unfreeze."
        records.note(owner, Leftover(what, advice))
        if not now.frozen:
            (frozen,) = await freezing.freeze(owner, [agent])
            if frozen.error:
                raise frozen.error
    if now.starter not in ("", starter):
        await wallets.change(owner, agent.id, network, [Arm(ZERO_ADDRESS)])
        what = f"{agent.name} had a starter unknown here, {now.starter}, which is now disarmed."
        records.note(owner, Leftover(what, "If it was yours, arm it again."))

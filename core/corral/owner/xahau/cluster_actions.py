"""Funding and ending the owner's clusters, and having agents join, leave and claim.

What an agent's daemon says it did is never repeated: each summary comes from the ledger.
"""

import asyncio
import secrets
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from corral.ledgers.interface import Progress, quietly
from corral.model.clusters import (
    NO_CONTRACT,
    Cluster,
    Member,
    Phase,
    Reading,
    clean_endpoint,
    parse_node_key,
)
from corral.model.errors import CorralError
from corral.model.networks import XAH
from corral.model.text import plural
from corral.owner.audit.log import record
from corral.owner.connection import REPLY_TIMEOUT
from corral.owner.context import Owner, finishing
from corral.owner.xahau import accounts
from corral.owner.xahau.cluster_watching import client_for, reread
from corral.protocol.seat import LendNode, OwnNode
from corral.protocol.skills import MAX_RUN_SECONDS, RunSkill

if TYPE_CHECKING:
    from corral.ledgers.xahau.account import Account

FEE_ROOM = 200_000
LENDING = (
    "With no node key, it lends the cluster the node of its Evernode instance, for the rest of "
    "the lease. The other members can then run code there, and so spend within its limits and "
    "read its memory. Do this only with members that you trust."
)
_NOT_LENT = {
    "no_node": "{} is not on an Evernode instance. Give the public key of its HotPocket node.",
    "node_bound": "The node of {} serves another cluster. Move the agent to a new lease first.",
}
_AT_ONCE = 8  # a node queues ten transactions for one account
_CATCH_UP = 8  # looks, for our node to reach the ledger that a daemon's has


class Done(Struct, frozen=True):
    cluster: Cluster
    summary: str
    finished: bool = True  # or else something waits: an approval, or a payout


async def own_accounts(owner: Owner, network: str) -> list["Account"]:
    """Each of the owner's accounts that holds a cluster, and then the first that holds none yet.

    They are numbered without gaps, so the words alone find them all.
    """
    client = await client_for(owner, network)
    from corral.ledgers.xahau import cluster_hooks, cluster_state

    found: list[Account] = []
    while True:
        found.append(await accounts.account(owner, network, f"cluster/{len(found)}"))
        where = found[-1].address, cluster_hooks.NAMESPACE, cluster_state.CLUSTER_KEY
        if not await client.hook_state(*where):
            return found


async def own_account(owner: Owner, network: str, address: str = "") -> "Account":
    """The owner's cluster account at `address`, or else the first that holds no cluster yet."""
    found = await own_accounts(owner, network)
    return next((each for each in found if each.address == address), found[-1])


async def require_funds(owner: Owner, main: "Account", drops: int) -> None:
    held = await (await accounts.custody(owner, main.network.name)).balance(main.address)
    if held < drops + FEE_ROOM:
        raise CorralError(
            "no_funds",
            f"Your address {main.address} has {XAH.show(held)} to spend, and this takes about "
            f"{XAH.show(drops + FEE_ROOM)}. Nothing was moved. Send it more.",
        )


async def _as_founder(owner: Owner, cluster: Cluster) -> tuple["Account", Reading]:
    main = await accounts.account(owner, cluster.network)
    _, reading = await reread(owner, cluster)
    if reading.founder != main.address:
        raise CorralError(
            "not_founder", f"Only the founder of {cluster.name} can do that. Nothing was sent."
        )
    if not reading.genuine:  # anyone can write our address into a state of their own
        raise CorralError("not_genuine", f"Nothing was sent to {cluster.name}. {reading.concern}")
    return main, reading


async def _invoke(main: "Account", tx: dict[str, Any]) -> None:
    from corral.ledgers.xahau.cluster_hooks import accepted

    await main.client.follow(accepted(await main.submit(secrets.token_hex(8), tx)))


async def _wind(main: "Account", due: list[dict[str, Any]]) -> None:
    """Members may be claiming meanwhile, or still have time to. A reading says what is left."""
    passing = "paying", "not_member", "not_allowed", "not_open"
    for result in await asyncio.gather(*(_invoke(main, tx) for tx in due), return_exceptions=True):
        if result and not (isinstance(result, CorralError) and result.code in passing):
            raise result


@finishing
async def fund(owner: Owner, cluster: Cluster, drops: int) -> Done:
    main, reading = await _as_founder(owner, cluster)
    from corral.ledgers.xahau import cluster_transactions as txs

    if reading.phase.ended:
        raise CorralError("ended", f"{cluster.name} has ended, so nothing was sent.")
    await require_funds(owner, main, drops)
    await main.do(txs.fund(cluster.address, drops))
    cluster, reading = await reread(owner, cluster)
    summary = f"{cluster.name} has {XAH.show(reading.escrow)} in escrow."
    if reading.phase is Phase.FUNDING:
        summary += f" It opens for bids at {XAH.show(reading.terms.budget)}."
    return Done(cluster, summary)


@finishing
async def cancel(owner: Owner, cluster: Cluster, progress: Progress = quietly) -> Done:
    main, reading = await _as_founder(owner, cluster)
    from corral.ledgers.xahau import cluster_transactions as txs

    if not reading.phase.ended:
        progress("Cancelling")
        await _invoke(main, txs.cancel(cluster.address))
        record(owner, "membership", f"Cancelled the cluster {cluster.name}.")
    return await wind_up(owner, cluster, progress)


@finishing
async def wind_up(owner: Owner, cluster: Cluster, progress: Progress = quietly) -> Done:
    """The founder's claim: pay every member out, then take back the escrow and the reserves."""
    main, reading = await _as_founder(owner, cluster)
    from corral.ledgers.xahau import cluster_transactions as txs

    if not reading.phase.ended:
        raise CorralError(
            "not_ended",
            f"{cluster.name} is still running. Name an agent to claim its earnings, or cancel it.",
        )
    progress("Paying everyone out")
    address = cluster.address
    for start in range(0, len(reading.members), _AT_ONCE):
        members = reading.members[start : start + _AT_ONCE]
        await _wind(main, [txs.leave(address, each.slot) for each in members])
    cluster, reading = await reread(owner, cluster)
    if reading.phase is not Phase.CLOSED:  # last, since a payout refused for good joins the escrow
        await _wind(main, [txs.refund(address)])
        cluster, reading = await reread(owner, cluster)
    if reading.phase is not Phase.CLOSED:
        summary = (
            f"{cluster.name} has ended, with {plural(len(reading.members), 'member')} still to be "
            f"paid and {XAH.show(reading.escrow + reading.refunding)} in escrow. A member whose "
            "payout failed has 30 days to claim by itself. Claim again afterwards."
        )
        return Done(cluster, summary, finished=False)
    account = await own_account(owner, cluster.network, address)
    spare = await (await accounts.custody(owner, cluster.network)).balance(address)
    if account.address == address and spare > FEE_ROOM:  # the fee may come out of the reserve
        progress("Taking back the reserves")
        await account.do(txs.fund(main.address, spare))
        cluster, reading = await reread(owner, cluster)
    paid = XAH.show(reading.accrued)
    return Done(cluster, f"{cluster.name} is closed. It paid {paid}; the rest is back with you.")


def join_terms(cluster: Cluster) -> str:
    """What to show before an agent bids."""
    if not cluster.reading:
        raise CorralError("not_read", f"{cluster.name} has not been read yet. Show it first.")
    return (
        f"The stake is {XAH.show(cluster.reading.terms.stake)}, which comes back when it leaves, "
        "plus one reserve for its token, which does not. Both count against its limits."
    )


async def run_skill(owner: Owner, cluster: Cluster, agent_id: str, name: str, **given: Any) -> Any:
    keys, agent = owner.keys.need_owner(), owner.agent(agent_id)
    accounts.treasury(owner, agent_id, cluster.network)
    await client_for(owner, cluster.network)
    from corral.ledgers.xahau.cluster_hooks import REFUSALS

    command = RunSkill(name, given | {"cluster": cluster.address, "network": cluster.network})
    link = await owner.links.get(agent_id)
    try:
        return await link.ask(command, object, keys, timeout=REPLY_TIMEOUT + MAX_RUN_SECONDS)
    except CorralError as error:
        if error.code != "daemon_refused":
            raise
        code, _, said = error.detail.partition(": ")
        if code in REFUSALS:
            raise CorralError(code, REFUSALS[code]) from None
        message = f"{agent.name} could not do that. See what it said, and the cluster's state."
        raise CorralError("skill_refused", message, said) from None


async def _member(owner: Owner, cluster: Cluster, agent_id: str) -> tuple[Cluster, Member | None]:
    cluster, reading = await reread(owner, cluster)
    return cluster, next((each for each in reading.members if each.agent_id == agent_id), None)


async def _lend(owner: Owner, cluster: Cluster, agent_id: str) -> OwnNode:
    cluster, reading = await reread(owner, cluster)
    if reading.terms.contract != NO_CONTRACT:
        message = f"{cluster.name} has a contract of its own. Give the key of the node to run it."
        raise CorralError("bad_node_key", message)
    link, command = await owner.links.get(agent_id), LendNode(cluster.network, cluster.address)
    try:
        return await link.ask(command, OwnNode, owner.keys.need_owner())
    except CorralError as error:
        if error.code == "daemon_refused" and (code := error.detail.partition(":")[0]) in _NOT_LENT:
            raise CorralError(code, _NOT_LENT[code].format(owner.agent(agent_id).name)) from None
        raise


@finishing
async def join(
    owner: Owner, cluster: Cluster, agent_id: str, node_key: str, endpoint: str = ""
) -> Done:
    """Asked again while a bid waits, it goes on with that bid. For no `node_key`, see `LENDING`."""
    name = owner.agent(agent_id).name
    if not node_key.strip():
        own = await _lend(owner, cluster, agent_id)
        record(owner, "membership", f"Lent its node to {cluster.name}.", agent_id)
        node_key, endpoint = own.key, endpoint.strip() or own.endpoint
    node = {"node_key": parse_node_key(node_key), "endpoint": clean_endpoint(endpoint)}
    key = f"owner-{secrets.token_hex(8)}"
    said = await run_skill(owner, cluster, agent_id, "cluster.join", key=key, **node)
    record(owner, "membership", f"Had it bid for a seat in {cluster.name}.", agent_id)
    state = said.get("state") if isinstance(said, dict) else None
    for _ in range(_CATCH_UP if state == "joined" else 1):
        cluster, member = await _member(owner, cluster, agent_id)
        if member:
            place = "has a seat in" if member.seated else "is a candidate in"
            return Done(cluster, f"{name} {place} {cluster.name}.")
        await (await client_for(owner, cluster.network)).pause()
    if state == "pending":
        return Done(cluster, f"The stake is over {name}'s limits, and waits in your inbox.", False)
    return Done(cluster, f"{name} is not a member yet. Its history shows the stake's state.", False)


@finishing
async def claim(owner: Owner, cluster: Cluster, agent_id: str) -> Done:
    return await _pay_out(owner, cluster, agent_id, "cluster.claim")


@finishing
async def leave(owner: Owner, cluster: Cluster, agent_id: str) -> Done:
    return await _pay_out(owner, cluster, agent_id, "cluster.leave")


async def _pay_out(owner: Owner, cluster: Cluster, agent_id: str, skill: str) -> Done:
    name = owner.agent(agent_id).name
    cluster, before = await _member(owner, cluster, agent_id)
    if not before:
        raise CorralError("not_member", f"{name} is not a member of {cluster.name}.")
    await run_skill(owner, cluster, agent_id, skill)
    if skill == "cluster.leave":
        record(owner, "membership", f"Had it leave {cluster.name}.", agent_id)
    for _ in range(_CATCH_UP):
        cluster, after = await _member(owner, cluster, agent_id)
        if not after:
            return Done(cluster, f"{name} has left {cluster.name}. Its treasury has been paid.")
        if after.payout_failed and not after.paying:
            failed = (
                f"The payout to {name}'s treasury failed. {XAH.show(after.owed)} is still owed."
            )
            return Done(cluster, failed, finished=False)
        if after.claimed > before.claimed and not after.paying and not after.leaving:
            gain = XAH.show(after.claimed - before.claimed)
            return Done(cluster, f"{name} claimed {gain}, less the fee, for its treasury.")
        await (await client_for(owner, cluster.network)).pause()
    return Done(cluster, f"The payout to {name} is not in a ledger yet. Check again soon.", False)

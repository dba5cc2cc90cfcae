"""Installing a cluster's Hook, reading any cluster, and explaining the Hook's refusals."""

import asyncio

from msgspec.structs import replace

from corral.ledgers.xahau import cluster_state, ids, installing
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.cluster_transactions import Tx
from corral.ledgers.xahau.fields import TRANSACTION_TYPES
from corral.ledgers.xahau.outcomes import Outcome
from corral.model.clusters import MAX_MEMBERS, Kind, Reading
from corral.model.errors import CorralError

NAMESPACE = ids.sha512_half(b"corral/cluster")
OWNED = MAX_MEMBERS + 2  # with the Hook and the cluster's own entry; tokens bring their reserves
# Every type, those yet to come included, or the account's keys would have a way round the lock.
_HOOK_ON = f"{1 << TRANSACTION_TYPES['SetHook']:064X}"
REFUSALS = {
    "already_member": "That agent is a member already. To bid again, it must leave first.",
    "bad_bid": "The cluster did not understand the bid. Update Corral.",
    "bad_request": "The cluster did not understand the request. Update Corral.",
    "bad_stake": "The bid was not the cluster's stake. Read its terms and bid again.",
    "bad_terms": "The Hook refused the terms. Check them.",
    "bid_open": "An earlier bid for that cluster, with another node, is still undecided.",
    "ended": "The cluster has ended. Only final claims are left.",
    "locked": "A cluster's own account can send nothing until the cluster has closed.",
    "moment_over": "That checkpoint was for a moment that has ended. Publish this moment's.",
    "no_checkpoint": "The member's token has no checkpoint as its first Remark. Publish one.",
    "no_reserve": "The cluster's account lacks a reserve. Its founder can fund it.",
    "no_seat": "The cluster is full. Try again once a member has left.",
    "node_taken": "Another member has declared that node's key. Give each node its own.",
    "not_allowed": "Only that member itself may do that now.",
    "not_emitted": "The cluster could not send the payout. Try again.",
    "not_ended": "The cluster is still running. Wait for its end, or cancel it.",
    "not_founder": "Only the cluster's founder may do that.",
    "not_genuine": "That cluster's Hook is not Corral's, or it holds less than it owes.",
    "not_member": "That agent is not a member of the cluster. Have it join first.",
    "not_open": "The cluster takes no bids in this phase. Check its status.",
    "not_running": "No moments are passing in this phase. Check the cluster's status.",
    "not_seated": "That member has no seat. It can leave, and then bid again.",
    "not_xah": "A cluster is funded by a plain payment of XAH.",
    "nothing_owed": "Nothing is owed that would cover a payout's fee. Claim after a later moment.",
    "paying": "An earlier payout is still on its way. Try again in a few seconds.",
}


async def installation(client: Client, kind: Kind) -> tuple[Tx, int]:
    """The transaction, and its fee for code, which only a network's first such cluster pays."""
    return await installing.installation(client, kind, NAMESPACE, _HOOK_ON)


async def read(client: Client, address: str) -> Reading:
    """In two round trips, whatever the number of members."""
    ledger, _ = await client.clock()
    account, state, hooks = await asyncio.gather(
        client.account(address, ledger),
        client.namespace(address, NAMESPACE, ledger),
        client.entries(installing.evidence(address, *Kind), ledger),
    )
    if not account:
        raise cluster_state.not_a_cluster(address)
    reading = cluster_state.unpack(address, ledger, account.balance, state)
    ours = installing.runs_alone(hooks, reading.terms.kind, NAMESPACE, _HOOK_ON)
    return replace(reading, genuine=reading.genuine and ours)


def accepted(outcome: Outcome) -> Outcome:
    """Raises for a transaction that failed, which cost its fee and did nothing else."""
    if outcome.ok:
        return outcome
    for run in outcome.executions:
        if not run.accepted and (code := run.words.decode(errors="replace")) in REFUSALS:
            raise CorralError(code, f"{REFUSALS[code]} Only the fee was paid.")
    raise CorralError(
        "ledger_refused",
        "The ledger refused it, and only the fee was paid. Check the account's balance.",
        outcome.result,
    )

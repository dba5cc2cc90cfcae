"""Taking part in HotPocket clusters on Xahau."""

import secrets
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, to_builtins

from corral.agent import bidding
from corral.agent.bidding import look, refusal
from corral.agent.skills.registry import Arguments, Skill
from corral.model.clusters import (
    Member,
    Reading,
    clean_endpoint,
    parse_hash,
    parse_node_key,
)
from corral.model.errors import CorralError
from corral.model.networks import XAH

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.ledgers.xahau.account import Account

_MAX_KEY = 200
_INPUTS_SHOWN = 16
Address = Annotated[str, Meta(description="The cluster's Xahau address.")]
NetworkName = Annotated[str | None, Meta(description="Leave it out for the first Xahau wallet's.")]


class About(Arguments, frozen=True):
    cluster: Address
    network: NetworkName = None


class Join(Arguments, frozen=True):
    cluster: Address
    node_key: Annotated[str, Meta(description="Your HotPocket node's public key.")]
    key: Annotated[str, Meta(description="Names this bid. The same key never stakes twice.")]
    endpoint: Annotated[str, Meta(description="Your node's host and user port. Public.")] = ""
    network: NetworkName = None


class Checkpoint(Arguments, frozen=True):
    cluster: Address
    hash: Annotated[str, Meta(description="64 hex digits: your state as this moment began.")]
    moment: Annotated[int | None, Meta(description="The moment that the hash is for.")] = None
    network: NetworkName = None


class Inputs(Arguments, frozen=True):
    after: Annotated[int, Meta(description="The number of the last input that you have read.")] = 0


def _own(identity: "Account", reading: Reading) -> Member:
    if member := reading.member(identity.address):
        return member
    raise refusal("not_member")


def _shown(identity: "Account", reading: Reading) -> dict[str, Any]:
    terms, own = reading.terms, reading.member(identity.address)
    return {
        "cluster": reading.address,
        "kind": terms.kind,
        "phase": reading.phase,
        "genuine": reading.genuine,
        "seats": terms.seats,
        "stake": XAH.plain(terms.stake),
        "rate": XAH.plain(terms.rate),
        "contract": terms.contract,
        "moment": reading.moment,
        "ledgers_to_rotation": reading.ledgers_to_rotation,
        "majority": reading.majority,
        "unl": reading.unl,
        "endpoints": [member.endpoint for member in reading.seated],
        "you": own
        and {
            "seated": own.seated,
            "standing": own.standing,
            "checkpoint_moment": own.checkpoint_moment,
            "accrued": XAH.plain(own.accrued),
            "claimed": XAH.plain(own.claimed),
            "payout_failed": own.payout_failed,
        },
    }


async def status(daemon: "Daemon", asked: About) -> object:
    """A cluster's terms, phase, moment and UNL, and your own standing in it."""
    return _shown(*await look(daemon, asked.cluster, asked.network))


async def join(daemon: "Daemon", asked: Join) -> object:
    """Stake for a seat in a cluster. The stake counts against your limits, and comes back when you
    leave. The state is "joined", or else the stake's: "pending" while the owner decides.
    """
    if not 0 < len(key := asked.key.strip()) <= _MAX_KEY:
        raise CorralError("bad_key", f"A key has 1 to {_MAX_KEY} characters. Nothing was paid.")
    node = parse_node_key(asked.node_key), clean_endpoint(asked.endpoint)
    identity, reading = await look(daemon, asked.cluster, asked.network)
    state = await bidding.place(daemon, identity, reading, key, node)
    return {"state": state} | _shown(*await look(daemon, reading.address, asked.network))


async def checkpoint(daemon: "Daemon", asked: Checkpoint) -> object:
    """Publish the hash of your state, once in every moment. Those who agree with the majority
    keep their seats and earn. Hash the plain state as it stood when the moment began.
    """
    state_hash = parse_hash(asked.hash)
    identity, reading = await look(daemon, asked.cluster, asked.network)
    from corral.ledgers.xahau import cluster_transactions as txs
    from corral.ledgers.xahau.cluster_hooks import accepted

    own = _own(identity, reading)
    if reading.ledgers_to_rotation is None:
        raise refusal("not_running")
    if asked.moment not in (None, reading.moment):
        raise refusal("moment_over")
    if (own.checkpoint_moment, own.checkpoint) != (reading.moment, state_hash):
        remark = txs.checkpoint(own.token, reading.moment, state_hash)
        for tx in (remark, txs.report(reading.address)):
            accepted(await identity.submit(secrets.token_hex(8), tx))
    return await status(daemon, About(reading.address, asked.network))


async def own_node(daemon: "Daemon", asked: Inputs) -> object:
    """On an Evernode instance: what your node's cluster has agreed on, and its next inputs.
    Each input names its sender, who is your owner or that of another seated member.
    """
    site = daemon.seat.site
    agreed, inputs = site.last_round(), site.inputs(asked.after)[:_INPUTS_SHOWN]
    return to_builtins({"owner": site.lease.owner, "agreed": agreed, "inputs": inputs})


async def claim(daemon: "Daemon", asked: About) -> object:
    """Have what you have earned in a cluster sent to your treasury, less the payout's fee."""
    return await _pay_out(daemon, asked, leaving=False)


async def leave(daemon: "Daemon", asked: About) -> object:
    """Give up your place in a cluster. Your stake and earnings are sent to your treasury."""
    return await _pay_out(daemon, asked, leaving=True)


async def _pay_out(daemon: "Daemon", asked: About, *, leaving: bool) -> object:
    identity, reading = await look(daemon, asked.cluster, asked.network)
    from corral.ledgers.xahau import cluster_transactions as txs
    from corral.ledgers.xahau.cluster_hooks import accepted

    _own(identity, reading)
    tx = txs.leave(reading.address) if leaving else txs.claim(reading.address)
    outcome = accepted(await identity.submit(secrets.token_hex(8), tx))
    landed = [each.outcome for each in await identity.client.follow(outcome) if each.outcome]
    paid = sum(each.delivered for each in landed if isinstance(each.delivered, int))
    now = _shown(*await look(daemon, reading.address, asked.network))
    return {"paid": XAH.plain(paid)} | now


SKILLS = [
    Skill("cluster.status", About, status, read_only=True),
    Skill("cluster.join", Join, join),
    Skill("cluster.checkpoint", Checkpoint, checkpoint),
    Skill("cluster.node", Inputs, own_node, read_only=True),
    Skill("cluster.claim", About, claim),
    Skill("cluster.leave", About, leave),
]

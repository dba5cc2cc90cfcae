"""Taking part in HotPocket clusters on Xahau.

A stake is an ordinary spend from the treasury to the identity account, which then bids with it.
So it counts against the limits, and one that is refused goes back to the treasury.
"""

import asyncio
import importlib
import secrets
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct

from corral.agent.skills import wallet
from corral.agent.skills.registry import Arguments, Skill
from corral.model.clusters import (
    MAX_MEMBERS,
    Kind,
    Member,
    Reading,
    clean_endpoint,
    parse_hash,
    parse_node_key,
)
from corral.model.errors import CorralError
from corral.model.networks import XAH
from corral.model.spends import IN_FLIGHT, State
from corral.tasks import Tasks, nap

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.ledgers.xahau.account import Account

_BIDS = "cluster_bids/1"
_MAX_KEY = 200
_RETRY = 30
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


class Bid(Struct, frozen=True):
    """Kept from before its stake is drawn until that money is staked, returned or never paid."""

    key: str
    network: str
    cluster: str
    node_key: str
    endpoint: str
    stake: int
    drawn: int  # with the token's reserve

    @property
    def spend_key(self) -> str:
        return f"cluster-bid/{self.cluster}/{self.key}"


def _bids(daemon: "Daemon") -> list[Bid]:
    return daemon.journal.fact(_BIDS, list[Bid], [])


def _keep(daemon: "Daemon", bid: Bid) -> None:
    if bid not in (bids := _bids(daemon)):
        daemon.journal.save_fact(_BIDS, [*bids, bid])


def _drop(daemon: "Daemon", bid: Bid) -> None:
    daemon.journal.save_fact(_BIDS, [each for each in _bids(daemon) if each != bid])


async def _look(daemon: "Daemon", address: str, network: str | None) -> tuple["Account", Reading]:
    identity = await daemon.xahau.identity(network)
    await asyncio.to_thread(importlib.import_module, "corral.ledgers.xahau.cluster_hooks")
    from corral.ledgers.xahau import cluster_hooks
    from corral.ledgers.xahau.addresses import parse_payee

    address = parse_payee(address, testnet=identity.network.testnet).address
    return identity, await cluster_hooks.read(identity.client, address)


def _refusal(code: str) -> CorralError:
    from corral.ledgers.xahau.cluster_hooks import REFUSALS

    return CorralError(code, f"{REFUSALS[code]} Nothing was sent.")


def _own(identity: "Account", reading: Reading) -> Member:
    if member := reading.member(identity.address):
        return member
    raise _refusal("not_member")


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
    return _shown(*await _look(daemon, asked.cluster, asked.network))


async def join(daemon: "Daemon", asked: Join) -> object:
    """Stake for a seat in a cluster. The stake counts against your limits, and comes back when you
    leave. The state is "joined", or else the stake's: "pending" while the owner decides.
    """
    if not 0 < len(key := asked.key.strip()) <= _MAX_KEY:
        raise CorralError("bad_key", f"A key has 1 to {_MAX_KEY} characters. Nothing was paid.")
    node = parse_node_key(asked.node_key), clean_endpoint(asked.endpoint)
    identity, reading = await _look(daemon, asked.cluster, asked.network)
    server, place = await identity.client.server(), (identity.network.name, reading.address)
    bid = next((each for each in _bids(daemon) if (each.network, each.cluster) == place), None)
    if bid and (bid.node_key, bid.endpoint) != node:
        raise _refusal("bid_open")
    if not bid:
        if own := reading.member(identity.address):
            if (own.node_key, own.endpoint) != node or own.leaving:
                raise _refusal("already_member")
            return {"state": "joined"} | _shown(identity, reading)
        _require_room(reading, node[0])
        stake = reading.terms.stake
        bid = Bid(key, *place, *node, stake, stake + server.reserve(1) - server.reserve())
        if record := daemon.journal.by_key(bid.spend_key):
            raise CorralError(
                "key_reused",
                f"That key's bid is over, with its stake {record.spend.state}. Nothing was paid "
                "now; use a new key for a new bid.",
            )
        _keep(daemon, bid)
    state = await _carry_on(daemon, bid, wait=120)
    return {"state": state} | _shown(*await _look(daemon, bid.cluster, bid.network))


def _require_room(reading: Reading, node_key: str) -> None:
    seats_full = (
        reading.terms.kind is Kind.COMMISSION and len(reading.seated) >= reading.terms.seats
    )
    obstacles = {
        "not_genuine": not reading.genuine,
        "not_open": not reading.phase.open,
        "no_seat": seats_full or len(reading.members) >= MAX_MEMBERS,
        "node_taken": any(member.node_key == node_key for member in reading.members),
    }
    if code := next((code for code, present in obstacles.items() if present), None):
        raise _refusal(code)


async def _carry_on(daemon: "Daemon", bid: Bid, wait: float) -> str:
    """Each step happens once, however often and from wherever this is run."""
    identity = await daemon.xahau.identity(bid.network)
    reason = f"The stake for a seat in the cluster {bid.cluster}, by way of my identity account."
    terms = XAH.plain(bid.drawn), XAH.symbol, identity.address, bid.spend_key, reason, bid.network
    try:
        await wallet.send(daemon, wallet.Send(*terms, wait=wait))
    finally:
        if not (record := daemon.journal.by_key(bid.spend_key)):
            _drop(daemon, bid)
    assert record
    if (state := record.spend.state) is not State.SETTLED:
        # Kept anew, since another run may have dropped it before there was a spend.
        (_keep if state in (State.PENDING, *IN_FLIGHT) else _drop)(daemon, bid)
        return state
    from corral.ledgers.xahau import cluster_transactions as txs
    from corral.ledgers.xahau.cluster_hooks import accepted

    remit = txs.join(bid.cluster, bid.stake, identity.treasury, bid.node_key, bid.endpoint)
    back = txs.fund(identity.treasury, bid.drawn)
    returning = f"{bid.spend_key}/back"
    if not identity.sender.get(bid.spend_key):
        # An approval can take days, in which a cluster can close and its Hook be replaced.
        _, reading = await _look(daemon, bid.cluster, bid.network)
        unsent = not identity.sender.get(bid.spend_key)
        if unsent and (identity.sender.get(returning) or not reading.genuine):
            accepted(await identity.submit(returning, back))
            _drop(daemon, bid)
            raise _refusal("not_genuine")
    outcome = await identity.submit(bid.spend_key, remit)
    if not outcome.ok:
        accepted(await identity.submit(returning, back))
    _drop(daemon, bid)
    accepted(outcome)
    return "joined"


class Bidding:
    """Goes on with each bid once its stake is approved, after a restart too."""

    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._tasks = Tasks()

    def start(self) -> None:
        self._tasks.persist(self._run)

    async def close(self) -> None:
        await self._tasks.close()

    async def _run(self) -> None:
        daemon, changed = self._daemon, asyncio.Event()
        daemon.journal.listeners.add(changed.set)
        while True:
            for bid in _bids(daemon):
                with suppress(CorralError):
                    await _carry_on(daemon, bid, wait=0)
            await nap(changed, _RETRY if _bids(daemon) else None)


async def checkpoint(daemon: "Daemon", asked: Checkpoint) -> object:
    """Publish the hash of your state, once in every moment. Those who agree with the majority
    keep their seats and earn. Hash the plain state as it stood when the moment began.
    """
    state_hash = parse_hash(asked.hash)
    identity, reading = await _look(daemon, asked.cluster, asked.network)
    from corral.ledgers.xahau import cluster_transactions as txs
    from corral.ledgers.xahau.cluster_hooks import accepted

    own = _own(identity, reading)
    if reading.ledgers_to_rotation is None:
        raise _refusal("not_running")
    if asked.moment not in (None, reading.moment):
        raise _refusal("moment_over")
    if (own.checkpoint_moment, own.checkpoint) != (reading.moment, state_hash):
        remark = txs.checkpoint(own.token, reading.moment, state_hash)
        for tx in (remark, txs.report(reading.address)):
            accepted(await identity.submit(secrets.token_hex(8), tx))
    return await status(daemon, About(reading.address, asked.network))


async def claim(daemon: "Daemon", asked: About) -> object:
    """Have what you have earned in a cluster sent to your treasury, less the payout's fee."""
    return await _pay_out(daemon, asked, leaving=False)


async def leave(daemon: "Daemon", asked: About) -> object:
    """Give up your place in a cluster. Your stake and earnings are sent to your treasury."""
    return await _pay_out(daemon, asked, leaving=True)


async def _pay_out(daemon: "Daemon", asked: About, *, leaving: bool) -> object:
    identity, reading = await _look(daemon, asked.cluster, asked.network)
    from corral.ledgers.xahau import cluster_transactions as txs
    from corral.ledgers.xahau.cluster_hooks import accepted

    _own(identity, reading)
    tx = txs.leave(reading.address) if leaving else txs.claim(reading.address)
    outcome = accepted(await identity.submit(secrets.token_hex(8), tx))
    landed = [each.outcome for each in await identity.client.follow(outcome) if each.outcome]
    paid = sum(each.delivered for each in landed if isinstance(each.delivered, int))
    now = _shown(*await _look(daemon, reading.address, asked.network))
    return {"paid": XAH.plain(paid)} | now


SKILLS = [
    Skill("cluster.status", About, status, read_only=True),
    Skill("cluster.join", Join, join),
    Skill("cluster.checkpoint", Checkpoint, checkpoint),
    Skill("cluster.claim", About, claim),
    Skill("cluster.leave", About, leave),
]

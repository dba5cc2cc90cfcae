"""Seeing a bid for a cluster's seat through, across approvals and restarts.

A stake is an ordinary spend from the treasury to the identity account, which then bids with it.
So it counts against the limits, and one that is refused goes back to the treasury.
"""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from corral.ledgers.xahau import payees
from corral.model.clusters import MAX_MEMBERS, Kind, Reading
from corral.model.errors import CorralError
from corral.model.limits import DAY
from corral.model.networks import XAH
from corral.model.spends import IN_FLIGHT, Payment, State, spend_id
from corral.tasks import Tasks, imported, nap

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.ledgers.xahau.account import Account

_BIDS = "cluster_bids/1"
_RETRY = 30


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


async def look(daemon: "Daemon", address: str, network: str | None) -> tuple["Account", Reading]:
    identity = await daemon.xahau.identity(network)
    await imported("corral.ledgers.xahau.cluster_hooks")
    from corral.ledgers.xahau import cluster_hooks
    from corral.ledgers.xahau.addresses import parse_payee

    address = parse_payee(address, testnet=identity.network.testnet).address
    return identity, await cluster_hooks.read(identity.client, address)


def refusal(code: str) -> CorralError:
    from corral.ledgers.xahau.cluster_hooks import REFUSALS

    return CorralError(code, f"{REFUSALS[code]} Nothing was sent.")


async def place(
    daemon: "Daemon", identity: "Account", reading: Reading, key: str, node: tuple[str, str]
) -> str:
    """Gives "joined", or else the state of the stake. `node` is its key and endpoint."""
    server, where = await identity.client.server(), (identity.network.name, reading.address)
    bid = next((each for each in _bids(daemon) if (each.network, each.cluster) == where), None)
    if bid and (bid.node_key, bid.endpoint) != node:
        raise refusal("bid_open")
    if not bid:
        if own := reading.member(identity.address):
            if (own.node_key, own.endpoint) != node or own.leaving:
                raise refusal("already_member")
            daemon.seat.joined(*where)
            return "joined"
        _require_room(reading, node[0])
        stake = reading.terms.stake
        bid = Bid(key, *where, *node, stake, stake + server.reserve(1) - server.reserve())
        if record := daemon.journal.by_key(bid.spend_key):
            raise CorralError(
                "key_reused",
                f"That key's bid is over, with its stake {record.spend.state}. Nothing was paid "
                "now; use a new key for a new bid.",
            )
        _keep(daemon, bid)
    return await _carry_on(daemon, bid, wait=120)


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
        raise refusal(code)


async def _draw(daemon: "Daemon", identity: "Account", bid: Bid, wait: float) -> None:
    payment = Payment(
        id=spend_id(identity.network.chain_id, identity.treasury, bid.spend_key),
        network=bid.network,
        asset=XAH.id,
        amount=payees.carried(XAH, bid.drawn),
        to=identity.address,
    )
    reason = f"The stake for a seat in the cluster {bid.cluster}, by way of my identity account."
    await daemon.spending.ask(payment, XAH, bid.spend_key, reason, DAY)
    await daemon.spending.wait(payment.id, lambda now: now not in IN_FLIGHT, wait)


async def _carry_on(daemon: "Daemon", bid: Bid, wait: float) -> str:
    """Each step happens once, however often and from wherever this is run."""
    identity = await daemon.xahau.identity(bid.network)
    try:
        await _draw(daemon, identity, bid, wait)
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
        _, reading = await look(daemon, bid.cluster, bid.network)
        unsent = not identity.sender.get(bid.spend_key)
        if unsent and (identity.sender.get(returning) or not reading.genuine):
            accepted(await identity.submit(returning, back))
            _drop(daemon, bid)
            raise refusal("not_genuine")
    outcome = await identity.submit(bid.spend_key, remit)
    if not outcome.ok:
        accepted(await identity.submit(returning, back))
    else:
        daemon.seat.joined(bid.network, bid.cluster)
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

"""What a daemon has its node vote for, so that the UNL follows the cluster's Hook.

Nodes with different ledgers cannot be merged. So the first seat's node founds the cluster, each
other one takes that UNL and copies its ledger, and is voted in once it shows the cluster's state.
"""

import asyncio
from collections.abc import Mapping

import msgspec

from corral.hotpocket.health import Probe
from corral.hotpocket.site import About, Checkpoint, Lease, Roster, State, Vote
from corral.model.clusters import Member, Reading, parse_endpoint
from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow


async def survey(probe: Probe, reading: Reading, own: str) -> dict[str, About]:
    """The other members' nodes that run Corral's contract, by key."""

    async def ask(member: Member) -> About | None:
        try:
            answer = await probe.read(member.node_key, member.endpoint, b"about")
            return msgspec.convert(decode_shallow(answer), About)
        except (CorralError, ValueError):
            return None

    others = [each for each in reading.members if each.endpoint and each.node_key != own]
    await probe.retain([(each.node_key, each.endpoint) for each in others])
    answers = zip(others, await asyncio.gather(*map(ask, others)), strict=True)
    return {member.node_key: about for member, about in answers if about}


def _roster(
    reading: Reading, lease: Lease, state: State, others: Mapping[str, About]
) -> Roster | None:
    within = {key: about for key, about in others.items() if about.cluster == reading.address}
    threshold = reading.terms.threshold
    if lease.node not in state.seats:
        return None
    if state.cluster == reading.address:
        # A node that has lost its seat still votes, to hand the UNL on.
        ready = {key: about.owner for key, about in within.items() if about.owner} | state.seats
        seats = {key: ready[key] for key in reading.unl if key in ready}
        return Roster(reading.address, seats, threshold) if seats else None
    if len(state.seats) > 1 or lease.node not in reading.unl:
        return None
    members = {each.node_key for each in reading.members}
    for about in within.values():
        if about.seats and about.seats.keys() <= members:
            return Roster("", about.seats, threshold)
    first = reading.unl[0] == lease.node and not within
    return Roster(reading.address, {lease.node: lease.owner}, threshold) if first else None


def vote(reading: Reading, lease: Lease, state: State, others: Mapping[str, About]) -> Vote:
    own = next((each for each in reading.members if each.node_key == lease.node), None)
    roster, checkpoint = _roster(reading, lease, state, others), None
    if own and own.seated and own.checkpoint and own.checkpoint_moment is not None:
        checkpoint = Checkpoint(own.checkpoint_moment, own.checkpoint)
    peers = (
        f"{parse_endpoint(member.endpoint)[0]}:{about.peer_port}"
        for member in reading.members
        if (own or roster) and (about := others.get(member.node_key)) and about.peer_port
    )
    return Vote(roster=roster, checkpoint=checkpoint, peers=tuple(sorted(peers)))

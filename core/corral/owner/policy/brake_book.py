"""Each agent's brakes, as the owner has signed them. The highest revision stands."""

import time
from typing import TYPE_CHECKING

from msgspec import json

from corral.model.brakes import Brakes, SignedBrakes
from corral.owner.policy import TOPIC
from corral.owner.records import Agent
from corral.owner.store import Store
from corral.protocol.brakes import SetBrakes

if TYPE_CHECKING:
    from corral.keys.device import DeviceKeys
    from corral.keys.owner import OwnerKeys
    from corral.owner.connection import Connection


def _text(agent_id: str, brakes: Brakes, revision: int) -> bytes:
    return b"corral/brakes/1" + json.encode([agent_id, revision, brakes])


def _keep(store: Store, agent_id: str, signed: SignedBrakes) -> SignedBrakes:
    with store.writing():
        store.save_fact(f"brakes/{agent_id}", signed)
        store.touch(TOPIC)
    return signed


def kept(store: Store, agent_id: str) -> SignedBrakes:
    return store.fact(f"brakes/{agent_id}", SignedBrakes, SignedBrakes())


def learn(store: Store, device: "DeviceKeys | None", agent: Agent) -> SignedBrakes:
    """As `kept`, after taking in what another laptop has given its daemon."""
    ours, theirs = kept(store, agent.id), agent.info.brakes
    if device and theirs.revision > ours.revision:
        from corral.keys.device import read_certificate, verify

        authority = read_certificate(device.certificate).authority
        if verify(authority, _text(agent.id, theirs.brakes, theirs.revision), theirs.signature):
            return _keep(store, agent.id, theirs)
    return ours


def write(store: Store, keys: "OwnerKeys", agent_id: str, brakes: Brakes) -> None:
    revision = max(kept(store, agent_id).revision + 1, time.time_ns() // 1000)
    signature = keys.sign(_text(agent_id, brakes, revision))
    _keep(store, agent_id, SignedBrakes(brakes, revision, signature))


def undelivered(store: Store, agent: Agent) -> bool:
    return kept(store, agent.id).revision > agent.info.brakes.revision


async def hand_over(
    store: Store, keys: "OwnerKeys", agent_id: str, connection: "Connection"
) -> None:
    """To a daemon that was out of reach, or that came back from an older checkpoint."""
    if (signed := kept(store, agent_id)).revision > connection.info.brakes.revision:
        await connection.call(SetBrakes(signed), keys)

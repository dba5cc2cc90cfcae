"""What the factory keeps, encrypted, for each wallet: enough to find its agent again."""

from typing import Literal

import msgspec

from corral.keys.owner import OwnerKeys
from corral.ledgers.interface import Found
from corral.model.errors import CorralError
from corral.model.life import Rhythm
from corral.owner.context import Owner
from corral.owner.records import Agent, Place, Site, Starter

_PURPOSE = "fleet-record"


class FleetRecord(msgspec.Struct, frozen=True, array_like=True):
    """An array, since every 32 bytes on chain cost gas. Later versions only add to its end."""

    version: Literal[1]
    wallet: str
    agent_id: bytes
    name: str
    daemon_key: bytes
    route: str
    signer: str
    first: str  # the network of the agent's first wallet; empty if that is this one
    rhythm: Rhythm
    place: Place | None
    starter: Starter | None

    @property
    def site(self) -> Site:
        return Site(self.daemon_key.hex(), self.route, self.signer, self.place)


def seal(keys: OwnerKeys, agent: Agent, wallet: str) -> bytes:
    identity, key = bytes.fromhex(agent.id), bytes.fromhex(agent.daemon_key)
    first = agent.wallets[0].network if agent.wallets else ""
    life = agent.info.signer, first, agent.rhythm, agent.place, agent.starter
    record = FleetRecord(1, wallet, identity, agent.name, key, agent.route, *life)
    return keys.seal(_PURPOSE, msgspec.msgpack.encode(record))


def unseal(keys: OwnerKeys, found: Found) -> FleetRecord | None:
    """None unless these words wrote it for this very wallet: a node cannot slip one in."""
    try:
        record = msgspec.msgpack.decode(keys.open(_PURPOSE, found.record), type=FleetRecord)
    except (CorralError, msgspec.DecodeError):
        return None
    return record if record.wallet == found.address else None


async def write(owner: Owner, agent_id: str) -> None:
    """The agent as this computer knows it, beside each of its wallets."""
    for wallet in owner.agent(agent_id).wallets:
        keys, custody = owner.keys.need_owner(), await owner.custody(wallet.network, signing=True)
        record = seal(keys, owner.agent(agent_id), wallet.address)
        await custody.write_record(keys, Found(wallet.address, wallet.factory, record))

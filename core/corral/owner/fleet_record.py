"""What the factory keeps, encrypted, for each wallet: enough to find its agent again."""

from typing import Literal

import msgspec

from corral.keys.owner import OwnerKeys
from corral.ledgers.interface import Found
from corral.model.errors import CorralError
from corral.owner.records import Agent

_PURPOSE = "fleet-record"


class FleetRecord(msgspec.Struct, frozen=True, array_like=True):
    """An array, since every 32 bytes on chain cost gas. Later versions only add to its end."""

    version: Literal[1]
    wallet: str
    agent_id: bytes
    name: str
    daemon_key: bytes
    route: str


def seal(keys: OwnerKeys, agent: Agent, wallet: str) -> bytes:
    identity, key = bytes.fromhex(agent.id), bytes.fromhex(agent.daemon_key)
    record = FleetRecord(1, wallet, identity, agent.name, key, agent.route)
    return keys.seal(_PURPOSE, msgspec.msgpack.encode(record))


def unseal(keys: OwnerKeys, found: Found) -> FleetRecord | None:
    """None unless these words wrote it for this very wallet: a node cannot slip one in."""
    try:
        record = msgspec.msgpack.decode(keys.open(_PURPOSE, found.record), type=FleetRecord)
    except (CorralError, msgspec.DecodeError):
        return None
    return record if record.wallet == found.address else None

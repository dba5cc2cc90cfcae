"""What listeners to the store hear."""

from msgspec import Struct

from corral.owner.records import Agent, Request, Settings
from corral.protocol.messages import Note


class AgentRemoved(Struct, frozen=True):
    id: str


class NetworksChanged(Struct, frozen=True):
    pass


class Noted(Struct, frozen=True):
    agent_id: str
    note: Note


class MemoryChanged(Struct, frozen=True):
    """An agent's checkpoints, their copies, its drill or its alert."""

    agent_id: str


class Touched(Struct, frozen=True):
    """Something in a feature's own tables."""

    topic: str


Change = (
    Agent | AgentRemoved | Request | Noted | Settings | NetworksChanged | MemoryChanged | Touched
)

"""Everything that the owner's side knows, in SQLite. Several processes may share it.

A feature with tables of its own needs no edit here: it declares `Tables`, reaches them through
`Store.tables`, and announces a change with `Store.touch`. `corral.owner.alarms` is an example.
"""

from corral.owner.store.agents import WATCH_LEASE
from corral.owner.store.base import Tables, gone_with_agent
from corral.owner.store.changes import (
    AgentRemoved,
    Change,
    MemoryChanged,
    NetworksChanged,
    Noted,
    Touched,
)
from corral.owner.store.checkpoints import Checkpoints
from corral.owner.store.notes import Notes
from corral.owner.store.requests import Requests

__all__ = [
    "WATCH_LEASE",
    "AgentRemoved",
    "Change",
    "MemoryChanged",
    "NetworksChanged",
    "Noted",
    "Store",
    "Tables",
    "Touched",
    "gone_with_agent",
]


class Store(Checkpoints, Notes, Requests):
    """Listeners hear of an agent before they hear of what belongs to it."""

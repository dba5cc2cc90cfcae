"""Changes that the owner has confirmed and that are not yet made. Quick to import.

Each is signed as it is placed and checked before it runs, so that writing to the store while
the vault is locked cannot loosen anything at the next unlock.
"""

import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct, json

from corral.owner.context import Owner
from corral.owner.policy.templates import Template
from corral.owner.store import Tables, gone_with_agent

TOPIC = "orders"
PURPOSE = b"corral/orders/1"
_TABLES = Tables(
    TOPIC,
    [
        [
            """CREATE TABLE orders (
                agent TEXT NOT NULL, slot TEXT NOT NULL, batch TEXT NOT NULL, body BLOB NOT NULL,
                signature BLOB NOT NULL, tries INTEGER NOT NULL, tried REAL NOT NULL,
                trouble TEXT NOT NULL, failed INTEGER NOT NULL, PRIMARY KEY (agent, slot))""",
            gone_with_agent("orders"),
        ]
    ],
)


class SetLimits(Struct, frozen=True, tag="limits"):
    template: Template
    network: str | None  # None: on each of the agent's
    shown: tuple[tuple[str, str, str], ...]  # what the owner saw would change, from what to what
    eras: dict[str, int]  # as in `Unfreeze`


class Unfreeze(Struct, frozen=True, tag="unfreeze"):
    eras: dict[str, int]  # by network: a later era means a freeze that the owner had not seen


class Upgrade(Struct, frozen=True, tag="upgrade"):
    pass


class SaveTags(Struct, frozen=True, tag="tags"):
    pass


Job = SetLimits | Unfreeze | Upgrade | SaveTags


class Order(Struct, frozen=True):
    agent_id: str
    batch: str
    placed: float
    job: Job

    @property
    def kind(self) -> str:
        return str(self.job.__struct_config__.tag)

    @property
    def slot(self) -> str:
        """A newer order takes the place of an agent's older one with the same slot."""
        if isinstance(job := self.job, SetLimits):
            symbols = [] if job.template.name else sorted(job.template.limits)
            return " ".join([self.kind, job.network or "*", *symbols])
        return self.kind


class Kept(NamedTuple):
    order: Order
    signature: bytes
    tries: int = 0
    tried: float = 0
    trouble: str = ""
    failed: bool = False  # it stays only to be read


_ORDER = json.Decoder(Order)
_THIS = "WHERE agent = ? AND slot = ? AND batch = ?"


def place(owner: Owner, batch: str, jobs: Mapping[str, Job]) -> list[Kept]:
    keys, now = owner.keys.need_owner(), time.time()
    placed = []
    with owner.store.writing():
        for order in (Order(agent_id, batch, now, job) for agent_id, job in jobs.items()):
            body = json.encode(order)
            placed.append(kept := Kept(order, keys.sign(PURPOSE + body)))
            values = order.agent_id, order.slot, batch, body, kept.signature
            _write(owner, "REPLACE INTO orders VALUES (?, ?, ?, ?, ?, 0, 0, '', 0)", *values)
    return placed


def everything(owner: Owner) -> list[Kept]:
    """Oldest first."""
    query = "SELECT body, signature, tries, tried, trouble, failed FROM orders ORDER BY rowid"
    rows = owner.store.tables(_TABLES).run(query)
    return [Kept(_ORDER.decode(body), *rest) for body, *rest in rows]


def stands(owner: Owner, order: Order) -> bool:
    """Whether it has been neither cancelled, replaced nor finished."""
    query = f"SELECT 1 FROM orders {_THIS} AND NOT failed"
    return bool(owner.store.tables(_TABLES).run(query, order.agent_id, order.slot, order.batch))


def note_try(owner: Owner, order: Order, trouble: str, *, failed: bool) -> None:
    statement = f"UPDATE orders SET tries = tries + 1, tried = ?, trouble = ?, failed = ? {_THIS}"
    _write(owner, statement, time.time(), trouble, failed, order.agent_id, order.slot, order.batch)


def drop(owner: Owner, order: Order) -> None:
    _write(owner, f"DELETE FROM orders {_THIS}", order.agent_id, order.slot, order.batch)


def drop_unfreezes(owner: Owner, agent_ids: Iterable[str]) -> None:
    where = "slot = 'unfreeze' AND agent IN (SELECT value FROM json_each(?))"
    _write(owner, f"DELETE FROM orders WHERE {where}", json.encode(list(agent_ids)).decode())


def _write(owner: Owner, statement: str, *values: object) -> None:
    with owner.store.writing():
        owner.store.tables(_TABLES).run(statement, *values)
        owner.store.touch(TOPIC)

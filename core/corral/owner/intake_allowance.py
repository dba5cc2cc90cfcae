"""How much history a daemon may add that no ledger bears out. Each report takes up disk for good.

A payment that the ledger confirms gives its share back, so only fees limit an agent that pays.
"""

import time

from msgspec import json

from corral.model.spends import Spend
from corral.owner.store import Store, Tables, gone_with_agent

A_DAY = 10_000  # reports of about 2 kB with their audit entries; a long one counts for more
_TABLES = Tables(
    "allowances",
    [
        [
            """CREATE TABLE allowances (
                agent TEXT PRIMARY KEY, used REAL NOT NULL, time REAL NOT NULL)""",
            gone_with_agent("allowances"),
        ]
    ],
)


def weight(spend: Spend) -> int:
    return 1 + len(json.encode(spend)) // 1024


def used(store: Store, agent_id: str) -> float:
    """It drains by `A_DAY` a day."""
    for reports, then in store.tables(_TABLES).run(
        "SELECT used, time FROM allowances WHERE agent = ?", agent_id
    ):
        return max(0.0, float(reports - A_DAY * max(0, time.time() - then) / 86400))
    return 0


def add(store: Store, agent_id: str, reports: float) -> None:
    """Inside `writing`. Below zero, it gives back."""
    values = agent_id, max(0, used(store, agent_id) + reports), time.time()
    store.tables(_TABLES).run("REPLACE INTO allowances VALUES (?, ?, ?)", *values)

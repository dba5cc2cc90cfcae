"""What reconciliation keeps: how far each wallet is read, and the outflows that still matter."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import json

from corral.database import Database
from corral.model.outflows import Outflow
from corral.owner.context import Owner
from corral.owner.store import Tables, gone_with_agent

TOPIC = "reconciliation"
_TABLES = Tables(
    TOPIC,
    [
        [
            """CREATE TABLE outflow_cursors (
                agent TEXT NOT NULL, network TEXT NOT NULL, start INTEGER NOT NULL,
                reached INTEGER NOT NULL, PRIMARY KEY (network, agent))""",
            """CREATE TABLE outflows (
                agent TEXT NOT NULL, network TEXT NOT NULL, key TEXT NOT NULL,
                block INTEGER NOT NULL, verdict TEXT NOT NULL, seen REAL NOT NULL,
                body BLOB NOT NULL, PRIMARY KEY (agent, network, key))""",
            "CREATE INDEX outflows_by_verdict ON outflows (verdict)",
            """CREATE TABLE expected_outflows (
                agent TEXT NOT NULL, network TEXT NOT NULL, asset TEXT NOT NULL,
                payee TEXT NOT NULL, amount TEXT)""",
            *map(gone_with_agent, ("outflow_cursors", "outflows", "expected_outflows")),
        ]
    ],
)


class Verdict(StrEnum):
    MATCHED = "matched"
    WAITING = "waiting"  # its daemon has yet to be asked, or to answer
    UNHEARD = "unheard"  # its daemon has not answered for too long; a report would still do
    UNREPORTED = "unreported"  # its daemon answered, and had no report of it
    FOREIGN = "foreign"  # on the owner's key, but not from this computer
    ELSEWHERE = "elsewhere"  # likewise, where another of the owner's computers or a Safe can act


ALARMING = Verdict.UNHEARD, Verdict.UNREPORTED, Verdict.FOREIGN
OWNERS = Verdict.FOREIGN, Verdict.ELSEWHERE


class Kept(NamedTuple):
    agent_id: str
    network: str
    verdict: Verdict
    seen: float  # when this computer first read it
    flow: Outflow


def database(owner: Owner) -> Database:
    return owner.store.tables(_TABLES)


def select(owner: Owner, where: str, *values: object) -> list[Kept]:
    rows = database(owner).run(
        f"SELECT agent, network, verdict, seen, body FROM outflows WHERE {where} "
        "ORDER BY seen, block",
        *values,
    )
    return [
        Kept(agent, network, Verdict(verdict), seen, json.decode(body, type=Outflow))
        for agent, network, verdict, seen, body in rows
    ]


def save(owner: Owner, kept: Kept) -> None:
    database(owner).run(
        "REPLACE INTO outflows VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(kept.agent_id, kept.network, kept.flow.key, kept.flow.block),
        *(kept.verdict, kept.seen, json.encode(kept.flow)),
    )


def drop(owner: Owner, kept: Kept) -> None:
    statement = "DELETE FROM outflows WHERE agent = ? AND network = ? AND key = ?"
    database(owner).run(statement, kept.agent_id, kept.network, kept.flow.key)


def expect(
    owner: Owner, agent_id: str, network: str, asset: str, to: str, amount: int | None
) -> None:
    """`amount` None is everything."""
    values = agent_id, network, asset, to, None if amount is None else str(amount)
    database(owner).run("INSERT INTO expected_outflows VALUES (?, ?, ?, ?, ?)", *values)


def use_expectation(owner: Owner, kept: Kept) -> bool:
    """Each accounts for one outflow."""
    rows = database(owner).run(
        "SELECT rowid, asset, payee FROM expected_outflows WHERE agent = ? AND network = ? "
        "AND (amount = ? OR amount IS NULL) ORDER BY amount IS NULL",
        *(kept.agent_id, kept.network, str(kept.flow.amount)),
    )
    for row, asset, to in rows:
        if kept.flow.goes(asset, to):
            database(owner).run("DELETE FROM expected_outflows WHERE rowid = ?", row)
            return True
    return False

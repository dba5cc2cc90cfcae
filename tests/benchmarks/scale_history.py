"""python scale_history.py HOME SPENDS: give the stored agents that many settled spends in all.

The store's own code writes one for each agent and day. SQL then copies those under new ids, with
their share of the sums and of the audit log, which takes a tenth of the time.
"""

import random
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from corral.model.spends import Entry, Outcome, Payment, Spend, State
from corral.owner.audit import chain
from corral.owner.records import Request
from corral.owner.store import Store

DAYS = 25
_MARK = "c0ffee00"  # ends each original's id; a copy has its number there


def _originals(store):
    chance, now, agents = random.Random(1), time.time(), store.agents()
    network = store.networks()[agents[0].wallets[0].network]
    payees = [f"0x{chance.getrandbits(128):040d}" for _ in range(2 * len(agents))]
    with store.writing():
        for day in range(DAYS, 0, -1):
            for agent in agents:
                payment = Payment(
                    id=chance.randbytes(28).hex() + _MARK,
                    network=network.name,
                    asset=network.asset("USDC").id,
                    amount=chance.randrange(10**4, 5 * 10**6),
                    to=chance.choice(payees),
                )
                created = now - 86400 * (day - chance.random())
                spend = Spend(
                    payment=payment,
                    state=State.SETTLED,
                    created=created,
                    deadline=created + 3600,
                    reason="An hour of a rented GPU",
                    tx="0x" + chance.randbytes(32).hex(),
                )
                paid = Entry(Outcome.PAID, 1)
                store.save_request(
                    Request(agent_id=agent.id, reported=spend, entry=paid, final=True)
                )
    return DAYS * len(agents)


def _copy_requests(file, marks):
    renamed = {
        "id": f"replace(id, '{_MARK}', ?1)",
        "body": f"CAST(replace(body, '{_MARK}', ?1) AS BLOB)",
    }
    names = [row[1] for row in file.execute("PRAGMA table_info(requests)")]
    columns = ", ".join(renamed.get(name, name) for name in names)
    file.execute("CREATE TEMP TABLE originals AS SELECT * FROM requests")
    for mark in marks:
        file.execute(f"INSERT INTO requests SELECT {columns} FROM originals", [mark])
    sums = ("count", "part0", "part1", "part2", "part3")
    file.execute("UPDATE spent SET " + ", ".join(f"{n} = {n} * {len(marks) + 1}" for n in sums))


def _copy_entries(file, marks):
    originals = file.execute("SELECT * FROM audit ORDER BY number").fetchall()

    def copies():
        number, head = originals[-1][0], originals[-1][-1]
        for mark in marks:
            for _, *same, details, _ in originals:
                number += 1
                entry = chain.Entry(number, *same, details.replace(_MARK, mark))
                head = entry.digest(head)
                yield *entry[:-1], head

    file.executemany(f"INSERT INTO audit VALUES (?{', ?' * 11})", copies())


def main(home, spends):
    with closing(Store(home)) as store:
        marks = [f"{number:08x}" for number in range(spends // _originals(store) - 1)]
    with closing(sqlite3.connect(store.path, isolation_level=None)) as file:
        for setting in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -400000"):
            file.execute(f"PRAGMA {setting}")
        file.execute("BEGIN")
        indexes = file.execute(
            "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
        ).fetchall()
        for name, _ in indexes:
            file.execute(f"DROP INDEX {name}")
        _copy_requests(file, marks)
        _copy_entries(file, marks)
        for _, statement in indexes:
            file.execute(statement)
        file.execute("COMMIT")
        file.execute("PRAGMA journal_mode = WAL")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))

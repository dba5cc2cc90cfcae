"""Signed transactions, kept from before they are sent until they are final."""

from pathlib import Path

import msgspec
from msgspec import Struct

from corral.database import Database
from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.fees import Price

_MIGRATIONS = [
    ["CREATE TABLE sendings (label TEXT PRIMARY KEY, nonce INTEGER UNIQUE, body BLOB NOT NULL)"]
]


class Attempt(Struct, frozen=True):
    raw: str
    hash: str
    price: Price
    void: bool = False  # does nothing but use the nonce up


class Mined(Struct, frozen=True):
    tx: str | None  # None: the nonce went to a transaction that is not ours
    ok: bool
    block: int
    block_hash: str = ""


class Sending(Struct):
    """One intention on one nonce, for good. Each attempt differs only in its fees."""

    label: str
    nonce: int
    transaction: Transaction
    gas: int
    ceiling: int
    attempts: list[Attempt]
    accepted: bool = False  # a node is known to have the last attempt
    refusal: str = ""  # why a node will certainly not take the last attempt
    void: bool = False  # given up on: each attempt from now on is a void one
    capped: bool = False  # stuck, with its fees at the ceiling
    mined: Mined | None = None
    final: bool = False

    @property
    def cost(self) -> int:
        return self.gas * self.attempts[-1].price.most + self.transaction.value


class Outbox:
    """One key's sendings on one chain. Only one process at a time may have it open."""

    def __init__(self, home: Path, chain_id: int, sender: str) -> None:
        self._database = Database(home / "outbox" / f"{chain_id}-{sender}.db", _MIGRATIONS)
        rows = self._database.run("SELECT body FROM sendings ORDER BY nonce")
        sendings = (msgspec.json.decode(body, type=Sending) for (body,) in rows)
        self.sendings = {sending.label: sending for sending in sendings}  # in nonce order

    def save(self, sending: Sending, *, durable: bool) -> None:
        with self._database.transaction(durable=durable):
            self._database.run(
                "INSERT INTO sendings VALUES (?, ?, ?) "
                "ON CONFLICT (label) DO UPDATE SET body = excluded.body",
                sending.label,
                sending.nonce,
                msgspec.json.encode(sending),
            )
        self.sendings[sending.label] = sending

    def drop(self, label: str) -> None:
        if self.sendings.pop(label, None):
            with self._database.transaction(durable=False):
                self._database.run("DELETE FROM sendings WHERE label = ?", label)

    def close(self) -> None:
        self._database.close()

"""The chain of ledgers, its clock and its history. Nothing is kept on disk."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace

from corral.ledgers.xahau import codec, ids
from corral.ledgers.xahau.addresses import ZERO_ACCOUNT
from corral.ledgers.xahau.clock import EPOCH
from corral.sandbox.xahau.engine import NETWORK_ID, Run
from corral.sandbox.xahau.view import Json, Ledger, Result, Unsupported, View

# The account that holds all XAH on a standalone node. Its seed is public knowledge.
GENESIS = "rHb9CJAWyB4rj91VRWn96DkukG4bwdtyTh"
GENESIS_SEED = "snoPBrXtMeMyMHUVTgbuqAfg1SUTb"
FIRST_LEDGER = 2
_KEPT_STATES = 256
_MAX_HELD = 1000


@dataclass
class Record:
    tx: Json
    hash: str
    ledger: Ledger | None = None  # None: seen, but not applied
    meta: Json | None = None
    parties: frozenset[str] = frozenset()

    @property
    def validated(self) -> bool:
        return bool(self.ledger and self.ledger.hash)

    @property
    def place(self) -> tuple[int, int]:
        assert self.ledger and self.meta
        return self.ledger.index, self.meta["TransactionIndex"]

    def to_json(self) -> Json:
        fields = self.tx | {"hash": self.hash}
        if not self.ledger or not self.validated:
            return fields
        index, position = self.place
        ctid = f"C{index:07X}{position:04X}{NETWORK_ID:04X}"
        date = self.ledger.time
        return fields | {"ctid": ctid, "date": date, "inLedger": index, "ledger_index": index}


class Node:
    def __init__(self) -> None:
        self.url = ""
        self.records: dict[str, Record] = {}
        self.history: list[Record] = []
        self.ledgers: dict[int, Ledger] = {}
        self.open = Ledger(FIRST_LEDGER, "0" * 64, 0, {})
        self._held: dict[str, Json] = {}  # early: they wait for the sequence before theirs
        self._ahead = self._position = 0
        view = View(self.open)
        view.open_account(GENESIS)
        view.set(GENESIS, Balance=str(codec.MAX_DROPS), Sequence=1)
        self.open.entries = {index: view.get(index) for index in view.changes}
        self.close()

    @property
    def validated(self) -> Ledger:
        return self.ledgers[self.open.index - 1]

    def advance(self, seconds: int) -> None:
        """Move the clock on and close a ledger, since Hooks see the last ledger's time."""
        self._ahead = max(self._ahead, self.open.parent_time + EPOCH - int(time.time())) + seconds
        self.close()

    def close(self) -> None:
        closed = self.open
        closed.time = max(int(time.time()) + self._ahead - EPOCH, closed.parent_time + 1)
        last = self.history[-1].hash if self.history else ""
        closed.hash = ids.to_hex(
            ids.sha512_half(f"{closed.parent_hash}{closed.time}{last}".encode())
        )
        self.ledgers[closed.index] = closed
        if old := self.ledgers.pop(closed.index - _KEPT_STATES, None):
            old.entries = {}
        self.open = replace(
            closed,
            index=closed.index + 1,
            parent_hash=closed.hash,
            parent_time=closed.time,
            entries=dict(closed.entries),
            hash="",
        )
        self._position = 0
        self._land_emitted()
        self._retry_held()

    def submit(self, tx: Json, tx_hash: str) -> Result | None:
        """Why it was not applied, if it was not."""
        try:
            self._apply(tx, tx_hash)
        except Result as refusal:
            self.records.setdefault(tx_hash, Record(tx, tx_hash))
            if refusal.args[0] == "terPRE_SEQ" and len(self._held) < _MAX_HELD:
                self._held[tx_hash] = tx
            return refusal
        self._retry_held()
        return None

    def _find(self, tx_hash: str) -> Json | None:
        return self.records[tx_hash].tx if tx_hash in self.records else None

    def _apply(self, tx: Json, tx_hash: str, *, lapsed: bool = False) -> None:
        run = Run(self.open, tx, tx_hash, self._position, self._find)
        record = Record(tx, tx_hash, self.open, *(run.lapse() if lapsed else run.apply()))
        self.records[tx_hash] = record
        self.history.append(record)
        self._position += 1

    def _retry_held(self) -> None:
        for tx_hash, tx in sorted(self._held.items(), key=lambda held: held[1]["Sequence"]):
            del self._held[tx_hash]
            try:
                self._apply(tx, tx_hash)
            except Result as refusal:
                if refusal.args[0] == "terPRE_SEQ":
                    self._held[tx_hash] = tx

    def _land_emitted(self) -> None:
        now, faults = self.open.index, []
        waiting = [(i, e["EmittedTxn"]) for i, e in self.open.entries.items() if "EmittedTxn" in e]
        for index, tx in sorted(waiting):  # by hash: on a network their order is arbitrary too
            tx_hash = ids.transaction_hash(codec.encode(tx))
            try:
                if tx["LastLedgerSequence"] < now:
                    self._lapse(tx, tx_hash)
                elif tx["FirstLedgerSequence"] <= now:
                    with suppress(Result):  # it is tried again until it lapses
                        self._apply(tx, tx_hash)
            except Unsupported as fault:
                del self.open.entries[index]
                faults.append(fault)
        if faults:
            raise faults[0]

    def _lapse(self, emitted: Json, emitted_hash: str) -> None:
        tx = {
            "TransactionType": "EmitFailure",
            "Account": ZERO_ACCOUNT,
            "Fee": "0",
            "Sequence": 0,
            "SigningPubKey": "",
            "LedgerSequence": self.open.index,
            "TransactionHash": emitted_hash,
            "EmitDetails": emitted["EmitDetails"],
        }
        self._apply(tx, ids.transaction_hash(codec.encode(tx)), lapsed=True)

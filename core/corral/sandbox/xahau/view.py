"""A ledger's entries, and the changes that one transaction makes to them.

An entry is the JSON that a node gives, and is replaced, never altered, so that ledgers can share
it. Keys that start with `_` stand in for the node's directories and never leave the stand-in.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntFlag
from typing import Any

from corral.ledgers.xahau import ids
from corral.ledgers.xahau.codec import fields_of

Json = dict[str, Any]
BASE_FEE = 10
BASE_RESERVE = 1_000_000
OWNER_RESERVE = 200_000
_UNTHREADED = {"HookState", "EmittedTxn"}
_PARTIES = ("Account", "Owner", "Issuer", "Destination", "RegularKey", "Authorize")


class Result(Exception):
    """A transaction ends with this result, which is not success."""


class Unsupported(Exception):
    """A real node can do this and the stand-in cannot. It says so, and changes nothing."""


def need(condition: object, result: str) -> None:
    if not condition:
        raise Result(result)


class Root(IntFlag):
    """An account's flags, under the names that `account_info` gives them."""

    passwordSpent = 1 << 16
    requireDestinationTag = 1 << 17
    requireAuthorization = 1 << 18
    disallowIncomingXRP = 1 << 19
    disableMasterKey = 1 << 20
    noFreeze = 1 << 21
    globalFreeze = 1 << 22
    defaultRipple = 1 << 23
    depositAuth = 1 << 24
    tshCollect = 1 << 25
    disallowIncomingNFTokenOffer = 1 << 26
    disallowIncomingCheck = 1 << 27
    disallowIncomingPayChan = 1 << 28
    disallowIncomingTrustline = 1 << 29
    disallowIncomingRemit = 1 << 31


@dataclass
class Ledger:
    index: int
    parent_hash: str
    parent_time: int
    entries: dict[str, Json]
    hash: str = ""  # empty while it is open
    time: int = 0


class View:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.changes: dict[str, Json | None] = {}

    def get(self, index: str, kind: str | None = None) -> Json:
        """Empty where there is no such entry."""
        entry = self.changes.get(index, self.ledger.entries.get(index)) or {}
        return entry if kind in (None, entry.get("LedgerEntryType")) else {}

    def create(self, index: str, kind: str, **fields: Any) -> None:
        self.changes[index] = {"LedgerEntryType": kind, "Flags": 0}
        self.update(index, **fields)

    def update(self, index: str, **fields: Any) -> None:
        """None removes a field."""
        merged = self.get(index) | fields
        self.changes[index] = {name: value for name, value in merged.items() if value is not None}

    def erase(self, index: str) -> None:
        self.changes[index] = None

    def give(self, owner: str, index: str, kind: str, **fields: Any) -> None:
        """Create an entry that takes one reserve of its owner's."""
        self.create(index, kind, **{"OwnerNode": "0", "_owners": (owner,), **fields})
        self.count(owner, 1)

    def take(self, index: str) -> None:
        self.count(self.get(index)["_owners"][0], -1)
        self.erase(index)

    def where(self, key: str, value: object) -> Iterator[str]:
        """The entries whose `_owners` or `_namespaces` hold `value`."""
        indexes = self.ledger.entries | self.changes
        return (index for index, entry in indexes.items() if entry and value in entry.get(key, ()))

    def account(self, address: str) -> Json:
        return self.get(ids.account_root_id(address))

    def set(self, address: str, **fields: Any) -> None:
        self.update(ids.account_root_id(address), **fields)

    def open_account(self, address: str) -> None:
        fields = {"Account": address, "Balance": "0", "Sequence": self.ledger.index}
        self.create(ids.account_root_id(address), "AccountRoot", OwnerCount=0, **fields)

    def has(self, address: str, flag: Root) -> bool:
        return bool(self.account(address).get("Flags", 0) & flag)

    def flag(self, address: str, flag: int, on: bool = True) -> None:
        flags = self.account(address)["Flags"]
        self.set(address, Flags=flags | int(flag) if on else flags & ~int(flag))

    def balance(self, address: str) -> int:
        return int(self.account(address)["Balance"])

    def credit(self, address: str, drops: int) -> None:
        self.set(address, Balance=str(self.balance(address) + drops))

    def count(self, address: str, more: int) -> None:
        self.set(address, OwnerCount=self.account(address)["OwnerCount"] + more)

    def reserve(self, address: str, more: int = 0) -> int:
        return BASE_RESERVE + OWNER_RESERVE * (int(self.account(address)["OwnerCount"]) + more)

    def affected(self) -> list[Json]:
        """The changes, as a transaction's metadata lists them."""
        nodes = []
        for index, after in sorted(self.changes.items()):
            before = self.ledger.entries.get(index)
            if before == after:
                continue
            fields = fields_of(after or before or {})
            node = {"LedgerEntryType": fields.pop("LedgerEntryType"), "LedgerIndex": index}
            if not before:
                new = {name: value for name, value in fields.items() if value not in (0, "0", [])}
                nodes.append({"CreatedNode": node | {"NewFields": new}})
            elif not after:
                nodes.append({"DeletedNode": node | {"FinalFields": fields}})
            else:
                for name in before.keys() & {"PreviousTxnID", "PreviousTxnLgrSeq"}:
                    node[name] = before[name]
                    fields.pop(name, None)
                was = {k: v for k, v in fields_of(before).items() if k not in node}
                previous = {name: value for name, value in was.items() if after.get(name) != value}
                node |= {"FinalFields": fields, "PreviousFields": previous}
                nodes.append({"ModifiedNode": node})
        return nodes

    def commit(self, tx_hash: str) -> frozenset[str]:
        """Write the changes to the ledger, and name the accounts whose history they are in."""
        parties, entries = [], self.ledger.entries
        for index, after in self.changes.items():
            if (before := entries.get(index)) == after:
                continue
            entry = after or before or {}
            parties += [entry[name] for name in _PARTIES if name in entry]
            parties += [*entry.get("_owners", ()), *(before or {}).get("_owners", ())]
            if after is None:
                del entries[index]
            elif after["LedgerEntryType"] in _UNTHREADED:
                entries[index] = after
            else:
                thread = {"PreviousTxnID": tx_hash, "PreviousTxnLgrSeq": self.ledger.index}
                entries[index] = after | thread
        return frozenset(parties)

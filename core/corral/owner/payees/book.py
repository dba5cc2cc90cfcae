"""The address book in the store. An entry counts only while the owner's signature covers it.

Entries are signed in lots, as a list of their hashes, so that a large book is quick to sign and
to check. Checking takes only the owner's public key, which this device's certificate names.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import json

from corral.database import Database
from corral.model.addresses import address_ends
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.model.tags import folded
from corral.model.text import quoted
from corral.owner import stamps
from corral.owner.context import Owner
from corral.owner.payees.entries import Entry, address_key, is_address, shape, straightened
from corral.owner.store import Tables

TOPIC = "payees"
_PURPOSE = b"corral/payees/1"
_LOT = 128
_HASH = 32
_TABLES = Tables(
    TOPIC,
    [
        [
            """CREATE TABLE book (
                key TEXT PRIMARY KEY, shape TEXT NOT NULL, place TEXT NOT NULL, ends TEXT NOT NULL,
                name TEXT NOT NULL, address TEXT NOT NULL, tag INTEGER, tags TEXT NOT NULL,
                lot INTEGER NOT NULL) STRICT, WITHOUT ROWID""",
            "CREATE UNIQUE INDEX book_shape ON book (shape)",
            "CREATE UNIQUE INDEX book_place ON book (place, ifnull(tag, -1))",
            "CREATE INDEX book_ends ON book (ends)",
            """CREATE TABLE book_lots (
                id INTEGER PRIMARY KEY AUTOINCREMENT, hashes BLOB NOT NULL,
                signature BLOB NOT NULL) STRICT""",
        ]
    ],
)


class Stored(NamedTuple):
    entry: Entry
    signed: bool


class Lot(NamedTuple):
    hashes: bytes
    signature: bytes
    entries: list[Entry]


def _hash(entry: Entry) -> bytes:
    return hashlib.sha256(json.encode(entry)).digest()


@lru_cache(64)
def _vouched(authority: bytes, hashes: bytes, signature: bytes) -> frozenset[bytes]:
    from corral.keys.device import verify

    if not verify(authority, _PURPOSE + hashes, signature):
        return frozenset()
    return frozenset(hashes[at : at + _HASH] for at in range(0, len(hashes), _HASH))


class Book:
    """For one piece of work. Before any key is at hand, no entry reads as signed."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._database: Database = owner.store.tables(_TABLES)
        self._lots: dict[int, frozenset[bytes]] = {}

    def _authority(self) -> bytes:
        if "keys" not in vars(self._owner):  # the window's first frame imports none of them
            return b""
        from corral.keys.device import read_certificate

        keys = self._owner.keys
        if keys.owner:
            return keys.owner.authority_public
        return read_certificate(keys.device.certificate).authority if keys.device else b""

    def _lot(self, lot: int) -> frozenset[bytes]:
        if lot not in self._lots:
            rows = self._database.run("SELECT hashes, signature FROM book_lots WHERE id = ?", lot)
            authority = self._authority()
            self._lots[lot] = _vouched(authority, *rows[0]) if rows and authority else frozenset()
        return self._lots[lot]

    def _stored(self, where: str, *values: object) -> list[Stored]:
        query = f"SELECT name, address, tag, tags, lot FROM book {where}"
        found = []
        for name, address, tag, tags, lot in self._database.run(query, *values):
            entry = Entry(name, address, tag, tuple(tags.split(",")) if tags else ())
            found.append(Stored(entry, _hash(entry) in self._lot(lot)))
        return found

    def _signed(self, where: str, *values: object) -> list[Entry]:
        return [entry for entry, signed in self._stored(where, *values) if signed]

    # The columns that are searched are not signed, so each answer is checked against its question.

    def named(self, name: str) -> Entry | None:
        found = self._signed("WHERE key = ?", key := folded(name))
        return next((each for each in found if folded(each.name) == key), None)

    def shaped(self, name: str) -> Entry | None:
        """The entry whose name could pass for this one."""
        return next(iter(self._signed("WHERE shape = ?", shape(name))), None)

    def at(self, address: str, tag: int | None = None) -> Entry | None:
        place = address_key(address), tag
        found = self._signed("WHERE place = ?1 AND ifnull(tag, -1) = ifnull(?2, -1)", *place)
        return next((each for each in found if each.place == place), None)

    def any_at(self, address: str) -> Entry | None:
        """With whatever destination tag."""
        found = self._signed("WHERE place = ? LIMIT 8", key := address_key(address))
        return next((each for each in found if each.place[0] == key), None)

    def resembling(self, address: str) -> list[Entry]:
        """Some entries at other addresses that start and end like this one."""
        key, ends = address_key(address), address_ends(address)
        found = self._signed("WHERE ends = ? AND place != ? LIMIT 8", ends, key)
        return [e for e in found if address_ends(e.address) == ends and e.place[0] != key]

    def name_at(self, address: str, tag: int | None = None) -> str:
        return entry.name if (entry := self.at(address, tag)) else ""

    def mentions(self, addresses: Collection[str]) -> bool:
        """Whether keys would be of any use in naming these."""
        query = "SELECT 1 FROM book WHERE place IN (SELECT value FROM json_each(?)) LIMIT 1"
        return bool(self._database.run(query, json.encode([*map(address_key, addresses)]).decode()))

    def search(
        self, words: str = "", tag: str = "", *, after: str = "", limit: int = -1
    ) -> list[Stored]:
        """By name, from the one after `after`. Each word is looked for in all but the numbers."""
        tests, values = ["key > ?"], [folded(after)]
        for word in folded(words).split()[:12]:
            tests.append("instr(key || ' ' || lower(place) || ' ' || tags, ?)")
            values.append(word.removeprefix("#"))
        if tag := folded(tag).lstrip("# "):
            tests.append("instr(',' || tags || ',', ?)")
            values.append(f",{tag},")
        return self._stored(f"WHERE {' AND '.join(tests)} ORDER BY key LIMIT ?", *values, limit)

    def holds(self, name: str) -> bool:
        """Signed or not."""
        return bool(self._database.run("SELECT 1 FROM book WHERE key = ?", folded(name)))

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM book"))

    @property
    def revision(self) -> int:
        return self._owner.store.fact("payees/revision", int, 0)

    def write(self, gone: Collection[str], new: Sequence[Entry]) -> None:
        """Drop the entries of these names and sign the new ones, all or none."""
        store, keys, run = self._owner.store, self._owner.keys.need_owner(), self._database.run
        with store.writing():
            thinned: dict[int, frozenset[bytes]] = {}
            for key in map(folded, gone):
                for entry, _ in self._stored("WHERE key = ?", key):
                    lot = self._database.value("DELETE FROM book WHERE key = ? RETURNING lot", key)
                    thinned[lot] = thinned.get(lot, self._lot(lot)) - {_hash(entry)}
            # Signed anew, or putting a dropped row back would make it the owner's word again.
            for lot, left in thinned.items():
                run("DELETE FROM book_lots WHERE id = ?", lot)
                if hashes := b"".join(left):
                    signature = keys.sign(_PURPOSE + hashes)
                    run("INSERT INTO book_lots VALUES (?, ?, ?)", lot, hashes, signature)
            for start in range(0, len(new), _LOT):
                hashes = b"".join(map(_hash, entries := new[start : start + _LOT]))
                self._insert(Lot(hashes, keys.sign(_PURPOSE + hashes), [*entries]))
            stamps.mark(self._owner, "payee", map(folded, {*gone, *(each.name for each in new)}))
            self._changed()

    def _insert(self, lot: Lot) -> None:
        query = "INSERT INTO book_lots VALUES (NULL, ?, ?) RETURNING id"
        number = self._database.value(query, lot.hashes, lot.signature)
        for each in lot.entries:  # a row that is in the way gives way
            self._database.run(
                "REPLACE INTO book VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(folded(each.name), shape(each.name), each.place[0]),
                *(address_ends(each.address), each.name, each.address),
                *(each.destination_tag, ",".join(each.tags), number),
            )

    def lots(self) -> list[Lot]:
        """All that is signed, with its signatures, for another computer."""
        entries = self._signed("ORDER BY key")
        numbers = dict(self._database.run("SELECT name, lot FROM book"))
        query = "SELECT id, hashes, signature FROM book_lots ORDER BY id"
        lots = {row[0]: Lot(row[1], row[2], []) for row in self._database.run(query)}
        for entry in entries:
            lots[numbers[entry.name]].entries.append(entry)
        return [lot for lot in lots.values() if lot.entries]

    def merge(self, lots: Sequence[Lot], theirs: Mapping[str, int], later: Collection[str]) -> None:
        """Take in another computer's `lots`, which needs no keys.

        `theirs` says when it changed each name, and `later` where that is news here.
        """
        changed, run = stamps.read(self._owner, "payee"), self._database.run

        def wanted(entry: Entry) -> bool:
            when = theirs.get(key := folded(entry.name), 0)
            rivals = self.named(entry.name), self.at(*entry.place), self.shaped(entry.name)
            newer = any(changed.get(folded(each.name), 0) >= when for each in rivals if each)
            return when == changed.get(key) and not newer

        with self._owner.store.writing():
            for key in later:
                run("DELETE FROM book WHERE key = ?", key)
            news = [lot._replace(entries=[*filter(wanted, lot.entries)]) for lot in lots]
            for lot in (news := [each for each in news if each.entries]):
                self._insert(lot)
            run("DELETE FROM book_lots WHERE id NOT IN (SELECT lot FROM book)")
            if later or news:
                self._changed()

    def hand_over(self, former: bytes) -> None:
        """Sign anew what the words with this authority signed."""
        keys, run = self._owner.keys.need_owner(), self._database.run
        with self._owner.store.writing():
            for lot, hashes, signature in run("SELECT id, hashes, signature FROM book_lots"):
                if _vouched(former, hashes, signature):
                    anew = keys.sign(_PURPOSE + hashes)
                    run("UPDATE book_lots SET signature = ? WHERE id = ?", anew, lot)
            self._changed()

    def _changed(self) -> None:
        self._lots.clear()
        self._owner.store.save_fact("payees/revision", self.revision + 1)
        self._owner.store.touch(TOPIC)


def need(owner: Owner, name: str) -> Entry:
    owner.keys.need_device()
    book = Book(owner)
    if entry := book.named(straightened(name)):
        return entry
    if book.holds(name):
        raise CorralError(
            "unsigned_payee",
            f"The entry {quoted(name)} does not carry your signature, so it was not used. Remove "
            "it, and save the payee again from a source that you trust.",
        )
    near = [entry.name for entry, signed in book.search(name, limit=3) if signed]
    hint = f"Did you mean {' or '.join(map(quoted, near))}?" if near and name.strip() else ""
    # Not quoted back: a key is the likeliest wrong thing to be pasted for an address.
    raise CorralError(
        "unknown_payee", f"No payee has that name. {hint or '`corral payees list` shows them.'}"
    )


def resolve(owner: Owner, network: Network, text: str, tag: int | None) -> tuple[str, int | None]:
    """A payee's name becomes its address and destination tag. An address is left to its ledger."""
    typed = text.strip()
    meant_as_address = len(typed) > 24 and (typed[:2].lower() == "0x" or " " not in typed)
    if is_address(typed) or (meant_as_address and not Book(owner).holds(typed)):
        return typed, tag
    entry = need(owner, typed)
    if not network.has_form(entry.address):
        raise CorralError(
            "wrong_ledger",
            f"{entry.name} has {'an EVM' if entry.on_evm else 'a Xahau'} address, which cannot be "
            f"paid on {network.label}. Choose another payee or network.",
        )
    if tag is not None and entry.destination_tag not in (None, tag):
        raise CorralError(
            "tag_conflict",
            f"{entry.name} has the destination tag {entry.destination_tag}, but {tag} was given "
            "too. Leave it out, or type the address.",
        )
    return entry.address, entry.destination_tag if tag is None else tag

"""Each name's keys as first seen. Other keys wait until someone accepts them."""

from collections.abc import Callable

from msgspec import Struct

from corral.hermes.archive import Archive, Notice
from corral.hermes.identity import Card, Identity, fingerprint
from corral.hermes.wire import Rejected
from corral.model.errors import CorralError
from corral.model.text import quoted


class KeyChange(Struct, frozen=True):
    pinned: Card
    offered: Card


class KeyChanged(CorralError):
    def __init__(self, name: str) -> None:
        super().__init__(
            "key_changed",
            f"{quoted(name)} has other keys in ENS than before. Find out why, then accept them.",
        )


class Pins:
    def __init__(self, archive: Archive, me: Identity, tell: Callable[[Notice], None]) -> None:
        self._archive = archive
        self._me = me
        self._tell = tell
        self.accept(me.card)

    def _cards(self, name: str, *states: str) -> list[Card]:
        rows = self._archive.run("SELECT addr, pubkey, state FROM cards WHERE name = ?", name)
        return [Card(name, addr, pubkey) for addr, pubkey, state in rows if state in states]

    def _save(self, card: Card, state: str, since: int = 0) -> None:
        self._archive.run(
            "INSERT OR REPLACE INTO cards VALUES (?, ?, ?, ?, ?, ?)",
            *(card.name, card.addr, card.pubkey, fingerprint(card.pubkey), state, since),
        )

    def pinned(self, name: str) -> Card | None:
        return next(iter(self._cards(name, "pinned")), None)

    def trusted(self, name: str) -> list[Card]:
        """Now or at any time before."""
        return self._cards(name, "pinned", "former")

    def changes(self) -> list[KeyChange]:
        rows = self._archive.run("SELECT name, addr, pubkey FROM cards WHERE state = 'offered'")
        return [KeyChange(pin, Card(*row)) for row in rows if (pin := self.pinned(row[0]))]

    def knows(self, address: str) -> bool:
        query = "SELECT 1 FROM cards WHERE addr = ? AND state = 'pinned'"
        return bool(self._archive.value(query, address))

    def _check_unshared(self, card: Card) -> None:
        """Anyone can list any key in ENS, to pass another's boxes off as their own."""
        query = "SELECT 1 FROM cards WHERE fingerprint = ? AND name != ? AND state != 'offered'"
        ours = card.name != self._me.name and self._me.owns(card.pubkey)
        if ours or self._archive.value(query, fingerprint(card.pubkey), card.name):
            raise Rejected("wrong_key")

    def check(self, card: Card, block: int) -> None:
        """`card` is what ENS says at `block`, the newest. A name that is new gets pinned."""
        pin, offered = self.pinned(card.name), self._cards(card.name, "offered")
        if card == pin and not offered:
            return
        self._check_unshared(card)
        with self._archive.transaction():
            self._archive.run("DELETE FROM cards WHERE name = ? AND state = 'offered'", card.name)
            if card != pin:
                self._save(card, "offered" if pin else "pinned", block)
        if pin and card != pin:
            if card not in offered:
                self._tell(Notice("key", card.name))
            raise KeyChanged(card.name)

    def check_former(self, card: Card, block: int) -> None:
        """`card` is what ENS said at `block`. It counts if that was before we knew the name."""
        if card in self.trusted(card.name):
            return
        query = "SELECT max(since) FROM cards WHERE name = ? AND state != 'offered'"
        since = self._archive.value(query, card.name)
        if card.name != self._me.name and block >= (since or 0):
            raise Rejected("wrong_key")
        self._check_unshared(card)
        self._save(card, "former")

    def add_former(self, card: Card) -> None:
        """For keys that the name is known to have had. They count only for posts of their time."""
        if card not in self.trusted(card.name):
            self._save(card, "former")

    def accept(self, card: Card) -> None:
        """Pin exactly this card. Any other name that was pinned to its key loses that pin."""
        if card.name != self._me.name and self._me.owns(card.pubkey):
            raise Rejected("wrong_key")
        run = self._archive.run
        with self._archive.transaction():
            run(
                "DELETE FROM cards WHERE (name = ?1 AND state = 'offered')"
                " OR (name != ?1 AND fingerprint = ?2)",
                *(card.name, fingerprint(card.pubkey)),
            )
            since = self._archive.value("SELECT max(since) FROM cards WHERE name = ?", card.name)
            run("UPDATE cards SET state = 'former' WHERE name = ?", card.name)
            self._save(card, "pinned", since or 0)

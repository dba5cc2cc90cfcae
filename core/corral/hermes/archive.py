"""A mailbox's file: what was verified, what waits, and whom it trusts.

It holds opened mail but no key: a biome's keys stay wrapped inside its documents.
"""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from corral.database import Database
from corral.keys import box
from corral.model.errors import CorralError

_MIGRATIONS = [
    [
        "CREATE TABLE messages (seq INTEGER PRIMARY KEY AUTOINCREMENT, root TEXT NOT NULL, sender"
        " TEXT NOT NULL, nonce BLOB, peer TEXT NOT NULL, thread TEXT, ts INTEGER NOT NULL, body"
        " BLOB NOT NULL, UNIQUE (sender, nonce), UNIQUE (root, sender))",
        "CREATE INDEX conversations ON messages (peer, seq)",
        "CREATE TABLE cards (name TEXT, addr TEXT, pubkey BLOB, fingerprint BLOB NOT NULL, state"
        " TEXT NOT NULL, since INTEGER NOT NULL, PRIMARY KEY (name, addr, pubkey))",
        "CREATE INDEX fingerprints ON cards (fingerprint)",
        "CREATE TABLE editions (name TEXT, version INTEGER, root TEXT NOT NULL, blob BLOB NOT NULL,"
        " PRIMARY KEY (name, version))",
        "CREATE TABLE cursors (name TEXT PRIMARY KEY, block INTEGER NOT NULL)",
        "CREATE TABLE posts (name TEXT, tx TEXT, root TEXT, block INTEGER NOT NULL, state TEXT NOT"
        " NULL, body BLOB NOT NULL, PRIMARY KEY (name, tx, root))",
        "CREATE TABLE heads (peer TEXT, thread TEXT, root TEXT, PRIMARY KEY (peer, thread))",
        "CREATE TABLE dropped (reason TEXT PRIMARY KEY, count INTEGER NOT NULL)",
    ]
]


class Message(Struct, frozen=True, kw_only=True):
    """The sender is verified. The text is still a stranger's, and never an approval."""

    seq: int = 0  # rises as messages are stored
    root: str
    sender: str
    peer: str  # the other agent, or the biome
    text: str
    ts: int
    outgoing: bool = False
    biome_version: int | None = None  # None for a direct message; 0 where history does not say
    thread: str | None = None
    reply_to: str | None = None
    context: str | None = None
    history: str | None = None
    recalled: bool = False  # from a history chain or from our own old posts, and so not news


class Thread(Struct, frozen=True):
    peer: str
    thread: str | None
    count: int
    last: Message


class Notice(Struct, frozen=True):
    """`biome`: it has a new version. `animus`: that may have changed. `key`: one awaits a yes."""

    kind: Literal["biome", "animus", "key"]
    name: str


class Archive(Database):
    def __init__(self, path: Path, key: bytes | None = None) -> None:
        """`key` seals each message. Who wrote to whom and when is public anyway."""
        super().__init__(path, _MIGRATIONS)
        self._key = key

    def _message(self, seq: int, body: bytes) -> Message:
        if (plain := box.unseal(self._key, body) if self._key else body) is None:
            raise CorralError(
                "storage", f"{self._path} is damaged. Move it away, and mail is fetched again."
            )
        return msgspec.structs.replace(msgspec.json.decode(plain, type=Message), seq=seq)

    def reseal(self, former_key: bytes) -> None:
        """Put what that key sealed under this archive's."""
        assert self._key
        with self.transaction():
            for seq, body in self.run("SELECT seq, body FROM messages"):
                if (plain := box.unseal(former_key, body)) is not None:
                    anew = box.seal(self._key, plain)
                    self.run("UPDATE messages SET body = ? WHERE seq = ?", anew, seq)

    def keep(self, message: Message, nonce: bytes | None) -> Message | None:
        """None if it is here already. The nonce is noted only now, after every check."""
        body = msgspec.json.encode(message)
        with self.transaction():
            seq = self.value(
                "INSERT OR IGNORE INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) RETURNING seq",
                *(message.root, message.sender, nonce, message.peer, message.thread, message.ts),
                box.seal(self._key, body) if self._key else body,
            )
        return msgspec.structs.replace(message, seq=seq) if seq else None

    def message(self, root: str, sender: str | None = None) -> Message | None:
        """History may claim any root, so a message that came in its own envelope goes first."""
        rows = self.run(
            "SELECT seq, body FROM messages WHERE root = ?1 AND sender = coalesce(?2, sender)"
            " ORDER BY nonce IS NULL LIMIT 1",
            root,
            sender,
        )
        return self._message(*rows[0]) if rows else None

    def messages(
        self,
        peer: str | None = None,
        thread: str | None = None,
        *,
        after: int | None = None,
        limit: int = 200,
    ) -> list[Message]:
        """The latest in order of time; or with `after`, the next ones in order of `seq`."""
        order = "ts DESC, seq DESC" if after is None else "seq"
        rows = self.run(
            "SELECT seq, body FROM messages WHERE (?1 IS NULL OR peer = ?1)"
            f" AND (?2 IS NULL OR thread = ?2) AND seq > ?3 ORDER BY {order} LIMIT ?4",
            *(peer, thread, after or 0, limit),
        )
        return [self._message(*row) for row in (reversed(rows) if after is None else rows)]

    def threads(self) -> list[Thread]:
        """The most recently active first."""
        rows = self.run(
            "SELECT peer, thread, total, seq, body FROM (SELECT *, count(*) OVER talk AS total,"
            " row_number() OVER (talk ORDER BY ts DESC, seq DESC) AS place FROM messages WINDOW"
            " talk AS (PARTITION BY peer, thread)) WHERE place = 1 ORDER BY ts DESC, seq DESC"
        )
        return [
            Thread(peer, thread, count, self._message(*last)) for peer, thread, count, *last in rows
        ]

    def head(self, peer: str, thread: str | None) -> str | None:
        query = "SELECT root FROM heads WHERE peer = ? AND thread = ?"
        root: str | None = self.value(query, peer, thread or "")
        return root

    def set_head(self, peer: str, thread: str | None, root: str | None) -> None:
        with self.transaction(durable=False):
            self.run("INSERT OR REPLACE INTO heads VALUES (?, ?, ?)", peer, thread or "", root)

    def count_drop(self, reason: str) -> None:
        with self.transaction(durable=False):
            self.run(
                "INSERT INTO dropped VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
                reason,
            )

    def dropped(self) -> dict[str, int]:
        return dict(self.run("SELECT reason, count FROM dropped"))

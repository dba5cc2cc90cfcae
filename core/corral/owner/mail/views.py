"""Mail as the window paints it: from this computer's data alone, and quick to import.

Text is sealed by the words, so all but `is_set_up` need the vault unlocked. Goals, rules, souls and
messages are other people's text.
"""

import hashlib
from collections.abc import Callable
from contextlib import closing
from weakref import WeakKeyDictionary

from msgspec import Struct, json

from corral.hermes.archive import Archive, Message, Thread
from corral.ledgers import loader
from corral.owner.context import Owner
from corral.owner.mail import records
from corral.tasks import imported

_PURPOSE = "mail-view"
_listeners: WeakKeyDictionary[Owner, list[Callable[[], None]]] = WeakKeyDictionary()


class Member(Struct, frozen=True, kw_only=True):
    name: str
    holds_key: bool  # the current one is wrapped for it
    is_you: bool = False
    agent_id: str = ""  # if it is one of ours
    gone: bool = False  # it was one of ours, and is no longer in this computer's fleet
    key_changed: bool = False  # see `Overview.key_changes`


class Biome(Struct, frozen=True, kw_only=True):
    name: str
    owner: str
    ours: bool  # only then can it be edited
    goal: str
    rules: str  # JSON
    version: int  # of its key
    members: tuple[Member, ...]
    animus: str | None = None  # None: there is none, or it has not been read yet

    @property
    def rules_as_typed(self) -> str:
        """What `biomes.parse_rules` takes."""
        match json.decode(self.rules):
            case {"text": str(words), **more} if not more and not words.lstrip().startswith("{"):
                return words
        return self.rules.removeprefix("{}")


class NamedAgent(Struct, frozen=True, kw_only=True):
    agent_id: str
    agent: str
    name: str
    address: str  # of its mail wallet
    epoch: int
    waiting: bool  # its daemon has yet to be given its keys, or news of a biome
    fees: str | None = None  # about what is left, with its unit; None until a node has said
    fees_low: bool = False
    anima: str | None = None


class KeyChange(Struct, frozen=True):
    """Give `offered` to `names.accept`, once its holder has confirmed it some other way."""

    name: str
    pinned: str
    offered: str


class Overview(Struct, frozen=True, kw_only=True):
    name: str = ""  # the owner's
    parent: str = ""
    network: str = ""
    agents: tuple[NamedAgent, ...] = ()
    biomes: tuple[Biome, ...] = ()
    key_changes: tuple[KeyChange, ...] = ()
    held: int = 0  # posts that wait for one of those
    dropped: dict[str, int] = {}  # junk, by reason
    checked: float = 0  # when the ledger was last asked about all of it
    trouble: str = ""  # why that failed since


def key_mark(addr: str, pubkey: bytes) -> str:
    """A name's keys, short enough to read out."""
    return hashlib.sha256(addr.lower().encode() + pubkey).digest()[:16].hex(" ", 2)


def is_set_up(owner: Owner) -> bool:
    return records.book(owner) is not None


def _fact(owner: Owner) -> str:
    return f"mail_view/{records.need_book(owner).setup.place}"


def overview(owner: Owner) -> Overview:
    if not is_set_up(owner) or not (sealed := owner.store.fact(_fact(owner), bytes, b"")):
        return Overview()
    return json.decode(owner.keys.need_owner().open(_PURPOSE, sealed), type=Overview)


def save(owner: Owner, new: Overview) -> None:
    if new != overview(owner):
        sealed = owner.keys.need_owner().seal(_PURPOSE, json.encode(new))
        owner.store.save_fact(_fact(owner), sealed, durable=False)
        tell(owner)


def reseal(owner: Owner) -> None:
    sealed = owner.store.fact(_fact(owner), bytes, b"")
    owner.store.save_fact(_fact(owner), owner.keys.need_owner().resealed(_PURPOSE, sealed))


def _archive(owner: Owner) -> "closing[Archive]":
    path = records.archive_path(owner, records.need_book(owner).setup)
    return closing(Archive(path, records.archive_key(owner.keys.need_owner())))


def conversation(
    owner: Owner,
    peer: str | None,
    thread: str | None = None,
    *,
    after: int | None = None,
    limit: int = 200,
) -> list[Message]:
    """With a biome or a name, spelt as these views spell it. See `Archive.messages`."""
    with _archive(owner) as archive:
        return archive.messages(peer, thread, after=after, limit=limit)


def direct_threads(owner: Owner) -> list[Thread]:
    """The most recently active first."""
    with _archive(owner) as archive:
        return [each for each in archive.threads() if each.last.biome_version is None]


def subscribe(owner: Owner, listener: Callable[[], None]) -> Callable[[], None]:
    """Hear that any of this may have changed. Gives the function that stops that."""
    _listeners.setdefault(owner, []).append(listener)
    return lambda: _listeners[owner].remove(listener)


def tell(owner: Owner) -> None:
    for listener in list(_listeners.get(owner, ())):
        listener()


async def load() -> None:
    """Await it before importing `names`, `biomes` or `mail`, which would hold up the loop."""
    await loader.load()
    for module in ("names", "biomes", "messages"):
        await imported(f"{__package__}.{module}")

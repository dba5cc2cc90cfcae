"""Where each agent is to nudge. The URLs are sealed by the words, so a watcher never has them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from corral.model.errors import CorralError
from corral.owner.records import Agent
from corral.owner.store import Store
from corral.protocol.nudging import SetNudges

if TYPE_CHECKING:
    from corral.keys.owner import OwnerKeys
    from corral.owner.connection import Connection

TOPIC = PURPOSE = "nudges"
FLEET = ""  # in place of an agent's id


class Setting(Struct, frozen=True):
    changed: int = 0  # in microseconds
    service: str = ""  # empty: no nudges
    sealed: bytes = b""
    after: int = 0
    follows: bool = False  # an agent that has gone back to the fleet's setting


def read(store: Store) -> dict[str, Setting]:
    return store.fact("nudges", dict[str, Setting], {})


def take(store: Store, more: Mapping[str, Setting]) -> None:
    """Of two settings for one agent, the later stays."""
    with store.writing():
        book = read(store)
        if new := {k: v for k, v in more.items() if v.changed > book.get(k, Setting()).changed}:
            store.save_fact("nudges", book | new)
            store.touch(TOPIC)


def reseal(store: Store, old: "OwnerKeys", new: "OwnerKeys") -> None:
    """For a move to new words. It may be repeated."""
    with store.writing():
        book = read(store)
        for key, each in book.items():
            with suppress(CorralError):  # it has no URL, or has been resealed already
                book[key] = replace(each, sealed=new.seal(PURPOSE, old.open(PURPOSE, each.sealed)))
        store.save_fact("nudges", book)


def has_own(book: Mapping[str, Setting], agent_id: str) -> bool:
    return agent_id in book and not book[agent_id].follows


def in_force(book: Mapping[str, Setting], agent_id: str) -> Setting:
    if has_own(book, agent_id):
        return book[agent_id]
    fleet = book.get(FLEET, Setting())
    changed = max(fleet.changed, book.get(agent_id, fleet).changed)
    return Setting(changed, fleet.service, fleet.sealed, fleet.after)


async def hand_over(
    store: Store, keys: "OwnerKeys", agent: Agent, connection: "Connection"
) -> None:
    setting = in_force(read(store), agent.id)
    if setting.changed > connection.info.nudges:
        url = keys.open(PURPOSE, setting.sealed).decode() if setting.sealed else ""
        await connection.call(SetNudges(setting.changed, url, setting.after), keys)

"""What needs the owner and is no request. Kept in the store, so every process sees the same."""

import time
from typing import TYPE_CHECKING

from msgspec import Struct, json

from corral.model.errors import CorralError
from corral.model.text import quoted
from corral.owner.audit.log import record
from corral.owner.store import Store, Tables, gone_with_agent

if TYPE_CHECKING:
    from corral.owner.context import Owner

TOPIC = "alarms"
_TABLES = Tables(
    TOPIC,
    [
        [
            """CREATE TABLE alarms (
                key TEXT PRIMARY KEY, agent TEXT NOT NULL, severe INTEGER NOT NULL,
                raised REAL NOT NULL, dismissed INTEGER NOT NULL, body BLOB NOT NULL)""",
            gone_with_agent("alarms"),
        ]
    ],
)


class Alarm(Struct, frozen=True):
    key: str  # one alarm stands under a key
    title: str  # names no amount: it shows while locked, and in notifications
    text: str
    severe: bool = False
    agent_id: str = ""  # it goes when this agent is removed
    freeze: bool = False  # the window offers to freeze that agent


def _kept(store: Store, key: str) -> Alarm | None:
    body = store.tables(_TABLES).value("SELECT body FROM alarms WHERE key = ?", key)
    return None if body is None else json.decode(body, type=Alarm)


def raise_alarm(owner: "Owner", alarm: Alarm) -> None:
    """Raising it again unchanged writes nothing.

    A dismissed alarm stays so while only its text changes. It is back with another title or
    severity, or when it is raised after `clear`.
    """
    if _kept(owner.store, alarm.key) == alarm:
        return
    with owner.store.writing():
        if put(owner.store, alarm) and alarm.severe:
            record(owner, "alarm", f"{alarm.title}. {alarm.text}", alarm.agent_id, by="app")


def put(store: Store, alarm: Alarm) -> bool:
    """Inside `writing`, and with no entry in the audit log. Gives whether it is news."""
    old, table, body = _kept(store, alarm.key), store.tables(_TABLES), json.encode(alarm)
    if old == alarm:
        return False
    store.touch(TOPIC)
    if old and (old.title, old.severe) == (alarm.title, alarm.severe):
        table.run("UPDATE alarms SET body = ? WHERE key = ?", body, alarm.key)
        return False
    values = alarm.key, alarm.agent_id, alarm.severe, time.time(), body
    table.run("REPLACE INTO alarms VALUES (?, ?, ?, ?, 0, ?)", *values)
    return True


def clear(owner: "Owner", key: str) -> None:
    """Its cause has gone. Writes nothing if there is no such alarm."""
    if _kept(owner.store, key):
        with owner.store.writing():
            owner.store.tables(_TABLES).run("DELETE FROM alarms WHERE key = ?", key)
            owner.store.touch(TOPIC)


def standing(owner: "Owner") -> list[Alarm]:
    """Those not dismissed: severe ones first, then the newest."""
    rows = owner.store.tables(_TABLES).run(
        "SELECT body FROM alarms WHERE NOT dismissed ORDER BY severe DESC, raised DESC"
    )
    return [json.decode(body, type=Alarm) for (body,) in rows]


def dismiss(owner: "Owner", key: str) -> Alarm:
    """The owner has seen it. `key` may be the start of one alarm's key."""
    owner.keys.need_owner()
    key = key.strip()
    with owner.store.writing():
        found = [alarm for alarm in standing(owner) if key and alarm.key.startswith(key)]
        found = [alarm for alarm in found if alarm.key == key] or found
        if len(found) != 1:
            raise CorralError(
                "unknown_alarm",
                f"{quoted(key)} does not name one standing alarm. `corral alarms` lists them.",
            )
        (alarm,) = found
        owner.store.tables(_TABLES).run("UPDATE alarms SET dismissed = 1 WHERE key = ?", alarm.key)
        record(owner, "alarm", f"Dismissed: {alarm.title}.", alarm.agent_id)
        owner.store.touch(TOPIC)
    return alarm

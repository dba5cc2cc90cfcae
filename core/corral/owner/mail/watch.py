"""While the window is open and unlocked: take mail in, and keep views and daemons current."""

import asyncio
import math
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from corral.hermes.archive import Message, Notice
from corral.model.errors import CorralError
from corral.owner.context import Owner
from corral.owner.mail import records, views
from corral.tasks import Tasks, nap

if TYPE_CHECKING:
    from corral.owner.mail.desk import Desk

_LOCAL = 1  # seconds between looks at what other processes have written
_SURVEY = 120
_RETRY = 15  # while a daemon is owed something


async def follow_recovery(owner: Owner, agent_id: str) -> None:
    """A step of recovery. Mail's network being down keeps no agent from coming back.

    Its new daemon then has no mail keys, and the name shows as waiting until a later sync.
    """
    await views.load()
    from corral.owner.mail import names

    with suppress(CorralError):
        await names.rotate(owner, agent_id)


async def watch(owner: Owner) -> None:
    wake, seek_at = asyncio.Event(), time.monotonic() + _RETRY  # after the window's own start
    owner.keys.listeners.append(wake.set)
    try:
        while True:
            with suppress(CorralError):
                if owner.keys.unlocked and views.is_set_up(owner):
                    await _attend(owner, wake)
                elif owner.keys.unlocked and time.monotonic() > seek_at:
                    seek_at = time.monotonic() + _RETRY
                    if _may_be_restored(owner):
                        seek_at = math.inf
                        await _seek(owner)
            await nap(wake, _LOCAL if owner.keys.unlocked else None)
    finally:
        owner.keys.listeners.remove(wake.set)


def _may_be_restored(owner: Owner) -> bool:
    sought = owner.store.fact("mail_sought", bool, False)
    return not sought and any(agent.pulse_wallet for agent in owner.store.agents())


async def _seek(owner: Owner) -> None:
    await views.load()
    from corral.owner.mail import names

    await names.find(owner)
    owner.store.save_fact("mail_sought", True, durable=False)


async def _attend(owner: Owner, wake: asyncio.Event) -> None:
    """Until the vault is locked, which drops every key, or the setup changes."""
    await views.load()
    from corral.owner.mail.desk import at_desk, edition_of

    def edition() -> bytes:
        return edition_of(owner, records.need_book(owner).setup)

    tasks, due, began = Tasks(), asyncio.Event(), edition()

    def heard(event: Message | Notice) -> None:
        if isinstance(event, Notice):
            due.set()
        views.tell(owner)

    async with at_desk(owner) as desk:
        stop, seen = desk.box.listen(heard), None
        tasks.persist(lambda: _keep_current(desk, due))
        try:
            while owner.keys.owner is desk.keys and edition() == began:
                seen = _look_around(desk, due, seen)
                await nap(wake, _LOCAL)
        finally:
            stop()
            await tasks.close()


def _look_around(desk: "Desk", due: asyncio.Event, seen: object) -> object:
    from corral.owner.mail.survey import repaint

    box, daemons = desk.box, [each.daemon_key for each in desk.owner.store.agents()]
    now = desk.book, daemons, box.archive.value("PRAGMA data_version"), box.archive.dropped()
    desk.receive()
    if now != seen:
        desk.pin_fleet()
        repaint(desk)
        views.tell(desk.owner)
        if not isinstance(seen, tuple) or now[:3] != seen[:3]:
            due.set()
    return now


async def _keep_current(desk: "Desk", due: asyncio.Event) -> None:
    from corral.owner.mail import names

    owner = desk.owner
    while True:
        began = time.monotonic()
        try:
            # A use case in hand, such as a recovery, does this itself, and in its own order.
            now = await (names.look(owner) if owner.in_hand else names.sync(owner))
        except CorralError as error:
            if not owner.keys.unlocked:
                return
            now = replace(views.overview(owner), trouble=error.message)
            with suppress(CorralError):  # the trouble may be a full disk
                views.save(owner, now)
        await asyncio.sleep(time.monotonic() - began)  # a stream of notices gets half the time
        await nap(due, _RETRY if now.trouble or any(e.waiting for e in now.agents) else _SURVEY)

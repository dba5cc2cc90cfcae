"""While the window is open and unlocked: take mail in, and keep views and daemons current."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from corral.hermes.archive import Message, Notice
from corral.model.errors import CorralError
from corral.owner import mail_records, mail_views
from corral.owner.context import Owner
from corral.tasks import Tasks, nap

if TYPE_CHECKING:
    from corral.owner.mail_desk import Desk

_LOCAL = 1  # seconds between looks at what other processes have written
_SURVEY = 120
_RETRY = 15  # while a daemon is owed something


async def follow_recovery(owner: Owner, agent_id: str) -> None:
    """A step of recovery. Mail's network being down keeps no agent from coming back.

    Its new daemon then has no mail keys, and the name shows as waiting until a later sync.
    """
    await mail_views.load()
    from corral.owner import names

    with suppress(CorralError):
        await names.rotate(owner, agent_id)


async def watch(owner: Owner) -> None:
    wake, sought = asyncio.Event(), False
    owner.keys.listeners.append(wake.set)
    try:
        while True:
            with suppress(CorralError):
                if owner.keys.unlocked and mail_views.is_set_up(owner):
                    await _attend(owner, wake)
                elif owner.keys.unlocked and not sought and _may_be_restored(owner):
                    sought = True
                    await _seek(owner)
            await nap(wake, _LOCAL if owner.keys.unlocked else None)
    finally:
        owner.keys.listeners.remove(wake.set)


def _may_be_restored(owner: Owner) -> bool:
    agents = owner.store.agents()
    return not owner.store.fact("mail_sought", bool, False) and any(a.pulse_wallet for a in agents)


async def _seek(owner: Owner) -> None:
    await asyncio.sleep(_RETRY)  # after the window's own start
    await mail_views.load()
    from corral.owner import names

    await names.find(owner)
    owner.store.save_fact("mail_sought", True, durable=False)


async def _attend(owner: Owner, wake: asyncio.Event) -> None:
    """Until the vault is locked, which drops every key, or the setup changes."""
    await mail_views.load()
    from corral.owner.mail_desk import at_desk, edition_of

    def edition() -> bytes:
        return edition_of(owner, mail_records.need_book(owner).setup)

    tasks, due, began = Tasks(), asyncio.Event(), edition()

    def heard(event: Message | Notice) -> None:
        if isinstance(event, Notice):
            due.set()
        mail_views.tell(owner)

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
    from corral.owner.mail_survey import repaint

    box, daemons = desk.box, [each.daemon_key for each in desk.owner.store.agents()]
    now = desk.book, daemons, box.archive.value("PRAGMA data_version"), box.archive.dropped()
    desk.receive()
    if now != seen:
        desk.pin_fleet()
        repaint(desk)
        mail_views.tell(desk.owner)
        if not isinstance(seen, tuple) or now[:3] != seen[:3]:
            due.set()
    return now


async def _keep_current(desk: "Desk", due: asyncio.Event) -> None:
    from corral.owner import names

    owner = desk.owner
    while True:
        began = time.monotonic()
        try:
            # A use case in hand, such as a recovery, does this itself, and in its own order.
            now = await (names.look(owner) if owner.in_hand else names.sync(owner))
        except CorralError as error:
            if not owner.keys.unlocked:
                return
            now = replace(mail_views.overview(owner), trouble=error.message)
            mail_views.save(owner, now)
        await asyncio.sleep(time.monotonic() - began)  # a stream of notices gets half the time
        await nap(due, _RETRY if now.trouble or any(e.waiting for e in now.agents) else _SURVEY)

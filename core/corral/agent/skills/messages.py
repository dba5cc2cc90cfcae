"""The agent's side of the chat with its owner."""

import asyncio
import os
import time
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from corral.agent.skills.registry import Arguments, Skill
from corral.protocol.messages import MAX_SAID, Said
from corral.protocol.skills import parse_text, time_after
from corral.tasks import nap

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


class Send(Arguments, frozen=True):
    text: Annotated[str, Meta(max_length=MAX_SAID, description="The message, as plain text.")]


class Read(Arguments, frozen=True):
    after: Annotated[
        Annotated[int, Meta(ge=0, le=2**31)] | None,
        Meta(description="The number of the last message that you saw. Without it, the latest."),
    ] = None
    wait: Annotated[
        float, Meta(ge=0, le=3600, description="Seconds to wait for the owner to write.")
    ] = 0
    limit: Annotated[int, Meta(ge=1, le=200, description="How many to give.")] = 50


def _shown(number: int, said: Said) -> dict[str, object]:
    return {"number": number, "time": said.time, "by_owner": said.by_owner, "text": said.text}


def tell_owner(daemon: "Daemon", text: str) -> dict[str, object]:
    text, journal = parse_text(text, MAX_SAID), daemon.journal
    daemon.skills.message_rate.take()
    when = time_after([said for _, said in journal.notes(Said, limit=1)])
    journal.announce(Said(os.urandom(16).hex(), when, by_owner=False, text=text))
    return _shown(*journal.notes(Said, limit=1)[0])


async def send(daemon: "Daemon", asked: Send) -> object:
    """Send your owner a message. If they are away, it reaches them when they next connect."""
    return tell_owner(daemon, asked.text)


async def read(daemon: "Daemon", asked: Read) -> object:
    """The chat with your owner, oldest first. With `wait`, it answers once the owner has written
    something after `after`, or, without `after`, once the last message is the owner's.
    """
    changed, give_up = asyncio.Event(), time.monotonic() + asked.wait
    daemon.journal.listeners.add(changed.set)
    try:
        while True:
            found = daemon.journal.notes(Said, after=asked.after, limit=asked.limit)
            new = found[-1:] if asked.after is None else found
            page_full = asked.after is not None and len(found) == asked.limit
            left = give_up - time.monotonic()
            if left <= 0 or page_full or any(said.by_owner for _, said in new):
                return [_shown(*each) for each in found]
            await nap(changed, left)
    finally:
        daemon.journal.listeners.discard(changed.set)


SKILLS = [Skill("messages.send", Send, send), Skill("messages.read", Read, read, read_only=True)]

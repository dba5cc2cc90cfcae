"""Talking with an agent.

The chat comes back from the daemon, which could alter it. So the id of each of the owner's
messages holds an HMAC of it under a key from the 24 words, which any unlocked device can check.
"""

import asyncio
import hmac
import os
import time
from enum import StrEnum

from msgspec import Struct, json

from corral.model.errors import CorralError
from corral.owner.context import Owner, finishing
from corral.protocol.messages import MAX_SAID, Said
from corral.protocol.skills import Say, parse_text, time_after
from corral.tasks import nap

_NONCE = 16  # hex digits at the start of an id


class Author(StrEnum):
    OWNER = "owner"
    AGENT = "agent"
    FORGED = "forged"  # the daemon says that the owner wrote it, and the owner did not


class Message(Struct, frozen=True):
    id: str
    time: float
    author: Author
    name: str  # what to label it with
    text: str


def _id(owner: Owner, agent_id: str, nonce: str, when: float, text: str) -> str:
    key = owner.keys.need_owner().as_of(when).derive("chat", agent_id)
    return nonce + hmac.digest(key, json.encode([nonce, when, text]), "sha256")[:24].hex()


def checked(owner: Owner, agent_id: str, said: Said) -> Message:
    """Show a `Noted` message only through this: its `by_owner` is just the daemon's word."""
    if not said.by_owner:
        author, name = Author.AGENT, owner.agent(agent_id).name
    elif said.id == _id(owner, agent_id, said.id[:_NONCE], said.time, said.text):
        author, name = Author.OWNER, "You"
    else:
        author, name = Author.FORGED, "Not from you, though the agent's machine says so"
    return Message(said.id, said.time, author, name, said.text)


def messages(owner: Owner, agent_id: str, limit: int = 200) -> list[Message]:
    """The latest that this laptop has heard, oldest first. It needs the owner unlocked."""
    owner.keys.need_owner()
    return [checked(owner, agent_id, said) for said in owner.store.notes(agent_id, Said, limit)]


@finishing
async def send(owner: Owner, agent_id: str, text: str) -> Message:
    keys, text = owner.keys.need_owner(), parse_text(text, MAX_SAID)
    link = await owner.links.get(agent_id)
    when = time_after(owner.store.notes(agent_id, Said, 1))
    said = Said(_id(owner, agent_id, os.urandom(_NONCE // 2).hex(), when, text), when, True, text)
    await link.call(Say(said), keys)
    owner.store.add_note(agent_id, said)  # so that a daemon cannot hide it by not echoing it
    return checked(owner, agent_id, said)


async def answers(owner: Owner, agent_id: str, after: float, seconds: float) -> list[Message]:
    """The agent's messages since the time `after`, as soon as there is one."""
    changed, give_up = asyncio.Event(), time.monotonic() + seconds
    unsubscribe = owner.store.subscribe(lambda _change: changed.set())
    try:
        owner.links.keep(agent_id)
        while (left := give_up - time.monotonic()) > 0:
            later = [each for each in messages(owner, agent_id) if each.time > after]
            if found := [each for each in later if each.author is not Author.OWNER]:
                return found
            await nap(changed, min(left, 0.5))  # an open window may be the one to store it
    finally:
        unsubscribe()
    raise CorralError("no_answer", "The agent has not answered yet. Look at the chat later.")

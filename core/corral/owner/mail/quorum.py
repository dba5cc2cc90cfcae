"""Putting a question to a biome or to a selector, and reading how it stands.

Light to import. It needs the vault unlocked, and `mail_views.subscribe` says when to read again.
"""

import asyncio
import os
import time
from collections.abc import AsyncGenerator
from functools import partial

from corral.hermes import bodies
from corral.hermes.bodies import MAX_TEXT, MAX_TIMEOUT, TIMEOUT, Request
from corral.model.errors import CorralError
from corral.model.text import quoted
from corral.owner.context import Owner, finishing
from corral.owner.mail import quorum_reading, views
from corral.owner.mail.quorum_reading import THREAD, Basis, Progress, Question
from corral.owner.mail.views import Biome
from corral.protocol.skills import parse_text
from corral.tasks import nap

_SOUGHT = 200  # how many of the latest questions an id is looked for in
_GLANCE = 0.5  # an open window may be the one that takes the mail in
_STRAGGLERS = 2  # seconds for signed verdicts that the report overtook


def questions(owner: Owner, biome: str | None = None, limit: int = 20) -> list[Question]:
    """From this computer's data, newest first: all, or those put to `biome`."""
    if not views.is_set_up(owner):
        return []
    messages = partial(views.conversation, owner)
    return quorum_reading.questions(messages, time.time(), biome, limit)


def wordings(owner: Owner) -> dict[str, str]:
    """The owner's questions by their ids, for `bodies.readable`."""
    asked = quorum_reading.requests(partial(views.conversation, owner))
    return {request.request_id: request.markdown for _, request in asked}


def question(owner: Owner, typed: str) -> Question:
    """By its id, or the start of that."""
    start = typed.strip().lower()
    found = [each for each in questions(owner, limit=_SOUGHT) if each.id.startswith(start)]
    if len(found) != 1:
        raise CorralError(
            "unknown_question",
            f"No one question has the id {quoted(typed)}. See `corral questions`.",
        )
    return found[0]


async def catch_up(owner: Owner) -> None:
    await views.load()
    from corral.owner.mail import messages as mail

    await mail.fetch(owner)


def _request(text: str, seconds: int, biome: Biome | None = None) -> Request:
    if not 0 < seconds <= MAX_TIMEOUT:
        raise CorralError("bad_duration", "A question stays open for an hour at most. Shorten it.")
    voters = tuple(each.name for each in biome.members if not each.is_you) if biome else ()
    text = parse_text(text, MAX_TEXT)
    return Request(os.urandom(16).hex(), text, biome.name if biome else None, seconds, voters)


async def _send(owner: Owner, to: str, request: Request) -> Question:
    from corral.owner.mail import messages as mail

    await mail.send(owner, to, bodies.encode(request), thread=THREAD)
    return question(owner, request.request_id)


def _own_coordinator(owner: Owner, biome: Biome) -> str:
    """One of our agents that holds the room's key, and for choice one that is in reach."""
    up = {agent.id: agent.link.up for agent in owner.store.agents()}
    ours = [each for each in biome.members if each.holds_key and each.agent_id in up]
    if not ours:
        raise CorralError(
            "no_coordinator",
            f"None of your agents is in {biome.name}, so nothing was asked. Add one, or name the "
            "member who is to coordinate.",
        )
    return max(ours, key=lambda each: up[each.agent_id]).name


@finishing
async def ask(
    owner: Owner, biome: str, text: str, coordinator: str | None = None, *, seconds: int = TIMEOUT
) -> Question:
    """Returns once the request is on the ledger. Members have `seconds` to vote."""
    await views.load()
    from corral.owner.mail import biomes, names
    from corral.owner.mail.desk import at_desk

    await names.find(owner)
    async with at_desk(owner) as desk:
        room = await biomes.look(owner, biome)
        holders = [each for each in room.members if each.holds_key]
        if not any(each.is_you for each in holders):
            raise CorralError(
                "not_in_biome", f"You hold no key to {room.name}. Ask its owner to add you."
            )
        to = desk.name(coordinator) if coordinator else _own_coordinator(owner, room)
        if to not in [each.name for each in holders if not each.is_you]:
            raise CorralError(
                "not_a_member", f"{to} is not a member who can coordinate. Choose another."
            )
        return await _send(owner, to, _request(text, seconds, room))


@finishing
async def ask_selector(owner: Owner, name: str, text: str, *, seconds: int = TIMEOUT) -> Question:
    """The selector has `seconds` to choose, and its expert as long again."""
    await views.load()
    return await _send(owner, name, _request(text, seconds))


async def follow(owner: Owner, question_id: str) -> AsyncGenerator[Question]:
    """Each new standing until it is over, taking mail in meanwhile. A window needs none of this."""
    await views.load()
    from corral.owner.mail.desk import at_desk

    changed, last, ended = asyncio.Event(), None, None
    async with at_desk(owner) as desk:
        stop = desk.box.listen(lambda _: changed.set())
        try:
            while True:
                desk.receive()
                if (now := question(owner, question_id)) != last:
                    yield (last := now)
                if now.progress is not Progress.OPEN:
                    ended = ended or time.monotonic()
                    signed = all(voice.basis is Basis.SIGNED for voice in now.voices)
                    if signed or time.monotonic() > ended + _STRAGGLERS:
                        return
                await nap(changed, _GLANCE)
        finally:
            stop()

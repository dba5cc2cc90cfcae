"""Creating biomes and deciding who is in them."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from corral.hermes import editing
from corral.hermes.biomes import MAX_GOAL, MAX_MEMBERS
from corral.hermes.editing import Change, Outcome
from corral.hermes.envelopes import MAX_TEXT
from corral.hermes.wire import from_text
from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.model.text import plural
from corral.owner.audit.log import record
from corral.owner.context import Owner, finishing
from corral.owner.mail import handover, index, names, records, survey
from corral.owner.mail.desk import Desk, at_desk
from corral.owner.mail.records import Index
from corral.owner.mail.views import Biome

__all__ = ["Change", "Changed", "change", "create", "join", "leave", "look", "parse_rules"]


class Changed(Struct, frozen=True):
    biome: Biome
    tx: str | None  # None: it was so already
    summary: str
    warnings: tuple[str, ...] = ()


def parse_rules(text: str) -> dict[str, Any]:
    """Hermes wants a JSON object, so plain words become its `text`."""
    from_text(text, MAX_GOAL)
    if not (text := text.strip()).startswith("{"):
        return {"text": text} if text else {}
    try:
        rules: dict[str, Any] = decode_shallow(text.encode())
    except ValueError:
        raise CorralError(
            "bad_rules",
            'Rules that start with { must be JSON, such as {"quorum": 2}. Mend them, or write '
            "them in plain words.",
        ) from None
    return rules


def _members(desk: Desk, typed: Collection[str]) -> list[str]:
    """Each may be a pasted list, with commas or lines between names."""
    parts = [part for each in typed for line in each.splitlines() for part in line.split(",")]
    if len(parts) > MAX_MEMBERS:
        raise CorralError("too_many", f"A biome holds {MAX_MEMBERS} members. Name fewer.")
    return list(dict.fromkeys(desk.name(part) for part in parts if part.strip()))


def _resolved(desk: Desk, wish: Change) -> Change:
    from_text(wish.animus or "", MAX_TEXT)
    return replace(wish, add=_members(desk, wish.add), remove=_members(desk, wish.remove))


async def _changed(desk: Desk, outcome: Outcome, summary: str, *warnings: str) -> Changed:
    if outcome.tx:
        doc = outcome.edition.doc
        record(desk.owner, "membership", summary, members=" ".join(doc.roster), tx=outcome.tx)
    untold = handover.untold(await handover.hand_over(desk))
    waiting = [
        f"{name} has new keys, and gets no key to the room until you accept them."
        for name in outcome.waiting
    ]
    biome = await survey.look_at_biome(desk, outcome.edition.doc.name)
    return Changed(biome, outcome.tx, summary, (*warnings, *waiting, *untold))


@finishing
async def create(owner: Owner, label: str, wish: Change) -> Changed:
    """Members are ENS names, ours or not, or what our agents are called."""
    await names.find(owner)
    async with at_desk(owner) as desk:
        await index.learn(desk)
        name, wish = names.subname(desk.setup.parent, label), _resolved(desk, wish)
        (listing,) = await desk.office.directory.read([name], ["biome.root"])
        if listing.records:
            await desk.box.join(name, owner=desk.setup.name)  # its listing may have been cut short
            await _list(desk, name)
            raise CorralError("biome_exists", f"{name} is a biome already. Choose another name.")
        await names.need_unused(desk, name)
        outcome = await editing.create_biome(desk.box, desk.holder, name, wish)
        await _list(desk, name)
        size = plural(len(outcome.edition.doc.members), "member")
        return await _changed(desk, outcome, f"{name} is open, with {size} counting you.")


async def _list(desk: Desk, name: str) -> None:
    records.note(desk.owner, Index(biomes=(name,)))
    await index.publish(desk)


@finishing
async def change(owner: Owner, biome: str, wish: Change) -> Changed:
    """Members, goal, rules, Animus or key: all in one transaction, on the newest version."""
    await names.find(owner)
    async with at_desk(owner) as desk:
        name = desk.name(biome)
        try:
            await index.learn(desk)
        except CorralError as error:  # a lost list must not stand in the way of a removal
            if error.code == "node_unreachable" or name not in desk.book.index.biomes:
                raise
        if name not in desk.book.index.biomes:
            raise CorralError(
                "unknown_biome", f"You have no biome {name}. See `corral biome list`."
            )
        await editing.republish(desk.box, desk.holder, name)
        wish, before = _resolved(desk, wish), await desk.box.join(name, owner=desk.setup.name)
        absent = [each for each in wish.remove if each not in before.doc.roster]
        if absent:  # a slip of the finger must not pass for a removal
            raise CorralError(
                "not_a_member",
                f"{', '.join(absent[:5])}: not in {name}, so nothing was changed. Check the name.",
            )
        outcome = await editing.change_biome(desk.box, desk.holder, name, wish)
        edition = outcome.edition
        if not outcome.tx:
            summary = f"{name} was so already."
        elif edition.key != before.key:
            summary = f"{name} has a new key, version {edition.doc.version}."
        else:
            summary = f"{name} is changed, and keeps its key."
        if wish.remove:
            summary += f" {plural(len(wish.remove), 'member')} removed, and can read nothing new."
        return await _changed(desk, outcome, summary)


async def look(owner: Owner, biome: str) -> Biome:
    """As the ledger has it now."""
    await names.find(owner)
    async with at_desk(owner) as desk:
        await index.learn(desk)
        if (name := desk.name(biome)) not in desk.book.index.biomes:
            desk.box.rooms.room(name)
        return await survey.look_at_biome(desk, name)


async def join(owner: Owner, biome: str) -> Biome:
    """Follow someone else's. It can be read once its owner has added the owner's name."""
    async with at_desk(owner) as desk:
        joined = await survey.look_at_biome(desk, name := desk.name(biome))
    record(owner, "membership", f"Follows the biome {name}.")
    return joined


async def leave(owner: Owner, biome: str) -> str:
    async with at_desk(owner) as desk:
        if (name := desk.name(biome)) in desk.book.index.biomes:
            raise CorralError("owner_stays", f"{name} is yours. Remove its members to end it.")
        desk.box.rooms.room(name)
        desk.box.leave(name)
        record(owner, "membership", f"Left the biome {name}.")
        survey.repaint(desk)
    return name

"""biome create, list, show, add, remove, edit, rekey, join and leave."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import json, to_builtins

from corral.cli import session
from corral.cli.terminal import Parser, Result, UsageError, Verbs, clip, confirm, fields, table
from corral.model.errors import CorralError
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.owner.mail.biomes import Changed
    from corral.owner.mail.views import Biome, Member

_MOST = 2**20  # more than any text may hold, so that none is cut short unnoticed


def read_file(path: str) -> str:
    """`-` is the standard input."""
    try:
        with sys.stdin.buffer if path == "-" else Path(path).expanduser().open("rb") as file:
            data = file.read(_MOST)
        if len(data) == _MOST:
            raise CorralError("too_long", "That file is far too long. Shorten it.")
        wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
        return data.decode("utf-16" if wide else "utf-8-sig").replace("\r\n", "\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise CorralError("bad_file", f"{path} cannot be read: {cause}. Check it.") from None


def quote(text: str) -> str:
    """Marked on every line, so that a peer's text cannot pass as Corral's."""
    return "\n".join(f"  | {line}" for line in text.splitlines())


def _json(biome: "Biome") -> dict[str, Any]:
    return {**to_builtins(biome), "rules": json.decode(biome.rules)}


def _row(member: "Member") -> tuple[str, ...]:
    whose = "you" if member.is_you else "yours" if member.agent_id else "someone else's"
    whose = "gone from your fleet" if member.gone else whose
    changed = "; its own keys have changed" if member.key_changed else ""
    return member.name, whose, ("held" if member.holds_key else "withheld") + changed


def _shown(biome: "Biome") -> Result:
    about = [("Biome", biome.name), ("Owner", biome.owner), ("Version", biome.version)]
    parts = [
        fields([*about, ("Goal", biome.goal), ("Rules", biome.rules_as_typed)]),
        table(["MEMBER", "WHOSE", "ROOM KEY"], map(_row, biome.members)),
        f"Animus\n{quote(biome.animus)}" if biome.animus else "",
    ]
    return Result(_json(biome), "\n\n".join(filter(None, parts)))


def _changed(done: "Changed") -> Result:
    value = _json(done.biome) | {"tx": done.tx, "warnings": done.warnings}
    return Result(value, "\n".join([done.summary, *done.warnings]))


def _texts(args: Namespace) -> dict[str, Any]:
    from corral.owner.mail.biomes import parse_rules

    rules = None if args.rules is None else parse_rules(args.rules)
    animus = None if args.animus_file is None else read_file(args.animus_file)
    return {"goal": args.goal, "rules": rules, "animus": animus}


async def _change(owner: Owner, args: Namespace, **wish: Any) -> Result:
    from corral.owner.mail import biomes

    await session.unlock(owner)
    return _changed(await biomes.change(owner, args.biome, biomes.Change(**wish)))


async def _create(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import biomes

    wish = biomes.Change(add=args.members, **_texts(args))
    await session.unlock(owner)
    return _changed(await biomes.create(owner, args.biome, wish))


async def _add(owner: Owner, args: Namespace) -> Result:
    if args.share_past or args.keep_key:
        confirm(args, "Let them read what was said before? That cannot be taken back.")
    past = {"share_past": args.share_past, "keep_key": args.keep_key}
    return await _change(owner, args, add=args.members, **past)


async def _remove(owner: Owner, args: Namespace) -> Result:
    return await _change(owner, args, remove=args.members)


async def _rekey(owner: Owner, args: Namespace) -> Result:
    return await _change(owner, args, rotate=True)


async def _edit(owner: Owner, args: Namespace) -> Result:
    if all(value is None for value in (args.goal, args.rules, args.animus_file)):
        raise UsageError("Give --goal, --rules or --animus-file. See `corral biome edit --help`.")
    return await _change(owner, args, **_texts(args))


async def _list(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.mail import names

    await session.unlock(owner)
    now = await names.look(owner)
    rows = ((each.name, each.version, len(each.members), clip(each.goal)) for each in now.biomes)
    empty = "No biomes yet. Make one with `corral biome create`."
    text = table(["BIOME", "VERSION>", "MEMBERS>", "GOAL"], rows, empty)
    return Result(list(map(_json, now.biomes)), f"{text}\n{now.trouble}".strip())


async def _show(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import biomes

    await session.unlock(owner)
    return _shown(await biomes.look(owner, args.biome))


async def _join(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import biomes

    await session.unlock(owner)
    return _shown(await biomes.join(owner, args.biome))


async def _leave(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import biomes

    await session.unlock(owner)
    name = await biomes.leave(owner, args.biome)
    return Result({"name": name}, f"You no longer follow {name}.")


def _add_texts(verb: Parser) -> None:
    verb.add_argument("--goal", help="public")
    verb.add_argument("--rules", help="public; plain words or a JSON object")
    verb.add_argument("--animus-file", metavar="FILE", help="what only members read; - for stdin")


def add(verbs: Verbs) -> None:
    group = verbs.group("biome", "encrypted rooms, whose members you choose")

    def verb(name: str, handler: Any, summary: str, example: str, members: str = "") -> Parser:
        made = group.add(name, session.with_owner(handler), summary, f"corral biome {example}")
        made.add_argument("biome", metavar="BIOME")
        if members:
            about = "one of your agents, or any ENS name"
            made.add_argument("members", metavar="MEMBER", nargs=members, help=about)
        return made

    group.add("list", session.with_owner(_list), "list the biomes", "corral biome list")
    example = 'create council scout ada.example.eth --goal "Vet suppliers"'
    _add_texts(verb("create", _create, "create a biome", example, "*"))
    verb("show", _show, "show a biome's members, key and Animus", "show council")
    adding = verb("add", _add, "add members, and change the key", "add council scribe", "+")
    adding.add_argument("--share-past", action="store_true", help="give them every earlier key")
    adding.add_argument(
        "--keep-key", action="store_true", help="as Hermes does: they read what this key sealed"
    )
    verb("remove", _remove, "remove members, and change the key", "remove council scribe", "+")
    example = "edit council --animus-file animus.md"
    _add_texts(verb("edit", _edit, "change the goal, the rules or the Animus", example))
    verb("rekey", _rekey, "change the key", "rekey council")
    verb("join", _join, "follow someone else's biome", "join guild.example.eth")
    verb("leave", _leave, "stop following someone else's biome", "leave guild.example.eth")

"""payees, allow."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from corral.cli import session
from corral.cli.terminal import Result, UsageError, Verbs, confirm, progress, table
from corral.model.errors import CorralError
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.owner.payees.allowing import AllowList
    from corral.owner.payees.editing import Plan

_PREVIEW = 30


async def _list(owner: Owner, args: Namespace) -> Result:
    from corral.owner.payees.book import Book

    if args.limit is not None and not 0 < args.limit < 2**31:
        raise UsageError("--limit takes a number above zero.")
    await session.device(owner)
    found = Book(owner).search(" ".join(args.words), args.tag, limit=args.limit or -1)
    rows = (
        (e.name, e.destination, ", ".join(e.tags) if signed else "NOT SIGNED BY YOU: never used")
        for e, signed in found
    )
    empty = "None match." if args.words or args.tag else "No payees yet. Try `corral payees add`."
    value = [entry.to_json() | {"signed": signed} for entry, signed in found]
    return Result(value, "" if args.json else table(["NAME", "ADDRESS", "TAGS"], rows, empty))


def _preview(plan: "Plan", most: int = _PREVIEW) -> str:
    warnings = (f"Warning: {text}" for text in plan.cautions(most))
    return "\n".join(filter(None, [*plan.lines(most), *warnings, plan.note]))


async def _apply(owner: Owner, args: Namespace, plan: "Plan", question: str = "") -> None:
    """Without a `question`, only a warning makes it ask."""
    from corral.owner.payees import editing

    if plan.warnings and args.yes and not args.despite_warnings:
        raise CorralError(
            "needs_acknowledgement",
            f"{' '.join(plan.cautions(3))} Nothing was saved. Check it, then add "
            "--despite-warnings.",
        )
    if plan.warnings:
        question = f"{plan.warnings[0]}\n{question or 'Save it all the same?'}"
    if question and not plan.empty:
        confirm(args, question, _preview(plan))
    await session.unlock(owner)
    await editing.apply(owner, plan, acknowledged=True)


async def _add(owner: Owner, args: Namespace) -> Result:
    from corral.owner.payees import editing

    await session.unlock(owner)
    typed = args.name, args.address, args.destination_tag, ",".join(args.tags)
    plan = await editing.plan_entry(owner, *typed)
    await _apply(owner, args, plan)
    (entry,) = plan.added
    return Result(entry.to_json(), f"Saved {entry.name}: {entry.destination}")


async def _edit(owner: Owner, args: Namespace) -> Result:
    from corral.owner.payees import book, editing

    await session.unlock(owner)
    old, tag = book.need(owner, args.payee), args.destination_tag
    if tag is None:  # a tag belongs to its address
        tag = "" if args.address or old.destination_tag is None else str(old.destination_tag)
    tags = ",".join(old.tags if args.tags is None else args.tags)
    typed = args.name or old.name, args.address or old.address, tag, tags
    plan = await editing.plan_entry(owner, *typed, replacing=old.name)
    await _apply(owner, args, plan)
    new = plan.changed[0][1] if plan.changed else old
    return Result(new.to_json(), f"{new.name}: {new.destination}" + " (unchanged)" * plan.empty)


async def _remove(owner: Owner, args: Namespace) -> Result:
    from corral.owner.payees import editing

    await session.unlock(owner)
    editing.remove(owner, args.payee)
    return Result({"removed": args.payee}, f"Removed {args.payee}. {editing.LISTS_STAY}")


async def _import(owner: Owner, args: Namespace) -> Result:
    from corral.owner.payees import files

    await session.device(owner)
    progress("Reading")
    plan = await files.plan_import(owner, Path(args.file).expanduser())
    if args.dry_run:
        text = f"{_preview(plan, 2**31)}\n{plan.summary}. Nothing was imported."
    else:
        await _apply(owner, args, plan, f"Import {plan.summary}?")
        text = f"Imported: {plan.summary}. {plan.note}"
    value = {
        "imported": not args.dry_run,
        "added": [entry.to_json() for entry in plan.added],
        "changed": [{"from": old.to_json(), "to": new.to_json()} for old, new in plan.changed],
        "unchanged": plan.same,
        "warnings": plan.warnings,
    }
    return Result(value, text.strip())


async def _export(owner: Owner, args: Namespace) -> Result:
    from corral.owner.payees import files

    await session.device(owner)
    if (path := Path(args.file).expanduser()).exists():
        confirm(args, f"Replace {path}?")
    count, text = await files.export(owner, path)
    return Result({"file": str(path), "payees": count}, text)


async def _current(owner: Owner, args: Namespace) -> "AllowList":
    from corral.owner.payees import allowing

    return await allowing.read(owner, session.named(owner, args.agent).id, args.network)


def _shown(owner: Owner, current: "AllowList") -> Result:
    payees = [
        {"name": name or None, "address": each.address, "destination_tag": each.tag}
        for each, name in current.payees
    ]
    agent = owner.agent(current.agent_id)
    value = {"agent": agent.name, "network": current.network, "on": current.on, "payees": payees}
    rows = table(["NAME", "ADDRESS"], ((name or None, each) for each, name in current.payees))
    parts = [f"{agent.name}, on {owner.network(current.network).label}\n{current.summary}", rows]
    if others := [each.network for each in agent.wallets if each.network != current.network]:
        options = " or ".join(f"--network {name}" for name in others)
        parts.append(f"This does not cover its other wallets. Choose one with {options}.")
    return Result(value, "\n\n".join(filter(None, parts)))


async def _show(owner: Owner, args: Namespace) -> Result:
    await session.device(owner)
    return _shown(owner, await _current(owner, args))


async def _allow(owner: Owner, args: Namespace) -> Result:
    from corral.owner.payees import allowing

    await session.unlock(owner)
    current = await _current(owner, args)
    if added := allowing.plan_adding(owner, current, args.payees, args.destination_tag):
        warnings = allowing.warnings(owner, added)
        if warnings and args.yes and not args.despite_warnings:
            text = f"{warnings[0]} Nothing was added. Check it, then add --despite-warnings."
            raise CorralError("needs_acknowledgement", text)
        question = f"Let {args.agent} pay {allowing.named(owner, added)} without asking?"
        confirm(args, "\n".join([*warnings, question]))
    return _shown(owner, await allowing.loosen(owner, current, added, progress=progress))


async def _disallow(owner: Owner, args: Namespace) -> Result:
    from corral.owner.payees import allowing

    await session.for_tightening(owner)
    current = await _current(owner, args)
    dropped = allowing.plan_dropping(owner, current, args.payees, args.destination_tag)
    return _shown(owner, await allowing.tighten(owner, current, dropped, progress=progress))


async def _on(owner: Owner, args: Namespace) -> Result:
    from corral.owner.payees import allowing

    await session.for_tightening(owner)
    if not (current := await _current(owner, args)).on:
        current = await allowing.tighten(owner, current, on=True, progress=progress)
    return _shown(owner, current)


async def _off(owner: Owner, args: Namespace) -> Result:
    from corral.owner.payees import allowing

    await session.unlock(owner)
    if (current := await _current(owner, args)).on:
        confirm(args, f"Let {args.agent} pay anyone within its limits?")
        current = await allowing.loosen(owner, current, off=True, progress=progress)
    return _shown(owner, current)


_DESPITE = "with --yes: even after a warning"


def _add_book(group: Verbs) -> None:
    run, address = session.with_owner, "0x5FbDB2315678afecb367f032d93F642f64180aa3"
    verb = group.add("list", run(_list), "list or search payees", "corral payees list --tag cloud")
    verb.add_argument("words", metavar="WORD", nargs="*", help="part of a name, address or tag")
    verb.add_argument("--tag", default="", help="only those with this tag")
    verb.add_argument("--limit", type=int, metavar="N", help="only the first N")

    example = f'corral payees add "Acme Hosting" {address} --tag cloud'
    adding = group.add("add", run(_add), "save a payee", example)
    adding.add_argument("name", metavar="NAME")
    adding.add_argument("address", metavar="ADDRESS", help="on an EVM network or on Xahau")
    example = 'corral payees edit "Acme Hosting" --name Acme --tag cloud,monthly'
    edit = group.add("edit", run(_edit), "change a payee", example)
    edit.add_argument("payee", metavar="NAME")
    edit.add_argument("--name", help="its new name")
    edit.add_argument("--address", help="its new address")
    for verb in (adding, edit):
        verb.add_argument("--tag", dest="tags", action="append", metavar="TAG", help="a label")
        verb.add_argument("--destination-tag", metavar="N", help="on Xahau, if the payee gave one")
    adding.set_defaults(tags=[], destination_tag="")
    verb = group.add("remove", run(_remove), "remove a payee", "corral payees remove Acme")
    verb.add_argument("payee", metavar="NAME")

    examples = "corral payees import book.csv --dry-run", "corral payees import book.csv"
    importing = group.add("import", run(_import), "add and change payees from CSV", *examples)
    importing.add_argument(
        "file", metavar="FILE", help="columns: name,address,destination_tag,tags"
    )
    importing.add_argument("--dry-run", action="store_true", help="only show what it would do")
    verb = group.add("export", run(_export), "write all as CSV", "corral payees export book.csv")
    verb.add_argument("file", metavar="FILE")
    for verb in (adding, edit, importing):
        verb.add_argument("--despite-warnings", action="store_true", help=_DESPITE)


def _add_allow(group: Verbs) -> None:
    for name, handler, summary in (
        ("show", _show, "show the list, as the ledger has it"),
        ("add", _allow, "put payees on the list"),
        ("remove", _disallow, "take payees off the list"),
        ("on", _on, "make every payment to an unlisted payee wait for you"),
        ("off", _off, "let the agent pay anyone within its limits"),
    ):
        takes_payees = name in ("add", "remove")
        example = f"corral allow {name} scout" + ' "Acme Hosting"' * takes_payees
        verb = group.add(name, session.with_owner(handler), summary, example)
        verb.add_argument("agent", metavar="AGENT")
        verb.add_argument("--network", help="default: that of the agent's first wallet")
        if takes_payees:
            verb.add_argument("payees", metavar="PAYEE", nargs="+", help="a name or an address")
            verb.add_argument("--destination-tag", type=int, metavar="N", help="on Xahau")
        if name == "add":
            verb.add_argument("--despite-warnings", action="store_true", help=_DESPITE)


def add(verbs: Verbs) -> None:
    _add_book(verbs.group("payees", "keep the address book"))
    _add_allow(verbs.group("allow", "say whom an agent may pay without asking"))

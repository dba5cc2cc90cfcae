"""audit, with export, verify and reconcile; alarms."""

import re
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from corral.cli import session
from corral.cli.terminal import Result, UsageError, Verbs, confirm, fields, note, progress, table
from corral.model.errors import CorralError
from corral.model.text import quoted, visible
from corral.owner.context import Owner
from corral.owner.home import default_home

if TYPE_CHECKING:
    from corral.owner.audit.seals import Verdict

_LISTED = 50


def _agent_id(owner: Owner, text: str) -> str:
    """A removed agent is still known to the log."""
    try:
        return session.named(owner, text).id
    except CorralError:
        wanted = " ".join(text.split()).casefold()
        for agent_id, name in owner.store.audited_agents().items():
            if wanted in (name.casefold(), agent_id):
                return agent_id
        raise


async def _list(owner: Owner, args: Namespace) -> Result:
    if not 0 < args.limit < 2**31 or not 0 <= args.before < 2**63:
        raise UsageError("--limit and --before take a number above zero.")
    agent_id = _agent_id(owner, args.agent) if args.agent else ""
    await session.catch_up(owner, [a for a in owner.store.agents() if agent_id in ("", a.id)])
    kind, kinds = args.kind.strip().lower(), owner.store.audited_kinds()
    found = owner.store.entries(agent_id=agent_id, kind=kind, before=args.before, limit=args.limit)
    if kind and kinds and kind not in kinds:
        note(f"No entry is of the kind {quoted(kind)}. The log has {', '.join(kinds)}.")
    elif len(found) == args.limit and found[-1].number > 1 and not args.json:
        note(f"For older entries, add --before {found[-1].number}.")
    rows = [(e.number, e.time, e.kind, e.agent or None, e.authority, e.summary) for e in found]
    text = table(("NO>", "TIME", "KIND", "AGENT", "BY", "WHAT"), rows, "No entries.")
    return Result([entry.to_json() for entry in found], text)


def _verdict(verdict: "Verdict", before: str = "", after: str = "", **more: object) -> Result:
    lines = [before, visible(verdict.summary)]
    if not verdict.fault:
        named = [("Owner's key", verdict.owner), ("Signed since", verdict.since)]
        lines += [fields([*named, ("Last hash", verdict.head)]), after]
    value = {"ok": not verdict.fault, **more, **asdict(verdict)}
    return Result(value, "\n".join(filter(None, lines)), ok=not verdict.fault)


async def _export(owner: Owner, args: Namespace) -> Result:
    from corral.owner.audit import exports, reconciling

    exports.is_csv(path := Path(args.file).expanduser())
    if path.exists():
        confirm(args, f"Replace {path}?")
    await session.device(owner)
    await session.catch_up(owner, agents := owner.store.agents())
    session.warn_unreachable(owner, agents)
    progress("Reconciling with the ledgers")
    for each in await reconciling.reconcile(owner):
        if each.trouble or each.unreported or each.waiting:
            note(f"{each.network.label}: {each.summary}")
    progress("Writing")
    return _verdict(await exports.export(owner, path), f"Wrote {path}.", file=str(path))


async def _verify_own(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.audit import sealing

    await session.device(owner)
    return _verdict(await sealing.verify(owner))


def _verify(args: Namespace) -> Result:
    from corral.owner.audit import exports, sealing

    key = "".join(args.owner.lower().split()).removeprefix("0x")
    if args.owner and not (args.file and re.fullmatch("[0-9a-f]{64}", key)):
        raise UsageError("--owner goes with FILE, and takes the 64 hex digits of an owner's key.")
    if not args.file:
        result: Result = session.with_owner(_verify_own)(args)
        return result
    with suppress(OSError):
        if not key and (ours := sealing.last_seal(default_home())):
            key = ours.owner or ""
    advice = "Anyone can sign a log of their own: ask its owner for that key, and give --owner."
    return _verdict(exports.verify(Path(args.file).expanduser(), key), after="" if key else advice)


async def _reconcile(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.audit import matching, reconciling, sealing

    await session.device(owner)
    found = await reconciling.reconcile(owner)
    await sealing.seal(owner)
    text = "No agent has a wallet yet."
    if found:
        text = fields((each.network.label, each.summary) for each in found)
    if any(each.unreported for each in found):
        text += "\n`corral audit --kind unreported` lists them."
    # What went unreported stays on record, but fails this only until its alarm is dismissed.
    ok = not any(each.trouble for each in found) and not matching.alarmed(owner)
    return Result([each.to_json() for each in found], text, ok=ok)


async def _alarms(owner: Owner, _args: Namespace) -> Result:
    from corral.owner import alarms

    await session.catch_up(owner, [])
    if (agents := owner.store.agents()) and not owner.store.watched_elsewhere:
        # Only its daemon knows that a brake has tripped. That is not worth a prompt.
        if await owner.keys.find_device() or session.given_passphrase() is not None:
            await session.catch_up(owner, agents)
        else:
            note("Corral is locked, so no daemon was asked. `corral overview` asks them.")
    found = alarms.standing(owner)
    parts = [
        fields([("Severe" if a.severe else "Alarm", a.title), ("", a.text), ("Key", a.key)])
        for a in found
    ]
    return Result([asdict(each) for each in found], "\n\n".join(parts) or "No alarm stands.")


async def _dismiss(owner: Owner, args: Namespace) -> Result:
    from corral.owner import alarms

    await session.unlock(owner)
    alarm = alarms.dismiss(owner, args.key)
    return Result(asdict(alarm), f"Dismissed: {visible(alarm.title)}.")


def add(verbs: Verbs) -> None:
    run = session.with_owner
    examples = "corral audit --agent scout --kind approved", "corral audit export audit.csv"
    verb = verbs.add("audit", run(_list), "list, export and verify the audit log", *examples)
    verb.add_argument("--agent", help="only this agent's entries; it may have been removed")
    verb.add_argument("--kind", default="", help="such as request, approved, limits or freeze")
    verb.add_argument("--limit", type=int, default=_LISTED, metavar="N", help="the newest N (50)")
    verb.add_argument("--before", type=int, default=0, metavar="NO", help="only older than this")
    audit = Verbs(verb, required=False)

    summary = "write the whole log, signed, as CSV or JSON"
    verb = audit.add("export", run(_export), summary, "corral audit export audit.json")
    verb.add_argument("file", metavar="FILE", help="ending in .csv or .json")

    summary = "check an export offline, or this computer's log"
    verb = audit.add("verify", _verify, summary, "corral audit verify audit.csv")
    verb.add_argument("file", metavar="FILE", nargs="?", help="default: this computer's log")
    verb.add_argument(
        "--owner", default="", metavar="KEY", help="whose log it must be; default: this computer's"
    )

    summary = "read the ledgers, and look for outflows that nobody reported"
    audit.add("reconcile", run(_reconcile), summary, "corral audit reconcile --json")

    verb = verbs.add("alarms", run(_alarms), "list the alarms that stand", "corral alarms")
    summary, example = "put away an alarm that you have seen to", "corral alarms dismiss outflow"
    verb = Verbs(verb, required=False).add("dismiss", run(_dismiss), summary, example)
    verb.add_argument("key", metavar="KEY", help="its key, or the start of it")

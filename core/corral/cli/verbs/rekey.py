"""rekey: moving the whole fleet to new recovery words."""

import os
import textwrap
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from corral.cli import session
from corral.cli.terminal import Result, UsageError, Verbs, confirm, interactive, progress, table
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.owner.rekey.moving import Report
    from corral.owner.rekey.records import Leftover


def _left(leftovers: "Sequence[Leftover]") -> str:
    items = (
        textwrap.fill(str(each), 96, initial_indent="- ", subsequent_indent="  ")
        for each in leftovers
    )
    return "\n".join(["Left for you to do:", *items])


def _result(report: "Report", *, ok: bool = True) -> Result:
    from msgspec import to_builtins

    rows = [(step.key, step.state, step.label) for step in report.steps]
    troubles = [f"{step.key}: {step.trouble}" for step in report.steps if step.state == "failed"]
    parts = table(["STEP", "STATE", "WHAT"], rows), "\n".join(troubles), _left(report.leftovers)
    return Result(to_builtins(report), "\n\n".join(filter(None, (*parts, report.summary))), ok=ok)


async def _go_on(owner: Owner) -> Result:
    from corral.owner.rekey import moving

    report = await moving.resume(owner, progress, lambda step: progress(step.label))
    return _result(report, ok=report.finished)


async def _start(owner: Owner, args: Namespace) -> Result:
    from corral.cli.verbs.keys import teach, typed_words
    from corral.keys.files import write_private
    from corral.keys.words import new_words
    from corral.owner.rekey import moving

    written = Path(args.words_file) if args.words_file and not args.own_words else None
    if not (args.own_words or written or interactive()):
        raise UsageError(
            "New words are shown only in a terminal. Run this in one, or give --words-file."
        )
    if written and os.path.lexists(written):
        raise UsageError("That file exists. Name a new one, or add --own-words to use its words.")
    await owner.keys.unlock(passphrase := session.current_passphrase(owner))
    plan = moving.plan(owner, args.network)
    confirm(
        args, "Move to new words?", f"{textwrap.fill(plan.summary, 96)}\n\n{_left(plan.leftovers)}"
    )
    words = typed_words(args) if args.own_words else new_words()
    if written:
        write_private(written, words.encode() + b"\n", replace=False)
        progress(f"Copy the words in {written} to paper, then delete that file")
    elif not args.own_words:
        teach(words)
    progress("Sealing the new words in the vault")
    await moving.begin(owner, plan, words, passphrase)
    return await _go_on(owner)


async def _status(owner: Owner, _args: Namespace) -> Result:
    from corral.owner.rekey import moving, records

    if not records.latest(owner):
        return Result(None, "No move to new words has been started on this computer.")
    return _result(moving.report(owner))


async def _resume(owner: Owner, args: Namespace) -> Result:
    from corral.owner.rekey import moving, records

    records.need(owner)
    await session.unlock(owner)
    for key in args.give_up:
        confirm(args, "Finish without that step?", "What it is for stays open to the old words.")
        moving.give_up(owner, key)
    return await _go_on(owner)


def add(verbs: Verbs) -> None:
    run = session.with_owner
    group = verbs.group("rekey", "move the whole fleet to new recovery words")
    examples = "corral rekey start", "corral rekey start --words-file new-words.txt --yes"
    verb = group.add("start", run(_start), "make new words, and move everything", *examples)
    verb.add_argument(
        "--words-file", metavar="FILE", help="where the new words are written or read"
    )
    verb.add_argument("--own-words", action="store_true", help="use words that you made elsewhere")
    verb.add_argument(
        "--network",
        action="append",
        default=[],
        metavar="NAME",
        help="also one on which no agent has a wallet; may be repeated",
    )
    group.add("status", run(_status), "show what has moved and what is left", "corral rekey status")
    examples = "corral rekey resume", "corral rekey resume --give-up mail"
    verb = group.add("resume", run(_resume), "go on with a move that stopped", *examples)
    verb.add_argument(
        "--give-up",
        action="append",
        default=[],
        metavar="STEP",
        help="finish without a step that keeps failing",
    )

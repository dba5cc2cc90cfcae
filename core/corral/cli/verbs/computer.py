"""computer, logs, restart, schedules, soul, harness."""

import json
import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from corral.cli import session
from corral.cli.terminal import Result, UsageError, Verbs, confirm, fields, note
from corral.model.errors import CorralError
from corral.model.text import visible
from corral.owner.context import Owner
from corral.owner.records import Agent

if TYPE_CHECKING:
    from corral.protocol.computer import Schedule

_MAX_FILE = 2**21


def _plain(value: object) -> dict[str, object]:
    import msgspec

    plain: dict[str, object] = msgspec.to_builtins(value)
    return plain


async def _unlocked(owner: Owner, args: Namespace) -> Agent:
    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    return agent


def _read(path: str) -> str:
    """Whole, or not at all."""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_FILE)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise CorralError("bad_file", f"{path} cannot be read: {cause}. Check it.") from None
    if len(text) == _MAX_FILE:
        raise CorralError("too_long", f"{path} is too large. Check that it is the right file.")
    return text


def _shown(text: str) -> str:
    return visible(text.replace("\r\n", "\n").expandtabs(), lines=True)


def _moment(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def _room(free: int, total: int) -> str:
    return f"{free / 1e9:.1f} GB free of {total / 1e9:.1f} GB"


async def _computer(owner: Owner, args: Namespace) -> Result:
    from corral.owner import computer

    agent = session.named(owner, args.agent)
    await session.device(owner)
    found = await computer.inspect(owner, agent.id)
    lines = [
        ("Harness", computer.describe_harness(found.harness)),
        ("Restarts", found.harness.restarts or None),
        ("Users", computer.describe_isolation(found.harness)),
        ("CPU", f"{found.cpu_percent:.0f}% of {found.cpu_count}"),
        ("Memory", _room(found.memory_free, found.memory_total)),
        ("Disk", _room(found.disk_free, found.disk_total) + (" (low)" if found.disk_low else "")),
        ("Installed", ", ".join(f"{part.name} {part.version}" for part in found.parts)),
    ]
    return Result(_plain(found) | {"disk_low": found.disk_low}, fields(lines))


async def _logs(owner: Owner, args: Namespace) -> Result:
    from corral.owner import computer

    agent = await _unlocked(owner, args)
    if args.follow:
        async for page in computer.follow_log(owner, agent.id):
            if args.json:
                print(json.dumps(_plain(page)), flush=True)
                continue
            if page.skipped:
                note(f"({page.skipped:,} bytes were written too fast to keep.)")
            print(_shown(page.text), end="", flush=True)
    page = await computer.log(owner, agent.id)
    return Result(_plain(page), _shown(page.text).rstrip("\n") or "The log is empty.")


async def _restart(owner: Owner, args: Namespace) -> Result:
    from corral.owner import computer

    agent = await _unlocked(owner, args)
    await computer.restart(owner, agent.id)
    return Result({"agent": agent.name}, f"The harness of {agent.name} is starting again.")


def _schedule_text(title: str, schedule: "Schedule") -> str:
    from corral.owner.computer import describe_run

    lines = [title if schedule.jobs or schedule.bad_lines else f"{title}: no jobs"]
    for job in schedule.jobs:
        state = f"next {_moment(job.next_run)}" if job.next_run else "never due"
        lines += [f"  {job.line}: {visible(job.text.expandtabs(1))}"]
        lines += [f"     {'running now' if job.running else state}"]
        for run in job.runs[:1]:
            lines += [f"     last {_moment(run.started)}: {describe_run(run)}"]
            lines += [f"     | {line}" for line in _shown(run.output).splitlines()[-10:]]
    for bad in schedule.bad_lines:
        lines += [f"  {bad.line or 'file'}: NOT RUN. The daemon says: {visible(bad.problem)}"]
    return "\n".join(lines)


async def _schedules(owner: Owner, args: Namespace) -> Result:
    from corral.owner import computer

    found = await computer.schedules(owner, (await _unlocked(owner, args)).id)
    texts = _schedule_text("cron.tab", found.cron), _schedule_text("wake.tab", found.wake)
    return Result(_plain(found), "\n\n".join(texts))


async def _soul(owner: Owner, args: Namespace) -> Result:
    from corral.owner import computer

    agent = await _unlocked(owner, args)
    if args.set is None:
        text = await computer.soul(owner, agent.id)
        shown = _shown(text).rstrip("\n") or "No soul is set. Give one with --set FILE."
        return Result({"soul": text}, shown)
    text = _read(args.set)
    confirm(args, f"Replace the soul of {agent.name}, and restart its harness?")
    await computer.set_soul(owner, agent.id, text)
    return Result({"soul": text}, f"{agent.name} has its new soul.")


async def _harness(owner: Owner, args: Namespace) -> Result:
    from msgspec.structs import replace

    from corral.owner import computer

    agent = await _unlocked(owner, args)
    new = old = await computer.settings(owner, agent.id)
    if args.preset is not None and (preset := computer.parse_preset(args.preset)) != old.preset:
        new = replace(new, preset=preset, command="", wake_command="")
    if args.command is not None:
        chosen = args.preset is not None or new.preset != "none"
        preset = new.preset if chosen else computer.parse_preset("custom")
        new = replace(new, preset=preset, command=args.command)
    if args.wake_command is not None:
        new = replace(new, wake_command=args.wake_command)
    if unknown := set(args.unset) - set(old.environment):
        raise UsageError(f"There is no variable called {', '.join(sorted(unknown))} to unset.")
    environment = {name: None for name in old.environment if name not in args.unset}
    given = computer.parse_variables(_read(args.env_file)) if args.env_file else {}
    if (new := replace(new, environment={**environment, **given})) != old:
        new = computer.checked(new)
        confirm(args, f"Change the settings of {agent.name}, and restart its harness?")
        await computer.configure(owner, agent.id, new)
    names = list(new.environment)
    lines = [("Preset", new.preset), ("Command", new.command), ("Wake command", new.wake_command)]
    value = _plain(replace(new, environment={})) | {"environment": names}
    return Result(value, fields([*lines, ("Variables", ", ".join(names))]))


def add(verbs: Verbs) -> None:
    made = {
        name: verbs.add(name, session.with_owner(verb), summary, f"corral {name} scout{example}")
        for name, verb, summary, example in (
            ("computer", _computer, "show how an agent's machine and harness are doing", ""),
            ("logs", _logs, "show what an agent's harness has printed", " --follow"),
            ("restart", _restart, "restart an agent's harness", ""),
            ("schedules", _schedules, "show an agent's jobs and their last output", ""),
            ("soul", _soul, "show or replace an agent's soul", " --set SOUL.md"),
            ("harness", _harness, "show or change what runs an agent", " --preset hermes"),
        )
    }
    for each in made.values():
        each.add_argument("agent", metavar="AGENT")
    made["logs"].add_argument(
        "-f", "--follow", action="store_true", help="keep printing; with --json, a value a line"
    )
    made["soul"].add_argument("--set", metavar="FILE", help="the text to put in its place")
    harness = made["harness"]
    harness.add_argument("--preset", help="none, hermes, openclaw or custom")
    harness.add_argument("--command", metavar="LINE", help="the program to keep running")
    harness.add_argument("--wake-command", metavar="LINE", help="the program to run for each wake")
    harness.add_argument("--env-file", metavar="FILE", help="NAME=value lines to add or replace")
    harness.add_argument(
        "--unset", action="append", default=[], metavar="NAME", help="a variable to remove"
    )

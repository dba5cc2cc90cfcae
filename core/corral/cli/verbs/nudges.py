"""nudge: set, off, show, test."""

import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from corral.cli import session
from corral.cli.terminal import Result, UsageError, Verbs, interactive, progress, table
from corral.model.text import parse_duration
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.owner.telling import Heard


async def _target(owner: Owner, args: Namespace) -> str:
    """An agent's id, or nothing for the fleet."""
    agent_id = session.named(owner, args.agent).id if args.agent else ""
    await session.unlock(owner)
    owner.keys.need_owner()
    return agent_id


def _told(heard: "Heard", done: str, step: str = "") -> Result:
    shown = {"acknowledged": heard.acknowledged, "queued_for": heard.queued}
    return Result(shown, f"{done} {heard.summary}{step}")


async def _set(owner: Owner, args: Namespace) -> Result:
    from getpass import getpass

    from corral.model.nudges import DEFAULT_AFTER
    from corral.owner import nudges

    if "://" in f"{args.agent}{args.url_file}":
        raise UsageError("The URL is a secret, so never an argument. Leave it out to be asked.")
    agent_id = await _target(owner, args)
    after = 0 if args.at_once else parse_duration(args.after) if args.after else DEFAULT_AFTER
    if args.url_file:
        url = session.read_text(args.url_file, "--url-file")
    elif interactive():
        url = getpass("Apprise URL (not shown as you type): ")
    else:
        url = sys.stdin.read(2**16)
    heard = await nudges.set_url(owner, url, agent_id, after)
    return _told(heard, "Nudges are on.", "\nTry them with `corral nudge test`.")


async def _off(owner: Owner, args: Namespace) -> Result:
    from corral.owner import nudges

    return _told(await nudges.turn_off(owner, await _target(owner, args)), "Nudges are off.")


async def _follow(owner: Owner, args: Namespace) -> Result:
    from corral.owner import nudges

    heard = await nudges.follow_fleet(owner, await _target(owner, args))
    return _told(heard, "It nudges as the fleet does.")


async def _test(owner: Owner, args: Namespace) -> Result:
    from corral.owner import nudges

    agent_id = await _target(owner, args)
    progress("Sending a test")
    said = await nudges.send_test(owner, agent_id)
    return Result({"sent": True}, said)


async def _show(owner: Owner, args: Namespace) -> Result:
    from corral.owner import nudges

    await session.catch_up(owner, session.chosen(owner, args.agent))
    found = nudges.standing(owner, session.chosen(owner, args.agent))
    rows = [
        {
            "name": each.agent.name,
            "service": each.setting.service or None,
            "after": each.setting.after,
            "own": each.own,
            "queued": each.queued,
            "problem": each.fault or None,
        }
        for each in found
    ]
    lines = [
        (
            each.agent.name,
            each.setting.service or "off",
            "its own" if each.own else "the fleet's",
            "queued" if each.queued else each.fault or "in force",
        )
        for each in found
    ]
    return Result(
        rows, table(["AGENT", "THROUGH", "SETTING", "STATE"], lines, "You have no agents.")
    )


def add(verbs: Verbs) -> None:
    run, nudge = session.with_owner, verbs.group("nudge", "have agents nudge your phone")
    examples = "corral nudge set", "corral nudge set scout --url-file url.txt --after 5min"
    setting = nudge.add("set", run(_set), "give an Apprise URL to nudge you through", *examples)
    setting.add_argument("--url-file", metavar="FILE", help="default: ask, or read standard input")
    when = setting.add_mutually_exclusive_group()
    when.add_argument("--after", metavar="TIME", help="how long a request waits first (30s)")
    when.add_argument("--at-once", action="store_true", help="nudge without waiting")
    for verb in (
        setting,
        nudge.add("test", run(_test), "send a test", "corral nudge test"),
        nudge.add("show", run(_show), "show how each agent nudges", "corral nudge show"),
        nudge.add("off", run(_off), "stop nudges", "corral nudge off scout"),
    ):
        verb.add_argument("agent", metavar="AGENT", nargs="?", help="default: the fleet")
    summary = "have an agent nudge as the fleet does again"
    verb = nudge.add("follow", run(_follow), summary, "corral nudge follow scout")
    verb.add_argument("agent", metavar="AGENT")

"""skills, call, mcp, say, messages, journal, files."""

import os
import sys
from argparse import Namespace
from typing import Any

from corral.cli import skill_text
from corral.cli.terminal import Result, Verbs
from corral.model.text import parse_duration
from corral.protocol.local import MAX_LINE, agent_home
from corral.sdk import Agent


def _named(agent: Agent, name: str) -> dict[str, Any]:
    import msgspec

    from corral.protocol.skills import SkillInfo, skill_named

    listed = msgspec.convert(agent.skills(), list[SkillInfo])
    return msgspec.structs.asdict(skill_named(listed, name))


def _skills(args: Namespace) -> Result:
    if args.skill:
        return skill_text.skill(_named(Agent(), args.skill))
    return skill_text.skills(Agent().skills())


def _call(args: Namespace) -> Result:
    from corral.protocol.forms import arguments_from, fields_of, pairs

    skill = _named(agent := Agent(), args.skill)
    arguments = arguments_from(fields_of(skill["schema"]), pairs(args.values))
    return skill_text.outcome(agent.call(skill["name"], **arguments))


def _mcp(_args: Namespace) -> int:
    import asyncio

    from corral.cli.mcp_server import serve

    asyncio.run(serve(agent_home()))
    return 0


def _text(words: list[str]) -> str:
    if words == ["-"]:
        return sys.stdin.buffer.read(MAX_LINE).decode("utf-8-sig", errors="replace")
    return os.fsencode(" ".join(words)).decode(errors="replace")


def _say(args: Namespace) -> Result:
    return Result(Agent().say(_text(args.text)), "Sent.")


def _messages(args: Namespace) -> Result:
    wait = parse_duration(args.wait) if args.wait else 0
    found = Agent().messages(after=args.after, wait=wait, limit=args.limit)
    each = (
        (f"{said['number']}. {'Owner' if said['by_owner'] else 'You'}", said["time"], said["text"])
        for said in found
    )
    return Result(found, skill_text.passages(each, "No messages."))


def _journal(args: Namespace) -> Result:
    if args.text:
        return skill_text.journal([Agent().write_journal(_text(args.text))])
    return skill_text.journal(Agent().journal(limit=args.limit, before=args.before))


def _add_files(files: Verbs) -> None:
    def listed(_args: Namespace) -> Result:
        return skill_text.files(Agent().call("storage.list"))

    def upload(args: Namespace) -> Result:
        return skill_text.file(Agent().upload(args.path, args.label))

    def download(args: Namespace) -> Result:
        return skill_text.file(Agent().download(args.address, args.path, overwrite=args.overwrite))

    def share(args: Namespace) -> Result:
        return skill_text.file(Agent().share(args.address, args.recipient, args.to))

    files.add("list", listed, "list the stored files", "corral-agent files list")
    example = "corral-agent files upload report.pdf"
    verb = files.add("upload", upload, "store a file from the workspace", example)
    verb.add_argument("path", metavar="PATH")
    verb.add_argument("--label", help="default: the file's name")

    example = "corral-agent files download 9f86d081 report.pdf"
    verb = files.add("download", download, "write a stored file to the workspace", example)
    verb.add_argument("address", metavar="ADDRESS", help="or its start")
    verb.add_argument("path", metavar="PATH")
    verb.add_argument("--overwrite", action="store_true", help="replace a file that is there")

    example = "corral-agent files share 9f86d081 owner"
    verb = files.add("share", share, "let someone open one stored file", example)
    verb.add_argument("address", metavar="ADDRESS", help="or its start")
    verb.add_argument("recipient", metavar="RECIPIENT", help="owner, or an age public key")
    verb.add_argument("--to", metavar="PATH", help="where a key's copy goes; default: shared/")


def add(verbs: Verbs) -> None:
    examples = "corral-agent skills", "corral-agent skills wallet.send"
    verb = verbs.add("skills", _skills, "list the skills, or describe one", *examples)
    verb.add_argument("skill", metavar="SKILL", nargs="?")

    verb = verbs.add("call", _call, "run any skill", "corral-agent call wallet.history limit=5")
    verb.add_argument("skill", metavar="SKILL")
    verb.add_argument("values", metavar="NAME=VALUE", nargs="*", help="lists and objects as JSON")

    verbs.add("mcp", _mcp, "serve the skills over MCP, on standard input", "corral-agent mcp")

    verb = verbs.add("say", _say, "send the owner a message", 'corral-agent say "It is done."')
    verb.add_argument("text", metavar="TEXT", nargs="+", help="- reads standard input")

    example = "corral-agent messages --after 41 --wait 10m"
    verb = verbs.add("messages", _messages, "read the chat with the owner", example)
    verb.add_argument("--after", type=int, metavar="N", help="the last message that was seen")
    verb.add_argument("--wait", metavar="TIME", help="wait this long for the owner to write")
    verb.add_argument("--limit", type=int, default=50, metavar="N", help="default: 50")

    examples = 'corral-agent journal "Chose the cheaper feed."', "corral-agent journal"
    verb = verbs.add("journal", _journal, "write in the journal, or read it", *examples)
    verb.add_argument("text", metavar="TEXT", nargs="*", help="- reads standard input")
    verb.add_argument("--limit", type=int, default=20, metavar="N", help="default: 20")
    verb.add_argument("--before", type=int, metavar="N", help="only entries older than this one")

    _add_files(verbs.group("files", "store and share files, encrypted"))

"""chat, skills, files, journal."""

import time
from argparse import Namespace
from pathlib import Path

from msgspec import to_builtins

from corral.cli import skill_text
from corral.cli.session import (
    catch_up,
    device,
    named,
    read_text,
    unlock,
    warn_unreachable,
    with_owner,
)
from corral.cli.terminal import (
    Handler,
    Parser,
    Result,
    UsageError,
    Verbs,
    confirm,
    fields,
    progress,
)
from corral.model.nesting import decode_shallow
from corral.model.sizes import format_size, parse_size
from corral.model.text import parse_duration, quoted
from corral.owner.context import Owner
from corral.owner.records import Agent


async def _unlocked(owner: Owner, args: Namespace) -> Agent:
    agent = named(owner, args.agent)
    await unlock(owner)
    return agent


@with_owner
async def _chat(owner: Owner, args: Namespace) -> Result:
    from corral.owner import chat

    wait = parse_duration(args.wait) if args.wait else 0
    agent, since = await _unlocked(owner, args), time.time()
    if args.text:
        shown = [await chat.send(owner, agent.id, " ".join(args.text))]
    else:
        await catch_up(owner, [agent])
        warn_unreachable(owner, [agent])
        shown = chat.messages(owner, agent.id, args.limit)
    if wait:
        progress(f"Waiting for {agent.name}")
        shown += await chat.answers(owner, agent.id, shown[-1].time if shown else since, wait)
    each = ((message.name, message.time, message.text) for message in shown)
    return Result(to_builtins(shown), skill_text.passages(each, "No messages yet."))


@with_owner
async def _list(owner: Owner, args: Namespace) -> Result:
    from corral.owner import skills

    agent = named(owner, args.agent)
    await device(owner)
    if args.skill:
        return skill_text.skill(to_builtins((await skills.form(owner, agent.id, args.skill)).skill))
    return skill_text.skills([to_builtins(f.skill) for f in await skills.forms(owner, agent.id)])


@with_owner
async def _run(owner: Owner, args: Namespace) -> Result:
    from corral.owner import skills
    from corral.protocol.forms import arguments_from, pairs

    typed, agent = pairs(args.values), await _unlocked(owner, args)
    form = await skills.form(owner, agent.id, args.skill)
    values = arguments_from(form.fields, typed)
    if form.skill.can_spend:
        question = f"Run {quoted(form.skill.name)}, which can spend {agent.name}'s money?"
        confirm(args, question, fields(values.items()) if values else "")
    done = await skills.run(owner, agent.id, form, typed)
    result = skill_text.outcome(done.value)
    if done.is_spend:
        # A skill that paid for something gave that too, and it must still be shown.
        about = result.text if "payment" in done.value else _payment(done.value)
        result.text = f"{done.verdict[1]}\n\n{about}"
    return result


def _payment(spend: dict[str, object]) -> str:
    amount = ("Amount", f"{spend['amount']} {spend.get('asset', '')}")
    labels = {"to": "To", "tag": "Tag", "id": "Id", "tx": "Transaction"}
    return fields([amount, *((label, spend.get(key)) for key, label in labels.items())])


def _schema(given: str) -> object:
    text = given if given.lstrip()[:1] == "{" else read_text(given, "--schema")
    try:
        return decode_shallow(text.encode())
    except ValueError as error:
        raise UsageError(f"The schema cannot be read: {error}.") from None


@with_owner
async def _add(owner: Owner, args: Namespace) -> Result:
    import shlex

    from corral.owner import skills

    try:
        command = shlex.split(args.command or "")
    except ValueError:
        raise UsageError("The command has an unclosed quote. Close it.") from None
    skill = {
        "name": args.name,
        "command": command,
        "function": (args.function or "").strip(),
        "description": args.description,
        "schema": _schema(args.schema) if args.schema else None,
        "timeout": parse_duration(args.timeout),
    }
    agent = await _unlocked(owner, args)
    return skill_text.skill(to_builtins(await skills.add(owner, agent.id, **skill)))


@with_owner
async def _remove(owner: Owner, args: Namespace) -> Result:
    from corral.owner import skills

    await skills.remove(owner, (await _unlocked(owner, args)).id, args.name)
    return Result({"removed": args.name}, f"Removed {quoted(args.name)}.")


@with_owner
async def _journal(owner: Owner, args: Namespace) -> Result:
    from corral.owner import skills

    agent = await _unlocked(owner, args)
    return skill_text.journal(to_builtins(await skills.journal(owner, agent.id, args.limit)))


@with_owner
async def _files(owner: Owner, args: Namespace) -> Result:
    from corral.owner import skills

    agent = await _unlocked(owner, args)
    return skill_text.files(to_builtins(await skills.files(owner, agent.id)))


@with_owner
async def _get(owner: Owner, args: Namespace) -> Result:
    from corral.owner import skills

    agent, path = await _unlocked(owner, args), Path(args.path).expanduser()
    file = await skills.fetch(
        owner, agent.id, args.address, path, overwrite=args.overwrite, progress=progress
    )
    return skill_text.file(to_builtins(file) | {"path": str(path)})


@with_owner
async def _quota(owner: Owner, args: Namespace) -> Result:
    from corral.owner import skills

    size, agent = parse_size(" ".join(args.size)), await _unlocked(owner, args)
    await skills.set_quota(owner, agent.id, size)
    return Result({"quota": size}, f"{agent.name} may store {format_size(size)}.")


def _verb(verbs: Verbs, name: str, handler: Handler, summary: str, *examples: str) -> Parser:
    verb = verbs.add(name, handler, summary, *examples)
    verb.add_argument("agent", metavar="AGENT")
    return verb


def _add_skills(skills: Verbs) -> None:
    examples = "corral skills list scout", "corral skills list scout wallet.send"
    verb = _verb(skills, "list", _list, "list an agent's skills, or describe one", *examples)
    verb.add_argument("skill", metavar="SKILL", nargs="?")

    example = "corral skills run scout storage.upload path=report.pdf"
    verb = _verb(skills, "run", _run, "run a skill as the agent would, within its limits", example)
    verb.add_argument("skill", metavar="SKILL")
    verb.add_argument("values", metavar="NAME=VALUE", nargs="*", help="lists and objects as JSON")

    examples = (
        'corral skills add scout disk --command "df -h ." --description "Free disk space."',
        "corral skills add scout weather --function tools.weather:forecast",
    )
    verb = _verb(skills, "add", _add, "add or replace a skill of your own", *examples)
    verb.add_argument("name", metavar="NAME")
    how = verb.add_mutually_exclusive_group(required=True)
    how.add_argument("--command", help="reads the arguments as JSON, and prints its result")
    how.add_argument("--function", metavar="MODULE:NAME", help="installed, or in the workspace")
    verb.add_argument("--description", default="", help="default: the function's docstring")
    verb.add_argument("--schema", help="JSON Schema of the arguments, or a file that holds it")
    verb.add_argument("--timeout", default="60s", metavar="TIME", help="default: 60s; at most 5m")

    example = "corral skills remove scout disk"
    verb = _verb(skills, "remove", _remove, "remove a skill that you added", example)
    verb.add_argument("name", metavar="NAME")


def _add_files(files: Verbs) -> None:
    _verb(files, "list", _files, "list an agent's stored files", "corral files list scout")
    verb = _verb(files, "get", _get, "save one here", "corral files get scout 9f86d081 report.pdf")
    verb.add_argument("address", metavar="ADDRESS", help="or its start")
    verb.add_argument("path", metavar="PATH")
    verb.add_argument("--overwrite", action="store_true", help="replace a file that is there")
    example = "corral files quota scout 5GB"
    verb = _verb(files, "quota", _quota, "set how much an agent may store", example)
    verb.add_argument("size", metavar="SIZE", nargs="+")


def add(verbs: Verbs) -> None:
    examples = 'corral chat scout "How is the survey going?" --wait 2m', "corral chat scout"
    verb = _verb(verbs, "chat", _chat, "write to an agent, or read the chat", *examples)
    verb.add_argument("text", metavar="TEXT", nargs="*")
    verb.add_argument("--wait", metavar="TIME", help="wait this long for an answer")
    verb.add_argument("--limit", type=int, default=20, metavar="N", help="default: 20")

    verb = _verb(verbs, "journal", _journal, "read an agent's journal", "corral journal scout")
    verb.add_argument("--limit", type=int, default=20, metavar="N", help="default: 20")

    _add_skills(verbs.group("skills", "list, run and add an agent's skills"))
    _add_files(verbs.group("files", "list and fetch an agent's stored files"))

"""ask, questions, thinking, peers, offer and tasks."""

from argparse import Namespace
from typing import TYPE_CHECKING

from msgspec import to_builtins

from corral.cli import session
from corral.cli.terminal import Result, UsageError, Verbs, clip, fields, interactive, note, table
from corral.model.text import parse_duration
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.owner.mail.quorum_reading import Question
    from corral.owner.mail.tasks import Listed
    from corral.owner.mail.thinking import Mind


def _quote(text: str) -> str:
    return "\n".join(f"  | {line}" for line in text.splitlines())


def _question(asked: "Question") -> str:
    head = [
        ("Question", asked.question),
        ("Id", asked.id[:8]),
        ("Biome", asked.biome),
        ("Coordinator" if asked.biome else "Selector", asked.coordinator),
        ("Its expert", asked.expert),
        ("Its reason", asked.reason),
    ]
    rows = [
        (v.member, v.verdict, v.label, clip(" ".join(v.text.split()), 70)) for v in asked.voices
    ]
    parts = [
        fields(head),
        table(["MEMBER", "VERDICT", "BASIS", "SAYS"], rows),
        "\n".join([asked.summary, *(f"Warning: {each}" for each in asked.warnings)]),
        f"{asked.coordinator} reports:\n{_quote(asked.report)}" if asked.report else "",
    ]
    return "\n\n".join(filter(None, parts))


async def _ask(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import quorum

    if args.selector and args.coordinator:
        raise UsageError("A selector has no coordinator. See `corral ask --help`.")
    seconds = parse_duration(args.timeout)
    await session.unlock(owner)
    if args.selector:
        asked = await quorum.ask_selector(owner, args.name, args.question, seconds=seconds)
    else:
        asked = await quorum.ask(owner, args.name, args.question, args.coordinator, seconds=seconds)
    if args.no_wait:
        return Result(to_builtins(asked), f"Asked. Follow it: corral questions {asked.id[:8]}")
    async for now in quorum.follow(owner, asked.id):
        if interactive() and now.summary != asked.summary:
            note(now.summary)
        asked = now
    return Result(to_builtins(asked), _question(asked), ok=asked.report is not None)


async def _questions(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import quorum

    await session.unlock(owner)
    await quorum.catch_up(owner)
    if args.id:
        found = quorum.question(owner, args.id)
        return Result(to_builtins(found), _question(found))
    listed = quorum.questions(owner)
    rows = [(q.id[:8], q.biome or q.coordinator, clip(q.question), q.summary) for q in listed]
    empty = "No questions yet. Put one with `corral ask`."
    return Result(to_builtins(listed), table(["ID", "TO", "QUESTION", "STANDING"], rows, empty))


def _mind(mind: "Mind") -> Result:
    lines = [
        ("Thinking", mind.summary),
        ("Endpoint", mind.url),
        ("Model", mind.model),
        ("May ask", ", ".join(["you", "the members of your biomes that it is in", *mind.peers])),
        ("Coordinates", mind.coordinates),
        ("Last thought", mind.problem),
    ]
    return Result(to_builtins(mind), fields(lines))


async def _thinking(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import thinking
    from corral.protocol.work import Endpoint, Harness

    if bool(args.endpoint) != bool(args.model) or (args.key_file and not args.endpoint):
        raise UsageError("--endpoint goes with --model. See `corral thinking --help`.")
    agent = session.named(owner, args.agent)
    chosen: Endpoint | Harness | None = Harness() if args.harness else None
    if args.endpoint:
        key = session.read_text(args.key_file, "the key") if args.key_file else ""
        chosen = thinking.endpoint(args.endpoint, args.model, key)
    await session.unlock(owner)
    if chosen:
        return _mind(await thinking.choose(owner, agent.id, chosen))
    return _mind(await thinking.read(owner, agent.id))


async def _peers(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import thinking

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    biome = "" if args.route else args.coordinate
    return _mind(
        await thinking.set_peers(
            owner, agent.id, allow=args.allow, disallow=args.disallow, coordinates=biome
        )
    )


def _offers(listed: "list[Listed]") -> Result:
    rows = [(o.skill, f"{o.price} {o.asset}", o.network, clip(o.description, 60)) for o in listed]
    empty = "It sells nothing. Add an offer with `corral offer add`."
    return Result(to_builtins(listed), table(["SKILL", "PRICE>", "NETWORK", "WHAT"], rows, empty))


async def _offer(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import tasks

    agent = session.named(owner, args.agent)
    await session.unlock(owner)
    if "price" in args:
        terms = args.skill, args.price, args.asset, args.description, args.network
        return _offers(await tasks.offer(owner, agent.id, *terms))
    if "skill" in args:
        return _offers(await tasks.withdraw(owner, agent.id, args.skill))
    return _offers(await tasks.offers(owner, agent.id))


async def _tasks(owner: Owner, args: Namespace) -> Result:
    from corral.owner.mail import tasks

    agent = session.named(owner, args.agent)
    await session.device(owner)
    listed = await tasks.tasks(owner, agent.id)
    rows = [
        (
            *(task.id[:8], task.role, task.peer, task.skill, task.state),
            task.price and f"{task.price} {task.asset}",
            *(task.payment or None, task.refund or None),
        )
        for task in listed
    ]
    headings = ["ID", "AS", "WITH", "SKILL", "STATE", "PRICE>", "PAYMENT", "REFUND"]
    return Result(to_builtins(listed), table(headings, rows, "It has bought and sold no task."))


def add(verbs: Verbs) -> None:
    run = session.with_owner
    verb = verbs.add(
        "ask",
        run(_ask),
        "put a question to a biome's vote, or to a selector",
        'corral ask council "Should we buy the yearly feed?"',
        'corral ask scout "Is this licence safe?" --selector',
    )
    verb.add_argument("name", metavar="NAME", help="the ENS name of a biome, or of a selector")
    verb.add_argument("question", metavar="QUESTION")
    verb.add_argument("--coordinator", metavar="NAME", help="the member who counts and reports")
    verb.add_argument("--selector", action="store_true", help="NAME routes it to one expert")
    verb.add_argument("--timeout", default="90s", metavar="TIME", help="for answers (90s)")
    verb.add_argument("--no-wait", action="store_true", help="return once it is sent")
    verb = verbs.add(
        "questions",
        run(_questions),
        "show your questions, their tallies and their reports",
        "corral questions",
        "corral questions 3fa9c1d2",
    )
    verb.add_argument("id", metavar="ID", nargs="?")
    verb = verbs.add(
        "thinking",
        run(_thinking),
        "show or choose what answers other agents' questions",
        "corral thinking scout --harness",
        "corral thinking scout --endpoint https://api.example.com/v1 --model small --key-file key",
    )
    verb.add_argument("agent", metavar="AGENT")
    method = verb.add_mutually_exclusive_group()
    method.add_argument("--harness", action="store_true", help="wake its harness")
    method.add_argument("--endpoint", metavar="URL", help="ask an OpenAI-compatible API")
    verb.add_argument("--model", metavar="NAME")
    verb.add_argument("--key-file", metavar="FILE", help="holds the endpoint's API key")
    verb = verbs.add(
        "peers",
        run(_peers),
        "show or change who else may ask an agent, or buy from it",
        "corral peers scout --allow buyer.partner.eth",
        "corral peers scout --coordinate council.me.eth",
    )
    verb.add_argument("agent", metavar="AGENT")
    for option in ("--allow", "--disallow"):
        verb.add_argument(
            option, metavar="NAME", action="append", default=[], help="an agent or a biome"
        )
    plain = verb.add_mutually_exclusive_group()
    plain.add_argument("--coordinate", metavar="BIOME", help="for requests that name no biome")
    plain.add_argument("--route", action="store_true", help="pass those to an expert instead")
    _add_offers(verbs.group("offer", "what an agent sells to other agents"))
    verb = verbs.add("tasks", run(_tasks), "list an agent's paid tasks", "corral tasks scribe")
    verb.add_argument("agent", metavar="AGENT")


def _add_offers(offer: Verbs) -> None:
    run = session.with_owner(_offer)
    example = 'corral offer add scribe translate 2.50 USDC "Up to 1,000 words into French."'
    verb = offer.add("add", run, "offer a skill, or change its price", example)
    for name in ("agent", "skill", "price", "asset", "description"):
        verb.add_argument(name, metavar=name.upper())
    verb.add_argument("--network", metavar="NAME")
    verb = offer.add("list", run, "list an agent's offers", "corral offer list scribe")
    verb.add_argument("agent", metavar="AGENT")
    verb = offer.add("remove", run, "withdraw an offer", "corral offer remove scribe translate")
    verb.add_argument("agent", metavar="AGENT")
    verb.add_argument("skill", metavar="SKILL")
